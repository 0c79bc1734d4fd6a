"""An X server with no screen, for the benchmarks that need a display."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def x_server(size: str = "1920x1080", *options: str) -> Iterator[tuple[str, int]]:
    """Gives its DISPLAY and its process id."""
    screen = ["-screen", "0", f"{size}x24"]
    command = ["Xvfb", "-displayfd", "1", *screen, "-nolisten", "tcp", "-noreset", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            assert server.stdout
            yield f":{int(server.stdout.readline())}", server.pid
        finally:
            server.terminate()
