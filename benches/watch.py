"""Watches a real terminal: first while it stands still, then while a progress bar runs and ends.

    python -m benches.watch target/release/magpie [--screen 3840x2160] [--still-minutes N]
    python -m benches.watch target/release/magpie --five [--still-minutes N]

Needs Xvfb, openbox, xterm, xclock, Tesseract and tqdm. A clock with seconds and a blinking cursor
are on the screen throughout. The model says YES when Tesseract reads the last line in its picture.
It fails if the still screen costs over one check, the DM takes over 15 s, or she and her capture
worker use 3% of a core.

With --five there are five still terminals, each a quarter of the screen and each with a watch. A
full-screen window covers them all. It fails unless each costs one check that can be read, and all
together use under 3% of a core.
"""

import argparse
import asyncio
import base64
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from benches.bots import Bot, Command, magpie, running
from benches.capture import running as process
from benches.x_server import x_server
from tests.stand_ins.instant import World

BAR_SECONDS = 100
MOST_DELAY_SECONDS = 15
MOST_CORE_SHARE = 0.03
FIVE = ["Render", "Download", "Backup", "Compile", "Export"]
PICTURE = re.compile(rb"data:image/jpeg;base64,([A-Za-z0-9+/=]+)")
JOB = f"""
import pathlib, sys, time, tqdm
print("Scene loaded. Waiting to render.", flush=True)
while not pathlib.Path(sys.argv[1]).exists():
    time.sleep(0.5)
for _ in tqdm.trange({BAR_SECONDS * 2}, desc="Rendering"):
    time.sleep(0.5)
print("Render complete.", flush=True)
pathlib.Path(sys.argv[1]).unlink()
input()
"""


class Model:
    checks = 0
    legible_checks = 0

    async def check(self, request: bytes) -> str:
        self.checks += 1
        read = await asyncio.to_thread(
            subprocess.run,
            ["tesseract", "-", "-", "--psm", "11"],
            input=base64.b64decode(PICTURE.findall(request)[0]),
            env={**os.environ, "OMP_THREAD_LIMIT": "1"},
            capture_output=True,
        )
        self.legible_checks += b"Scene loaded" in read.stdout
        return "YES, the render is complete." if b"complete" in read.stdout else "NO"


def cpu_seconds(program: psutil.Process) -> float:
    """With its children, whether they run or have ended."""
    seconds = float(sum(program.cpu_times()[:4]))
    for child in program.children():
        with suppress(psutil.NoSuchProcess):
            seconds += cpu_seconds(child)
    return seconds


async def measure_five(bot: Bot, server: psutil.Process, still_minutes: float) -> bool:
    model, world = Model(), bot.world
    world.check_watch = model.check
    began, before = time.perf_counter(), [cpu_seconds(it) for it in (bot.process, server)]
    for name in FIVE:
        await world.run("watch", until="the job is complete", source=name)
    await asyncio.sleep(still_minutes * 60)
    hers, servers = (
        (cpu_seconds(program) - start) / (time.perf_counter() - began)
        for program, start in zip((bot.process, server), before, strict=True)
    )
    workers = [it for it in bot.process.children() if it.name() == "magpie-capture"]
    memory = sum(it.memory_full_info().pss for it in workers) / 2**20
    print(f"Checks in {still_minutes:g} still minutes: {model.checks}")
    print(f"Those in which the terminal could be read: {model.legible_checks}")
    print(f"Capture workers at the end: {len(workers)}, in {memory:.0f} MiB")
    print(f"Share of a core: {hers:.2%}, and {servers:.2%} in the X server")
    counts = {model.checks, model.legible_checks, len(workers)}
    return counts == {len(FIVE)} and hers < MOST_CORE_SHARE


async def measure(bot: Bot, server: psutil.Process, go: Path, still_minutes: float) -> bool:
    model, world = Model(), bot.world
    world.check_watch = model.check
    began, before = time.perf_counter(), [cpu_seconds(it) for it in (bot.process, server)]
    await world.run("watch", until="the render is complete")
    await asyncio.sleep(still_minutes * 60)
    still_checks = model.checks
    go.touch()
    while go.exists():
        await asyncio.sleep(0.05)
    ended = time.perf_counter()
    arrived, report = await asyncio.wait_for(world.posted.get(), 120)
    hers, servers = (
        (cpu_seconds(program) - start) / (arrived - began)
        for program, start in zip((bot.process, server), before, strict=True)
    )
    print(f"Checks in {still_minutes:g} still minutes: {still_checks}")
    print(f"Checks in {BAR_SECONDS} s of a moving bar and its end: {model.checks - still_checks}")
    print(f"From the end to the DM: {arrived - ended:.1f} s. It says: {report!r}")
    print(f"Share of a core: {hers:.2%}, and {servers:.2%} in the X server")
    is_timely = 0 < arrived - ended <= MOST_DELAY_SECONDS and "I now see" in report
    return still_checks == 1 and is_timely and hers < MOST_CORE_SHARE


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("magpie", type=Path)
    parser.add_argument("--screen", default="1920x1080")
    parser.add_argument("--still-minutes", type=float, default=10)
    parser.add_argument("--five", action="store_true")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        go = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "go"
        name, server_id = stack.enter_context(x_server(arguments.screen))
        display = {"DISPLAY": name}
        points = str(int(arguments.screen.split("x")[1]) // 90)
        terminal = ["xterm", "-bc", "-fa", "DejaVu Sans Mono", "-fs", points]
        job = ["-e", sys.executable, "-c", JOB, str(go)]
        clock = ["xclock", "-digital", "-update", "1", "-strftime", "%H:%M:%S", "-geometry", "-0-0"]
        windows = [[*terminal, *job]]
        if arguments.five:
            windows = [[*terminal, "-geometry", "96x27", "-title", name, *job] for name in FIVE]
            windows.append(["xlogo", "-geometry", f"{arguments.screen}+0+0"])
        for program in [["openbox"], clock, *windows]:
            stack.enter_context(process(program, {**os.environ, **display}))
            await asyncio.sleep(2)

        def at_the_desk(world: World, home: Path) -> Command:
            command = magpie(arguments.magpie)(world, home)
            seeing = display | {"MAGPIE_MODEL_VISION": "true"}
            return Command(command.arguments, command.variables | seeing)

        async with running(
            at_the_desk, lambda it: it.run("settings", "set", "screen", "on")
        ) as bot:
            await asyncio.sleep(1)
            server = psutil.Process(server_id)
            if arguments.five:
                is_met = await measure_five(bot, server, arguments.still_minutes)
            else:
                is_met = await measure(bot, server, go, arguments.still_minutes)
    raise SystemExit(not is_met)


if __name__ == "__main__":
    asyncio.run(main())
