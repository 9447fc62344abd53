"""The exon that each splice site belongs to.

Loci here have a gene in the place of the contig, so that genes never meet.
"""

import numpy as np

from splicery.storage import schema
from splicery.storage.array_types import Bools, Ints
from splicery.storage.dataset import Dataset
from splicery.storage.loci import contig_of, locus

REACH = 400
"""How long a novel exon may be, and how far a novel site may extend an exon."""
UNKNOWN = 0
"""The position of the end that a half exon lacks."""
_FAR = 1 << 62

Spans = tuple[Ints, Ints]


def annotated_exons(annotation: Dataset) -> Spans:
    """The exons of all transcripts, without those that retain an intron of their gene."""
    exons, introns = (annotation.read_table(table) for table in (schema.exons, schema.introns))
    lows, highs = (locus(exons["gene"], exons[end]) for end in ("start", "end"))
    starts, ends = (np.append(locus(introns["gene"], introns[e]), _FAR) for e in ("start", "end"))
    order = np.argsort(starts)
    earliest_end = np.minimum.accumulate(ends[order][::-1])[::-1]
    is_plain = earliest_end[np.searchsorted(starts[order], lows, "right")] >= highs
    return lows[is_plain], highs[is_plain]


def exons_of(sites: Ints, opens: Bools, in_gene: Bools, annotated: Spans) -> Spans:
    """The exon of each sorted site: an exon's first base where it `opens` one, else its last.

    A site outside any gene, or far from any exon, is a half exon of its own.
    """
    lows, highs = _merged(*annotated)
    before = np.searchsorted(lows, sites, "right") - 1
    is_novel = in_gene & (sites > highs[before])
    novel = _novel_exons(sites[is_novel], opens[is_novel], before[is_novel])
    lows, highs = _merged(np.append(annotated[0], novel[0]), np.append(annotated[1], novel[1]))

    before = np.searchsorted(lows, sites, "right") - 1
    nearest = before + (opens & (sites > highs[before]))
    is_near = np.maximum(lows[nearest] - sites, sites - highs[nearest]) <= REACH
    unknown = locus(contig_of(sites), UNKNOWN)
    return (
        np.where(is_near, lows[nearest], np.where(opens, sites, unknown)),
        np.where(is_near, highs[nearest], np.where(opens, unknown, sites)),
    )


def _merged(lows: Ints, highs: Ints) -> Spans:
    """Sorted spans without overlaps, between two that lie beyond every site."""
    lows, highs = np.append(lows, [-_FAR, _FAR]), np.append(highs, [-_FAR, _FAR])
    order = np.argsort(lows)
    lows, reach = lows[order], np.maximum.accumulate(highs[order])
    is_apart = lows[1:] > reach[:-1]
    return lows[np.append(True, is_apart)], reach[np.append(is_apart, True)]


def _novel_exons(sites: Ints, opens: Bools, gaps: Ints) -> Spans:
    """Each novel site with the nearest one that could close or open its exon, in the same gap."""
    places = np.arange(len(sites))
    first = np.maximum.accumulate(np.where(opens, places, -1))
    last = np.minimum.accumulate(np.where(opens, len(sites), places)[::-1])[::-1]
    is_paired = (first >= 0) & (last < len(sites))
    first, last = first[is_paired], last[is_paired]
    is_exon = (gaps[first] == gaps[last]) & (sites[last] - sites[first] < REACH)
    return sites[first[is_exon]], sites[last[is_exon]]
