"""Times a page of the list of kept pictures in a library of 100,000.

    python -m benches.listing target/release/magpie DATA LIBRARY

LIBRARY is the `--library` of a run of benches/search.py. The baseline is SQLite's own count and
first page of the same rows, from Python. A third of the pictures get a printed date, and four in five
one of 2,000 places.
"""

import argparse
import json
import re
import shutil
import sqlite3
import statistics
import tempfile
import time
from pathlib import Path

from benches.search import Library, grow

SIZE = 100_000
RUNS = 7
FILTERS = {
    "Everything": [],
    "The last page": ["--page", str(SIZE // 25)],
    "One year": ["--from", "2024", "--to", "2024"],
    "An album of half": ["--album", "half"],
    "Words": ["a dog on a beach"],
    "A printed month": ["--from", "2018-03", "--to", "2018-03"],
    "A printed year": ["--from", "2018", "--to", "2018"],
    "A town": ["Lisbon"],
    "A country of a third": ["Portugal"],
    "Words and a town": ["a dog in Lisbon"],
}
PLACES = 2000


def add_dates_and_places(database: sqlite3.Connection) -> None:
    """Lisbon has a twentieth of the pictures, and Portugal a third."""
    for number in range(PLACES):
        town = f"town{number}" if number else "lisbon"
        country = "portugal" if number % 5 < 2 else f"country{number % 30}"
        region, district = f"region{number % 200}", f"district{number % 700}"
        database.execute(
            "INSERT INTO places VALUES (?, ?, ?, ?, 'PT', ?)",
            (SIZE + number, town, district, region, f"{town}\n{district}\n{region}\n{country}"),
        )
    database.executescript(f"""
        UPDATE keepsakes SET place = {SIZE} + iif(id % 20 = 1, 0, id / 5 % {PLACES}) WHERE id % 5;
        INSERT OR IGNORE INTO printed_dates
        SELECT date('2016-01-01', id / 3 % 1461 || ' days'), id FROM pictures WHERE id % 3 = 0;
    """)


def page_ms(library: Library, arguments: list[str]) -> float:
    """Less starting the program and embedding the query."""
    _, log = library.start("list", *arguments).communicate()
    parts = re.findall(r"(?:search|places|listing|its rows) took (\d+)", log)
    if len(parts) < 2:
        raise SystemExit(log)
    return sum(map(int, parts)) / 1000


def baseline_ms(database: sqlite3.Connection) -> float:
    started = time.perf_counter()
    database.execute("SELECT count(*) FROM keepsakes WHERE at > 0").fetchall()
    database.execute("SELECT * FROM keepsakes ORDER BY at DESC LIMIT 25").fetchall()
    return (time.perf_counter() - started) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("binary", "data", "library"):
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    photos = json.loads((arguments.data / "photos/captions.json").read_bytes())
    texts = [" ".join(text.split()) for photo in photos.values() for text in photo["captions"]]
    with tempfile.TemporaryDirectory() as scratch:
        library = Library(arguments.binary.resolve(), Path(scratch) / "library")
        shutil.copytree(arguments.library, library.folder)
        # A library of an earlier format is upgraded by this.
        library.run("list")
        database = sqlite3.connect(library.folder / "magpie.db")
        grow(database, SIZE, texts)
        database.execute("INSERT INTO albums SELECT 'half', id, 'half' FROM keepsakes WHERE id % 2")
        add_dates_and_places(database)
        database.commit()
        theirs = statistics.median(baseline_ms(database) for _ in range(RUNS))
        print("| List | Median ms | Slowest | SQLite ms | Ratio |\n|---|---|---|---|---|")
        for title, filters in FILTERS.items():
            times = [page_ms(library, filters) for _ in range(RUNS)]
            ours = statistics.median(times)
            print(
                f"| {title} | {ours:.1f} | {max(times):.1f} | {theirs:.1f} | {ours / theirs:.1f} |"
            )
        _, log = library.start("list", "--duplicates").communicate()
        micros = re.findall(r"duplicates took (\d+)", log)[0]
        print(f"\nFinding duplicates took {int(micros) / 1e6:.1f} s.")


if __name__ == "__main__":
    main()
