"""Measures Magpie's recall of observations on LoCoMo, beside SQLite FTS5's BM25.

    python benches/memory.py target/release/magpie LOCOMO

LOCOMO holds conversations.json: a list of {"observations": [{"text", "evidence"}], "questions":
[{"question", "evidence"}]}. Evidence recall at k is the share of a question's evidence ids that the
top k observations cover, averaged over questions, with one store a conversation.
"""

import argparse
import json
import os
import random
import re
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

DEPTHS = (5, 10)
LIMIT = max(DEPTHS)
LARGE_STORE = 10_000
TIMED_QUESTIONS = 200
LONGEST_OBSERVATION = 150


@dataclass(frozen=True)
class Labelled:
    text: str
    evidence: frozenset[str]


@dataclass(frozen=True)
class Conversation:
    observations: list[Labelled]
    questions: list[Labelled]


@dataclass(frozen=True)
class Results:
    """For each question, the positions of the observations found and the time taken."""

    rankings: list[list[int]]
    milliseconds: list[float]


def load(folder: Path) -> list[Conversation]:
    def labelled(text: str, evidence: list[str]) -> Labelled:
        return Labelled(" ".join(text.split()), frozenset(evidence))

    return [
        Conversation(
            [labelled(o["text"], o["evidence"]) for o in item["observations"]],
            [labelled(q["question"], q["evidence"]) for q in item["questions"]],
        )
        for item in json.loads((folder / "conversations.json").read_bytes())
    ]


def texts(items: Sequence[Labelled]) -> list[str]:
    return [item.text for item in items]


def run_memory(
    binary: Path, folder: str, arguments: Sequence[str], lines: Sequence[str]
) -> tuple[list[str], str]:
    """Pipes lines to `magpie memory`. Returns its reply to each, and its log."""
    done = subprocess.run(
        [str(binary), "memory", *arguments, "--json"],
        input="".join(f"{line}\n" for line in lines),
        cwd=folder,
        env={**os.environ, "MAGPIE_DATA_DIR": folder, "MAGPIE_LOG": "debug"},
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    replies = done.stdout.splitlines()
    if done.returncode != 0 or len(replies) != len(lines):
        sys.exit(
            f"{done.stderr[-2000:]}\nmemory {arguments[0]} answered {len(replies)} "
            f"of {len(lines)} lines and exited with {done.returncode}"
        )
    return replies, done.stderr


def search_magpie(binary: Path, rows: Sequence[str], questions: Sequence[str]) -> Results:
    with tempfile.TemporaryDirectory() as folder:
        added, _ = run_memory(binary, folder, ["add", "-"], rows)
        found, log = run_memory(binary, folder, ["search", "-", "--limit", str(LIMIT)], questions)
    positions = {json.loads(reply)["id"]: at for at, reply in enumerate(added)}
    return Results(
        [[positions[hit["id"]] for hit in json.loads(reply)] for reply in found],
        [int(micros) / 1000 for micros in re.findall(r"recall took (\d+) µs", log)],
    )


def search_fts5(rows: Sequence[str], questions: Sequence[str]) -> Results:
    results = Results([], [])
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE VIRTUAL TABLE facts USING fts5(text, tokenize='porter unicode61')")
        database.executemany("INSERT INTO facts(rowid, text) VALUES (?, ?)", enumerate(rows))
        database.commit()
        for question in questions:
            query = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", question))
            started = time.perf_counter()
            hits = database.execute(
                "SELECT rowid FROM facts WHERE facts MATCH ? ORDER BY rank LIMIT ?", (query, LIMIT)
            ).fetchall()
            results.milliseconds.append((time.perf_counter() - started) * 1000)
            results.rankings.append([position for (position,) in hits])
    return results


def search_both(binary: Path, rows: Sequence[str], questions: Sequence[str]) -> dict[str, Results]:
    return {
        "Magpie": search_magpie(binary, rows, questions),
        "SQLite FTS5 BM25": search_fts5(rows, questions),
    }


def evidence_recall(question: Labelled, found: Sequence[Labelled]) -> float:
    covered = {source for observation in found for source in observation.evidence}
    return len(question.evidence & covered) / len(question.evidence)


def print_recall(binary: Path, conversations: Sequence[Conversation]) -> None:
    answers: dict[str, list[tuple[Labelled, list[Labelled]]]] = {}
    for conversation in conversations:
        observations = conversation.observations
        questions = [question for question in conversation.questions if question.evidence]
        for name, results in search_both(binary, texts(observations), texts(questions)).items():
            found = [[observations[at] for at in ranking] for ranking in results.rankings]
            answers.setdefault(name, []).extend(zip(questions, found, strict=True))

    headings = " | ".join(f"At {depth}" for depth in DEPTHS)
    print(f"| Evidence recall, {len(answers['Magpie'])} questions | {headings} |")
    print("|---" * (len(DEPTHS) + 1) + "|")
    for name, pairs in answers.items():
        means = (
            statistics.fmean(evidence_recall(question, found[:depth]) for question, found in pairs)
            for depth in DEPTHS
        )
        print(f"| {name} | {' | '.join(f'{mean:.3f}' for mean in means)} |", flush=True)


def recombine(observations: Sequence[str], chance: random.Random) -> list[str]:
    """Distinct rows, each the first half of one observation and the second half of another."""
    rows: dict[str, None] = {}
    while len(rows) < LARGE_STORE:
        first, second = (text.split() for text in chance.sample(observations, 2))
        row = " ".join(first[: len(first) // 2] + second[len(second) // 2 :])
        if len(row) <= LONGEST_OBSERVATION:
            rows[row] = None
    return list(rows)


def print_speed(binary: Path, conversations: Sequence[Conversation]) -> None:
    chance = random.Random(0)
    rows = recombine([o.text for c in conversations for o in c.observations], chance)
    questions = chance.sample([q.text for c in conversations for q in c.questions], TIMED_QUESTIONS)
    timed = search_both(binary, rows, questions)

    print(f"| Recall from {LARGE_STORE:,} observations | Median | 95th percentile |")
    print("|---|---|---|")
    for name, results in timed.items():
        times = results.milliseconds
        if len(times) != len(questions):
            sys.exit(f"{name} logged {len(times)} times for {len(questions)} questions")
        slow = statistics.quantiles(times, n=20)[-1]
        print(f"| {name} | {statistics.median(times):.2f} ms | {slow:.2f} ms |")


def main() -> None:
    parser = argparse.ArgumentParser(description="Measures recall of observations on LoCoMo.")
    parser.add_argument("binary", type=Path, help="the magpie program")
    parser.add_argument("locomo", type=Path, help="the folder that holds conversations.json")
    arguments = parser.parse_args()
    binary, conversations = arguments.binary.resolve(), load(arguments.locomo)
    print_recall(binary, conversations)
    print()
    print_speed(binary, conversations)


if __name__ == "__main__":
    main()
