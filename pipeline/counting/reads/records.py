"""Kernels that read the fields of a BAM record (SAM specification, section 4.2)."""

import numpy as np

from splicery.pipeline.jit import inline
from splicery.storage.array_types import Bytes

# Offsets from the start of a record, whose first field is its size.
CONTIG, POSITION, NAME_LENGTH, MAPPING_QUALITY, CIGAR_LENGTH = 4, 8, 12, 13, 16
FLAG, SEQUENCE_LENGTH, MATE_CONTIG, NAME = 18, 20, 24, 36

PAIRED, UNMAPPED, MATE_UNMAPPED, REVERSED, SECOND_MATE = 0x1, 0x4, 0x8, 0x10, 0x80
SECONDARY, QC_FAILED, DUPLICATE, SUPPLEMENTARY = 0x100, 0x200, 0x400, 0x800

SKIP, SOFT_CLIP, LAST_OPERATION = 3, 4, 8
# One bit for each CIGAR operation, from the right: M I D N S H P = X.
ALIGNS, USES_READ, USES_REFERENCE = 0b110000001, 0b110010011, 0b110001101

ABSENT, MALFORMED = -1, -2


def _tag(name: str) -> int:
    return int.from_bytes(name.encode(), "little")


TRANSCRIPT_STRAND, READ_TO_TRANSCRIPT, HITS, LONG_CIGAR = map(_tag, ("XS", "ts", "NH", "CG"))
_CHARACTER, _TEXT, _HEX, _ARRAY, _PLUS, _MINUS = b"AZHB+-"
_VALUE_SIZES = np.zeros(256, np.int64)
_VALUE_SIZES[list(b"AcCsSiIf")] = 1, 1, 1, 2, 2, 4, 4, 4


@inline
def u8(data: Bytes, at: int) -> int:
    # An unsigned index spares the test for negative ones, which lets adjacent loads merge.
    return np.int64(data[np.uint64(at)])  # type: ignore[return-value]


@inline
def u16(data: Bytes, at: int) -> int:
    return u8(data, at) | u8(data, at + 1) << 8


@inline
def u32(data: Bytes, at: int) -> int:
    return u16(data, at) | u16(data, at + 2) << 16


@inline
def i32(data: Bytes, at: int) -> int:
    return (u32(data, at) ^ 0x80000000) - 0x80000000


@inline
def mix(state: int, value: int) -> int:
    """One round of a 64-bit hash."""
    state = (state ^ value) * -0x61C8864680B583EB
    return state ^ (state >> 32 & 0xFFFFFFFF)


@inline
def name_hash(data: Bytes, record: int, seed: int) -> int:
    length = u8(data, record + NAME_LENGTH)
    state, at, end = mix(seed, length << 32), record + NAME, record + NAME + length
    while at + 8 <= end:
        state = mix(state, u32(data, at) | u32(data, at + 4) << 32)
        at += 8
    tail = 0
    while at < end:
        tail = tail << 8 | u8(data, at)
        at += 1
    return mix(mix(state, tail), 0)


@inline
def find_tag(data: Bytes, at: int, end: int, name: int, other_name: int) -> int:
    """Where the first tag with either name starts, or ABSENT, or MALFORMED."""
    while at + 3 < end:
        kind, after = u8(data, at + 2), at + 3
        if kind in (_TEXT, _HEX):
            while after < end and u8(data, after):
                after += 1
            after += 1
        elif kind == _ARRAY and after + 5 <= end and _VALUE_SIZES[u8(data, after)]:
            after += 5 + _VALUE_SIZES[u8(data, after)] * u32(data, after + 1)
        elif _VALUE_SIZES[kind]:
            after += _VALUE_SIZES[kind]
        else:
            return MALFORMED
        if after > end:
            return MALFORMED
        found = u16(data, at)
        # Some aligners use XS for a score, and not for a strand.
        if found in (name, other_name) and (found != TRANSCRIPT_STRAND or kind == _CHARACTER):
            return at
        at = after
    return ABSENT if at == end else MALFORMED


@inline
def tagged_strand(data: Bytes, tag: int, flag: int) -> int:
    """The transcript's strand by an XS tag, or by minimap2's ts, which is relative to the read."""
    sign = int(u8(data, tag + 3) == _PLUS) - int(u8(data, tag + 3) == _MINUS)
    return -sign if u16(data, tag) == READ_TO_TRANSCRIPT and flag & REVERSED else sign


@inline
def exceeds_one(data: Bytes, tag: int) -> bool:
    value = 0
    for byte in range(_VALUE_SIZES[u8(data, tag + 2)]):
        value |= u8(data, tag + 3 + byte) << 8 * byte
    return value > 1


@inline
def true_cigar(
    data: Bytes, cigar: int, length: int, bases: int, tags: int, end: int
) -> tuple[int, int]:
    """Place and length of the CIGAR. One of over 65,535 operations is kept in the CG tag."""
    if length == 2 and u32(data, cigar) == bases << 4 | SOFT_CLIP:
        tag = find_tag(data, tags, end, LONG_CIGAR, LONG_CIGAR)
        if tag >= 0 and u8(data, tag + 2) == _ARRAY and _VALUE_SIZES[u8(data, tag + 3)] == 4:
            return tag + 8, u32(data, tag + 4)
    return cigar, length
