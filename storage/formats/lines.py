"""Large text files, streamed as batches of numbered lines that Arrow's kernels take apart."""

import codecs
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from splicery.storage.array_types import Bools, Ints
from splicery.storage.files import Location
from splicery.storage.formats.reading import NOT_UTF8, mistake, open_checked

BATCH_BYTES = 4 << 20
LARGEST_INTEGER = np.iinfo(np.int32).max


@dataclass(frozen=True)
class Lines:
    """Lines of a file without their ends, each with its number for messages."""

    location: Location
    text: pa.Array
    numbers: Ints

    def __len__(self) -> int:
        return len(self.numbers)

    def where(self, keep: Bools) -> Self:
        if keep.all():
            return self
        return replace(self, text=self.text.filter(keep), numbers=self.numbers[keep])

    def starting_with(self, prefix: str) -> Bools:
        return as_bools(pc.starts_with(self.text, prefix))

    def refuse(self, bad: Bools, cause: str, values: pa.Array | None = None) -> None:
        """Raise for the first bad line, quoting its value if there is one."""
        if bad.any():
            first = int(bad.argmax())
            found = "" if values is None else f", but is {values[first].as_py()!r:.60}"
            raise mistake(self.location, cause + found, int(self.numbers[first]))

    def fields(self, count: int, expected: str, separator: str = "\t") -> list[pa.Array]:
        """The first fields of every line. The rest of a line is not looked at."""
        split = pc.split_pattern(self.text, separator, max_splits=count)
        self.refuse(as_bools(pc.less(pc.list_value_length(split), count)), expected)
        return [pc.list_element(split, place) for place in range(count)]

    def integers(self, values: pa.Array, what: str, minimum: int = 0) -> Ints:
        """One value a line as int32. R writes 100000 as 1e+05, so that form is taken too."""
        cause = f"{what} must be a whole number from {minimum} to {LARGEST_INTEGER:,}"
        try:
            numbers = pc.cast(values, pa.float64()).to_numpy()
        except pa.ArrowInvalid:
            trimmed = pc.utf8_trim_whitespace(values)
            self.refuse(~matches(trimmed, r"^\d+(\.\d*)?([eE]\+?\d{1,2})?$"), cause, values)
            numbers = pc.cast(trimmed, pa.float64()).to_numpy()
        fits = (numbers >= minimum) & (numbers <= LARGEST_INTEGER) & (numbers == np.floor(numbers))
        self.refuse(~fits, cause, values)
        return np.asarray(numbers, np.int32)

    def span(self, starts: pa.Array, ends: pa.Array, minimum: int = 1) -> tuple[Ints, Ints]:
        start, end = self.integers(starts, "start", minimum), self.integers(ends, "end", minimum)
        self.refuse(start > end, "start is after end")
        return start, end

    def strands(self, values: pa.Array) -> Ints:
        """One strand a line as +1, -1, or 0 for unknown."""
        places = pc.index_in(values, pa.array(["+", "-", ".", "*", "?", "NA"]))
        self.refuse(as_bools(places.is_null()), "the strand must be +, - or .", values)
        return np.array([1, -1, 0], np.int8).take(np.asarray(places), mode="clip")


def read_lines(location: Location, batch_bytes: int = BATCH_BYTES) -> Iterator[Lines]:
    """The lines of a file that are not blank. A batch is never empty."""
    first_number = 1
    with open_checked(location) as stream:
        while block := stream.read(batch_bytes) + stream.readline():
            if first_number == 1:
                block = block.removeprefix(codecs.BOM_UTF8)
            if b"\n" not in block:
                # Spreadsheets on macOS can end lines with CR alone.
                block = block.replace(b"\r", b"\n")
            text = _split_lines(location, block, first_number)
            lines = Lines(location, text, np.arange(len(text)) + first_number)
            first_number += len(text)
            if filled := lines.where(matches(text, r'^[\s,;"]*[^\s,;"]')):
                yield filled


def as_bools(values: pa.Array) -> Bools:
    return np.asarray(values.to_numpy(zero_copy_only=False), bool)


def matches(values: pa.Array, pattern: str) -> Bools:
    return as_bools(pc.match_substring_regex(values, pattern))


def among(values: pa.Array, *choices: str) -> Bools:
    return as_bools(pc.is_in(values, pa.array(choices)))


def captured(values: pa.Array, pattern: str) -> pa.Array:
    """What the pattern's one named group matches in each value, or null."""
    return pc.struct_field(pc.extract_regex(values, pattern), [0])


def joined(lines: pa.Array) -> bytes:
    """Lines as the bytes of a file."""
    text = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")
    return b"".join([text[0].as_buffer(), b"\n"])


def _split_lines(location: Location, block: bytes, first_number: int) -> pa.Array:
    ends = np.flatnonzero(np.frombuffer(block, np.uint8)[:-1] == ord("\n")) + 1
    offsets = np.concatenate([[0], ends, [len(block)]]).astype(np.int32)
    if not block.isascii():
        try:
            block.decode()
        except UnicodeDecodeError as error:
            line = first_number + block.count(b"\n", 0, error.start)
            raise mistake(location, NOT_UTF8, line) from error
    text = pa.StringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(block))
    return pc.ascii_rtrim(text, "\r\n")
