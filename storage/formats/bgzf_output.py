"""BGZF out, framed here because pysam's BGZFile offers no choice of compression level."""

import struct

import deflate

BLOCK_SIZE = 0xFF00
# A gzip header with one extra field, BC, whose value follows: the block's size less one.
_BLOCK_HEADER = struct.pack("<4BI2BH2sH", 31, 139, 8, 4, 0, 0, 255, 6, b"BC", 2)
END_OF_FILE = _BLOCK_HEADER + struct.pack("<HH8x", 27, 3)


def bgzf_blocks(content: bytes, level: int) -> bytes:
    starts = range(0, len(content), BLOCK_SIZE)
    return b"".join(_block(content[start : start + BLOCK_SIZE], level) for start in starts)


def _block(content: bytes, level: int) -> bytes:
    body = bytes(deflate.deflate_compress(content, level))
    trailer = struct.pack("<II", deflate.crc32(content), len(content))
    size = len(_BLOCK_HEADER) + 2 + len(body) + len(trailer)
    return _BLOCK_HEADER + struct.pack("<H", size - 1) + body + trailer
