"""Which junctions are tested, and the rows of a fit."""

from functools import partial

import numpy as np

from splicery.pipeline.jit import kernel
from splicery.pipeline.job import Job
from splicery.pipeline.outliers.metrics import Ratios, Source, ends_of, sites_of
from splicery.pipeline.outliers.settings import Settings
from splicery.pipeline.tiling import spans
from splicery.storage import schema
from splicery.storage.array_types import Bools, Floats, Ints
from splicery.storage.dataset import Dataset


def tested_junctions(job: Job, source: Source, settings: Settings) -> Ints:
    """The junctions that pass the filter, which is the same for every metric."""
    deep = np.flatnonzero(source.counts.read(schema.junction_max_count) >= settings.min_reads)
    tile_of = deep // source.counts.chunks(schema.split_count)[0]
    tiles = np.split(deep, np.flatnonzero(np.diff(tile_of)) + 1) if len(deep) else []
    passed = job.runner.map("Filtering junctions", partial(_passing, source, settings), tiles)
    return np.concatenate([np.empty(0, np.int64), *passed])


def _passing(source: Source, settings: Settings, rows: Ints) -> Ints:
    passes = np.ones(len(rows), bool)
    for metric in ("jaccard",) if settings.filter_on == "jaccard" else ("psi5", "psi3"):
        k, n, _ = source.ratios(metric, rows)
        passes &= k.max(axis=1) >= settings.min_reads
        passes &= quantiles_reach(k, n, settings.quantile, float(settings.min_total))
    if settings.min_delta:
        passes &= _largest_change(source, settings, rows) >= settings.min_delta
    return rows[passes]


def _largest_change(source: Source, settings: Settings, rows: Ints) -> Floats:
    if settings.filter_on == "jaccard":
        return _largest_deviation(source.ratios("jaccard", rows))
    changes = [_largest_deviation(source.ratios(metric, rows)) for metric in ("psi5", "psi3")]
    sites, ends = np.unique(ends_of(source.counts, rows), return_inverse=True)
    changes += list(_largest_deviation(source.ratios("theta", sites))[ends.T])
    largest: Floats = np.max(changes, axis=0)
    return largest


def _largest_deviation(ratios: Ratios) -> Floats:
    largest = np.zeros(len(ratios.k))
    for rows in spans(len(ratios.k), 64):
        shares = np.ma.divide(ratios.k[rows], ratios.n[rows])
        largest[rows] = abs(shares - shares.mean(axis=1, keepdims=True)).max(axis=1).filled(0)
    return largest


@kernel
def quantiles_reach(k: Ints, n: Ints, quantile: float, threshold: float) -> Bools:
    """Whether each row's quantile of n, over the cells that are not missing, reaches a threshold.

    Counting the values below it settles nearly every row, without a sort.
    """
    reaches = np.zeros(len(k), np.bool_)
    for row in range(len(k)):
        known = below = 0
        for sample in range(k.shape[1]):
            known += k[row, sample] >= 0
            below += (k[row, sample] >= 0) & (n[row, sample] < threshold)
        place = (known - 1) * quantile
        if known and below == int(place) + 1 and below < known:
            lower, upper = -1.0, np.inf
            for sample in range(k.shape[1]):
                if k[row, sample] >= 0 and n[row, sample] < threshold:
                    lower = max(lower, n[row, sample])
                elif k[row, sample] >= 0:
                    upper = min(upper, n[row, sample])
            reaches[row] = lower + (upper - lower) * (place % 1) >= threshold - 1e-9
        else:
            reaches[row] = known and below <= int(place)
    return reaches


def write_features(fit: Dataset, counts: Dataset, metric: str, junctions: Ints) -> None:
    """The tested junctions or, for theta, their sites."""
    if metric == "theta":
        rows = np.unique(ends_of(counts, junctions))
        copied = [schema.site_contig, schema.site_position, schema.site_position]
        copied += [schema.site_strand, schema.site_gene]
    else:
        rows = junctions
        copied = [schema.junction_contig, schema.junction_start, schema.junction_end]
        copied += [schema.junction_strand, schema.junction_gene]
    contig, start, end, strand, gene = (counts.read(variable)[rows] for variable in copied)
    groups = sites_of(counts, metric)[rows] if metric.startswith("psi") else rows
    columns = {
        schema.contig_name: counts.read(schema.contig_name),
        schema.feature_row: rows,
        schema.feature_contig: contig,
        schema.feature_start: start,
        schema.feature_end: end + (metric == "theta"),
        schema.feature_strand: strand,
        schema.feature_gene: gene,
        schema.feature_group: np.unique(groups, return_inverse=True)[1],
    }
    for variable, values in columns.items():
        fit.put(variable, values)
