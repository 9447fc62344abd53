"""Keeps runs that write apart from the sweeps that delete.

A run may take up any dataset that it finds, however old, so age alone cannot make deleting safe.
Each side first announces itself and then looks for the other: at least one sees the other.
"""

import errno
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from splicery.storage.errors import ConflictError, SpliceryError, TransferError
from splicery.storage.lease import (
    DEFAULT_SECONDS,
    LeaseHeldError,
    check_free,
    expire_in,
    lease,
    renewed,
    seconds_left,
)
from splicery.storage.objects import Folder
from splicery.storage.release import Release
from splicery.storage.store import Store

RUNS, SWEEPS = "runs", "sweeps"
_SWEEPERS = "`clean` or `withdraw`"


@contextmanager
def at_work(store: Store, seconds: float = DEFAULT_SECONDS) -> Iterator[Store]:
    """The store for a run that may write. Any number of runs can be at work together."""
    runs, name = store.root / RUNS, f"{uuid.uuid4().hex}.json"
    if not _announce(runs, name, seconds):
        yield store
        return
    try:
        sweep = _last_finished_sweep(store)
        with renewed(runs, name, seconds):
            yield _Unswept(store.root, sweep, handles={})
    finally:
        with suppress(TransferError):
            runs.delete([name])


@contextmanager
def looking(store: Store) -> Iterator[None]:
    """For a run that only asks whether there is work. It writes nothing, and holds up no sweep."""
    sweep = _last_finished_sweep(store)
    try:
        yield
    except SpliceryError as error:
        if _last_sweep(store) == sweep:
            raise
        raise LeaseHeldError(f"{_SWEEPERS} has just started work on the store") from error


@contextmanager
def alone(store: Store, seconds: float = DEFAULT_SECONDS) -> Iterator[None]:
    """Hold the lease, with no run at work and none able to start."""
    runs = store.root / RUNS
    with lease(store, seconds):
        # Looked at first as well, since even a sweep that gives up voids the runs' commits.
        _dead_runs(runs)
        with lease(store, seconds, SWEEPS):
            runs.delete(_dead_runs(runs))
            yield


def _announce(runs: Folder, name: str, seconds: float) -> bool:
    """False for a run that may only read, and so can neither harm nor publish."""
    try:
        expire_in(runs, name, seconds)
    except SpliceryError as error:
        cause = error.__cause__
        if isinstance(cause, PermissionError) or getattr(cause, "errno", None) == errno.EROFS:
            return False
        raise
    return True


def _dead_runs(runs: Folder) -> list[str]:
    names = [name for name in runs.names() if name.endswith(".json")]
    check_free(max((seconds_left(runs, name) for name in names), default=0))
    return names


def _last_finished_sweep(store: Store) -> int:
    sweep = _last_sweep(store)
    check_free(seconds_left(store.root / SWEEPS, f"{sweep}.json"), _SWEEPERS)
    return sweep


def _last_sweep(store: Store) -> int:
    return max((store.root / SWEEPS).numbers(), default=0)


@dataclass
class _Unswept(Store):
    """A run that stalled was taken for dead, and what it had found may be gone."""

    sweep: int

    def commit(self, base: Release, changed: Release) -> Release:
        if changed != base and _last_sweep(self) != self.sweep:
            raise ConflictError("the store was cleaned in the meantime. Run the command again")
        return super().commit(base, changed)
