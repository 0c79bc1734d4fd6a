"""Writes data/models.tsv from the table in the newest LiteLLM on PyPI.

python3 scripts/refresh_models.py
"""

import json
import re
import subprocess
import sys
import tempfile
import zipfile
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

TABLE = Path(__file__).parent.parent / "data/models.tsv"
SOURCE = "litellm/model_prices_and_context_window_backup.json"
VENDORS = ("anthropic", "gemini", "openai")
NAME = re.compile(r"(claude-|gemini-\d|gpt-\d|o\d).*")
SNAPSHOT = re.compile(r"-20[\d-]+$")
PRICES = (
    "input_cost_per_token",
    "output_cost_per_token",
    "cache_read_input_token_cost",
    "cache_creation_input_token_cost",
)
# Google's introductory price ended on 2026-12-31. Each of these costs at least this much.
LEAST_PRICES = {f"gemini-3.{minor}-flash": (1.5, 7.5, 0.15, 1.5) for minor in (6, 7, 8)}


class Row(NamedTuple):
    input_tokens: int
    traits: str
    prices: tuple[float, ...]


def download() -> tuple[str, dict[str, dict[str, Any]]]:
    """LiteLLM's version and its table. Nothing of the package is run."""
    with tempfile.TemporaryDirectory() as folder:
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
        subprocess.run([*pip, "--only-binary", ":all:", "--dest", folder, "litellm"], check=True)
        (wheel,) = Path(folder).iterdir()
        with zipfile.ZipFile(wheel) as files:
            return wheel.name.split("-")[1], json.loads(files.read(SOURCE))


def is_usable(model: dict[str, Any]) -> bool:
    needs = ("supports_vision", "supports_function_calling", "max_input_tokens", PRICES[0])
    return (
        model.get("litellm_provider") in VENDORS
        and model.get("mode") in ("chat", "responses")
        and all(model.get(field) for field in needs)
    )


def row(name: str, model: dict[str, Any]) -> Row:
    vendor, tokens = model["litellm_provider"], model["max_input_tokens"]
    # For some of OpenAI's models this figure is the whole context, with the reply.
    if vendor == "openai" and tokens > 2**20:
        tokens -= model["max_output_tokens"]
    # A Claude that takes sampling parameters reasons only when asked to, which Magpie never does.
    only_if_asked = vendor == "anthropic" and model.get("supports_sampling_params", True)
    traits = {
        "reasons": model.get("supports_reasoning") and not only_if_asked,
        "breakpoints": model.get("supports_prompt_cache_breakpoint"),
    }
    listed = [round((model.get(field) or model[PRICES[0]]) * 1e6, 6) for field in PRICES]
    prices = tuple(map(max, listed, LEAST_PRICES.get(name, listed)))
    return Row(tokens, ",".join(trait for trait, has in traits.items() if has) or "-", prices)


def main() -> None:
    version, models = download()
    named = ((key.removeprefix("gemini/"), model) for key, model in models.items())
    rows = {name: row(name, it) for name, it in named if NAME.fullmatch(name) and is_usable(it)}
    lines = [
        f"# From LiteLLM {version} (MIT), on {datetime.now(UTC).date()}, by scripts/refresh_models.py.",
        "# Name, input tokens, traits, and dollars a million tokens: input, output, cache read, cache write.",
    ]
    for name, it in sorted(rows.items()):
        undated = SNAPSHOT.sub("", name)
        if undated == name or rows.get(undated) != it:
            prices = (f"{price:g}" for price in it.prices)
            lines.append("\t".join([name, str(it.input_tokens), it.traits, *prices]))
    TABLE.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
