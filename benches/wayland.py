"""Times a look at the screen under sway and under mutter, beside the same look under X11.

    python -m benches.wayland target/release [--runs N]

The folder holds magpie and magpie-capture. Needs what benches/capture.py and scripts/test need, and
Xwayland, which serves here only as a window that can show a picture.

Each look is timed as in benches/capture.py. The three desktops show the same frame and take turns.
Under mutter, each look starts a cast through GNOME's portal with the stored token.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from http.server import ThreadingHTTPServer
from pathlib import Path

from PIL import Image, ImageChops, ImageStat

from benches.capture import (
    SCREENS,
    SETTLE_SECONDS,
    WARM_UP,
    Desk,
    Model,
    busy_frame,
    chatting,
    desk,
    running,
)
from benches.worker import first_line

SCRIPT = Path(__file__).parent.parent / "scripts" / "headless-wayland"
# Out of 255. A desktop that shows anything but the frame differs by far more.
MOST_DIFFERENCE = 8


def share_the_monitor(binaries: Path, env: dict[str, str]) -> None:
    """Consents as `magpie doctor` does, and answers GNOME's dialog."""
    file = os.fsencode(Path(env["HOME"]) / "screen-consent.json")
    order = {
        "task": {"Consent": "Monitors"},
        "blocklist": [],
        "games": [],
        "consent_file": {"Unix": list(file)},
    }
    clicks = "".join(
        f" mousemove --window %1 {at} click 1 sleep 0.3" for at in ["250 180", "460 24"]
    )
    answer = ["xdotool", "search", "--onlyvisible", "--name", "Screen Share", *clicks.split()]
    with running([str(binaries / "magpie-capture")], env) as worker:
        print(first_line(order), end="", file=worker.stdin, flush=True)
        while worker.poll() is None:
            subprocess.run(answer, env={**env, "DISPLAY": env["DIALOG_DISPLAY"]}, check=False)
            time.sleep(0.2)
        if "Given" not in (said := worker.stdout.readline()):
            raise SystemExit(f"No consent: {said}")


@contextmanager
def wayland_desk(binaries: Path, model: str, size: tuple[int, int], name: str) -> Iterator[Desk]:
    command, pipe = [str(SCRIPT), name, f"{size[0]}x{size[1]}"], subprocess.PIPE
    with (
        subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as script,
        tempfile.TemporaryDirectory() as home,
    ):
        assert script.stdout
        env = {"PATH": os.environ["PATH"], "HOME": home}
        while line := script.stdout.readline().strip():
            variable, value = line.split("=", 1)
            env[variable] = value
        if name == "mutter":
            share_the_monitor(binaries, env)
        else:
            borderless = ["swaymsg", "--quiet", "default_border none"]
            subprocess.run(borderless, env=env, check=True)
        window = ["Xwayland", "-displayfd", "1", "-shm", "-nolisten", "tcp", "-noreset"]
        with running(window, env) as xwayland, chatting(binaries, model, env) as chat:
            yield Desk(f":{xwayland.stdout.readline().strip()}", chat.stdin, chat.stdout)


def compare(desks: dict[str, Desk], screen: str, runs: int) -> None:
    times: dict[str, list[float]] = {name: [] for name in desks}
    pictures: dict[str, Image.Image] = {}
    for _ in range(WARM_UP + runs):
        for name, one in desks.items():
            time.sleep(SETTLE_SECONDS)
            milliseconds, pictures[name] = one.look()
            times[name].append(milliseconds)
    under_x11 = statistics.median(times["X11"][WARM_UP:])
    for name, taken in times.items():
        difference = ImageStat.Stat(ImageChops.difference(pictures[name], pictures["X11"]))
        if max(difference.mean) > MOST_DIFFERENCE:
            raise SystemExit(f"The picture under {name} is not the one under X11.")
        median, slowest = statistics.median(taken[WARM_UP:]), max(taken[WARM_UP:])
        row = f"| {screen} | {name} | {median:.1f} | {slowest:.1f} | {median / under_x11:.2f} |"
        print(row, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("binaries", type=Path)
    parser.add_argument("--runs", type=int, default=30)
    arguments = parser.parse_args()
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    binaries, model = arguments.binaries.resolve(), f"http://127.0.0.1:{server.server_port}/v1"

    print(f"{arguments.runs} runs, ms\n")
    print("| Screen | Desktop | Median | Slowest | Ratio to X11 |")
    print("|---|---|---|---|---|")
    for screen, size in SCREENS.items():
        with ExitStack() as stack:
            desks = {"X11": stack.enter_context(desk(binaries, model, size, windows=0))}
            for name in ["sway", "mutter"]:
                desks[name] = stack.enter_context(wayland_desk(binaries, model, size, name))
            frame = busy_frame(size, None)
            for one in desks.values():
                one.show(frame)
            time.sleep(2)
            compare(desks, screen, arguments.runs)


if __name__ == "__main__":
    main()
