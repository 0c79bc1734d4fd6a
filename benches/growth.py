"""Shows that a streamed answer's cost grows with its length only.

    python -m benches.growth target/release/magpie

It counts the CPU time of a short and a long answer that each stream four characters at a time.
"""

import argparse
import asyncio
import statistics
from pathlib import Path

from benches.bots import Bot, Command, Launcher, magpie, running

ANSWERS = 10
SENTENCE = "Some ordinary words, in a line of their own here.\n"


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

    runs = [
        (await answer_cpu_ms(launch, 10), await answer_cpu_ms(launch, 100))
        for _ in range(arguments.runs)
    ]
    low, high = (statistics.median(column) for column in zip(*runs, strict=True))
    print(f"CPU for an answer of 10 KB and 100 KB: {low:.1f} and {high:.1f} ms")


if __name__ == "__main__":
    asyncio.run(main())
