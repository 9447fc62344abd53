"""The BAM container, framed here because pysam's BGZFile offers no choice of compression level."""

import struct
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path

import deflate
import numpy as np

from splicery.storage.array_types import Bytes, Ints

_BLOCK_SIZE = 0xFF00
# A gzip header with one extra field, BC, whose value follows: the block's size less one.
_BLOCK_HEADER = struct.pack("<4BI2BH2sH", 31, 139, 8, 4, 0, 0, 255, 6, b"BC", 2)
_END_OF_FILE = _BLOCK_HEADER + struct.pack("<HH8x", 27, 3)


def write_bam(
    path: Path,
    sample: str,
    contigs: dict[str, int],
    batches: Iterable[tuple[Bytes, Ints]],
    level: int,
) -> None:
    """Write batches of sorted records, each with the records' end offsets, atomically."""
    # Unique, because two runs of one task may overlap.
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    header = _header(sample, contigs)
    try:
        with partial.open("wb") as file:
            for start in range(0, len(header), _BLOCK_SIZE):
                file.write(_compressed(header[start : start + _BLOCK_SIZE], level))
            for records, ends in batches:
                file.writelines(_compressed(block, level) for block in _blocks(records, ends))
            file.write(_END_OF_FILE)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _header(sample: str, contigs: dict[str, int]) -> bytes:
    lines = [
        "@HD\tVN:1.6\tSO:coordinate",
        *(f"@SQ\tSN:{name}\tLN:{length}" for name, length in contigs.items()),
        f"@RG\tID:{sample}\tSM:{sample}\tPL:ILLUMINA",
        "@PG\tID:splicery\tPN:splicery\tDS:simulated reads",
    ]
    references = b"".join(
        _sized(f"{name}\0") + struct.pack("<i", length) for name, length in contigs.items()
    )
    return b"BAM\1" + _sized("\n".join(lines) + "\n") + struct.pack("<i", len(contigs)) + references


def _sized(text: str) -> bytes:
    return struct.pack("<i", len(text)) + text.encode()


def _blocks(records: Bytes, ends: Ints) -> Iterator[bytes]:
    # Cut between records, as htslib does.
    start = 0
    while start < len(records):
        end = int(ends[np.searchsorted(ends, start + _BLOCK_SIZE, side="right") - 1])
        yield records[start:end].tobytes()
        start = end


def _compressed(block: bytes, level: int) -> bytes:
    body = bytes(deflate.deflate_compress(block, level))
    trailer = struct.pack("<II", deflate.crc32(block), len(block))
    size = len(_BLOCK_HEADER) + 2 + len(body) + len(trailer)
    return _BLOCK_HEADER + struct.pack("<H", size - 1) + body + trailer
