"""Fills a data folder with made-up pictures, facts, turns, reminders and files."""

import hashlib
import io
import itertools
import json
import random
import sqlite3
import time
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from tests.stand_ins.instant import OWNER

GUEST = 2000
PICTURE_MODEL = "siglip-base-patch16-224@7fd15f0/int8"
DIMENSIONS = 768
DAY = 86_400
SYLLABLES = [first + second for first in "bdfgklmnprstvz" for second in "aeiou"]


@dataclass(frozen=True)
class Size:
    pictures: int = 1000
    facts: int = 300
    turns: int = 3000
    reminders: int = 20
    files: int = 500

    def times(self, factor: int) -> "Size":
        return Size(*(count * factor for count in vars(self).values()))


class Language:
    """Words whose frequencies follow Zipf's law. "harbour" is a common one."""

    def __init__(self, chance: random.Random) -> None:
        self.chance = chance
        self.words = ["".join(chance.choices(SYLLABLES, k=2 + at % 3)) for at in range(30_000)]
        self.words[30] = "harbour"
        self.weights = list(itertools.accumulate(1 / rank for rank in range(1, 30_001)))

    def text(self, length: int) -> str:
        return " ".join(self.chance.choices(self.words, cum_weights=self.weights, k=length))


def photo(size: tuple[int, int]) -> bytes:
    file = io.BytesIO()
    Image.radial_gradient("L").resize(size).convert("RGB").save(file, "JPEG")
    return file.getvalue()


def insert(database: sqlite3.Connection, target: str, rows: list[tuple[object, ...]]) -> None:
    """In one statement, since a full-text index is written out after each."""
    values = ", ".join(f"value ->> {at}" for at in range(len(rows[0])))
    database.execute(f"INSERT INTO {target} SELECT {values} FROM json_each(?)", [json.dumps(rows)])


def forms(texts: dict[int, str]) -> list[tuple[object, ...]]:
    """Like the keys that she stores for the parts of long words."""
    return [
        (number, " ".join(word[4:] for word in text.split() if len(word) >= 8))
        for number, text in texts.items()
    ]


def add_pictures(
    database: sqlite3.Connection, folder: Path, count: int, language: Language
) -> None:
    """A third hold text, half are in an album, and one in a hundred is a copy of the one before."""
    chance, jpeg, now = language.chance, photo((64, 48)), int(time.time())
    described, printed, vector = {}, {}, b""
    for number in range(1, count + 1):
        original = jpeg + str(number).encode()
        file = f"{hashlib.sha256(original).hexdigest()}.jpg"
        (folder / file).write_bytes(original)
        is_copy = number % 100 == 0
        vector = vector if is_copy else chance.randbytes(DIMENSIONS)
        described[number], at = language.text(8), now - (count - number) * 1000 * DAY // count
        if number % 3 == 0 and number % 100 not in (0, 99):
            prices = (f"{language.text(4)} {chance.random() * 99:.2f}" for _ in range(20))
            printed[number] = "\n".join([time.strftime("%Y-%m-%d", time.gmtime(at)), *prices])
        row = {"n": number, "file": file, "about": described[number], "at": at}
        for statement in [
            "pictures VALUES (:n, :file, 64, 48, NULL, :model, 'read')",
            "keepsakes (id, picture, name, about, at) VALUES (:n, :n, 'a.jpg', :about, :at)",
            "vectors VALUES (:n, :n, :model, 0.00049, :vector)",
            "audit VALUES (NULL, :at, 'owner', 'remember_image', :about, 'done', :n)",
        ]:
            database.execute(
                f"INSERT INTO {statement}", row | {"model": PICTURE_MODEL, "vector": vector}
            )
    database.execute("INSERT INTO albums SELECT 'half', id, 'half' FROM keepsakes WHERE id % 2")
    dates: list[tuple[object, ...]] = [(text[:10], number) for number, text in printed.items()]
    insert(database, "printed_dates", dates)
    for index, texts in [("described", described), ("printed", printed)]:
        insert(database, f"{index} (rowid, words)", list(texts.items()))
        insert(database, f"{index}_forms (rowid, keys)", forms(texts))
    digits = {number: "".join(filter(str.isdigit, text)) for number, text in printed.items()}
    insert(database, "printed_codes (rowid, characters)", list(digits.items()))
    all_texts = [*described.values(), *printed.values()]
    uses = Counter(word for text in all_texts for word in set(text.split()) if word.isalpha())
    insert(database, "lexicon", [(word[0], len(word), word, uses[word]) for word in uses])


def add_people(database: sqlite3.Connection, size: Size, language: Language) -> None:
    """One turn in ten and one fact in ten are a guest's. The turns are of the last 25 days."""
    now, text = int(time.time()), language.text

    def whose(number: int) -> tuple[str, str]:
        return ("owner", f"dm:{OWNER}") if number % 10 else (f"guest:{GUEST}", f"dm:{GUEST}")

    answers = {number: text(60) for number in range(1, size.turns + 1)}
    insert(
        database,
        "turns (id, person, conversation, at, typed, answer, speaker, enclosed, basis)",
        [
            (n, *whose(n), now - (size.turns - n) * 25 * DAY // size.turns, text(12), answer)
            + ("", "", "own_words")
            for n, answer in answers.items()
        ],
    )
    insert(database, "turn_words_forms (rowid, keys)", forms(answers))
    insert(
        database,
        "observations (id, person, circle, text, tags, source, at)",
        [
            (n, whose(n)[0], "private", f"Fact{n} {text(10)}", "", text(12), now)
            for n in range(1, size.facts + 1)
        ],
    )
    dues = [now + DAY + 3600 * number for number in range(size.reminders)]
    insert(
        database,
        "reminders (person, at, text, due, first, is_private)",
        [
            ("owner", now, text(6), due, time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(due)), 1)
            for due in dues
        ],
    )


def fill(data: Path, size: Size) -> None:
    """`data` is an empty data folder that she has made."""
    language, jpeg = Language(random.Random(size.pictures)), photo((64, 48))
    with closing(sqlite3.connect(data / "magpie.db")) as database, database:
        add_pictures(database, data / "keepsakes", size.pictures, language)
        add_people(database, size, language)
    for number in range(size.files):
        (data / f"files/shot-{number}.jpg").write_bytes(jpeg)
