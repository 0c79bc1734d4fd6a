"""Measures the owner's photo turn while guests send the worst that the limits allow.

    python -m benches.guests target/release/magpie

Each format is tried in two ways: flat pictures of the most pixels, and padded files of the most
bytes. Then come noise, whose scaled copies are the largest, and five minutes of sound.
It fails if the owner's turn takes over 4 times its usual time, or the bot's process over 300 MB.
"""

import argparse
import asyncio
import io
import random
import statistics
import struct
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pillow_heif
import psutil
from PIL import Image

from benches.bots import Bot, magpie, running
from benches.load import FIRST_GUEST, open_to_guests
from tests.stand_ins.instant import World

MOST_TIMES_USUAL = 4
MOST_MEGABYTES = 300
LARGEST = (12_000, 10_000)
HEAVIEST = 100 << 20
USUAL_TURNS = 9
FIXTURES = Path(__file__).parent.parent / "tests/fixtures"
BETWEEN_TURNS_SECONDS = 0.05


@dataclass(frozen=True)
class Attack:
    name: str
    file: bytes
    # On the message, and again on the one that it replies to and on that one's forward.
    copies: int = 10
    fields: dict[str, Any] = field(default_factory=dict)
    # The file is filled up with zeros to this size.
    size: int = 0
    # It is watched this many times as long, since its cost comes when the model is asked.
    patience: int = 1


def encoded(picture: Image.Image, kind: str, **options: Any) -> bytes:
    file = io.BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()


def noise(size: tuple[int, int]) -> Image.Image:
    return Image.frombytes("RGB", size, random.Random(0).randbytes(size[0] * size[1] * 3))


def photo() -> bytes:
    """Twelve megapixels with about as many bytes as a camera's."""
    return encoded(noise((1000, 750)).resize((4000, 3000)), "JPEG", quality=75)


def largest_heic() -> bytes:
    file = io.BytesIO()
    flat = pillow_heif.from_pillow(Image.new("RGB", LARGEST, "teal"))
    flat.save(file, quality=10, enc_params={"preset": "ultrafast"})
    return file.getvalue()


def ogg_page(number: int, packets: list[bytes]) -> bytes:
    head = struct.pack("<4sBBqIIIB", b"OggS", 0, 2 * (number == 0), 0, 1, number, 0, len(packets))
    page = head + bytes(map(len, packets)) + b"".join(packets)
    checksum = 0
    for byte in page:
        checksum ^= byte << 24
        for _ in range(8):
            checksum = checksum << 1 ^ (0x104C11DB7 if checksum >> 31 else 0)
    return page[:22] + struct.pack("<I", checksum) + page[26:]


def longest_recording() -> bytes:
    """Five minutes, in packets of 60 ms."""
    sound = [[b"\x18" + random.Random(0).randbytes(20)] * 250] * 20
    pages = [[b"OpusHead\x01\x01\0\0"], [b"OpusTags"], *sound]
    return b"".join(ogg_page(number, packets) for number, packets in enumerate(pages))


def attacks() -> Iterator[Attack]:
    flat, small = Image.new("RGB", LARGEST, "teal"), Image.new("RGB", (64, 64), "teal")
    two_colours = Image.new("1", LARGEST)
    largest = {
        "JPEG": lambda: encoded(flat, "JPEG", progressive=True),
        "PNG": lambda: encoded(flat, "PNG", compress_level=1),
        "WebP": lambda: encoded(flat, "WebP", lossless=True, method=0, quality=0),
        "GIF": lambda: encoded(Image.new("P", LARGEST), "GIF", optimize=False),
        "BMP": lambda: encoded(two_colours, "BMP"),
        "TIFF": lambda: encoded(flat, "TIFF", compression="tiff_adobe_deflate"),
        "HEIF": largest_heic,
        "AVIF": (FIXTURES / "120-megapixels.avif").read_bytes,
    }
    for kind, make in largest.items():
        yield Attack(f"{kind}, most pixels", make())
        yield Attack(f"{kind}, most bytes", encoded(small, kind), copies=2, size=HEAVIEST)
    yield Attack("Noise", encoded(noise((1238, 928)), "PNG", compress_level=0), patience=5)
    yield Attack("Tall noise", encoded(noise((1000, 9000)), "JPEG", quality=90), patience=3)
    yield Attack("Ogg Opus", longest_recording(), fields={"waveform": "AAAA", "duration_secs": 1})


async def send(world: World, guest: int, attack: Attack) -> "asyncio.Future[float]":
    url = f"{world.origin}/attachments/guest"
    file = {"id": "1", "filename": "file", "size": len(world.files["guest"])} | attack.fields
    files = {"attachments": [file | {"url": url, "proxy_url": url}] * attack.copies}
    quoted = world.message(1, guest + 1000, guest, "") | files
    quoted["message_snapshots"] = [{"message": dict(quoted)}]
    answer: asyncio.Future[float]
    _, answer = await world.say(guest, extra=files | {"referenced_message": quoted})
    return answer


def peak_megabytes(process: psutil.Process) -> float:
    """Linux keeps the true peak, which sampling would miss."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


@asynccontextmanager
async def serving(binary: Path, owners_photo: bytes) -> AsyncIterator[Bot]:
    async with running(magpie(binary), open_to_guests) as bot:
        bot.world.photo = owners_photo
        await asyncio.sleep(0.2)
        await bot.turn_ms(with_photo=True)
        yield bot


async def photo_turn(bot: Bot) -> float:
    await asyncio.sleep(BETWEEN_TURNS_SECONDS)
    return await bot.turn_ms(with_photo=True)


async def under_attack(bot: Bot, attack: Attack, guests: int, seconds: float) -> list[float]:
    """The owner's turns, until the guests have their answers or the time is up."""
    bot.world.files["guest"] = attack.file.ljust(attack.size, b"\0")
    answers = [await send(bot.world, FIRST_GUEST + number, attack) for number in range(guests)]
    until, times = time.monotonic() + seconds * attack.patience, [await photo_turn(bot)]
    while time.monotonic() < until and not all(answer.done() for answer in answers):
        times.append(await photo_turn(bot))
    if not bot.world.downloads["guest"]:
        raise SystemExit(f"{attack.name}: the guests' files were never fetched")
    return times


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("magpie", type=Path)
    parser.add_argument("--guests", type=int, default=4, help="who send at once, each in a DM")
    parser.add_argument("--seconds", type=float, default=4, help="for each kind of message")
    parser.add_argument("--only", default="", help="the kinds whose names hold this")
    arguments = parser.parse_args()
    pillow_heif.register_heif_opener()
    owners_photo = photo()

    async with serving(arguments.magpie, owners_photo) as bot:
        usual = statistics.median([await photo_turn(bot) for _ in range(USUAL_TURNS)])
    print(f"The owner's photo has {len(owners_photo) / 1e6:.1f} MB, and takes {usual:.0f} ms.")
    print("| Guests send | Turns | Median, times usual | Slowest | Her peak, MB |")
    failed = False
    for attack in attacks():
        if arguments.only not in attack.name:
            continue
        async with serving(arguments.magpie, owners_photo) as bot:
            times = await under_attack(bot, attack, arguments.guests, arguments.seconds)
            peak = peak_megabytes(bot.process)
        median, slowest = statistics.median(times) / usual, max(times) / usual
        print(f"| {attack.name} | {len(times)} | {median:.2f} | {slowest:.2f} | {peak:.0f} |")
        failed |= slowest > MOST_TIMES_USUAL or peak > MOST_MEGABYTES
    raise SystemExit(failed)


if __name__ == "__main__":
    asyncio.run(main())
