"""From parts to count tiles, and from stored counts to calls, beside SciPy's beta-binomial.

Usage: python -m benchmarks.outliers SAMPLES JUNCTIONS [--search] [--folder DIR]

CPU time covers the client, the scheduler and two workers, less that of the same steps on a tiny
cohort, which is start-up. A folder keeps the parts for another run.
"""

import argparse
import shutil
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import stats
from scipy.special import expit

from benchmarks.measure import Usage, measured
from benchmarks.synthetic_parts import INTRON, Shape, write_parts
from splicery.cluster.runner import Runner
from splicery.pipeline.counting.cohort.build import publish_cohort, with_references
from splicery.pipeline.job import Job
from splicery.pipeline.outliers.settings import settings_for
from splicery.pipeline.outliers.stage import find_outliers
from splicery.storage import schema
from splicery.storage.loci import contig_of, position_of
from splicery.storage.store import Store

TINY = Shape(8, 100)
BASELINE_CELLS = 50_000
JUNCTIONS_PER_GENE = 10


def scipy_microseconds(shape: Shape) -> float:
    """The cost a cell of both tails, with the true parameters given."""
    draws = [shape.draw(sample) for sample in range(-(-BASELINE_CELLS // shape.junctions))]
    k, n = (np.concatenate(each)[:BASELINE_CELLS] for each in zip(*draws, strict=True))
    mean, concentration = (
        np.resize(shape.rows()[name], len(k)) for name in ("logit", "concentration")
    )
    shapes = expit(mean) * concentration, expit(-mean) * concentration
    started = time.process_time()
    stats.betabinom.cdf(k, n, *shapes)
    stats.betabinom.sf(k - 1, n, *shapes)
    return (time.process_time() - started) / len(k) * 1e6


def write_annotation(shape: Shape, path: Path) -> None:
    lows = shape.rows()["low"]
    with path.open("w") as gtf:
        for row, (contig, start) in enumerate(zip(contig_of(lows), position_of(lows), strict=True)):
            names = f'gene_id "G{row // JUNCTIONS_PER_GENE}"; transcript_id "T{row}";'
            for first in (start - 50, start + INTRON + 1):
                gtf.write(f"chr{contig + 1}\t.\texon\t{first}\t{first + 49}\t.\t+\t.\t{names}\n")


def run_steps(shape: Shape, folder: Path, search: bool) -> dict[str, tuple[Usage, int]]:
    """Each step's usage and number of tasks."""
    for derived in ("commits", "counts", "outliers"):
        shutil.rmtree(folder / derived, ignore_errors=True)
    store = Store.open(folder, create=True)
    write_annotation(shape, folder / "genes.gtf")
    with Runner(workers=2) as runner:
        job = Job(store, runner)
        release = with_references(job, store.latest(), folder / "genes.gtf", None)
        release = replace(release, samples=write_parts(job, shape))
    steps: dict[str, Callable[[Job], object]] = {
        "build": lambda job: publish_cohort(job, store.latest(), release),
        "outliers": lambda job: find_outliers(job, settings_for("splicery")),
    }
    if search:
        steps["search"] = lambda job: find_outliers(job, settings_for("splicery", q="search"))
    results = {}
    for name, step in steps.items():
        with measured() as usage, Runner(workers=2, show_progress=shape != TINY) as runner:
            step(Job(store, runner))
        results[name] = usage, runner.tasks_run
    return results


def main(shape: Shape, folder: Path, search: bool) -> None:
    # The first run may compile.
    start_up = [run_steps(TINY, folder / "tiny", search) for _ in range(2)][1]
    before = scipy_microseconds(shape)
    results = run_steps(shape, folder / "store", search)
    baseline = min(before, scipy_microseconds(shape))
    store = Store.open(folder / "store")
    counts, fit = (
        store.counts(store.latest()),
        store.get("outliers", store.latest().outliers[0].key),
    )
    rows, samples = fit.shape(schema.call_score)
    print(
        f"{samples:,} samples x {rows:,} tested junctions, of "
        f"{counts.shape(schema.catalogue)[1]:,} distinct; q = {fit.attrs['q']}; "
        f"SciPy takes {baseline:.1f} us a cell"
    )
    for name, (usage, tasks) in results.items():
        cost = (usage.cpu - start_up[name][0].cpu) / (rows * samples) * 1e6
        objects = (counts if name == "build" else fit).chunk_count()
        print(
            f"{name:9} {cost:.3f} us a cell (1/{baseline / cost:.0f} of SciPy), "
            f"{usage.wall:.0f} s, "
            f"worker peak {usage.worker_peak / 1e9:.2f} GB, {tasks:,} tasks, {objects:,} chunks; "
            f"start-up {start_up[name][0].wall:.1f} s"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("samples", type=int)
    parser.add_argument("junctions", type=int)
    parser.add_argument("--search", action="store_true", help="also time --q search")
    parser.add_argument("--folder", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        wanted = Shape(arguments.samples, arguments.junctions)
        main(wanted, arguments.folder or Path(scratch), arguments.search)
