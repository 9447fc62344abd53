"""The required columns of a small table, each as text with its line numbers."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from splicery.storage.files import Location
from splicery.storage.formats.lines import Lines
from splicery.storage.formats.reading import mistake
from splicery.storage.formats.small_tables import column_key, read_small_table


def read_named_columns(location: Location, names: Sequence[str], what: str) -> dict[str, Lines]:
    table = read_small_table(location, list(map(column_key, names)))
    places = {name: table.column(column_key(name)) for name in names}
    if absent := [name for name, place in places.items() if place is None]:
        raise mistake(location, f"is not {what}: its header lacks {', '.join(absent)}")
    if not table.rows:
        raise mistake(location, "has a header but no rows")
    numbers = np.array([row.line for row in table.rows])
    return {
        name: Lines(location, pa.array([row.cell(place) for row in table.rows]), numbers)
        for name, place in places.items()
    }
