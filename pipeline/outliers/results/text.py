"""Columns of text."""

import pandas as pd

from splicery.storage.array_types import Array


def text(values: Array) -> "pd.Series[str]":
    """Empty text is shown as missing."""
    column = pd.Series(values, dtype="str")
    return column.where(column != "")
