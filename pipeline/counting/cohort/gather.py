"""One sample's column of each count matrix, for any rows."""

import numpy as np

from splicery.pipeline.counting.cohort.part import Part
from splicery.pipeline.counting.cohort.rows import LEFT, RIGHT, Rows
from splicery.pipeline.jit import in_place
from splicery.pipeline.search import seek
from splicery.storage.array_types import Ints
from splicery.storage.schema import MISSING


def split_counts(part: Part, sign: int, junctions: Rows) -> Ints:
    own = part.junctions
    column = _blank(junctions, is_zero=part.is_complete)
    _scatter(own.lows, own.highs, own.strands * sign, own.counts, junctions, True, column)
    return column


def site_split_counts(part: Part, sign: int, sites: Rows) -> Ints:
    """All split reads at each site, those of rare junctions included."""
    own, stated = part.junctions, part.stated_totals()
    column = _blank(sites, is_zero=part.is_complete)
    for side, loci in ((LEFT, own.lows - 1), (RIGHT, own.highs)):
        counts = own.counts if stated is None else np.ascontiguousarray(stated[side])
        sides = np.full(len(loci), side)
        _scatter(loci, sides, own.strands * sign, counts, sites, stated is None, column)
    return column


def nonsplit_counts(part: Part, sign: int, sites: Rows) -> Ints:
    if part.has_track:
        forward, reverse = part.unspliced_at(sites.loci)
        on_strand = sites.strands * sign
        either = (forward + reverse) * (sites.primary | bool(sign))
        column: Ints = np.select([on_strand > 0, on_strand < 0], [forward, reverse], either)
        return column
    column = _blank(sites, is_zero=False)
    if part.has_nonsplit:
        loci, strands, counts = part.stated_nonsplit()
        for side in (LEFT, RIGHT):
            _scatter(loci, np.full(len(loci), side), strands, counts, sites, False, column)
    return column


def _blank(rows: Rows, *, is_zero: bool) -> Ints:
    return np.full(len(rows.loci), 0 if is_zero else MISSING, np.int32)


@in_place
def _scatter(
    loci: Ints, tails: Ints, strands: Ints, counts: Ints, rows: Rows, adds: bool, column: Ints
) -> None:
    """Add each entry to its rows, or set them. Reads of unknown strand go to the primary row."""
    first = 0
    for entry in range(len(loci)):
        row = first = seek(rows.loci, loci[entry], first)
        while row < len(rows.loci) and rows.loci[row] == loci[entry]:
            own, strand = rows.strands[row], strands[entry]
            fits = own == strand or own == 0 or (strand == 0 and rows.primary[row])
            if fits and rows.tails[row] == tails[entry]:
                if not adds:
                    column[row] = counts[entry]
                elif counts[entry] >= 0:
                    column[row] = max(column[row], 0) + counts[entry]
                elif column[row] == 0:
                    column[row] = MISSING
            row += 1
