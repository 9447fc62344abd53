"""CPU time and memory of whole process trees."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

SHARED = Path(__file__).resolve().parents[2] / "shared"
SPLICERY = (sys.executable, "-m", "splicery")


@dataclass
class Usage:
    cpu: float = 0.0
    wall: float = 0.0
    worker_peak: int = 0
    """Bytes, of the largest child process."""


@contextmanager
def measured() -> Iterator[Usage]:
    """What this process and the children that end within the block use."""
    usage, done = Usage(), threading.Event()

    def watch() -> None:
        while not done.wait(1):
            for child in psutil.Process().children(recursive=True):
                with suppress(OSError, IndexError):
                    status = Path(f"/proc/{child.pid}/status").read_text()
                    peak = int(status.split("VmHWM:")[1].split()[0]) * 1024
                    usage.worker_peak = max(usage.worker_peak, peak)

    watcher = threading.Thread(target=watch)
    watcher.start()
    cpu, wall = sum(os.times()[:4]), time.monotonic()
    try:
        yield usage
    finally:
        done.set()
        watcher.join()
        usage.cpu, usage.wall = sum(os.times()[:4]) - cpu, time.monotonic() - wall


def cpu_of(*command: object) -> float:
    before = sum(os.times()[2:4])
    subprocess.run([str(word) for word in command], check=True, capture_output=True)
    return sum(os.times()[2:4]) - before
