"""The tasks that turn allele counts by sample into calls by site."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from splicery.pipeline import tiling
from splicery.pipeline.counting.panel import sites_in
from splicery.pipeline.genotyping.calling import NO_CALL, UNDECIDED, beta_shapes, call_sites
from splicery.pipeline.genotyping.filters import SiteTests
from splicery.pipeline.genotyping.members import read_alleles
from splicery.pipeline.genotyping.sites import Variants
from splicery.pipeline.jit import in_place
from splicery.storage import schema
from splicery.storage.array_types import Floats, Ints
from splicery.storage.dataset import Dataset
from splicery.storage.store import Store

_MATRICES = 3
"""A block holds REF, ALT and depth."""
_MINOR_READS, _MINOR_SHARE = 2, 0.05
"""What a sample needs of its rarer allele to count towards strand bias."""


@dataclass(frozen=True)
class Tiles:
    store: Store
    calls: Dataset
    scratch: Dataset
    is_frozen: bool
    """Whether a frequency that the prior lacks comes from each sample alone, not from all."""


@dataclass(frozen=True)
class TileSummary:
    frequency: Floats
    hard_calls: Ints
    depth: Ints
    tests: SiteTests
    sample_outcomes: Ints


def declare_tiles(calls: Dataset, scratch: Dataset) -> tuple[list[slice], list[slice]]:
    """Returns the spans of the site tiles and of the sample blocks."""
    shape = rows, samples = calls.shape(schema.gt_position)[0], calls.shape(schema.sample_id)[0]
    chunks = tiling.tile_rows(rows, samples), tiling.block_samples(_MATRICES * rows, samples)
    calls.declare(schema.gt_depth, shape, chunks)
    for variable, width in (
        (schema.gt_allele_depth, 2),
        (schema.gt_genotype, 2),
        (schema.gt_probability, 3),
    ):
        calls.declare(variable, (*shape, width), (*chunks, width))
    blocks = tiling.spans(samples, chunks[1])
    scratch.declare(schema.gt_strand_counts, (rows, len(blocks), 4), (chunks[0], 1, 4))
    return tiling.spans(rows, chunks[0]), blocks


def gather_block(tiles: Tiles, block: tuple[slice, Sequence[Dataset]]) -> None:
    """Write the depths of a block of samples."""
    (span, alleles), calls = block, tiles.calls
    variants = Variants.of(calls)
    rows, (tile_rows, block_samples) = len(variants.loci), calls.chunks(schema.gt_depth)
    by_allele = np.zeros((len(alleles), rows, 2), np.int32)
    depth, strands = np.zeros((len(alleles), rows), np.int32), np.zeros((rows, 4), np.int64)
    rows_of = cache(partial(_first_rows, tiles.store, variants))
    for column, (panel, covered, counts) in enumerate(read_alleles(alleles)):
        firsts = rows_of(panel)[covered]
        outputs = by_allele[column], depth[column], strands
        _scatter(firsts, counts, variants.loci, variants.bases, *outputs)
    for tile in tiling.spans(rows, tile_rows):
        # A pair of counts moves as one word, which transposes much faster.
        pairs = by_allele.view(np.int64)[:, tile, 0].T.copy()
        calls.write(
            schema.gt_allele_depth, pairs[..., None].view(np.int32), tile.start, span.start, 0
        )
        calls.write(schema.gt_depth, depth[:, tile].T, tile.start, span.start)
    tiles.scratch.write(
        schema.gt_strand_counts, strands[:, None], 0, span.start // block_samples, 0
    )


def _first_rows(store: Store, variants: Variants, key: str) -> Ints:
    """For each variant of a panel that has reads, the first row at its position."""
    panel = store.get("panels", key)
    loci, indexes = sites_in(panel, variants.contigs)
    rows = np.full(panel.shape(schema.variant_position), len(variants.loci))
    rows[indexes] = np.searchsorted(variants.loci, loci + 1)
    return rows


@in_place
def _scatter(
    firsts: Ints, counts: Ints, loci: Ints, bases: Ints, by_allele: Ints, depth: Ints, strands: Ints
) -> None:
    for site in range(len(firsts)):
        first = stop = firsts[site]
        total = 0
        while stop < len(loci) and loci[stop] == loci[first]:
            total += counts[bases[stop, 1], 0, site] + counts[bases[stop, 1], 1, site]
            stop += 1
        for row in range(first, stop):
            for allele in range(2):
                base = bases[row, allele]
                by_allele[row, allele] = counts[base, 0, site] + counts[base, 1, site]
            ref, alt = by_allele[row, 0], by_allele[row, 1]
            depth[row] = ref + total
            if min(ref, alt) >= max(_MINOR_READS, _MINOR_SHARE * (ref + alt)):
                for cell in range(4):
                    strands[row, cell] += counts[bases[row, cell // 2], cell % 2, site]


def call_tile(tiles: Tiles, rows: slice) -> TileSummary:
    """Call all samples at some sites."""
    calls = tiles.calls
    depth, alt = calls.read(schema.gt_depth, rows), calls.read(schema.gt_allele_depth, rows)[..., 1]
    prior = tiles.scratch.read(schema.gt_prior, rows)
    probability = np.full((*depth.shape, 3), np.nan, np.float32)
    genotype = np.full((*depth.shape, 2), NO_CALL, np.int8)
    by_site = np.zeros((len(depth), 2, 3), np.int64)
    by_sample = np.zeros((depth.shape[1], UNDECIDED + 1), np.int64)
    shapes, fits = beta_shapes(calls.read(schema.gt_fit_draws)), calls.read(schema.gt_sample_fit)
    cutoffs = calls.attrs["min_depth"], calls.attrs["min_probability"]
    for group in tiling.spans(len(fits), 1 if tiles.is_frozen else len(fits)):
        frequency = prior.astype(np.float64)
        # The kernel is compiled for contiguous arrays; the group of all samples is not copied.
        k, n, called = (np.ascontiguousarray(each[:, group]) for each in (alt, depth, genotype))
        p = np.ascontiguousarray(probability[:, group])
        model = frequency, shapes, fits[group], *cutoffs
        call_sites(k, n, *model, p, called, by_site, by_sample[group])
        probability[:, group], genotype[:, group] = p, called
    calls.write(schema.gt_probability, probability, rows.start, 0, 0)
    calls.write(schema.gt_genotype, genotype, rows.start, 0, 0)
    tests = SiteTests.of(
        tiles.scratch.read(schema.gt_strand_counts, rows).sum(axis=1), by_site[:, 1]
    )
    used = prior if tiles.is_frozen else frequency
    return TileSummary(used, by_site[:, 0], depth.sum(axis=1), tests, by_sample)
