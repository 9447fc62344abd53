"""Sending tasks to a cluster, and collecting what they return."""

import pickle
import queue
import time
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any

from distributed import Future, KilledWorker, as_completed
from distributed.protocol.pickle import dumps

from splicery.cluster.bundles import bundles
from splicery.cluster.connection import Connection
from splicery.cluster.errors import ClusterError
from splicery.cluster.task import Failure, Guarded, Outcomes, Weigh

Sent = dict["Future[Any]", list[int]]
"""The indexes of each task's items."""

RESIZE_SECONDS = 5.0
_FETCH_SECONDS = 60
_WORKER_DIED = "its worker died each time that it was tried, most likely for lack of memory"


def dispatch(
    connection: Connection, task: Guarded, items: Sequence[Any], weigh: Weigh | None = None
) -> Outcomes:
    """The tasks start at once, before any outcome is asked for."""
    version = import_module("splicery").__version__
    sealed = _sealed(dumps(task), version)

    def send(groups: Sequence[list[int]]) -> Sent:
        loads = [dumps([items[index] for index in group]) for group in groups]
        return dict(zip(connection.client.map(sealed, loads, pure=False), groups, strict=True))

    weights = [weigh(item) if weigh else 1 for item in items]
    return _collect(connection, send(list(bundles(weights))), send, version)


def _collect(
    connection: Connection, waiting: Sent, send: Callable[[list[list[int]]], Sent], version: str
) -> Outcomes:
    client = connection.client
    finished, next_resize = as_completed(list(waiting), loop=client.loop), 0.0
    try:
        while waiting:
            if time.monotonic() >= next_resize:
                connection.resize(len(waiting))
                next_resize = time.monotonic() + RESIZE_SECONDS
            try:
                future = finished.queue.get(timeout=RESIZE_SECONDS)
                outcomes = _outcomes(future, version)
            except queue.Empty:
                continue
            except TimeoutError:
                # The result went down with its worker, and the task is waiting for another.
                finished.add(future)
                continue
            indexes = waiting.pop(future)
            # Or else Dask would run the finished task again when its worker is lost.
            future.release()
            if len(outcomes) == len(indexes):
                yield from zip(indexes, outcomes, strict=True)
            else:
                # One of them kills workers, and the others are not to blame.
                waiting |= (singles := send([[index] for index in indexes]))
                finished.update(singles)
    finally:
        if waiting and client.status == "running":
            client.cancel(list(waiting))


def _sealed(task: bytes, version: str) -> Callable[[bytes], bytes | str]:
    """A function that travels by value, and opens the task only under the client's version.

    Where that differs it returns what the worker has. The scheduler needs no Splicery at all.
    """

    def splicery_task(items: bytes) -> bytes | str:
        try:
            found = import_module("splicery").__version__
        except ImportError:
            return "no Splicery"
        if found != version:
            return f"Splicery {found}"
        return bytes(dumps(list(map(pickle.loads(task), pickle.loads(items)))))

    return splicery_task


def _outcomes(future: "Future[bytes | str]", version: str) -> list[Any]:
    """Of each item, or one failure for all. Faults of the cluster are raised, and blame none."""
    try:
        reply = future.result(timeout=_FETCH_SECONDS)
    except KilledWorker as error:
        return [Failure(_WORKER_DIED, error, worker_died=True)]
    except TimeoutError:
        raise
    except Exception as error:
        raise ClusterError(f"the cluster failed: {type(error).__name__}: {error}") from None
    if isinstance(reply, str):
        raise ClusterError(
            f"a worker has {reply}, but this process has Splicery {version}. "
            "Install the same version on every worker"
        )
    return list(pickle.loads(reply))
