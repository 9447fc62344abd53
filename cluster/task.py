"""A task as it runs: retried, and with its failure turned into a value."""

import functools
import random
import sys
import time
import traceback
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import Any

from threadpoolctl import ThreadpoolController

Errors = tuple[type[Exception], ...]
Outcomes = Generator[tuple[int, Any], None, None]
"""Each item's index and outcome, as they finish."""
Weigh = Callable[[Any], float]
"""About the seconds that an item takes."""

BACKOFF_SECONDS = (0.5, 2.0)
RETRIES = len(BACKOFF_SECONDS)


class TaskError(Exception):
    """Holds the traceback of a task, as redacted text."""


@dataclass(frozen=True)
class Failure:
    cause: str
    error: BaseException | None = field(default=None, compare=False)
    """What went wrong, where that was not one of the final errors."""
    worker_died: bool = False


@dataclass(frozen=True)
class Guarded:
    """Raises nothing, because Dask would log the error and the task's arguments as they are."""

    task: Callable[[Any], Any]
    final_errors: Errors
    redact: Callable[[str], str]

    def __call__(self, item: Any) -> Any:
        pauses = list(BACKOFF_SECONDS)
        while True:
            try:
                # Dask runs a task on each core already; more threads would fight over them.
                with _thread_pools(len(sys.modules)).limit(limits=1):
                    return self.task(item)
            except Exception as error:
                may_pass = isinstance(error, OSError)
                if not pauses or (isinstance(error, self.final_errors) and not may_pass):
                    return self._failure(error)
            pause = pauses.pop(0)
            if may_pass:
                # Spread out, so that workers that were refused together do not return together.
                time.sleep(pause * random.uniform(0.5, 1))

    def _failure(self, error: Exception) -> Failure:
        if isinstance(error, self.final_errors):
            return Failure(self.redact(str(error)))
        details = TaskError(self.redact("".join(traceback.format_exception(error))))
        return Failure(self.redact(f"{type(error).__name__}: {error}"), details)


@functools.lru_cache(maxsize=1)
def _thread_pools(_modules: int) -> ThreadpoolController:
    """Looking for them takes longer than a small task, and only an import can bring a new one."""
    return ThreadpoolController()
