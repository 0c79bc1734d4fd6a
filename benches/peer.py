"""Measures Magpie's start, memory and turns beside nanobot's, in the same run.

    python -m benches.peer target/release/magpie PHOTOS

PHOTOS is a folder of JPEG photos, which are tiled into one of 12 megapixels.
"""

import argparse
import asyncio
import io
import itertools
import json
import statistics
from collections import defaultdict
from pathlib import Path

from PIL import Image

from benches.bots import Bot, Command, Launcher, magpie, nanobot, running

TEXT_TURNS = 30
PHOTO_TURNS = 5
SLOW_TURNS = 3
# More than a prompt holds, so that each turn has to search them.
OBSERVATIONS = 100
SPOONS = "came from a market by the harbour and now lie in the second drawer of the kitchen"
SETTLE_SECONDS = 4
BETWEEN_TURNS_SECONDS = 0.2
RELEASE_SECONDS = 200
UPLINK_BITS_A_SECOND = 20e6

Figures = dict[str, float]


def twelve_megapixels(folder: Path) -> bytes:
    """Tiles keep a camera's detail in each pixel, which enlarging one photo would not."""
    photo, tile = Image.new("RGB", (4000, 3000)), (500, 375)
    corners = itertools.product(range(0, 4000, tile[0]), range(0, 3000, tile[1]))
    for corner, path in zip(corners, itertools.cycle(sorted(folder.glob("*.jpg")))):
        photo.paste(Image.open(path).convert("RGB").resize(tile), corner)
    encoded = io.BytesIO()
    photo.save(encoded, "JPEG", quality=85)
    return encoded.getvalue()


async def median_turn(bot: Bot, turns: int, with_photo: bool) -> float:
    """The first turn is left out: it makes connections and loads models."""
    times = []
    for _ in range(turns + 1):
        times.append(await bot.turn_ms(with_photo))
        await asyncio.sleep(BETWEEN_TURNS_SECONDS)
    return statistics.median(times[1:])


async def measure(launch: Launcher, photo: bytes, local_models: bool, is_last: bool) -> Figures:
    def give_the_models_work(command: Command) -> None:
        (command.home / "photo.jpg").write_bytes(photo)
        command.run("remember", "photo.jpg", "--about", "a wall of photos")
        for number in range(OBSERVATIONS):
            command.run("memory", "add", f"Owns {number} spoons, which {SPOONS}")

    async with running(launch, give_the_models_work if local_models else None) as bot:
        bot.world.photo = photo
        await asyncio.sleep(SETTLE_SECONDS)
        figures = {"Start to identify, ms": bot.start_ms, "Idle, MB": bot.megabytes()}
        figures["Text turn, ms"] = await median_turn(bot, TEXT_TURNS, with_photo=False)
        figures["Photo turn, ms"] = await median_turn(bot, PHOTO_TURNS, with_photo=True)
        if "image_url" not in json.dumps(json.loads(bot.world.last_request)["messages"][-1]):
            raise SystemExit("the photo did not reach the model")
        bot.world.uplink = UPLINK_BITS_A_SECOND
        figures["The same at 20 Mbit/s, ms"] = await median_turn(bot, SLOW_TURNS, with_photo=True)
        if local_models and not any(
            "inference-worker" in it.cmdline() for it in bot.process.children()
        ):
            raise SystemExit("no local model was used")
        if not is_last:
            return figures
        await asyncio.sleep(SETTLE_SECONDS)
        for _ in range(RELEASE_SECONDS):
            if not bot.process.children():
                break
            await asyncio.sleep(1)
        figures["Idle after those turns, MB"] = bot.megabytes()
        return figures


def cell(own: list[float], peer: list[float]) -> str:
    median = statistics.median(own)
    worst = max(ours / theirs for ours, theirs in zip(own, peer))
    return f"{median:.1f} ({median / statistics.median(peer):.3f}, {worst:.3f})"


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("magpie", type=Path)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument(
        "--other", type=Path, help="another build of hers, to run in the same turns"
    )
    parser.add_argument("--no-local-models", action="store_true")
    arguments = parser.parse_args()
    photo = twelve_megapixels(arguments.photos)

    bots = {"nanobot": (nanobot, False), "Magpie": (magpie(arguments.magpie), False)}
    if not arguments.no_local_models:
        bots["Magpie, local models"] = (magpie(arguments.magpie, local_models=True), True)
    if arguments.other:
        bots[str(arguments.other)] = (magpie(arguments.other), False)
    runs: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for run in range(1, arguments.runs + 1):
        for bot, (launch, local_models) in bots.items():
            figures = await measure(launch, photo, local_models, is_last=run == arguments.runs)
            for name, figure in figures.items():
                runs[name][bot].append(figure)

    print(
        f"The photo has {len(photo) / 1e6:.1f} MB. Each cell has the median, its ratio to nanobot's,"
    )
    print("and the worst ratio in one run.")
    print("| |", " | ".join(bots), "|")
    for name, by_bot in runs.items():
        peer, *own = by_bot.values()
        cells = (cell(figures, peer) for figures in own)
        print(f"| {name} | {statistics.median(peer):.1f} |", " | ".join(cells), "|")


if __name__ == "__main__":
    asyncio.run(main())
