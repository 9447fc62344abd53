"""The header of a BAM stream (SAM specification, section 4.2)."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from splicery.storage.errors import SpliceryError
from splicery.storage.formats.alignments.bgzf import TRUNCATED

MAGIC = b"BAM\1"
MAX_TEXT_BYTES = 1 << 28
MAX_CONTIGS = 1 << 24


@dataclass(frozen=True)
class Header:
    names: list[str]
    lengths: list[int]
    claims_sorted: bool


def split_header(pieces: Iterator[bytes]) -> tuple[Header, Iterator[bytes]]:
    """The header, and the stream of records after it.

    Contigs come from the binary list, so a malformed text, which is common, does no harm.
    """
    reader = _Reader(pieces)
    reader.take(len(MAGIC))
    text = reader.take(reader.number(MAX_TEXT_BYTES))
    names, lengths = [], []
    for _ in range(reader.number(MAX_CONTIGS)):
        name = reader.take(reader.number(MAX_TEXT_BYTES))
        names.append(name.rstrip(b"\0").decode(errors="replace"))
        lengths.append(reader.number(1 << 32))
    claims_sorted = re.match(rb"@HD[^\n]*\tSO:coordinate", text) is not None
    return Header(names, lengths, claims_sorted), itertools.chain([bytes(reader.held)], pieces)


class _Reader:
    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces = pieces
        self.held = bytearray()

    def take(self, size: int) -> bytes:
        while len(self.held) < size:
            piece = next(self._pieces, None)
            if piece is None:
                raise SpliceryError(f"{TRUNCATED}: it ends inside its header")
            self.held += piece
        taken = bytes(self.held[:size])
        del self.held[:size]
        return taken

    def number(self, limit: int) -> int:
        value = int.from_bytes(self.take(4), "little")
        if value > limit:
            raise SpliceryError("the file is corrupt: its header states an impossible size")
        return value
