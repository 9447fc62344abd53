"""Progress on standard error: a bar for people, and an occasional line for logs."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich import progress as bars
from rich.console import Console

LOG_SECONDS = 30


@contextmanager
def progress(label: str, total: int, *, shown: bool) -> Iterator[Callable[[], None]]:
    """Yields the function to call as each of `total` steps ends."""
    console = Console(stderr=True, quiet=not shown, highlight=False, markup=False)
    if not (console.is_terminal or console.is_jupyter):
        yield _log_lines(console, label, total)
        return
    columns = (
        bars.TextColumn("{task.description:<24}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(elapsed_when_finished=True),
    )
    # Samples can take minutes each, and an estimate needs several of them.
    with bars.Progress(*columns, console=console, speed_estimate_period=3600) as bar:
        task = bar.add_task(label, total=total)
        yield lambda: bar.advance(task)


def _log_lines(console: Console, label: str, total: int) -> Callable[[], None]:
    started = reported = time.monotonic()
    done = 0

    def advance() -> None:
        nonlocal done, reported
        done += 1
        now = time.monotonic()
        if done == total:
            console.print(f"{label}: {done}/{total} in {now - started:.1f} s")
        elif now - reported >= LOG_SECONDS:
            left = timedelta(seconds=round((now - started) * (total - done) / done))
            console.print(f"{label}: {done}/{total}, about {left} left")
            reported = now

    return advance
