"""The boundary track: for every position, the fragments that run through it unspliced.

It is kept as changes, which add up. So chunks may overlap, a file need not be sorted, and a
lookup takes each earlier chunk's sum from the index instead of reading it.
"""

import numpy as np

from splicery.storage import schema
from splicery.storage.array_types import Ints
from splicery.storage.dataset import CHUNK_ROWS, Appender, Dataset
from splicery.storage.loci import contig_of, locus, position_of


class TrackWriter:
    def __init__(self, part: Dataset, chunk_rows: int = CHUNK_ROWS) -> None:
        self._part, self._chunk_rows = part, chunk_rows
        self._appender = Appender(part, schema.part_track, chunk_rows)
        self._loci: list[Ints] = [np.empty(0, np.int64)]
        self._changes: list[Ints] = [np.empty((2, 0), np.int32)]
        self._waiting = 0
        self._index: list[list[int]] = []

    def add(self, loci: Ints, changes: Ints) -> None:
        """Take changes, as one row for each orientation."""
        self._loci.append(loci)
        self._changes.append(changes)
        self._waiting += len(loci)
        while self._waiting >= self._chunk_rows:
            self._write_chunk()

    def close(self) -> None:
        if self._waiting:
            self._write_chunk()
        self._appender.close()
        self._part.attrs["track_index"] = self._index

    def _write_chunk(self) -> None:
        loci, changes = np.concatenate(self._loci), np.hstack(self._changes)
        order = np.argsort(loci, kind="stable")
        now, later = order[: self._chunk_rows], order[self._chunk_rows :]
        self._loci, self._changes, self._waiting = [loci[later]], [changes[:, later]], len(later)
        loci = loci[now]
        packed = np.empty((4, len(now)), np.int32)
        packed[0], packed[1] = contig_of(loci), np.diff(position_of(loci), prepend=0)
        changes.take(now, axis=1, out=packed[2:], mode="clip")
        self._index.append([int(loci[0]), int(loci[-1]), *packed[2:].sum(axis=1).tolist()])
        self._appender.append(packed)


def unspliced_at(part: Dataset, loci: Ints) -> Ints:
    """Fragments through the boundary after each locus, as one row for each orientation."""
    order = np.argsort(loci, kind="stable")
    wanted = loci[order]
    levels = np.zeros((2, len(loci)), np.int32)
    passed = np.zeros((2, len(loci) + 1), np.int32)
    chunk_rows = part.chunks(schema.part_track)[1]
    for number, (first, last, *total) in enumerate(part.attrs["track_index"]):
        begin, end = np.searchsorted(wanted, [first, last])
        passed[:, end] += total
        if begin < end:
            rows = slice(number * chunk_rows, (number + 1) * chunk_rows)
            chunk = part.read(schema.part_track, slice(None), rows)
            np.cumsum(chunk[1:], axis=1, out=chunk[1:])
            steps = np.searchsorted(locus(chunk[0], chunk[1]), wanted[begin:end], "right") - 1
            levels[:, begin:end] += chunk[2:].take(steps, axis=1)
    levels += np.cumsum(passed[:, :-1], axis=1, dtype=np.int32)
    restored = np.empty_like(levels)
    restored[0, order], restored[1, order] = levels
    return restored
