"""Measures picture search through the real binary: what it finds, and how it scales.

    python benches/search.py target/release/magpie DATA [--only finding|turned|scale]

DATA holds photos/ (images/, captions.json, absent.json) and receipts/ (images/, shops.json).
`finding` needs only the standard library, and `turned` needs Pillow. `scale` needs numpy, which is
also its baseline.
"""

import argparse
import itertools
import json
import os
import re
import shutil
import sqlite3
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# Words that carry a caption's grammar, not its subject.
GRAMMAR = """a an the of on in at with and is are to by for from next near some two three while that
his her their its it there has have up down over under into as other each very this front top side
back around out several many group couple"""
NEAREST = "One word, with the nearest"
SIZES = (10_000, 100_000)
DIMENSIONS = 768
# Degrees anticlockwise. The receipts take these in turn.
ANGLES = {"Upright": (0,), "Turned": (90, 180, 270), "Tilted": (25, -20, 15, -10, -25, 20, -15, 10)}


@dataclass(frozen=True)
class Library:
    binary: Path
    folder: Path

    def start(self, *arguments: str, log: str = "debug") -> subprocess.Popen[str]:
        variables = {"MAGPIE_DATA_DIR": str(self.folder), "MAGPIE_LOG": log}
        # No search may go by words alone because the model is still loading.
        variables["MAGPIE_LOCAL_WAIT"] = "600"
        return subprocess.Popen(
            [self.binary, *arguments, "--json"],
            cwd=self.folder,
            env=os.environ | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, *arguments: str, stdin: str = "") -> list[Any]:
        process = self.start(*arguments)
        results, log = process.communicate(stdin)
        if process.returncode:
            raise SystemExit(log)
        return [json.loads(line) for line in results.splitlines()]

    def top_three(self, queries: list[str]) -> list[list[str]]:
        lines = "".join(" ".join(query.split()) + "\n" for query in queries)
        results = self.run("recall", "-", stdin=lines)
        return [[hit["name"] for hit in hits] for hits in results]

    def top_three_or_nearest(self, queries: list[str]) -> list[list[str]]:
        """What a model gets from `recall_image` if it then asks for the nearest too."""
        with closing(sqlite3.connect(self.folder / "magpie.db")) as database:
            names = dict(database.execute("SELECT id, name FROM keepsakes"))
        server = self.start("mcp", log="error")

        def send(method: str, **fields: Any) -> Any:
            assert server.stdin and server.stdout
            print(json.dumps({"jsonrpc": "2.0", "method": method} | fields), file=server.stdin)
            server.stdin.flush()
            return json.loads(server.stdout.readline())["result"] if "id" in fields else None

        client = {"capabilities": {}, "clientInfo": {"name": "benchmark", "version": "1"}}
        send("initialize", id=0, params=client | {"protocolVersion": "2025-06-18"})
        send("notifications/initialized")
        tops = self.top_three(queries)
        for number, query in enumerate(queries, 1):
            call = {"name": "recall_image", "arguments": {"query": query, "nearest": True}}
            text = send("tools/call", id=number, params=call)["content"][0]["text"]
            tops[number - 1] += [
                names[int(it)] for it in re.findall(r"^#(\d+)", text, re.MULTILINE)
            ]
        server.communicate()
        return tops


def words(text: str) -> list[str]:
    return re.findall(r"[a-z]+", text.lower())


def short_queries(captions: dict[str, list[str]], length: int) -> dict[str, set[str]]:
    """Words that three of a photo's captions share, or pairs that two do, with their photos."""

    def phrases(caption: str) -> set[str]:
        all_words = words(caption)
        runs = (all_words[at : at + length] for at in range(len(all_words) - length + 1))
        nouns = (run for run in runs if not run[-1].endswith(("ing", "ed")))
        return {" ".join(run) for run in nouns if set(run).isdisjoint(words(GRAMMAR))}

    counts = {
        name: Counter(phrase for text in texts for phrase in phrases(text))
        for name, texts in captions.items()
    }
    agreed = {phrase for count in counts.values() for phrase in count if count[phrase] > 3 - length}
    return {
        phrase: {name for name, count in counts.items() if phrase in count}
        for phrase in sorted(agreed)
    }


def measure_finding(library: Library, data: Path) -> None:
    photos = json.loads((data / "photos/captions.json").read_bytes())
    captions = {name: photo["captions"] for name, photo in photos.items()}
    shops: dict[str, str] = json.loads((data / "receipts/shops.json").read_bytes())
    absent = json.loads((data / "photos/absent.json").read_bytes())
    by_caption = [(text, {name}) for name in captions for text in captions[name]]
    by_shop = [(shop, {name for name in shops if shops[name] == shop}) for shop in shops.values()]
    bare = [re.sub(r"^(an?|the|my) ", "", query) for query in absent]
    stages: dict[str, dict[str, list[tuple[str, set[str]]]]] = {
        "photos": {
            "A caption": by_caption,
            "Two words": list(short_queries(captions, 2).items()),
            "One word": list(short_queries(captions, 1).items()),
            NEAREST: list(short_queries(captions, 1).items()),
            "An absent thing": [(query, set()) for query in absent],
            "The same, with no article": [(query, set()) for query in bare],
        },
        "receipts": {
            "A shop's name": by_shop,
            "A caption": by_caption,
            "Two words": list(short_queries(captions, 2).items()),
            "One word": list(short_queries(captions, 1).items()),
            NEAREST: list(short_queries(captions, 1).items()),
            "An absent thing": [(query, set()) for query in absent],
        },
    }
    print("A query is right if its picture is in the top 3, or if an absent thing finds nothing.\n")
    print("| After importing | Query | Count | Tuning half | Scored half |\n|---|---|---|---|---|")
    for kind, cases in stages.items():
        library.run("import", str(data.resolve() / kind / "images"))
        for title, pairs in cases.items():
            search = library.top_three_or_nearest if title == NEAREST else library.top_three
            tops = search([query for query, _ in pairs])
            right = [
                not answers.isdisjoint(top) if answers else not top
                for (_, answers), top in zip(pairs, tops)
            ]
            # The halves take turns. A photo's captions stay together.
            run = len(pairs) // len(captions) if pairs is by_caption else 1
            tuning, scored = (
                statistics.mean(it for at, it in enumerate(right) if at // run % 2 == half)
                for half in (0, 1)
            )
            print(f"| {kind} | {title} | {len(pairs)} | {tuning:.3f} | {scored:.3f} |", flush=True)


def measure_turned(binary: Path, data: Path, scratch: Path, titles: Iterable[str] = ANGLES) -> None:
    from PIL import Image

    shops: dict[str, str] = json.loads((data / "receipts/shops.json").read_bytes())
    print("\n| Receipts | Count | In the top 3 by the shop's name |\n|---|---|---|")
    for title in titles:
        library, images = Library(binary, scratch / title), scratch / f"{title} images"
        library.folder.mkdir()
        images.mkdir()
        for name, angle in zip(shops, itertools.cycle(ANGLES[title])):
            receipt = Image.open(data / "receipts/images" / name).convert("RGB")
            turned = receipt.rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor="gray")
            turned.save(images / name, quality=90)
        library.run("import", str(images))
        tops = library.top_three(list(shops.values()))
        right = [shop in map(shops.get, top) for shop, top in zip(shops.values(), tops)]
        print(f"| {title} | {len(right)} | {statistics.mean(right):.3f} |", flush=True)


def grow(database: sqlite3.Connection, size: int, texts: list[str]) -> Any:
    """Fills a real library to `size` with blends of its own vectors and text. Returns them all."""
    import numpy as np

    random = np.random.default_rng(size)
    rows = database.execute("SELECT scale, vector FROM vectors").fetchall()
    real = np.array([np.frombuffer(blob, np.int8) * scale for scale, blob in rows], np.float32)
    printed = [text for (text,) in database.execute("SELECT words FROM printed")]
    model, reader = database.execute("SELECT model, reader FROM pictures").fetchone()
    pairs = random.integers(len(real), size=(2, size))
    vectors = real[pairs[0]] + real[pairs[1]]
    vectors += random.standard_normal((size, DIMENSIONS), np.float32) * 0.02
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    lexicon = set()
    for number in range(len(real) + 1, size + 1):
        about, vector = texts[number % len(texts)], vectors[number - 1]
        scale = float(abs(vector).max() / 127)
        packed = (vector / scale).round().astype(np.int8).tobytes()
        picture = (number, f"{number}.jpg", model, reader)
        database.execute(
            "INSERT INTO pictures (id, file, width, height, model, reader)"
            " VALUES (?, ?, 1, 1, ?, ?)",
            picture,
        )
        database.execute(
            "INSERT INTO keepsakes (id, picture, name, about, at) VALUES (?, ?, 'x.jpg', ?, ?)",
            (number, number, about, 1_700_000_000 + number * 600),
        )
        database.execute(
            "INSERT INTO vectors (picture, model, scale, vector) VALUES (?, ?, ?, ?)",
            (number, model, scale, packed),
        )
        index = "INSERT INTO {} (rowid, words) VALUES (?, ?)"
        database.execute(index.format("described"), (number, about))
        # Real reading leaves a trail of misread words, so each picture adds a new one.
        misread = "".join(map(chr, random.integers(97, 123, size=4 + number % 6)))
        lexicon.add(misread)
        if number % 3 == 0:
            text = f"{printed[number % len(printed)]} {misread}"
            database.execute(index.format("printed"), (number, text))
    lexicon |= {word for text in texts for word in words(text)}
    entries = [(word[0], len(word), word) for word in lexicon]
    database.executemany("INSERT OR IGNORE INTO lexicon VALUES (?, ?, ?, 1)", entries)
    database.commit()
    return vectors


def time_searches(library: Library, queries: list[str]) -> tuple[list[float], float]:
    """Each search's milliseconds, and the peak megabytes of the process, less its worker."""
    process = library.start("recall", "-")
    assert process.stdin and process.stdout
    for query in queries:
        print(query, file=process.stdin, flush=True)
        process.stdout.readline()
    status = Path(f"/proc/{process.pid}/status").read_text()
    _, log = process.communicate()
    times = [int(micros) / 1000 for micros in re.findall(r"search took (\d+)", log)]
    return times, int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) / 1024


def measure_scale(library: Library, data: Path, scratch: Path) -> None:
    photos = json.loads((data / "photos/captions.json").read_bytes())
    texts = [" ".join(text.split()) for photo in photos.values() for text in photo["captions"]]
    shops = list(json.loads((data / "receipts/shops.json").read_bytes()).values())
    absent = json.loads((data / "photos/absent.json").read_bytes())
    queries = texts[::10] + shops[::2] + absent[:25]
    print("\n| Keepsakes | Median ms | 95th percentile | Slowest | Peak MB | NumPy ms | Ratio |")
    print("|---|---|---|---|---|---|---|")
    for size in SIZES:
        grown = Library(library.binary, scratch / str(size))
        shutil.copytree(library.folder, grown.folder)
        database = sqlite3.connect(grown.folder / "magpie.db")
        vectors = grow(database, size, texts)
        database.close()
        times, peak = time_searches(grown, queries)
        baseline = []
        for query in vectors[: len(queries)]:
            started = time.perf_counter()
            (vectors @ query).argpartition(-3)
            baseline.append((time.perf_counter() - started) * 1000)
        ours, theirs = statistics.median(times), statistics.median(baseline)
        print(
            f"| {size:,} | {ours:.1f} | {statistics.quantiles(times, n=20)[-1]:.1f} "
            f"| {max(times):.1f} | {peak:.0f} | {theirs:.1f} | {ours / theirs:.2f} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("binary", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=["finding", "turned", "scale"])
    parser.add_argument("--library", type=Path, help="keep the imported library here, for reuse")
    arguments = parser.parse_args()
    if arguments.only == "scale" and not arguments.library:
        parser.error("--only scale needs the --library of an earlier run")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        folder = (arguments.library or scratch / "library").resolve()
        folder.mkdir(exist_ok=True)
        library = Library(arguments.binary.resolve(), folder)
        if arguments.only in (None, "finding"):
            measure_finding(library, arguments.data)
        if arguments.only in (None, "turned"):
            measure_turned(library.binary, arguments.data, scratch)
        if arguments.only in (None, "scale"):
            measure_scale(library, arguments.data, scratch)


if __name__ == "__main__":
    main()
