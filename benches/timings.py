"""Times every command, slash command and tool, on a usual data folder and on one ten times as large.

    python -m benches.timings target/release/magpie [--only PATTERN]

It needs Xvfb, and magpie-capture beside magpie. Local models and OCR are off, and Discord, the model
and the lookup services answer at once. It fails if a command or a tool has neither a case nor a
reason in timed/cases.py, if a case gets a wrong answer, or if a row is flagged.
"""

import argparse
import asyncio
import bisect
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from benches.bots import PATIENCE_SECONDS, Bot, Command, Launcher, magpie, running
from benches.overheard import SERVER
from benches.timed.cases import CASES, NOT_TIMED
from benches.timed.folder import Size, fill, photo
from benches.timed.interfaces import Case, Cli, Job, Slash, Tool, WrongAnswer
from benches.timed.lock import watching_lock
from benches.x_server import x_server
from tests.stand_ins.instant import World
from tests.stand_ins.scripted import PAGE, ScriptedWorld

FACTOR = 10
SIZES = [Size(), Size().times(FACTOR)]
# A row is flagged if it grows by half as much again as its job, and by more than a timer's noise.
SLACK, NOISE_MS = 1.5, 15
LONGEST_HOLD_MS = 1000
# Cases share a row if their times on the large folder lie between the same two of these.
BANDS_MS = [10, 30, 150]


@dataclass(frozen=True)
class Timing:
    ms: float
    hold_ms: float


@dataclass(frozen=True)
class Row:
    case: Case
    usual: Timing
    large: Timing

    def hold_ms(self) -> float:
        return max(self.usual.hold_ms, self.large.hold_ms)

    def flags(self) -> list[str]:
        growth = FACTOR if self.case.job is Job.LIBRARY else 1
        faults = {
            "**grows faster than its job**": self.large.ms
            > self.usual.ms * growth * SLACK + NOISE_MS,
            "**holds the database too long**": self.hold_ms() > LONGEST_HOLD_MS,
        }
        return [fault for fault, is_so in faults.items() if is_so]


def launcher(binary: Path, screen: str) -> Launcher:
    def launch(world: World, home: Path) -> Command:
        command = magpie(binary)(world, home)
        # With no other program in reach, she starts no OCR in the background.
        variables = {"PATH": str(home), "DISPLAY": screen, "SERPAPI_API_KEY": "stand-in"}
        return Command(command.arguments, command.variables | variables)

    return launch


@asynccontextmanager
async def on_a_copy(launch: Launcher, data: Path, size: Size) -> AsyncIterator[Bot]:
    """Fills `data` the first time. Pictures are never changed in place, so the copy links them."""

    def prepare(command: Command) -> None:
        own = command.home / "data"
        if not data.exists():
            command.run("settings", "set", "screen", "on")
            command.run("settings", "set", "guest-dms", "on")
            command.run("settings", "set", "servers", str(SERVER))
            fill(own, size)
            own.rename(data)
        shutil.copytree(
            data,
            own,
            copy_function=lambda it, to: (os.link if it.endswith(".jpg") else shutil.copy)(it, to),
        )
        (command.home / "photo.jpg").write_bytes(jpeg)
        (command.home / "album").mkdir()
        for number in range(20):
            (command.home / f"album/{number}.jpg").write_bytes(jpeg + bytes([number]))
        os.sync()

    jpeg = photo((1280, 960))
    async with running(launch, prepare, ScriptedWorld) as bot:
        bot.world.files = {"photo.jpg": jpeg, "notes.txt": PAGE.encode()}
        await bot.turn_ms()
        yield bot


def subcommands(binary: str, *words: str) -> Iterator[str]:
    """Those that have none of their own, by `--help`."""
    text = subprocess.check_output([binary, *words, "--help"], text=True)
    section = text.partition("\nCommands:\n")[2].partition("\n\n")[0]
    names = [name for name in re.findall(r"^  (\S+)", section, re.MULTILINE) if name != "help"]
    if not names:
        yield " ".join(words)
    for name in names:
        yield from subcommands(binary, *words, name)


async def require_a_case_for_each(bot: Bot) -> None:
    offered = {
        Cli.kind: subcommands(bot.command.arguments[0]),
        Slash.kind: await asyncio.wait_for(bot.world.commands, PATIENCE_SECONDS),
        Tool.kind: [it["function"]["name"] for it in json.loads(bot.world.last_request)["tools"]],
    }
    known = {(case.kind, case.name) for case in CASES}
    known |= {(Cli.kind, name) for names in NOT_TIMED.values() for name in names}
    missing = {(kind, name) for kind, names in offered.items() for name in names} - known
    if missing:
        sys.exit(f"these have no case in benches/timed/cases.py: {sorted(missing)}")


async def measure(case: Case, bots: list[Bot]) -> Row | None:
    """The two folders take turns, so that other work on the machine slows both alike."""
    runs: list[list[Timing]] = [[], []]
    for run in range(1 if case.alone else case.runs):
        for bot, size, timings in zip(bots, SIZES, runs, strict=True):
            values = {"run": str(run + 1), "all": f"1-{size.pictures}"}
            try:
                with watching_lock(bot.command.home / "data") as hold:
                    seconds = await case.seconds(bot, values)
            except WrongAnswer as answer:
                print(f"{case.title()} got a wrong answer: {answer}", file=sys.stderr)
                return None
            timings.append(Timing(seconds * 1000, hold.longest_ms))
    usual, large = (
        Timing(statistics.median(it.ms for it in timings), max(it.hold_ms for it in timings))
        for timings in runs
    )
    figures = f"{usual.ms:.0f} and {large.ms:.0f} ms, locked for {large.hold_ms:.0f}"
    print(f"{case.title()}: {figures}", file=sys.stderr)
    return Row(case, usual, large)


async def measure_all(launch: Launcher, cases: list[Case]) -> list[Row | None]:
    together = [case for case in cases if not case.alone]
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for session in [together, *([case] for case in cases if case.alone)]:
            async with AsyncExitStack() as stack:
                copies = (on_a_copy(launch, Path(scratch, str(it.pictures)), it) for it in SIZES)
                bots = [await stack.enter_async_context(copy) for copy in copies]
                if session is together:
                    await require_a_case_for_each(bots[0])
                rows += [await measure(case, bots) for case in session]
    return rows


def print_table(rows: list[Row]) -> None:
    groups: dict[tuple[str, str, int, float], list[Row]] = {}
    for row in rows:
        band = bisect.bisect(BANDS_MS, row.large.ms)
        own = row.large.ms if band == len(BANDS_MS) or row.flags() else 0
        groups.setdefault((row.case.kind, row.case.job.value, band, own), []).append(row)
    print("| Kind | What | Job | Usual, ms | Ten times, ms | Longest lock, ms |")
    print("|---|---|---|---|---|---|")
    for (kind, job, *_), group in sorted(groups.items()):
        times = zip(*((round(it.usual.ms), round(it.large.ms)) for it in group), strict=True)
        spans = [" to ".join(f"{end:,}" for end in sorted({min(it), max(it)})) for it in times]
        names = " ".join([", ".join(it.case.title() for it in group), *group[0].flags()])
        hold = max(it.hold_ms() for it in group)
        print(f"| {kind} | {names} | {job} | {' | '.join(spans)} | {hold:,.0f} |")
    print("\nNot timed:\n")
    for reason, commands in NOT_TIMED.items():
        print(f"- {', '.join(f'`{name}`' for name in commands)}. {reason}.")


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("magpie", type=Path)
    parser.add_argument("--only", default="", help="a pattern for the titles of the cases to run")
    arguments = parser.parse_args()
    cases = [case for case in CASES if re.search(arguments.only, case.title())]
    with x_server("1920x1080", "-wr") as (screen, _):
        measured = await measure_all(launcher(arguments.magpie, screen), cases)
    rows = [row for row in measured if row]
    print_table(rows)
    if len(rows) < len(cases) or any(row.flags() for row in rows):
        sys.exit(1)


if __name__ == "__main__":
    asyncio.run(main())
