"""The correction's CPU time against least squares in NumPy, and its memory at 5,000 samples."""

import logging
import resource
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.correction_cohorts import corrected_in_memory, simulate, table_cohort
from benchmarks.measure import measured
from splicery import Cohort
from splicery.pipeline.correction.lsvs.block import Block
from splicery.pipeline.correction.settings import settings_for
from splicery.pipeline.stats.design import encode
from splicery.pipeline.tiling import spans
from splicery.storage.array_types import Ints

KNOWN: dict[str, Any] = {"confounders": ("batch",), "keep": ("tissue",)}
LEARNED: dict[str, Any] = {"keep": ("tissue",), "unknown": 1}


def seconds(work: Callable[[], object]) -> float:
    with measured() as usage:
        work()
    return usage.cpu


def least_squares(block: Block, design: np.ndarray) -> None:
    psi, covered = block.ratios.psi, block.covered(1)
    for first, stop, samples in zip(block.starts, block.starts[1:], covered, strict=False):
        np.linalg.lstsq(design[samples], psi[first:stop, samples].T)


def large(lsvs: int, samples: int, batches: int) -> tuple[Ints, Ints, pd.DataFrame]:
    """Sizes, counts and the sheet, simulated in parts to spare memory."""
    sizes, counts = [], []
    for span in spans(lsvs, 2_000_000 // samples):
        part = simulate(span.stop - span.start, samples=samples, batches=batches, seed=span.start)
        sizes.append(part.sizes)
        counts.append(part.counts.astype(np.int32))
    return np.concatenate(sizes), np.vstack(counts), part.sheet


def in_memory(lsvs: int = 20_000) -> None:
    sizes, counts, sheet = large(lsvs, 500, 30)
    block = Block.of(sizes, counts)
    block.counts[block.spread(np.random.default_rng(0).random((lsvs, 500)) < 0.1)] = np.nan
    terms = encode(["batch", "tissue"], sheet.to_dict("index"))
    design = np.column_stack([np.ones(500), *(term.matrix for term in terms)])
    block.covered(1)  # The baseline gets its PSI for free.
    baseline = min(seconds(partial(least_squares, block, design)) for _ in range(2))
    print(f"500 samples, 30 batches: lstsq {baseline / lsvs * 1e6:.0f} us an LSV")
    for method in ("splicery", "moccasin"):
        work = partial(corrected_in_memory, block, sheet, settings_for(method, **KNOWN))
        own = min(seconds(work) for _ in range(2))
        print(f"  {method}, counts to corrected counts: {own / baseline:.2f} of that")


def stored(folder: Path, lsvs: int, samples: int, batches: int) -> str:
    return table_cohort(folder, *large(lsvs, samples, batches)).url


def from_the_store(url: str) -> str:
    logging.disable(logging.WARNING)
    cohort = Cohort(url, workers=0, progress=False)
    with tempfile.TemporaryDirectory() as folder:
        warm = Cohort(stored(Path(folder), 50, 16, 2), workers=0, progress=False)
        warm.correct(**LEARNED)
        warm.differential("tissue", "A", "B")
    known, learned = (seconds(partial(cohort.correct, **each)) for each in (KNOWN, LEARNED))
    compared = seconds(partial(cohort.differential, "tissue", "A", "B"))
    return (
        f"known batch {known:.1f} s, one learned factor {learned:.1f} s ({learned / known:.2f}x), "
        f"differential {compared:.1f} s, peak {_peak_bytes() / 1e9:.2f} GB"
    )


def _peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def main() -> None:
    logging.disable(logging.WARNING)
    # Each step has a process of its own, started while this one is small, for an honest peak.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for lsvs, samples, batches in ((20_000, 884, 2), (4000, 5000, 30)):
            with tempfile.TemporaryDirectory() as folder:
                url = pool.submit(stored, Path(folder), lsvs, samples, batches).result()
                print(f"{samples:,} x {lsvs:,} LSVs: {pool.submit(from_the_store, url).result()}")
    with threadpool_limits(1):
        in_memory()


if __name__ == "__main__":
    main()
