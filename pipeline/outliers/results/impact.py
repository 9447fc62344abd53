"""FRASER's columns on how a junction or splice site lies against the annotation."""

import numpy as np
import pandas as pd

from splicery.pipeline.annotation import Ranges
from splicery.pipeline.outliers.results.text import text
from splicery.pipeline.outliers.results.transcripts import Transcripts, overlapping
from splicery.pipeline.search import run_starts
from splicery.storage.array_types import Array, Bools, Ints
from splicery.storage.loci import contig_of

COLUMNS = ("annotatedJunction", "potentialImpact", "UTR_overlap")
MORE_USED, LESS_USED = "annotatedIntron_increasedUsage", "annotatedIntron_reducedUsage"

Places = tuple[Ints, Ints, Ints]
"""First loci, last loci and strands."""


def junction_impacts(transcripts: Transcripts, places: Places) -> pd.DataFrame:
    """An annotated intron is given as MORE_USED, since the direction depends on the sample."""
    lows, highs, strands = places
    has_intron, before, after = _against_closest_intron(transcripts.genes.introns, places)
    same_start, same_end = has_intron & (before == 0), has_intron & (after == 0)
    genes = transcripts.genes.spans
    ends_in_genes = [overlapping(genes, end, end, strands) for end in (lows, highs)]
    in_one_gene = overlapping(genes, *places, "around")
    holds_exon = overlapping(transcripts.exons, *places, "inside")
    cuts, extends = (before > 0) | (after > 0), (before < 0) | (after < 0)
    impacts: list[tuple[Bools, Array | str]] = [
        (same_start & same_end, MORE_USED),
        (~overlapping(genes, *places), _beside_nearest_gene(genes, lows, highs)),
        (~in_one_gene & ends_in_genes[0] & ends_in_genes[1], "multigenicSplicing"),
        (~in_one_gene, "splicingBeyondGene"),
        (holds_exon & cuts & transcripts.has_sites(lows, highs).all(axis=0), "exonSkipping"),
        (holds_exon & cuts, "complex"),
        (cuts & extends, "exonTruncation&Elongation"),
        (cuts, "exonTruncation"),
        (extends, "exonElongation"),
    ]
    matched = np.array(["none", "start", "end", "both"], object)[same_start + 2 * same_end]
    utrs = _utr_overlaps(transcripts, (lows - 1, highs + 1, strands))
    return _frame(matched, _first_that_holds(impacts, "complex"), utrs)


def site_impacts(transcripts: Transcripts, places: Places, is_right: Bools) -> pd.DataFrame:
    lows, highs, _ = places
    starts, ends = transcripts.has_sites(highs, lows)
    is_known, genes = np.where(is_right, ends, starts), transcripts.genes.spans
    impacts: list[tuple[Bools, Array | str]] = [
        (is_known, "annotatedSpliceSite"),
        (overlapping(transcripts.exons, *places), "exonicRegion"),
        (~overlapping(genes, *places), _beside_nearest_gene(genes, lows, highs)),
    ]
    matched = np.where(is_known, np.where(is_right, "end", "start"), "none")
    utrs = _utr_overlaps(transcripts, places)
    return _frame(matched, _first_that_holds(impacts, "intronicRegion"), utrs)


def _against_closest_intron(introns: Ranges, places: Places) -> tuple[Bools, Ints, Ints]:
    """Whether an intron overlaps, and by how much the junction passes it at either end.

    The closest intron is one that shares a splice site, and then that with the nearest ends.
    """
    lows, highs, _ = places
    queries, rows = introns.overlaps(*places)
    before, after = introns.lows[rows] - lows[queries], highs[queries] - introns.highs[rows]
    order = np.lexsort((abs(before) + abs(after), (before != 0) & (after != 0), queries))
    best = order[run_starts(queries[order])]
    found = np.zeros((3, len(lows)), np.int64)
    found[:, queries[best]] = np.ones(len(best)), before[best], after[best]
    return found[0] > 0, found[1], found[2]


def _beside_nearest_gene(genes: Ranges, lows: Ints, highs: Ints) -> Array:
    """Empty on a contig without genes."""
    edges = np.append(genes.lows, genes.highs)
    if not len(edges):
        return np.full(len(lows), "")
    order, middles = np.argsort(edges), (lows + highs) // 2
    after = np.searchsorted(edges[order], middles).clip(1, len(edges) - 1)
    is_nearer = edges[order[after]] - middles < middles - edges[order[after - 1]]
    gene = order[after - 1 + is_nearer] % len(genes.lows)
    is_before = middles < (genes.lows[gene] + genes.highs[gene]) // 2
    is_upstream = is_before == (genes.strands[gene] >= 0)
    sides = np.where(is_upstream, "upstreamOfNearestGene", "downstreamOfNearestGene")
    return np.where(contig_of(genes.lows[gene]) == contig_of(lows), sides, "")


def _utr_overlaps(transcripts: Transcripts, places: Places) -> Array:
    five, three = (overlapping(utrs, *places) for utrs in transcripts.utrs)
    labels: Array = np.array(["no", "5'-UTR", "3'-UTR", "5'-UTR;3'-UTR"], object)[five + 2 * three]
    return labels


def _first_that_holds(choices: list[tuple[Bools, Array | str]], default: str) -> Array:
    return np.select([holds for holds, _ in choices], [label for _, label in choices], default)


def _frame(*columns: Array) -> pd.DataFrame:
    return pd.DataFrame(dict(zip(COLUMNS, map(text, columns), strict=True)))
