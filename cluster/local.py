"""A cluster of processes on this machine, on loopback."""

import logging
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.machinery import ModuleSpec

import dask
from dask.system import CPU_COUNT
from distributed import LocalCluster
from distributed.system import MEMORY_LIMIT

from splicery.cluster.forks import ENVIRONMENT

LOOPBACK = "127.0.0.1"
# Schedulers and workers serve HTTP even without a dashboard, and by default to everyone.
PRIVATE_HTTP = f"{LOOPBACK}:0"
WORKER_BYTES = 2 << 30

# Ctrl-C reaches the workers too, and each would print a traceback. Their client stops them.
_IGNORE_INTERRUPTS = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"
_SHOW_NOTES = (
    "import logging; log = logging.getLogger('splicery'); "
    "log.handlers = [logging.StreamHandler()]; log.setLevel({})"
)
_LOCAL_SETTINGS = {
    # Tasks are few and long, so the sampling profiler and the pulse checks only cost time.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "10s",
    "distributed.admin.tick.limit": "1h",
    # No task waits behind a long one, or dies with it.
    "distributed.scheduler.worker-saturation": 1.0,
    "distributed.scheduler.worker-ttl": None,
    # By default a worker that is not back in 15 s, as on a busy machine, is given up for good.
    "distributed.deploy.lost-worker-timeout": "365d",
    **{f"distributed.nanny.pre-spawn-environ.{name}": text for name, text in ENVIRONMENT.items()},
}


@contextmanager
def local_cluster(workers: int | None, method: str) -> Iterator[LocalCluster]:
    """`method` is how `multiprocessing` starts the workers."""
    with (
        dask.config.set({**_LOCAL_SETTINGS, "distributed.worker.multiprocessing-method": method}),
        _main_script_hidden(),
        ExitStack() as running,
    ):
        # Half-started, it would go on to fork workers that nobody stops.
        with _interrupts_deferred():
            cluster = running.enter_context(_start(workers))
        yield cluster


def worker_ids(cluster: LocalCluster) -> list[int]:
    """Of the processes that are running now."""
    return [pid for nanny in list(cluster.workers.values()) if (pid := nanny.pid)]


def _start(workers: int | None) -> LocalCluster:
    log = logging.getLogger("splicery")
    notes = [_SHOW_NOTES.format(log.getEffectiveLevel())] if log.handlers else []
    return LocalCluster(
        n_workers=workers or max(1, min(CPU_COUNT, MEMORY_LIMIT // WORKER_BYTES)),
        threads_per_worker=1,
        # Workers hold nothing that Dask could spill, so its limit would only pause them.
        memory_limit=0,
        host=LOOPBACK,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": PRIVATE_HTTP},
        silence_logs=logging.CRITICAL,
        preload=[_IGNORE_INTERRUPTS, *notes],
    )


@contextmanager
def _interrupts_deferred() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    caught = threading.Event()
    handler = signal.signal(signal.SIGINT, lambda *_: caught.set())
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if caught.is_set():
            signal.raise_signal(signal.SIGINT)


@contextmanager
def _main_script_hidden() -> Iterator[None]:
    """Keep new processes from running the user's script again, guarded or not."""
    main = sys.modules["__main__"]
    original = getattr(main, "__spec__", None)
    main.__spec__ = ModuleSpec("__main__", None)
    try:
        yield
    finally:
        main.__spec__ = original
