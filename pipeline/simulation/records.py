"""BAM records, encoded many at a time: a Python loop over reads would be far slower.

Every read is first given a record of the same width. Dropping the unused CIGAR operations and
XS tags then leaves the bytes of the file.
"""

import numpy as np

from splicery.pipeline.simulation.alignments import Alignments
from splicery.pipeline.simulation.fragments import Fragments
from splicery.pipeline.simulation.sequencer import Calls
from splicery.storage.array_types import Array, Bytes, Ints

# STAR's mapping qualities for one locus and for two.
_UNIQUE, _AMBIGUOUS = 255, 3


def encode_records(
    contig: int, names: Bytes, fragments: Fragments, alignments: Alignments, calls: Calls
) -> tuple[Bytes, Ints]:
    """The records in coordinate order, and the offset at which each ends."""
    layout = _layout(names.shape[-1], alignments.cigars.shape[-1], calls.bases.shape[-1])
    records = np.empty(alignments.starts.shape, layout)
    _fill_placement(records, contig, alignments)
    _fill_tags(records, fragments, calls)
    records["mapq"] = np.where(fragments.multimapping, _AMBIGUOUS, _UNIQUE)[:, None]
    records["l_read_name"], records["read_name"] = names.shape[-1], names[:, None]
    records["l_seq"], records["seq"] = calls.bases.shape[-1], _packed_bases(calls.bases)
    records["qual"] = calls.qualities
    unused_words = alignments.cigars.shape[-1] - records["n_cigar_op"] + ~alignments.spliced
    records["block_size"] = layout.itemsize - 4 - 4 * unused_words

    order = np.argsort(alignments.starts, axis=None, kind="stable")
    rows = records.view(np.uint8).reshape(records.size, -1)[order]
    ends = np.cumsum(records["block_size"].ravel()[order] + 4)
    return _without_padding(rows, layout, alignments.spliced.ravel()[order]), ends


def _layout(name_length: int, operations: int, read_length: int) -> np.dtype[np.void]:
    """A record's fields, under their names in the SAM specification."""
    number = [("key", "S3"), ("value", "u1")]
    return np.dtype(
        [
            ("block_size", "<i4"),
            ("refID", "<i4"),
            ("pos", "<i4"),
            ("l_read_name", "u1"),
            ("mapq", "u1"),
            ("bin", "<u2"),
            ("n_cigar_op", "<u2"),
            ("flag", "<u2"),
            ("l_seq", "<i4"),
            ("next_refID", "<i4"),
            ("next_pos", "<i4"),
            ("tlen", "<i4"),
            ("read_name", "u1", (name_length,)),
            ("cigar", "<u4", (operations,)),
            ("seq", "u1", ((read_length + 1) // 2,)),
            ("qual", "u1", (read_length,)),
            ("NH", number),
            ("HI", number),
            ("AS", [("key", "S3"), ("value", "<i2")]),
            ("nM", number),
            ("XS", "S4"),
        ]
    )


def _fill_placement(records: Array, contig: int, alignments: Alignments) -> None:
    starts, ends = alignments.starts, alignments.ends
    records["refID"] = records["next_refID"] = contig
    records["pos"], records["next_pos"] = starts, starts[:, ::-1]
    records["tlen"] = np.outer(ends[:, 1] - starts[:, 0], (1, -1))
    records["bin"] = _index_bins(starts, ends)
    records["flag"] = alignments.flags
    records["cigar"] = alignments.cigars
    records["n_cigar_op"] = np.count_nonzero(alignments.cigars, axis=-1)


def _fill_tags(records: Array, fragments: Fragments, calls: Calls) -> None:
    aligned = 2 * calls.bases.shape[-1] - fragments.clipped.sum(axis=1)
    # As in STAR, the score and the mismatches are those of the pair.
    for key, values in {
        "NHC": 1 + fragments.multimapping,
        "HIC": 1 + fragments.secondary,
        "ASs": aligned - 2 * calls.mismatches,
        "nMC": calls.mismatches,
    }.items():
        records[key[:2]]["key"], records[key[:2]]["value"] = key.encode(), values[:, None]
    records["XS"] = np.where(fragments.on_plus, b"XSA+", b"XSA-")[:, None]


def _index_bins(starts: Ints, ends: Ints) -> Ints:
    """The smallest bin of the BAI scheme that holds each read."""
    bins = np.zeros_like(starts)
    for level in range(1, 6):
        shift = 29 - 3 * level
        fits = starts >> shift == (ends - 1) >> shift
        bins = np.where(fits, (8**level - 1) // 7 + (starts >> shift), bins)
    return bins


def _packed_bases(bases: Bytes) -> Bytes:
    length = bases.shape[-1]
    nibbles = np.zeros((*bases.shape[:-1], length + length % 2), np.uint8)
    nibbles[..., :length] = 1 << bases
    pairs = nibbles.view("<u2")
    return np.asarray(pairs << 4 | pairs >> 8, np.uint8)


def _without_padding(rows: Bytes, layout: np.dtype[np.void], spliced: Array) -> Bytes:
    used = np.ones(rows.shape, np.bool_)
    # Seen through the layout, the mask can be cleared a field at a time.
    fields = used.view(layout)[:, 0]
    fields["cigar"] *= rows.view(layout)["cigar"][:, 0] > 0
    fields["XS"] = np.where(spliced, fields["XS"], b"")
    return rows.ravel()[used.ravel()]
