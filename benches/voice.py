"""Times how soon she starts to speak, and how fast speech is made and transcribed.

    python -m benches.voice target/release

It needs Linux, espeak-ng and `pip install piper-tts faster-whisper`. The first figure is taken
through `magpie chat --voice`, from the moment that a model sends a sentence to the moment that an
ALSA device plays it. The others are taken at the inference worker's pipes. Magpie and its baseline
take turns on each input. `--sentences` times only the making of sentences, in under a minute.
"""

import argparse
import fcntl
import io
import json
import os
import queue
import re
import statistics
import subprocess
import tempfile
import threading
import time
import wave
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from faster_whisper import WhisperModel
from huggingface_hub import constants, hf_hub_download
from piper import SynthesisConfig

from benches.speech import (
    AUDIBLE,
    DEVICE_RATE,
    THREADS,
    VOICE,
    WHISPER_RATE,
    Sound,
    load_piper,
    resampled,
    voice_files,
)
from benches.worker import infer

Clip: TypeAlias = tuple[str, Sound]
Ask = Callable[..., tuple[str, list[Any]]]

WHISPER = "openai/whisper-small"
DEVICE = 'pcm.!default { type file; slave.pcm { type null }; format raw; file "speakers" }'
# Idle threads of either engine spin for a while, which would slow the one that runs next.
SETTLE_SECONDS = 0.2
SENTENCES = [
    "That is a grey heron.",
    "I have no picture saved for that yet.",
    "The station on your left is the one with the shipyard.",
    "It looks like a receipt from the hardware shop, dated last March.",
    "Yes, I kept it.",
    "The bridge was built over a century ago, and it still carries trains across the river.",
    "Would you like me to look at your screen?",
    "Most people who own that camera say that the battery is its only real weakness.",
]
ORDERS = ["take a picture", "stop looking at my screen", "turn on screen pictures"]


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    time.sleep(SETTLE_SECONDS)
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def robotic(text: str) -> Sound:
    wav = subprocess.run(["espeak-ng", "--stdout", text], capture_output=True, check=True).stdout
    with wave.open(io.BytesIO(wav)) as file:
        samples = np.frombuffer(file.readframes(len(wav)), np.int16).astype(np.float32)
        return resampled(samples / 32768, file.getframerate())


def wrong_words(said: str, heard: str) -> int:
    """The edit distance between two texts, in words."""
    ours, theirs = (re.findall(r"\w+", text.lower()) for text in (said, heard))
    row = list(range(len(theirs) + 1))
    for index, word in enumerate(ours, 1):
        above, row = row, [index]
        for at, other in enumerate(theirs):
            row.append(min(above[at] + (word != other), above[at + 1] + 1, row[at] + 1))
    return row[-1]


class Speakers:
    """The far end of the ALSA device: a small pipe, drained at the pace of real sound."""

    def __init__(self, path: Path) -> None:
        os.mkfifo(path)
        self.pipe = io.FileIO(path, "r+")
        fcntl.fcntl(self.pipe, fcntl.F_SETPIPE_SZ, 4096)
        self.stretches: queue.Queue[tuple[float, Sound]] = queue.Queue()
        threading.Thread(target=self.drain, daemon=True).start()

    def drain(self) -> None:
        pipe, due = io.BufferedReader(self.pipe, 4096), 0.0
        while True:
            left = np.frombuffer(pipe.read(DEVICE_RATE // 100 * 8), np.float32)[::2]
            self.stretches.put((time.perf_counter(), left))
            due = max(due + 0.01, time.perf_counter() - 0.01)
            time.sleep(max(0.0, due - time.perf_counter()))

    def next_utterance(self) -> tuple[float, Sound]:
        """When it became audible, and all of it."""
        quiet: list[Sound] = []
        deadline = time.perf_counter() + 120
        while np.abs((first := self.stretches.get(timeout=120))[1]).max() < AUDIBLE:
            quiet.append(first[1])
            if first[0] > deadline:
                raise SystemExit("She said nothing; `magpie doctor` names the cause.")
        parts = [*quiet[-10:], first[1]]
        try:
            while np.abs(np.concatenate(parts[-150:])).max() >= AUDIBLE:
                parts.append(self.stretches.get(timeout=1.5)[1])
        except queue.Empty:
            pass
        return first[0], resampled(np.concatenate(parts), DEVICE_RATE)


def start_model(sent: queue.Queue[float]) -> str:
    """A model that answers at once with the next sentence, and then keeps its stream open."""
    sentences = iter([SENTENCES[0], *SENTENCES])

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["content-length"]))
            if not self.path.endswith("/chat/completions"):
                return self.send_error(404)
            self.send_response(200)
            self.send_header("content-type", "text/event-stream")
            self.end_headers()
            sent.put(time.perf_counter())
            self.send_event({"delta": {"content": f"{next(sentences)} "}})
            time.sleep(2)
            self.send_event({"delta": {}, "finish_reason": "stop"})
            self.wfile.write(b"data: [DONE]\n\n")

        def send_event(self, choice: Mapping[str, object]) -> None:
            self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\n".encode())

        def log_message(self, format: str, *arguments: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}/v1"


def time_first_sentence(binary: Path, piper: Any) -> list[Sound]:
    """Returns each sentence as it was played."""
    sent: queue.Queue[float] = queue.Queue()
    with tempfile.TemporaryDirectory() as home:
        (Path(home) / ".asoundrc").write_text(DEVICE)
        speakers = Speakers(Path(home) / "speakers")
        variables = {
            "PATH": os.environ["PATH"],
            "HOME": home,
            "HF_HUB_CACHE": constants.HF_HUB_CACHE,
            "RAYON_NUM_THREADS": str(THREADS),
            "MAGPIE_DATA_DIR": f"{home}/data",
            "MAGPIE_MODEL": "instant",
            "MAGPIE_MODEL_URL": start_model(sent),
            "MAGPIE_MODEL_REASONING": "false",
            "MAGPIE_MEMORY_DELAY": "86400",
        }
        command = [str(binary), "chat", "--voice", "--json"]
        chat = subprocess.Popen(
            command, cwd=home, env=variables, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL
        )
        assert chat.stdin
        waits, baseline, played = [], [], []
        try:
            for sentence in [SENTENCES[0], *SENTENCES]:
                os.write(chat.stdin.fileno(), b"Go on.\n")
                audible, sound = speakers.next_utterance()
                waits.append((audible - sent.get()) * 1000)
                played.append(sound)
                baseline.append(timed(partial(next, piper.synthesize(sentence)))[1] * 1000)
                time.sleep(1)
        finally:
            chat.terminate()
            chat.wait()
    ours, theirs = statistics.median(waits[1:]), statistics.median(baseline[1:])
    print(
        f"First sentence audible: median {ours:.0f} ms, slowest {max(waits[1:]):.0f} ms, "
        f"{waits[0]:.0f} ms just after a start. Piper on onnxruntime makes the whole sentence, "
        f"unplayed, in {theirs:.0f} ms: ratio {ours / theirs:.2f}.\n"
    )
    return played[1:]


@contextmanager
def start_worker(binary: Path, tensors: str, vocabulary: str) -> Iterator[Ask]:
    variables = {**os.environ, "RAYON_NUM_THREADS": str(THREADS)}
    with subprocess.Popen(
        [binary, "inference-worker"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=variables
    ) as process:
        yield partial(infer, process, {"tensors": tensors, "vocabulary": vocabulary})


def print_row(title: str, ours: list[float], theirs: list[float], errors: str = "") -> None:
    median, baseline = statistics.median(ours), statistics.median(theirs)
    print(
        f"| {title} | {len(ours)} | {median:.3f} | {max(ours):.3f} | {baseline:.3f} "
        f"| {median / baseline:.2f} | {errors} |",
        flush=True,
    )


def time_speaking(binary: Path, piper: Any, files: list[str]) -> None:
    settings, ours, theirs = piper.config, [], []
    scales = [settings.noise_scale, settings.length_scale, settings.noise_w_scale]
    with start_worker(binary, *files) as ask:
        # With no noise, both engines must make the same sound.
        ids = piper.phonemes_to_ids(piper.phonemize(SENTENCES[0])[0])
        mine = ask({"utterance": {"phonemes": ids, "scales": [0, scales[1], 0]}})[1][0]
        its = piper.phoneme_ids_to_audio(ids, SynthesisConfig(noise_scale=0, noise_w_scale=0))
        decibels = 20 * np.log10(np.linalg.norm(its) / np.linalg.norm(its - np.asarray(mine)))
        for sentence in SENTENCES:
            ids = piper.phonemes_to_ids(piper.phonemize(sentence)[0])
            reply, seconds = timed(partial(ask, {"utterance": {"phonemes": ids, "scales": scales}}))
            ours.append(seconds * settings.sample_rate / len(reply[1][0]))
            sound, seconds = timed(partial(piper.phoneme_ids_to_audio, ids))
            theirs.append(seconds * settings.sample_rate / len(sound))
    print_row("Making a sentence", ours, theirs, f"the difference is {decibels:.0f} dB down")


def time_listening(binary: Path, baseline: str, groups: Mapping[str, list[Clip]]) -> None:
    model = WhisperModel(baseline, device="cpu", compute_type="int8", cpu_threads=THREADS)

    def reference(sound: Sound) -> Any:
        segments, _ = model.transcribe(sound, beam_size=1, without_timestamps=True)
        return "".join(segment.text for segment in segments)

    files = (hf_hub_download(WHISPER, name) for name in ("model.safetensors", "vocab.json"))
    with start_worker(binary, *files) as ask:

        def transcribe(sound: Sound) -> Any:
            request = {"speech": {"listener": {"size": "small"}, "guess": []}}
            return ask(request, sound.tobytes())[0]

        _, loading = timed(partial(transcribe, np.zeros(0, np.float32)))
        for title, clips in groups.items():
            paces: list[list[float]] = [[], []]
            wrong = [0, 0]
            for said, sound in clips:
                for engine, listen in enumerate([transcribe, reference]):
                    heard, seconds = timed(partial(listen, sound))
                    paces[engine].append(seconds * WHISPER_RATE / len(sound))
                    wrong[engine] += wrong_words(said, heard)
            words = sum(len(said.split()) for said, _ in clips)
            print_row(title, paces[0], paces[1], f"{wrong[0]} and {wrong[1]} of {words}")
    print(f"\nWhisper loads in {loading:.1f} s.")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="holds magpie and magpie-capture")
    parser.add_argument("--sentences", action="store_true", help="time only making sentences")
    parser.add_argument("--voice", default=VOICE, help="with --sentences, a path in piper-voices")
    parser.add_argument("--whisper", default="small", help="faster-whisper's model, or its folder")
    arguments = parser.parse_args()
    binary = arguments.folder.resolve() / "magpie"
    files = voice_files(arguments.voice if arguments.sentences else VOICE)
    piper = load_piper(files)

    played = [] if arguments.sentences else time_first_sentence(binary, piper)
    print("Seconds of work for each second of sound. Below 1 is faster than it plays.\n")
    print("| Work | Clips | Median | Slowest | Baseline | Ratio | Wrong words, hers and its |")
    print("|---|---|---|---|---|---|---|")
    time_speaking(binary, piper, files)
    if arguments.sentences:
        return
    long = (" ".join(SENTENCES[:6]), np.concatenate(played[:6])[: 28 * WHISPER_RATE])
    groups = {
        "Transcribing an order from espeak-ng": [(order, robotic(order)) for order in ORDERS],
        "Transcribing her own sentence": list(zip(SENTENCES, played, strict=True)),
        f"Transcribing {len(long[1]) / WHISPER_RATE:.0f} s": [long],
    }
    time_listening(binary, arguments.whisper, groups)


if __name__ == "__main__":
    main()
