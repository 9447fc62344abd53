"""The command line, which also prints where its time went. See `sync.py`."""

import json
import os
import time
from collections import Counter
from importlib import import_module

from splicery import cli
from splicery.cluster import runner

SECONDS = Counter()


class TimedRunner(runner.Runner):
    def _outcomes(self, label, task, items, weigh=None):
        def timed(item):
            started = time.perf_counter()
            return task(item), os.getpid(), time.perf_counter() - started

        if items and not SECONDS:
            self._start()
        started, busy = time.perf_counter(), Counter()
        for index, outcome in super()._outcomes(label, timed, items, weigh):
            if isinstance(outcome, runner.Failure):
                raise RuntimeError(outcome.cause)
            result, worker, seconds = outcome
            busy[worker] += seconds
            yield index, result
        if busy:
            SECONDS["tasks"] += max(busy.values())
            SECONDS["scheduler"] += time.perf_counter() - started - max(busy.values())
            SECONDS["counting"] += max(busy.values()) * (label == "Counting samples")

    def _start(self):
        started, modules = time.perf_counter(), ["splicery.cohort"] * self._placement.workers
        list(super()._outcomes("Starting", lambda name: import_module(name).__name__, modules))
        SECONDS["start"] = time.perf_counter() - started


def main():
    runner.Runner = TimedRunner
    try:
        cli.main()
    finally:
        print(json.dumps(SECONDS))


if __name__ == "__main__":
    main()
