"""Watches the database's write lock without taking it."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

# https://sqlite.org/walformat.html#wal_locks
WRITE_LOCK_BYTE = 120
SECONDS_BETWEEN_LOOKS = 0.002


@dataclass
class Hold:
    longest_ms: float = 0


@contextmanager
def watching_lock(data: Path) -> Iterator[Hold]:
    """The bot must be running on `data`, so that the file of the locks stays."""
    hold, ended = Hold(), threading.Event()

    def watch() -> None:
        with open(data / "magpie.db-shm", "r+b", buffering=0) as locks:
            locks.seek(WRITE_LOCK_BYTE)
            since = None
            while not ended.wait(SECONDS_BETWEEN_LOOKS):
                try:
                    os.lockf(locks.fileno(), os.F_TEST, 1)
                    since = None
                except (BlockingIOError, PermissionError):
                    since = since or time.perf_counter()
                    hold.longest_ms = max(hold.longest_ms, (time.perf_counter() - since) * 1000)

    (data / "magpie.db-shm").stat()
    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield hold
    finally:
        ended.set()
        watcher.join()
