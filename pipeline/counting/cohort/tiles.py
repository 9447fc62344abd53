"""Writes the count tiles, a block of samples in each task."""

from collections.abc import Callable
from functools import partial

import numpy as np

from splicery.pipeline import tiling
from splicery.pipeline.counting.cohort import gather
from splicery.pipeline.counting.cohort.part import Part, Parts
from splicery.pipeline.counting.cohort.rows import Rows, stored_junctions, stored_sites
from splicery.pipeline.job import Job
from splicery.storage import schema
from splicery.storage.array_types import Ints
from splicery.storage.dataset import Dataset
from splicery.storage.store import Store

Gather = Callable[[Part, int, Rows], Ints]
GATHERS: dict[schema.Variable, Gather] = {
    schema.split_count: gather.split_counts,
    schema.site_split_count: gather.site_split_counts,
    schema.site_nonsplit_count: gather.nonsplit_counts,
}


def write_tiles(
    job: Job, counts: Dataset, rows: Dataset, label: str = "Writing count tiles"
) -> None:
    spans = _declare_tiles(counts, rows)
    if rows.shape(schema.junction_start)[0] or rows.shape(schema.site_position)[0]:
        keys = counts.read(schema.sample_part).tolist()
        blocks = [(job.store.briefed("samples", keys[span]), span) for span in spans]
        job.runner.map(label, partial(_write_block, counts, rows), blocks)


def _declare_tiles(counts: Dataset, rows: Dataset) -> list[slice]:
    """Lay out the three matrices on a dataset's rows, and return the blocks of samples."""
    (samples,), (junctions,) = counts.shape(schema.sample_id), rows.shape(schema.junction_start)
    (sites,) = rows.shape(schema.site_position)
    chunks = (
        tiling.tile_rows(junctions, samples),
        tiling.block_samples(junctions + 2 * sites, samples),
    )
    for variable in GATHERS:
        height = junctions if variable is schema.split_count else sites
        counts.declare(variable, (height, samples), chunks)
    return tiling.spans(samples, chunks[1])


def _write_block(counts: Dataset, rows: Dataset, block: tuple[Store, slice]) -> None:
    store, samples = block
    junctions, sites = stored_junctions(rows), stored_sites(rows)
    wanted = dict.fromkeys(GATHERS, sites) | {schema.split_count: junctions}
    for variable, columns in gather_columns(store, counts, samples, wanted).items():
        for span in tiling.spans(columns.shape[1], 16 * counts.chunks(variable)[0]):
            counts.write(variable, columns[:, span].T, span.start, samples.start)


def gather_columns(
    store: Store, counts: Dataset, samples: slice | Ints, wanted: dict[schema.Variable, Rows]
) -> dict[schema.Variable, Ints]:
    """Matrices of samples by rows, from the samples' parts."""
    parts = Parts(store, counts)
    columns = np.arange(len(parts.keys))[samples].tolist()
    matrices = {v: np.empty((len(columns), len(r.loci)), np.int32) for v, r in wanted.items()}
    for place, column in enumerate(columns):
        part, sign = parts.open(column)
        for variable, rows in wanted.items():
            matrices[variable][place] = GATHERS[variable](part, sign, rows)
    return dict(matrices)
