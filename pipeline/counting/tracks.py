"""The junction counts as a track for IGV."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from splicery.storage.files import Location
from splicery.storage.formats.bed import write_junctions

_PLACE_COLUMNS = 4


def write_junction_track(tables: Iterable[pd.DataFrame], location: Location) -> int:
    return write_junctions(map(_summed, tables), location)


def _summed(table: pd.DataFrame) -> pd.DataFrame:
    # By position, since a sample may share its name with another column.
    reads = table.iloc[:, _PLACE_COLUMNS:].to_numpy(np.int64, na_value=0).sum(axis=1)
    summed: pd.DataFrame = table.iloc[:, :_PLACE_COLUMNS].assign(reads=reads)[reads > 0]
    return summed
