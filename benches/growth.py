"""Shows that a turn's cost grows with its own work only.

    python -m benches.growth target/release/magpie

It times a text turn with and without a large folder in the Files library, and counts the CPU time
of a short and a long answer that each stream four characters at a time.
"""

import argparse
import asyncio
import statistics
from pathlib import Path

from benches.bots import Bot, Command, Launcher, magpie, running
from benches.peer import SETTLE_SECONDS, median_turn

FILES = 50_000
TEXT_TURNS = 40
ANSWERS = 10
SENTENCE = "Some ordinary words, in a line of their own here.\n"


async def text_turn_ms(launch: Launcher, files: int) -> float:
    def add_folder(command: Command) -> None:
        folder = command.home / "Screenshots"
        folder.mkdir()
        for number in range(files):
            (folder / f"{number}.png").touch()
        command.run("settings", "set", "folders", str(folder))

    async with running(launch, add_folder) as bot:
        await asyncio.sleep(SETTLE_SECONDS)
        milliseconds = await median_turn(bot, TEXT_TURNS, with_photo=False)
        if files and b"Screenshots/" not in bot.world.last_request:
            raise SystemExit("the model was told no file names")
        return milliseconds


def cpu_seconds(bot: Bot) -> float:
    return float(sum(bot.process.cpu_times()[:2]))


async def answer_cpu_ms(launch: Launcher, kilobytes: int) -> float:
    def keep_no_history(command: Command) -> None:
        command.run("settings", "set", "history-days", "0")

    async with running(launch, keep_no_history) as bot:
        bot.world.padding = SENTENCE * (kilobytes * 1000 // len(SENTENCE))
        await bot.turn_ms()
        before = cpu_seconds(bot)
        for _ in range(ANSWERS):
            await bot.turn_ms()
        return (cpu_seconds(bot) - before) * 1000 / ANSWERS


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("magpie", type=Path)
    parser.add_argument("--runs", type=int, default=2)
    arguments = parser.parse_args()
    launch = magpie(arguments.magpie)

    for name, measure, small, large in [
        (f"Text turn with no files and {FILES:,}, ms", text_turn_ms, 0, FILES),
        ("CPU for an answer of 10 KB and 100 KB, ms", answer_cpu_ms, 10, 100),
    ]:
        runs = [
            (await measure(launch, small), await measure(launch, large))
            for _ in range(arguments.runs)
        ]
        low, high = (statistics.median(column) for column in zip(*runs, strict=True))
        print(f"{name}: {low:.1f} and {high:.1f}, a ratio of {high / low:.2f}")


if __name__ == "__main__":
    asyncio.run(main())
