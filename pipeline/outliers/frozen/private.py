"""The junctions that a new sample has enough reads for, but that the fit does not test.

They have no frozen parameters, so each is fitted afresh, with the sample beside a background.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from splicery.pipeline import tiling
from splicery.pipeline.contigs import Contigs
from splicery.pipeline.counting.cohort.references import References
from splicery.pipeline.counting.cohort.rows import Rows, find_junctions, junction_rows
from splicery.pipeline.counting.cohort.site_map import write_rows
from splicery.pipeline.counting.cohort.tiles import gather_columns, write_tiles
from splicery.pipeline.counting.lookup import all_junctions
from splicery.pipeline.job import Job
from splicery.pipeline.outliers.features import Columns, feature_table, passing, places_of
from splicery.pipeline.outliers.fit import fit_rows
from splicery.pipeline.outliers.frozen.background import Background
from splicery.pipeline.outliers.frozen.projection import Newcomers
from splicery.pipeline.outliers.metrics import Source
from splicery.pipeline.search import find_pairs
from splicery.storage import schema
from splicery.storage.array_types import Bools, Floats, Ints
from splicery.storage.dataset import Dataset, Table, stacked, take
from splicery.storage.objects import Folder
from splicery.storage.segments import SAMPLES
from splicery.storage.store import Store

_SAMPLE_COLUMNS = schema.sample_id, schema.sample_part, schema.sample_strand


@dataclass(frozen=True)
class Private:
    """One sample's private features."""

    features: Columns
    cells: Columns


def score_private(job: Job, newcomers: Newcomers, scales: Floats, scratch: Folder) -> list[Private]:
    """For each new sample."""
    background = Background.of(newcomers)
    task = partial(_list_candidates, job.store, newcomers, background.controls)
    counts = job.runner.one("Finding private junctions", task, Dataset(scratch))
    write_tiles(job, counts, counts, "Reading controls")
    samples = list(enumerate(scales.tolist()))
    spans = tiling.spans(len(samples), tiling.block_samples(0, len(samples)))
    tester = partial(_test_samples, background, counts)
    found = job.runner.map("Testing private junctions", tester, [samples[span] for span in spans])
    return [private for block in found for private in block]


def _list_candidates(store: Store, newcomers: Newcomers, controls: Ints, small: Dataset) -> Dataset:
    """Lay out counts of their own for these junctions, in the controls and the new samples."""
    counts, columns = newcomers.source.counts, newcomers.source.columns
    junctions = _untested(newcomers)
    most = np.zeros(len(junctions.loci), np.int32)
    for span in tiling.spans(len(columns), tiling.block_samples(len(most), len(columns))):
        reads = gather_columns(store, counts, columns[span], {schema.split_count: junctions})
        most = np.maximum(most, reads[schema.split_count].max(axis=0))
    contigs = Contigs.of(counts)
    contigs.store(small)
    references = References(store, contigs, counts.attrs["annotation"], None).open()
    junctions = junctions.take(most >= _least_reads(newcomers))
    write_rows(small, junctions, references)
    small.put_table(schema.catalogue, _as_fitted(counts.pieces[0], junctions))
    chosen = np.append(newcomers.base.read(schema.sample_column)[controls], columns)
    for variable in _SAMPLE_COLUMNS:
        small.put(variable, counts.read(variable)[chosen])
    return small


def _as_fitted(counts: Dataset, junctions: Rows) -> Table:
    """The junctions' entries in the catalogue of the fit's own samples; zero if it lacks them."""
    entries = {name: np.zeros(len(junctions.loci), np.int32) for name in schema.catalogue.fields}
    for table in all_junctions(counts):
        listed = junction_rows(table)
        rows = find_junctions(listed, junctions)
        # New reads may have settled a strand since.
        unknown = find_junctions(listed, junctions._replace(strands=0 * junctions.strands))
        rows = np.where(rows < 0, unknown, rows)
        for name, values in entries.items():
            values[rows >= 0] = table[name][rows[rows >= 0]]
    return entries


def _least_reads(newcomers: Newcomers) -> int:
    return max(1, newcomers.settings.min_reads)


def _untested(newcomers: Newcomers) -> Rows:
    """The catalogue's deep junctions, less those that are rows of the fit."""
    deep, pieces = _least_reads(newcomers), all_junctions(newcomers.source.counts)
    junctions = junction_rows(stacked([take(each, each["max_count"] >= deep) for each in pieces]))
    tested = places_of(newcomers.base.read)
    if newcomers.settings.metric != "theta":
        return junctions.take(~_is_among(junctions, tested))
    left, right = (
        _is_among(junctions._replace(loci=site, tails=site + 1), tested)
        for site in (junctions.loci - 1, junctions.tails)
    )
    return junctions.take(~(left & right))


def _is_among(rows: Rows, tested: Rows) -> Bools:
    """An unknown strand matches either, because new reads may have settled it since the fit."""

    def has(strands: Ints | int) -> Bools:
        keys = rows.tails * 4 + strands, tested.tails * 4 + tested.strands
        return find_pairs(rows.loci, keys[0], tested.loci, keys[1]) >= 0

    is_among: Bools = has(rows.strands) | has(0) | ((rows.strands == 0) & (has(1) | has(-1)))
    return is_among


def _test_samples(
    background: Background, counts: Dataset, samples: list[tuple[int, float]]
) -> list[Private]:
    newcomers, controls = background.newcomers, np.arange(len(background.controls))
    settings, tested = newcomers.settings, places_of(newcomers.base.read)
    listed, found = counts.read_table(schema.catalogue), []
    for sample, scale in samples:
        columns = np.append(controls, len(controls) + sample)
        source = Source(counts, columns, newcomers.source.has_nonsplit)
        reads = counts.read(schema.split_count, slice(None), columns[-1:])[:, 0]
        junctions = passing(source, settings, np.flatnonzero(reads >= _least_reads(newcomers)))
        features = feature_table(counts, settings.metric, junctions)
        is_new = ~_is_among(places_of(features.__getitem__), tested)
        features = take(features, is_new)
        rows, features[schema.feature_row] = features[schema.feature_row], np.full(is_new.sum(), -1)
        ratios = source.ratios(settings.metric, rows)
        if len(background.lenders):
            ratios = background.widened(ratios, listed["samples"][rows], listed["max_count"][rows])
        fitted, summaries = fit_rows(background.model(sample, scale), ratios)
        cells = ratios.variables() | {v: m for v, m in fitted.items() if SAMPLES in v.dimensions}
        found.append(Private(features | summaries, {v: m[:, -1].copy() for v, m in cells.items()}))
    return found
