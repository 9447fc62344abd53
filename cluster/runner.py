"""Runs coarse, repeatable tasks, and says which failed and why."""

import logging
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self, TypeVar

from threadpoolctl import threadpool_limits

from splicery.cluster.errors import ClusterError
from splicery.cluster.progress import progress

if TYPE_CHECKING:
    from distributed import Client, Future

Item = TypeVar("Item")
Result = TypeVar("Result")
Errors = tuple[type[Exception], ...]

RETRIES = 2
_WORKER_DIED = "its worker died each time that it was tried, most likely for lack of memory"


@dataclass(frozen=True)
class Failure:
    cause: str
    error: BaseException | None = field(default=None, compare=False)
    """What was raised, where that was not one of the final errors."""


class Runner:
    """Connects on the first task, so that a run with nothing to do starts no workers.

    `workers=0` runs tasks in this process. A task that raises one of `final_errors` is not
    retried, unless that is also an `OSError`, which may pass.
    """

    def __init__(
        self,
        *,
        workers: int | None = None,
        scheduler: str | None = None,
        show_progress: bool = True,
        final_errors: Errors = (),
    ) -> None:
        if workers is not None and scheduler:
            raise ClusterError("give a number of local workers or a scheduler, not both")
        if workers is not None and workers < 0:
            raise ClusterError("the number of workers cannot be negative")
        self._workers, self._scheduler = workers, scheduler
        self._show_progress, self._final_errors = show_progress, final_errors
        self._resources = ExitStack()
        self._client: Client | None = None
        self._depth = 0
        self.tasks_run = 0

    def __enter__(self) -> Self:
        self._depth += 1
        return self

    def __exit__(self, *_: object) -> None:
        """Leaving the outermost `with` block lets go of the cluster."""
        self._depth -= 1
        if not self._depth:
            self._client = None
            self._resources.close()

    def map(
        self, label: str, task: Callable[[Item], Result], items: Sequence[Item]
    ) -> list[Result]:
        """Results in the order of the items. The first failure stops the rest."""
        results: dict[int, Result] = {}
        with closing(self._outcomes(label, task, items)) as outcomes:
            for index, outcome in outcomes:
                if isinstance(outcome, Failure):
                    where = f"{label} failed: " if outcome.error else ""
                    raise ClusterError(where + outcome.cause) from outcome.error
                results[index] = outcome
        return [results[index] for index in range(len(items))]

    def one(self, label: str, task: Callable[[Item], Result], item: Item) -> Result:
        return self.map(label, task, [item])[0]

    def attempt(
        self, label: str, task: Callable[[Item], Result], items: Sequence[Item]
    ) -> list[Result | Failure]:
        """Like `map`, but a failure takes its item's place and the others go on."""
        outcomes = dict(self._outcomes(label, task, items))
        return [outcomes[index] for index in range(len(items))]

    def _outcomes(
        self, label: str, task: Callable[[Item], Result], items: Sequence[Item]
    ) -> Generator[tuple[int, Result | Failure], None, None]:
        if not items:
            return
        guarded = _Guarded(task, self._final_errors)
        with ExitStack() as stack:
            if self._workers == 0:
                finished: Iterator[tuple[int, Any]] = enumerate(map(guarded.retried, items))
            else:
                finished = stack.enter_context(closing(self._on_cluster(guarded, items)))
            advance = stack.enter_context(progress(label, len(items), shown=self._show_progress))
            for outcome in finished:
                self.tasks_run += 1
                advance()
                yield outcome

    def _on_cluster(
        self, task: "_Guarded", items: Sequence[Any]
    ) -> Generator[tuple[int, Any], None, None]:
        # Imported late: Dask takes most of a second, which a run with nothing to do can spare.
        from distributed import as_completed

        from splicery.cluster.connection import connect

        if self._client is None:
            self._client = self._resources.enter_context(connect(self._scheduler, self._workers))
            if not self._client.nthreads():
                logging.getLogger("splicery").warning("The cluster has no workers yet; waiting.")
        futures = self._client.map(task, items, pure=False, retries=RETRIES)
        indexes = {future.key: index for index, future in enumerate(futures)}
        try:
            for future in as_completed(futures, loop=self._client.loop):
                yield indexes[future.key], _outcome(future, task)
        finally:
            self._client.cancel(futures)


@dataclass(frozen=True)
class _Guarded:
    task: Callable[[Any], Any]
    final_errors: Errors

    def __call__(self, item: Any) -> Any:
        # Dask runs a task on each core already; more threads would fight over them.
        with threadpool_limits(1):
            try:
                return self.task(item)
            except self.final_errors as error:
                if isinstance(error, OSError):
                    raise
                return Failure(str(error))

    def retried(self, item: Any) -> Any:
        """What a cluster does for a task, in this process."""
        for _ in range(RETRIES):
            with suppress(Exception):
                return self(item)
        try:
            return self(item)
        except Exception as error:
            return self.failure(error)

    def failure(self, error: Exception) -> Failure:
        if isinstance(error, self.final_errors):
            return Failure(str(error))
        return Failure(f"{type(error).__name__}: {error}", error)


def _outcome(future: "Future[Any]", task: _Guarded) -> Any:
    from distributed import KilledWorker

    try:
        return future.result()
    except KilledWorker as error:
        return Failure(_WORKER_DIED, error)
    except Exception as error:
        return task.failure(error)
