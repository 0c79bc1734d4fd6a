"""Times a look at the screen beside mss and Pillow, and measures how legible small text stays.

    python -m benches.capture target/release [--runs N] [--photo FILE]

The folder holds magpie and magpie-capture. Needs Xvfb, openbox, xlogo, ImageMagick's display,
Tesseract, the DejaVu and URW fonts, and the Python packages mss and Pillow.

Magpie runs as `magpie chat` against a scripted model on loopback. Her time starts when the model
sends its call to look_at_screen, and ends when the request that holds the picture has arrived
whole. The baseline grabs, scales with Lanczos to the same size, and encodes the same kind of JPEG
as base64, in this process and over one connection. The two take turns.
"""

import argparse
import base64
import io
import json
import os
import queue
import random
import re
import statistics
import subprocess
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import IO, Any

import mss
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from benches.x_server import x_server

SCREENS = {"1080p": (1920, 1080), "4K": (3840, 2160)}
THEMES = {"light": ("#ffffff", "#202020"), "dark": ("#1e1e1e", "#d4d4d4")}
FONTS = ["DejaVuSans.ttf", "DejaVuSansMono.ttf", "NimbusSans-Regular.otf"]
PROSE = Path(__file__).parent.parent / "LICENSE"
# Ten points at 96 dots an inch: a 4K screen with no scaling, which is the hardest case.
TEN_POINTS = 10 * 96 / 72
# A sixteenth, a ninth and a quarter of the screen, each around the text.
REGIONS = ["0,0,25%,25%", "0,0,33%,33%", "0,0,50%,50%"]
WARM_UP = 3
# Lets the work that follows a turn finish before the other side is timed.
SETTLE_SECONDS = 0.1
PICTURE = re.compile(rb"data:image/jpeg;base64,([A-Za-z0-9+/=]+)")
LOOKS: queue.Queue[tuple[float, bytes]] = queue.Queue()


class Model(BaseHTTPRequestHandler):
    """Asks for a look, then for a closer one if `region` is set, and notes how long that took."""

    asked = 0.0
    region = ""

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        arrived = time.perf_counter()
        delta: dict[str, Any] = {"content": "Seen."}
        pictures = PICTURE.findall(body)
        calls: list[tuple[str, dict[str, str]]] = [("look_at_screen", {})]
        calls += [("look_closer", {"region": Model.region})] if Model.region else []
        if len(pictures) == len(calls):
            LOOKS.put(((arrived - Model.asked) * 1000, base64.b64decode(pictures[-1])))
        elif b'"tools"' in body and body.count(b'"tool_call_id"') == len(pictures):
            name, arguments = calls[len(pictures)]
            function = {"name": name, "arguments": json.dumps(arguments)}
            delta = {"tool_calls": [{"index": 0, "id": name, "function": function}]}
        reason = "tool_calls" if "tool_calls" in delta else "stop"
        event = json.dumps({"choices": [{"delta": delta, "finish_reason": reason}]})
        reply = f"data: {event}\n\ndata: [DONE]\n\n"
        head = f"Content-Type: text/event-stream\r\nContent-Length: {len(reply)}"
        if "tool_calls" in delta:
            Model.asked = time.perf_counter()
        self.wfile.write(f"HTTP/1.0 200 OK\r\n{head}\r\n\r\n{reply}".encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass


@contextmanager
def running(command: list[str], env: dict[str, str] | None = None) -> Iterator[Any]:
    pipes = subprocess.PIPE
    with subprocess.Popen(
        command, env=env, stdin=pipes, stdout=pipes, stderr=subprocess.DEVNULL, text=True
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


@dataclass(frozen=True)
class Desk:
    """An X server with a window manager and some windows, and Magpie looking at it."""

    display: str
    typed: IO[str]
    printed: IO[str]

    def show(self, frame: Image.Image) -> None:
        with tempfile.NamedTemporaryFile(suffix=".bmp") as file:
            frame.save(file.name)
            # It exits with 1 even when it has worked.
            command = ["display", "-display", self.display, "-window", "root", file.name]
            subprocess.run(command, check=False)

    def look(self) -> tuple[float, Image.Image]:
        print("What is on my screen?", file=self.typed, flush=True)
        answer = self.printed.readline()
        if LOOKS.empty():
            raise SystemExit(f"No picture reached the model: {answer}")
        milliseconds, jpeg = LOOKS.get()
        return milliseconds, Image.open(io.BytesIO(jpeg))


@contextmanager
def chatting(binaries: Path, model: str, session: dict[str, str]) -> Iterator[Any]:
    """`magpie chat` with screen pictures on, and its data in the session's home."""
    env = {
        **session,
        "MAGPIE_DATA_DIR": session["HOME"],
        "MAGPIE_MODEL": "scripted",
        "MAGPIE_MODEL_URL": model,
        "MAGPIE_MODEL_VISION": "true",
        "MAGPIE_LOCAL_MODELS": "off",
        "MAGPIE_MEMORY_DELAY": "86400",
    }
    magpie = str((binaries / "magpie").resolve())
    allow = [magpie, "settings", "set", "screen", "on"]
    subprocess.run(allow, env=env, check=True, stdout=subprocess.DEVNULL)
    with running([magpie, "chat", "--json"], env) as chat:
        yield chat


@contextmanager
def desk(binaries: Path, model: str, size: tuple[int, int], windows: int) -> Iterator[Desk]:
    with x_server(f"{size[0]}x{size[1]}") as (display, _), tempfile.TemporaryDirectory() as home:
        env = {"PATH": os.environ["PATH"], "HOME": home, "DISPLAY": display}
        logos = "".join(f"xlogo -geometry 60x60+{70 * n}+0 & " for n in range(windows))
        manager = ["openbox", "--startup", f"sh -c '{logos}true'"]
        with running(manager, env), chatting(binaries, model, env) as chat:
            time.sleep(2)
            yield Desk(display, chat.stdin, chat.stdout)


def busy_frame(size: tuple[int, int], photo: Path | None) -> Image.Image:
    """A light page and a dark page, full of small text, beside a photo or a grainy fractal."""
    width, height = size
    if photo:
        frame = Image.open(photo).convert("RGB").resize(size)
    else:
        fractal = Image.effect_mandelbrot(size, (-1.6, -0.6, 0.2, 0.6), 60)
        grain = Image.frombytes("L", size, random.Random(1).randbytes(width * height))
        shade = Image.linear_gradient("L").resize(size)
        frame = Image.merge("RGB", (fractal, grain.filter(ImageFilter.GaussianBlur(1)), shade))
    scale, words = height // 1080, PROSE.read_text().split()
    font = ImageFont.truetype(FONTS[0], 12 * scale)
    for column, (paper, ink) in enumerate(THEMES.values()):
        page = Image.new("RGB", (width // 3, height), paper)
        for row, y in enumerate(range(0, height, 18 * scale)):
            line = " ".join(random.Random(row + 100 * column).choices(words, k=20))
            ImageDraw.Draw(page).text((8, y), line, ink, font)
        frame.paste(page, (column * width // 3, 0))
    return frame


def baseline(grabber: Any, size: tuple[int, int]) -> float:
    start = time.perf_counter()
    shot = grabber.grab(grabber.monitors[1])
    frame = Image.frombytes("RGB", shot.size, shot.raw, "raw", "BGRX")
    jpeg = io.BytesIO()
    frame.resize(size, Image.Resampling.LANCZOS).save(jpeg, "JPEG", quality=90, subsampling=0)
    base64.b64encode(jpeg.getbuffer())
    return (time.perf_counter() - start) * 1000


def compare_speed(desk: Desk, name: str, runs: int) -> None:
    turns = []
    with mss.MSS(display=desk.display) as grabber:
        for _ in range(WARM_UP + runs):
            time.sleep(SETTLE_SECONDS)
            milliseconds, picture = desk.look()
            time.sleep(SETTLE_SECONDS)
            turns.append((milliseconds, baseline(grabber, picture.size)))
    ours, theirs = zip(*turns[WARM_UP:], strict=True)
    median, their_median = statistics.median(ours), statistics.median(theirs)
    print(
        f"| {name} | {picture.width}x{picture.height} | {median:.1f} | {max(ours):.1f} "
        f"| {their_median:.1f} | {median / their_median:.2f} |",
        flush=True,
    )


def word_accuracy(picture: Image.Image, text: str) -> float:
    png = io.BytesIO()
    picture.save(png, "PNG", compress_level=1)
    env = {**os.environ, "OMP_THREAD_LIMIT": "1"}
    read = subprocess.run(
        ["tesseract", "-", "-"], input=png.getvalue(), env=env, capture_output=True, check=True
    )
    found, wanted = (Counter(re.findall(r"\w+", it)) for it in (read.stdout.decode(), text))
    return (found & wanted).total() / wanted.total()


def measure_legibility(desk: Desk, font: str, theme: str) -> None:
    (paper, ink), text = THEMES[theme], PROSE.read_text()
    frame = Image.new("RGB", SCREENS["1080p"], paper)
    ImageDraw.Draw(frame).text((300, 200), text, ink, ImageFont.truetype(font, 12), spacing=6)
    desk.show(frame)
    _, seen = desk.look()
    doubled = seen.resize((seen.width * 2, seen.height * 2), Image.Resampling.BICUBIC)
    scores = " | ".join(f"{word_accuracy(it, text):.2f}" for it in (frame, seen, doubled))
    print(f"| {Path(font).stem} | {theme} | {scores} |", flush=True)


def measure_closer_looks(desk: Desk, font: str, theme: str) -> None:
    (paper, ink), text = THEMES[theme], PROSE.read_text()
    frame = Image.new("RGB", SCREENS["4K"], paper)
    ImageDraw.Draw(frame).text((60, 60), text, ink, ImageFont.truetype(font, TEN_POINTS), spacing=6)
    desk.show(frame)
    scores = []
    for region in ["", *REGIONS]:
        Model.region = region
        scores.append(f"{word_accuracy(desk.look()[1], text):.2f}")
    print(f"| {Path(font).stem} | {theme} | {' | '.join(scores)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("binaries", type=Path)
    parser.add_argument("--runs", type=int, default=30)
    parser.add_argument("--photo", type=Path, help="shown beside the text, in place of a fractal")
    parser.add_argument("--no-legibility", action="store_true")
    arguments = parser.parse_args()
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    model = f"http://127.0.0.1:{server.server_port}/v1"

    print(f"mss {mss.__version__}, Pillow {Image.__version__}, {arguments.runs} runs, ms\n")
    print("| Screen | Picture | Magpie, median | Slowest | mss and Pillow, median | Ratio |")
    print("|---|---|---|---|---|---|")
    for name, size in SCREENS.items():
        with desk(arguments.binaries, model, size, windows=8) as busy:
            busy.show(busy_frame(size, arguments.photo))
            compare_speed(busy, name, arguments.runs)
    if arguments.no_legibility:
        return
    print("\n| 12-pixel font | Theme | Unscaled | The model's picture | The same, doubled |")
    print("|---|---|---|---|---|")
    with desk(arguments.binaries, model, SCREENS["1080p"], windows=0) as plain:
        for font in FONTS:
            for theme in THEMES:
                measure_legibility(plain, font, theme)
    print(f"\n| 10-point font at 4K | Theme | The whole screen | {' | '.join(REGIONS)} |")
    print("|---|---|---|---|---|---|")
    with desk(arguments.binaries, model, SCREENS["4K"], windows=0) as plain:
        for font in FONTS:
            for theme in THEMES:
                measure_closer_looks(plain, font, theme)


if __name__ == "__main__":
    main()
