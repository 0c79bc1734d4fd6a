"""What the benchmarks of her voice share: the baseline's Piper, and the form of sound."""

from typing import Any, TypeAlias

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from piper import PiperVoice

Sound: TypeAlias = NDArray[np.float32]

THREADS = 2
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
WHISPER_RATE = 16_000
# Stereo floats at this rate are what she picks when a device takes anything.
DEVICE_RATE = 48_000
AUDIBLE = 0.02


def voice_files(voice: str = VOICE) -> list[str]:
    return [hf_hub_download("rhasspy/piper-voices", voice + suffix) for suffix in ("", ".json")]


def load_piper(files: list[str]) -> Any:
    piper: Any = PiperVoice.load(files[0], files[1])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    piper.session = onnxruntime.InferenceSession(files[0], options)
    return piper


def resampled(sound: Sound, rate: int, wanted: int = WHISPER_RATE) -> Sound:
    length = len(sound) * wanted // rate
    return np.asarray(np.fft.irfft(np.fft.rfft(sound), length) * length / len(sound), np.float32)
