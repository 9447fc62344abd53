"""Gives each local worker a core of its own, while there is work for all of them."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

TASKS_FOR_EACH = 2


def spread(workers: Sequence[int], tasks: int) -> None:
    """Linux wakes a worker on the core that answered it, though another worker computes there.

    With cores to spare the workers are set free, since their downloads can use those.
    """
    if not hasattr(os, "sched_setaffinity"):
        return
    cores = sorted(os.sched_getaffinity(0))
    is_full = len(workers) == len(cores) and tasks >= TASKS_FOR_EACH * len(workers)
    for place, worker in enumerate(workers):
        # A worker or a thread may end at any time.
        with suppress(OSError):
            for thread in Path(f"/proc/{worker}/task").iterdir():
                os.sched_setaffinity(int(thread.name), [cores[place]] if is_full else cores)
