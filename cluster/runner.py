"""Runs coarse, repeatable tasks, and says which failed and why."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, Self, TypeVar

from splicery.cluster.errors import ClusterError
from splicery.cluster.forks import start_method
from splicery.cluster.handover import Handover
from splicery.cluster.placement import Placement
from splicery.cluster.progress import progress
from splicery.cluster.task import Errors, Failure, Guarded, Outcomes, Weigh

if TYPE_CHECKING:
    from splicery.cluster.connection import Connection

__all__ = ["Failure", "Runner"]

Item = TypeVar("Item")
Result = TypeVar("Result")

GUILTY_IN_A_ROW = 3
"""After so many items have killed a worker alone, the workers are too small for the rest too."""


class Runner:
    """Connects on the first task, so that a run with nothing to do starts no workers.

    Takes the options of `Placement`. A task that raises one of `final_errors` is not retried,
    unless that is also an `OSError`, which may pass. Its messages go through `redact`.
    The modules in `preload` are imported once for all local workers.
    """

    def __init__(
        self,
        *,
        show_progress: bool = True,
        final_errors: Errors = (),
        redact: Callable[[str], str] = str,
        preload: Sequence[str] = (),
        **placement: Any,
    ) -> None:
        self._placement = Placement(**placement)
        self._show_progress, self._final_errors, self._redact = show_progress, final_errors, redact
        self._resources = ExitStack()
        self._connection: Connection | None = None
        self._start_method: str | None = None
        self._preload, self._handover = preload, Handover()
        self._depth = 0
        self.tasks_run = 0

    def __enter__(self) -> Self:
        self._depth += 1
        return self

    def __exit__(self, *_: object) -> None:
        """Leaving the outermost `with` block lets go of the cluster."""
        self._depth -= 1
        if not self._depth:
            self._connection, self._start_method, self._handover = None, None, Handover()
            self._resources.close()

    @contextmanager
    def expecting_tasks(self) -> Iterator[None]:
        """Load the libraries of local workers meanwhile, if any were asked for. None starts yet."""
        with self:
            if self._placement.has_local_workers:
                self._prepare_forks()
            try:
                yield
            finally:
                # A later call's workers are to get the credentials of that time.
                if self._connection is None:
                    self._start_method = None
                    self._resources.close()

    def _prepare_forks(self) -> None:
        if self._start_method is None:
            self._start_method = self._resources.enter_context(start_method(self._preload))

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
        self,
        label: str,
        task: Callable[[Item], Result],
        items: Sequence[Item],
        weigh: Weigh | None = None,
    ) -> list[Result | Failure]:
        """Like `map`, but a failure takes its item's place and the others go on.

        With `weigh`, a cluster takes the heaviest items first, and light ones several at a time.
        """
        outcomes = dict(self._outcomes(label, task, items, weigh))
        # Dask counts a worker's death against every task that was waiting on it, too.
        suspects = [index for index in sorted(outcomes) if _has_died(outcomes[index])]
        guilty = 0
        for index in suspects if len(items) > 1 else ():
            ((_, outcomes[index]),) = self._outcomes(label, task, [items[index]])
            guilty = guilty + 1 if _has_died(outcomes[index]) else 0
            if guilty == GUILTY_IN_A_ROW:
                break
        return [outcomes[index] for index in range(len(items))]

    def _outcomes(
        self,
        label: str,
        task: Callable[[Item], Result],
        items: Sequence[Item],
        weigh: Weigh | None = None,
    ) -> Generator[tuple[int, Result | Failure], None, None]:
        if not items:
            return
        guarded = Guarded(task, self._final_errors, self._redact)
        with ExitStack() as stack:
            finished = stack.enter_context(closing(self._started(guarded, items, weigh)))
            advance = stack.enter_context(progress(label, len(items), shown=self._show_progress))
            for outcome in finished:
                self.tasks_run += 1
                advance()
                yield outcome

    def _started(self, task: Guarded, items: Sequence[Any], weigh: Weigh | None) -> Outcomes:
        if self._placement.workers == 0:
            return ((index, task(item)) for index, item in enumerate(items))
        if self._connection is None and self._placement.is_open:
            return self._handover.run(task, items, partial(self._connected, weigh))
        return self._connected(weigh)(task, items)

    def _connected(self, weigh: Weigh | None) -> Callable[[Guarded, Sequence[Any]], Outcomes]:
        if self._placement.has_local_workers or self._placement.is_open:
            self._prepare_forks()
        # Imported late: Dask takes most of a second, which a small run can spare.
        from splicery.cluster.connection import connect
        from splicery.cluster.dispatch import dispatch

        if self._connection is None:
            self._connection = self._resources.enter_context(
                connect(self._placement, self._start_method or "spawn")
            )
        return partial(dispatch, self._connection, weigh=weigh)


def _has_died(outcome: object) -> bool:
    return isinstance(outcome, Failure) and outcome.worker_died
