"""Measures how she reads receipts, through the real binary, beside RapidOCR with the same weights.

    python -m benches.receipts target/release/magpie DATA LABELS [--count N] [--no-turned]

DATA holds receipts/ (images/, shops.json). LABELS is a JSON file that gives each image's name a
"total" and a "date", such as "54.50" and "2018-03-06". It needs Linux, and her OCR model in her cache.
"""

import argparse
import base64
import contextlib
import ctypes
import io
import json
import os
import re
import resource
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

import yaml
from PIL import Image
from rapidocr import RapidOCR
from tokenizers import Tokenizer

from benches.search import Library, measure_turned

MODELS = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "magpie/models"
TOKENIZER = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
PIXELS_PER_TOKEN = 750
PR_SET_CHILD_SUBREAPER = 36
DOUBTED_TOTAL = re.compile(r"(?i)total[^\d…]{0,40}\d+[.,]\d\d\S*\(\?\)")

Request = dict[str, Any]
Call = tuple[str, dict[str, Any]]
Labels = dict[str, dict[str, str]]


def run(library: Library, *arguments: str, **variables: str) -> float:
    """Returns the CPU seconds of a command and of its workers."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    variables |= {"MAGPIE_DATA_DIR": str(library.folder)}
    command = [str(library.binary), *arguments]
    ran = subprocess.run(command, env=os.environ | variables, capture_output=True, check=False)
    if ran.returncode:
        raise SystemExit(ran.stderr.decode())
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    return float(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)


def her_seconds(library: Library, images: Path, scratch: Path) -> float:
    """With no picture model in this folder, indexing only reads. Loading the model counts."""
    for model in MODELS.glob("PP-OCRv6_small_*"):
        shutil.copytree(model, scratch / "models" / model.name)
    run(library, "import", str(images), MAGPIE_LOCAL_MODELS="off")
    return run(library, "import", str(images), MAGPIE_LOCAL_MODELS=str(scratch / "models"))


def rapidocr_seconds(images: Path, scratch: Path) -> float:
    """On one thread, where it wastes none in waiting. Loading its models does not count."""
    detector, recogniser = sorted(MODELS.glob("PP-OCRv6_small_*/*/inference.onnx"))
    settings = yaml.safe_load(recogniser.with_suffix(".yml").read_bytes())
    (scratch / "letters").write_text("\n".join(settings["PostProcess"]["character_dict"]))
    read = RapidOCR(
        params={
            "Global.log_level": "error",
            "EngineConfig.onnxruntime.intra_op_num_threads": 1,
            "Det.model_path": str(detector),
            "Rec.model_path": str(recogniser),
            "Rec.rec_keys_path": str(scratch / "letters"),
        }
    )
    started = time.process_time()
    for image in images.iterdir():
        assert read(image).txts, f"RapidOCR read nothing in {image.name}"
    return time.process_time() - started


def ask(library: Library, words: str, model: Callable[[list[str]], Call | None]) -> list[Request]:
    """Runs a turn whose model makes a call from the results so far, or answers. Returns its requests."""
    requests: list[Request] = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            if not self.path.endswith("/chat/completions"):
                self.send_error(404)
                return
            requests.append(request)
            delta: dict[str, Any] = {"content": "That is all."}
            if call := model(results(request)):
                function = {"name": call[0], "arguments": json.dumps(call[1])}
                made = {"index": 0, "id": f"call_{len(requests)}", "function": function}
                delta = {"tool_calls": [made]}
            choice = {"index": 0, "delta": delta, "finish_reason": "tool_calls" if call else "stop"}
            self.send_response(200)
            self.send_header("content-type", "text/event-stream")
            self.end_headers()
            event = json.dumps({"choices": [choice]})
            self.wfile.write(f"data: {event}\n\ndata: [DONE]\n\n".encode())

        def log_message(self, *_: Any) -> None:
            pass

    # Each turn has a copy of the library, so that it starts with no history.
    with HTTPServer(("127.0.0.1", 0), Handler) as server, tempfile.TemporaryDirectory() as folder:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        shutil.copytree(library.folder, folder, dirs_exist_ok=True)
        run(
            Library(library.binary, Path(folder)),
            "ask",
            words,
            MAGPIE_MODEL="scripted",
            MAGPIE_MODEL_API="chat",
            MAGPIE_MODEL_URL=f"http://127.0.0.1:{server.server_port}/v1",
            MAGPIE_MODEL_CONTEXT="200000",
            MAGPIE_LOCAL_MODELS="off",
        )
        server.shutdown()
    return [request for request in requests if request.get("tools")]


def results(request: Request) -> list[str]:
    return [it["content"] for it in request["messages"] if it["role"] == "tool"]


def rows(pages: list[str]) -> dict[str, str]:
    """Each listed row, by the name of its image."""
    found = re.finditer(r"^#\d+,.*?about: (\w+).*", "\n".join(pages), re.MULTILINE)
    return {f"{row[1]}.jpg": row[0] for row in found}


def lister(period: dict[str, str], checks: bool = False) -> Callable[[list[str]], Call | None]:
    """A model that reads every page, and then may open the pictures whose total is doubted."""

    def next_call(so_far: list[str]) -> Call | None:
        page = re.search(r"page (\d+) of (\d+)", so_far[-1]) if so_far else None
        if not so_far or (page and page[1] != page[2]):
            return "list_pictures", period | {"page": str(len(so_far) + 1)}
        doubted = [row.split(",")[0] for row in rows(so_far).values() if DOUBTED_TOTAL.search(row)]
        if checks and doubted and rows(so_far[-1:]):
            return "show_picture", {"picture": ", ".join(doubted), "check": True}
        return None

    return next_call


def tokens(request: Request, tokenizer: Tokenizer) -> int:
    """Of all but the system prompt and the tools, which are the fixed prompt."""
    count = 0
    for message in request["messages"][1:]:
        parts = message.get("content") or ""
        parts = [{"text": parts}] if isinstance(parts, str) else parts
        for part in parts + [{"text": json.dumps(it)} for it in message.get("tool_calls", [])]:
            if "text" in part:
                count += len(tokenizer.encode(part["text"]).ids)
            else:
                file = base64.b64decode(part["image_url"]["url"].split(",")[1])
                width, height = Image.open(io.BytesIO(file)).size
                count += width * height // PIXELS_PER_TOKEN
    return count


def measure_lists(library: Library, labels: Labels) -> None:
    listed = rows(results(ask(library, "List them all", lister({}))[-1]))
    wrong = [
        name
        for name, label in labels.items()
        if not re.search(rf"(?<![\d.]){re.escape(label['total'])}(?!\d)", listed.get(name, ""))
    ]
    print(f"| True totals in the listed rows | {len(labels) - len(wrong)} | {' '.join(wrong)} |")
    doubted = [name for name, row in listed.items() if DOUBTED_TOTAL.search(row)]
    print(f"| Rows with a doubted total | {len(doubted)} | {' '.join(doubted)} |")

    missed = []
    for month in sorted({label["date"][:7] for label in labels.values()}):
        found = rows(results(ask(library, "List those", lister({"from": month, "to": month}))[-1]))
        missed += [it for it in labels if labels[it]["date"][:7] == month and it not in found]
    print(f"| Found by their printed month | {len(labels) - len(missed)} | {' '.join(missed)} |")

    march = lister({"from": "2018-03", "to": "2018-03"}, checks=True)
    tokenizer = Tokenizer.from_pretrained(TOKENIZER)
    counts = [tokens(it, tokenizer) for it in ask(library, "How much in March 2018?", march)]
    print(f"| Tokens of March, over all requests | {sum(counts)} | {counts} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("binary", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--count", type=int, help="use only the first so many, upright")
    parser.add_argument("--no-turned", action="store_true")
    arguments = parser.parse_args()
    labels: Labels = dict(
        list(json.loads(arguments.labels.read_bytes()).items())[: arguments.count]
    )
    shops: dict[str, str] = json.loads((arguments.data / "receipts/shops.json").read_bytes())
    # Workers outlive her by a moment. Their time counts only if this process may wait for them.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        library, images = Library(arguments.binary.resolve(), scratch / "data"), scratch / "images"
        images.mkdir()
        for name in labels:
            shutil.copy(arguments.data / "receipts/images" / name, images)
        ours, theirs = her_seconds(library, images, scratch), rapidocr_seconds(images, scratch)
        count = len(labels)
        print(f"| Of {count} receipts | Result | Detail |\n|---|---|---|")
        beside = f"RapidOCR {theirs / count:.2f}, ratio {ours / theirs:.2f}"
        print(f"| CPU seconds each | {ours / count:.2f} | {beside} |", flush=True)
        measure_lists(library, labels)
        library.run("import", str(images))
        tops = library.top_three([shops[name] for name in labels])
        missed = [name for name, top in zip(labels, tops) if shops[name] not in map(shops.get, top)]
        print(f"| In the top 3 by the shop's name | {count - len(missed)} | {' '.join(missed)} |")
        if not (arguments.count or arguments.no_turned):
            measure_turned(library.binary, arguments.data, scratch, ("Turned", "Tilted"))


if __name__ == "__main__":
    main()
