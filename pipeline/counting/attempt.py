"""Counts files, and tells a bad file from one that could not be read this time."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial

from splicery.cluster.runner import Failure
from splicery.pipeline.counting.sample import CHANGED, AlignmentFile, Counting, count_sample
from splicery.pipeline.job import Job
from splicery.storage import files
from splicery.storage.dataset import Dataset
from splicery.storage.errors import SpliceryError, TransferError

_REQUEST_SECONDS, _BYTES_A_SECOND = 0.03, 150e6
"""Roughly what any file costs, and what its size adds."""


class Blame(Enum):
    CONTENT = auto()
    """Reading the same file again would not help."""
    CHANGE = auto()
    """The file was replaced or removed after it had been found."""
    CIRCUMSTANCE = auto()
    """A server, a permission or a worker failed, which may pass."""


@dataclass(frozen=True)
class Fault:
    blame: Blame
    cause: str


def attempt_files(
    job: Job, counting: Counting, wanted: Sequence[AlignmentFile]
) -> dict[str, Fault]:
    """The fault of each sample that was not counted."""
    outcomes = job.runner.attempt("Counting samples", partial(_attempt, counting), wanted, _seconds)
    faults = {}
    for file, outcome in zip(wanted, outcomes, strict=True):
        if isinstance(outcome, Failure):
            faults[file.sample] = Fault(Blame.CIRCUMSTANCE, files.redacted(outcome.cause))
        elif isinstance(outcome, Fault):
            faults[file.sample] = outcome
        else:
            job.store.remember(outcome)
    return faults


def _seconds(file: AlignmentFile) -> float:
    return _REQUEST_SECONDS + files.size_in(file.identity) / _BYTES_A_SECOND


def _attempt(counting: Counting, file: AlignmentFile) -> list[Dataset] | Fault:
    try:
        return count_sample(counting, file)
    except SpliceryError as error:
        if change := _change_of(file):
            return Fault(Blame.CHANGE, change)
        if isinstance(error, TransferError):
            raise
        # Such as expired credentials, an archived object, or a store that refuses the part.
        is_refusal = isinstance(error.__cause__, OSError)
        return Fault(
            Blame.CIRCUMSTANCE if is_refusal else Blame.CONTENT, files.redacted(str(error))
        )


def _change_of(file: AlignmentFile) -> str | None:
    (found,) = files.identities([file.url])
    if isinstance(found, SpliceryError):
        return str(found) if isinstance(found.__cause__, FileNotFoundError) else None
    return None if found == file.identity else CHANGED
