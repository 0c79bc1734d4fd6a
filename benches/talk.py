"""Times push to talk from letting go of the key to her first word, and what she costs with it up.

    python -m benches.talk target/release WHISPER_CT2

It needs Linux, Xvfb, xdotool, espeak-ng, and `pip install aiohttp psutil faster-whisper piper-tts`.
WHISPER_CT2 is a folder with openai/whisper-small, converted for faster-whisper.

A real key is held under Xvfb while a question plays into an ALSA microphone, and is let go as the
question ends. The model answers at once. Her time ends when ALSA's speakers play her voice; the
beep does not count. The baseline is loaded and warm, decodes greedily, and is timed from having the
whole question to having the first sentence's sound, unplayed. The two take turns on each question.
"""

import argparse
import asyncio
import fcntl
import io
import os
import queue
import statistics
import subprocess
import threading
import time
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from faster_whisper import WhisperModel
from piper import SynthesisConfig

from benches.bots import Bot, Command, magpie, running
from benches.speech import AUDIBLE, DEVICE_RATE, THREADS, Sound, load_piper, resampled, voice_files
from benches.x_server import x_server
from tests.stand_ins.instant import World

# ALSA's file device moves this many frames at a time.
PERIOD = 240
DEVICES = """pcm.!default {
    type asym
    playback.pcm { type file; slave.pcm { type null }; format raw; file "speakers" }
    capture.pcm { type file; slave.pcm { type null }; file "/dev/null"; infile "microphone" }
}"""
BEEP_PERIODS = DEVICE_RATE * 8 // 100 // PERIOD
# A real microphone is never silent.
HISS = 0.001
QUESTION_SECONDS = 3.0
QUESTIONS = [
    "Can you tell me what is on my scanner right now?",
    "Which of these stations has a shipyard in it?",
    "How much fuel do I need for the next jump?",
    "What does the warning in the corner mean?",
    "Is the ship behind me a friend or an enemy?",
    "Where should I go to sell all of this cargo?",
    "Do I have enough money to buy that engine?",
]
ANSWER = "The station on your left is the one with the shipyard."


class Baseline:
    def __init__(self, whisper: Path) -> None:
        self.piper = load_piper(voice_files())
        self.whisper: Any = WhisperModel(str(whisper), compute_type="int8", cpu_threads=THREADS)

    def question(self, text: str) -> Sound:
        """Spoken at the pace that makes it last about three seconds."""
        usual = next(self.piper.synthesize(text))
        scale = QUESTION_SECONDS * usual.sample_rate / len(usual.audio_float_array)
        paced = next(self.piper.synthesize(text, SynthesisConfig(length_scale=scale)))
        sound = resampled(paced.audio_float_array, paced.sample_rate, DEVICE_RATE) / 2
        return np.asarray(sound + np.random.default_rng(0).normal(0, HISS, len(sound)), np.float32)

    def seconds_to_answer(self, question: Sound, language: str | None) -> float:
        clip = resampled(question, DEVICE_RATE)
        # Idle threads of either engine spin for a while, which would slow the one that runs next.
        time.sleep(0.5)
        start = time.perf_counter()
        segments, _ = self.whisper.transcribe(
            clip, language=language, beam_size=1, without_timestamps=True
        )
        assert list(segments)
        next(self.piper.synthesize(ANSWER))
        return time.perf_counter() - start


class Room:
    """The far ends of her ALSA devices, which move at the pace of real sound, and her keyboard."""

    def __init__(self, home: Path, display: str) -> None:
        (home / ".asoundrc").write_text(DEVICES)
        for name in ("microphone", "speakers"):
            os.mkfifo(home / name)
        self.microphone = io.FileIO(home / "microphone", "r+")
        self.speakers = io.FileIO(home / "speakers", "r+")
        fcntl.fcntl(self.speakers, fcntl.F_SETPIPE_SZ, 4096)
        self.played: queue.Queue[tuple[float, float]] = queue.Queue()
        threading.Thread(target=self.drain, daemon=True).start()
        self.xdotool = subprocess.Popen(
            ["xdotool", "-"], stdin=subprocess.PIPE, env={**os.environ, "DISPLAY": display}
        )

    def key(self, order: str) -> None:
        assert self.xdotool.stdin
        os.write(self.xdotool.stdin.fileno(), f"{order}\n".encode())

    def drain(self) -> None:
        """Notes the time and the peak of each period that is not silent."""
        pipe, due, tick = io.BufferedReader(self.speakers, PERIOD * 8), 0.0, PERIOD / DEVICE_RATE
        while True:
            if peak := float(np.abs(np.frombuffer(pipe.read(PERIOD * 8), np.float32)).max()):
                self.played.put((time.perf_counter(), peak))
            due = max(due + tick, time.perf_counter() - tick)
            time.sleep(max(0.0, due - time.perf_counter()))

    def until_quiet(self, seconds: float) -> None:
        try:
            while True:
                self.played.get(timeout=seconds)
        except queue.Empty:
            pass

    def seconds_to_answer(self, question: Sound) -> float:
        self.key("keydown F9")
        self.played.get(timeout=30)
        start = time.perf_counter()
        for at in range(0, len(question) - PERIOD, PERIOD):
            time.sleep(max(0.0, start + (at + PERIOD) / DEVICE_RATE - time.perf_counter()))
            self.microphone.write(np.repeat(question[at : at + PERIOD], 2).tobytes())
        self.until_quiet(0)
        released = time.perf_counter()
        self.key("keyup F9")
        # The beep may lie across one more period than it fills.
        for _ in range(BEEP_PERIODS + 1):
            self.played.get(timeout=300)
        while (played := self.played.get(timeout=300))[1] < AUDIBLE:
            pass
        self.until_quiet(1.5)
        return played[0] - released

    def type_for(self, seconds: float) -> None:
        """Five other keys a second, as in a game."""
        end = time.perf_counter() + seconds
        while time.perf_counter() < end:
            self.key("key w")
            time.sleep(0.2)


def cpu_seconds(process: psutil.Process) -> float:
    """With her workers, running or ended."""
    family = [process, *process.children(recursive=True)]
    return float(sum(sum(it.cpu_times()[:4]) for it in family))


async def measure(bot: Bot, room: Room, baseline: Baseline, rounds: int, idle: float) -> None:
    bot.world.answer = ANSWER
    questions = [baseline.question(text) for text in QUESTIONS[: rounds + 1]]
    await asyncio.sleep(1)
    times: list[list[float]] = []
    print(
        "| Question, s | Magpie, ms | Baseline, ms | Baseline told the language, ms | In the DM |"
    )
    print("|---|---|---|---|---|")
    for question in questions:
        row = [await asyncio.to_thread(room.seconds_to_answer, question)]
        for language in (None, "en"):
            row.append(await asyncio.to_thread(baseline.seconds_to_answer, question, language))
        _, posted = await asyncio.wait_for(bot.world.posted.get(), 30)
        if "Heard: " not in posted:
            raise SystemExit(f"She did not hear the question: {posted}")
        figures = " | ".join(f"{seconds * 1000:.0f}" for seconds in row)
        heard = posted.splitlines()[0].removeprefix("-# ")
        print(f"| {len(question) / DEVICE_RATE:.1f} | {figures} | {heard} |", flush=True)
        times.append(row)
        await asyncio.sleep(0.5)
    ours, theirs, told = (statistics.median(column) for column in zip(*times[1:], strict=True))
    print(
        f"\nThe first question loads her models, and is left out. Median of {len(times) - 1}: "
        f"{ours * 1000:.0f} ms against {theirs * 1000:.0f} ms, ratio {ours / theirs:.2f} "
        f"(target: at most 0.5). Against the baseline that is told the language: {ours / told:.2f}."
    )
    print("With the key up (target: under 0.2% of a core):")
    for title in ("just after the last answer, which includes unloading her models", "after that"):
        before, start = cpu_seconds(bot.process), time.perf_counter()
        await asyncio.to_thread(room.type_for, idle)
        share = (cpu_seconds(bot.process) - before) / (time.perf_counter() - start)
        print(f"  {share:.3%} in the {idle:.0f} s {title}")


async def serve(arguments: argparse.Namespace, display: str) -> None:
    baseline, rooms = Baseline(arguments.whisper), []

    def launch(world: World, home: Path) -> Command:
        command = magpie(arguments.folder / "magpie", local_models=True)(world, home)
        command.variables.update(
            DISPLAY=display,
            RAYON_NUM_THREADS=str(THREADS),
            MAGPIE_MODEL_REASONING="false",
            MAGPIE_WELCOME="off",
        )
        rooms.append(Room(home, display))
        return command

    async with running(launch, lambda it: it.run("settings", "set", "talk-key", "F9")) as bot:
        await measure(bot, rooms[0], baseline, arguments.rounds, arguments.idle_seconds)
    rooms[0].xdotool.communicate()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="holds magpie and magpie-capture")
    parser.add_argument("whisper", type=Path, help="holds faster-whisper's model.bin")
    parser.add_argument("--rounds", type=int, default=6, choices=range(1, len(QUESTIONS)))
    parser.add_argument("--idle-seconds", type=float, default=60)
    arguments = parser.parse_args()
    with x_server() as (display, _):
        asyncio.run(serve(arguments, display))


if __name__ == "__main__":
    main()
