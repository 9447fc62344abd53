"""A row's genes as one label, `A;B`, and back."""

import numpy as np
import pandas as pd

from splicery.pipeline.search import run_starts
from splicery.storage.array_types import Array, Ints

SEPARATOR = ";"


def join_labels(rows: Ints, names: Array, length: int) -> Array:
    """A label for each of `length` rows, from pairs of a row and a gene name."""
    codes, distinct = pd.factorize(names, sort=True)
    rows, codes = np.divmod(np.unique(rows * np.int64(len(distinct)) + codes), len(distinct) or 1)
    labels, first = np.full(length, "", object), run_starts(rows)
    labels[rows[first]] = distinct[codes[first]]
    np.add.at(labels, rows[~first], SEPARATOR + distinct[codes[~first]])
    return labels


def split_labels(labels: Array) -> tuple[Ints, Array]:
    """Pairs of a row and a gene name, in the order of the rows."""
    codes, distinct = pd.factorize(labels)
    names = pd.Series(distinct, dtype=object).str.split(SEPARATOR).take(codes)
    pairs = names.reset_index(drop=True).explode()
    pairs = pairs[pairs != ""]
    return pairs.index.to_numpy(), pairs.to_numpy(object)
