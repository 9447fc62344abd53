"""What the tables say about each traced event."""

import numpy as np
import pandas as pd

from splicery.pipeline.contigs import Contigs
from splicery.pipeline.outliers.events import shapes
from splicery.pipeline.outliers.events.shapes import NONE, UNKNOWN_CHANGE
from splicery.pipeline.outliers.results.text import text
from splicery.pipeline.outliers.results.transcripts import Transcripts, overlapping
from splicery.pipeline.selection import strand_symbols
from splicery.storage.array_types import Array, Bools, Ints
from splicery.storage.dataset import Table
from splicery.storage.loci import contig_of, position_of

NEW_BELOW = 0.02
"""Without an annotation, a junction is new if it usually has under this share of the lost reads."""

_NAMES = {
    shapes.SKIPPING: ("skipping", "exon skipping", "exon skipping"),
    shapes.INCLUSION: ("inclusion", "exon inclusion", "pseudoexon"),
    shapes.TRUNCATION: ("truncation", "alternative ", "cryptic "),
    shapes.ELONGATION: ("elongation", "alternative ", "cryptic "),
    shapes.RETENTION: ("retention", "intron retention", "intron retention"),
    shapes.REMOVAL: ("removal", "intron removal", "intron removal"),
    shapes.GAIN: ("gain", "other", "other"),
    shapes.LOSS: ("loss", "other", "other"),
}
"""A shape's word in an id, and its type with known and with new splice sites."""
_WORDS, _KNOWN_TYPES, _NEW_TYPES = np.array([_NAMES[shape] for shape in sorted(_NAMES)], object).T
_SITES = np.array(["splice site", "donor", "acceptor"], object)


def event_columns(events: Table, contigs: Contigs, transcripts: Transcripts | None) -> pd.DataFrame:
    """`events` holds the calls' own columns and what was traced from them."""
    lows, highs = event_extents(events)
    strands, change = events["strand"], events["change"]
    start, end = position_of(lows), position_of(highs)
    place = text(np.array(contigs.names, object)[contig_of(lows)]) + ":" + _range(start, end)
    kind = text(strand_symbols(strands)) + ":" + text(_WORDS[events["shape"]])
    status = _status(events, transcripts) if transcripts else np.full(len(lows), "", object)
    is_coding = transcripts.may_code(lows, highs, strands) if transcripts else True
    frameshift = np.select(
        [~np.asarray(is_coding), change == UNKNOWN_CHANGE, change % 3 != 0],
        ["unlikely", "inconclusive", "likely"],
        "unlikely",
    )
    return pd.DataFrame(
        {
            "eventID": place + ":" + kind,
            "eventType": text(_types(events, transcripts)),
            "eventStart": pd.array(start, "Int64"),
            "eventEnd": pd.array(end, "Int64"),
            "eventAnnotation": text(status),
            "lengthChange": pd.arrays.IntegerArray(change, change == UNKNOWN_CHANGE),
            "causesFrameshift": text(frameshift),
            "gainedJunctions": _listed(events, "gained"),
            "lostJunctions": _listed(events, "lost"),
            "reducedEvidence": pd.array(events["is_unlisted"], "boolean"),
        }
    )


def event_extents(events: Table) -> Ints:
    """The bases that a transcript gains or loses; failing those, the junction or the call."""
    gained, gained2, lost, lost2 = (
        np.array([events[f"{role}_low"], events[f"{role}_high"]])
        for role in ("gained", "gained2", "lost", "lost2")
    )
    shape, (lower, upper) = events["shape"], np.sort([gained, lost], axis=0)
    shifted = np.where(lower[0] == upper[0], [lower[1] + 1, upper[1]], [lower[0], upper[0] - 1])
    choices = [
        (shape == shapes.SKIPPING, np.array([lost[1] + 1, lost2[0] - 1])),
        (shape == shapes.INCLUSION, np.array([gained[1] + 1, gained2[0] - 1])),
        (_is_shift(events), shifted),
        (gained[0] != NONE, gained),
        (lost[0] != NONE, lost),
    ]
    called = np.array([events["first"], events["last"]])
    return np.select([holds for holds, _ in choices], [ends for _, ends in choices], called)


def _is_shift(events: Table) -> Bools:
    return np.isin(events["shape"], (shapes.TRUNCATION, shapes.ELONGATION))


def _types(events: Table, transcripts: Transcripts | None) -> Array:
    if transcripts:
        is_new = np.zeros(len(events["shape"]), bool)
        for role in ("gained", "gained2"):
            lows, highs = events[f"{role}_low"], events[f"{role}_high"]
            is_new |= (lows != NONE) & ~transcripts.has_sites(lows, highs).all(axis=0)
    else:
        is_new = events["gained_usual"] <= NEW_BELOW * events["lost_usual"]
    types: Array = np.where(is_new, _NEW_TYPES[events["shape"]], _KNOWN_TYPES[events["shape"]])
    # On the plus strand, an intron's first base is its donor.
    moved_end = np.where(events["gained_low"] != events["lost_low"], 1, -1) * events["strand"]
    is_shift = _is_shift(events)
    types[is_shift] += _SITES[moved_end[is_shift]]
    return types


def _status(events: Table, transcripts: Transcripts) -> Array:
    """Whether some transcript has what the sample gained."""
    is_known = np.ones(len(events["shape"]), bool)
    for role in ("gained", "gained2"):
        lows, highs = events[f"{role}_low"], events[f"{role}_high"]
        is_known &= (lows == NONE) | transcripts.has_intron(lows, highs)
    retained = np.flatnonzero(events["shape"] == shapes.RETENTION)
    lows, highs, strands = (events[name][retained] for name in ("lost_low", "lost_high", "strand"))
    is_known[retained] = overlapping(transcripts.exons, lows, highs, strands, "around")
    return np.select([events["shape"] == shapes.LOSS, is_known], ["", "annotated"], "novel")


def _listed(events: Table, role: str) -> "pd.Series[str]":
    def described(name: str) -> "pd.Series[str]":
        lows, highs, reads = (events[f"{name}_{field}"] for field in ("low", "high", "reads"))
        label = _range(position_of(lows), position_of(highs)) + "(" + _digits(reads) + ")"
        return label.where(lows != NONE)

    return described(role) + (";" + described(f"{role}2")).fillna("")


def _range(starts: Ints, ends: Ints) -> "pd.Series[str]":
    return _digits(starts) + "-" + _digits(ends)


def _digits(numbers: Ints) -> "pd.Series[str]":
    return pd.Series(numbers, dtype="int64[pyarrow]").astype("string[pyarrow]").astype("str")
