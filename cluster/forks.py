"""A fork server, so that the libraries are imported once for all local workers."""

import multiprocessing
import os
import re
import signal
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from multiprocessing import forkserver, resource_tracker
from multiprocessing.context import ForkServerProcess
from typing import Any

ENVIRONMENT = {
    # Dask's default has the allocator return every tile to the system, and fault it in again.
    "MALLOC_TRIM_THRESHOLD_": str(1 << 27),
    "MALLOC_MMAP_THRESHOLD_": str(1 << 25),
    "MALLOC_ARENA_MAX": "2",
    **{f"{library}_NUM_THREADS": "1" for library in ("OMP", "MKL", "OPENBLAS")},
}
_SHARED_MODULES = re.compile(r"splicery\.(?!cli|__main__)|s3fs$")


@contextmanager
def start_method(preload: Sequence[str]) -> Iterator[str]:
    """How to start workers: if possible with `preload`, and what this process has of Splicery.

    The server imports them in the background.
    """
    modules = ["distributed", *filter(_SHARED_MODULES.match, list(sys.modules)), *preload]
    # Python has one such server and no public way to stop it. One that outlived its cluster would
    # hold its memory, and hand old credentials to the next.
    server: Any = vars(forkserver)["_forkserver"]
    is_taken = server._forkserver_pid is not None
    if is_taken or not _started(modules):
        yield "spawn"
        return
    try:
        yield "forkserver"
    finally:
        if not any(isinstance(p, ForkServerProcess) for p in multiprocessing.active_children()):
            # It holds nothing, and would take a quarter of a second to unload its modules.
            os.kill(server._forkserver_pid, signal.SIGKILL)
            server._stop()


def _started(modules: Sequence[str]) -> bool:
    forkserver.set_forkserver_preload(list(modules))
    resource_tracker.ensure_running()
    # The server is to find the modules that this process finds, and none in the current folder.
    paths = {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONSAFEPATH": "1"}
    # It inherits the mask, or else Ctrl-C during its imports would print a traceback.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        with _environment(ENVIRONMENT | paths):
            forkserver.ensure_running()
    except OSError:
        # As when the temporary folder's path is too long for a socket.
        return False
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    return True


@contextmanager
def _environment(changes: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in changes if name in os.environ}
    os.environ.update(changes)
    try:
        yield
    finally:
        for name in changes.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)
