"""Small tables as people save or type them. Every cell is text."""

import csv
import io
import re
import zipfile
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from splicery.storage.files import Location
from splicery.storage.formats.reading import NOT_UTF8, file_name, mistake, open_checked

_SEPARATORS = "\t,;"
_LARGEST_BYTES = 64 << 20
_ROWS_SEARCHED_FOR_HEADER = 1000
_COMMENT = re.compile(r"#(\s|#|$)")


class Row(NamedTuple):
    line: int
    cells: Sequence[str]

    def cell(self, column: int | None) -> str:
        return self.cells[column] if column is not None and column < len(self.cells) else ""


@dataclass(frozen=True)
class SmallTable:
    """The rows below the header. If no header was found, that is empty and all rows are here."""

    header: Sequence[str]
    rows: list[Row]

    def column(self, *keys: str) -> int | None:
        """The place of the column with the first of these keys that the header has."""
        present = [column_key(name) for name in self.header]
        return next((present.index(key) for key in keys if key in present), None)


def column_key(name: str) -> str:
    """A column's name without case, spaces or punctuation: `RNA_ID` is `rnaid`."""
    return re.sub(r"[\W_]", "", name.casefold())


def cell_text(value: object) -> str:
    """A spreadsheet's or data frame's value as it was most likely typed."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return "" if value is None else str(value).strip()


def read_text(location: Location) -> str:
    try:
        text = _read_bytes(location).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise mistake(location, NOT_UTF8, error.object.count(b"\n", 0, error.start) + 1) from error
    if "\0" in text:
        raise mistake(location, NOT_UTF8)
    return text


def read_small_table(location: Location, known_keys: Collection[str]) -> SmallTable:
    """Read a table whose header is the row that names the most of the known columns.

    The same test picks the separator, or the worksheet, so a title cannot mislead it.
    """
    if file_name(location).lower().endswith(".xlsx"):
        rows = max(_worksheets(location), key=lambda rows: _header_fit(rows, known_keys)[0])
    else:
        text = read_text(location)
        separator = max(
            _SEPARATORS,
            key=lambda each: _header_fit(_split(location, text, each, False), known_keys)[0],
        )
        rows = _split(location, text, separator, True)
    if not rows:
        raise mistake(location, "is empty")
    (known_columns, _), place = _header_fit(rows, known_keys)
    header, body = (rows[place].cells, rows[place + 1 :]) if known_columns else ((), rows)
    table = SmallTable(header, [row for row in body if not _COMMENT.match(row.cells[0])])
    if header:
        _check_shape(location, table, rows[place].line)
    return table


def _header_fit(rows: list[Row], known_keys: Collection[str]) -> tuple[tuple[int, int], int]:
    """How many known columns and how many cells the best header has, and its place."""
    best, best_place = (0, 0), 0
    for place, row in enumerate(rows[:_ROWS_SEARCHED_FOR_HEADER]):
        known = len({column_key(cell) for cell in row.cells}.intersection(known_keys))
        if known > best[0]:
            best, best_place = (known, len(row.cells)), place
    return best, best_place


def _check_shape(location: Location, table: SmallTable, header_line: int) -> None:
    names = [name.casefold() for name in table.header if name]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise mistake(location, f"the header has the column {repeated[0]!r} twice", header_line)
    for row in table.rows:
        if any(row.cells[len(table.header) :]):
            cause = "has more cells than the header. Name every column, and quote a cell that"
            raise mistake(location, f"{cause} holds the separator", row.line)


def _read_bytes(location: Location) -> bytes:
    with open_checked(location) as stream:
        content = stream.read(_LARGEST_BYTES + 1)
    if len(content) > _LARGEST_BYTES:
        raise mistake(location, "is too large for a sample sheet or gene panel")
    return content


def _split(location: Location, text: str, separator: str, strict: bool) -> list[Row]:
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict
    )
    rows, line = [], 1
    try:
        for cells in reader:
            rows.append(Row(line, [cell.strip() for cell in cells]))
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise mistake(location, f"has a stray or unclosed quote ({error})", line) from error
    return [row for row in rows if any(row.cells)]


def _worksheets(location: Location) -> list[list[Row]]:
    import openpyxl  # Slow to import, and seldom needed.

    try:
        workbook = openpyxl.load_workbook(io.BytesIO(_read_bytes(location)), data_only=True)
    except (zipfile.BadZipFile, KeyError, ValueError, OSError) as error:
        raise mistake(location, f"is not a readable .xlsx workbook ({error})") from error
    sheets = [
        [Row(line, [_shown(cell) for cell in cells]) for line, cells in enumerate(sheet.rows, 1)]
        for sheet in workbook.worksheets
    ]
    return [[row for row in rows if any(row.cells)] for rows in sheets]


def _shown(cell: Any) -> str:
    text = cell_text(cell.value)
    # The number 7 in the format 000 is shown as 007.
    is_padded = text.isdigit() and set(cell.number_format) == {"0"}
    return text.zfill(len(cell.number_format)) if is_padded else text
