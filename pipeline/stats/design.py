"""Columns of the sample sheet as a design matrix."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from splicery.storage.array_types import Array, Floats
from splicery.storage.errors import SpliceryError, some_of

NUMBER, CATEGORY = "number", "category"
MAX_CODES = 30
MIN_SAMPLES_PER_CODE = 4
"""Few whole numbers that each recur, such as batches 1 to 3, are codes and not amounts."""
_NAMES_OF_CODES = re.compile(
    r"(?i:(.*[\W_])?(id|batch|plate|lane|run|flowcell|family|patient|donor|subject|lab))"
    r"|.*[a-z]I[Dd]"
)
"""So are the whole numbers of a column with such a name, however many they are."""


@dataclass(frozen=True)
class Term:
    column: str
    levels: tuple[str, ...]
    """A category's values; empty for a number."""
    values: Array
    """Each sample's index into `levels`, or its number less `centre`, over `spread`."""
    centre: float = 0
    spread: float = 1

    @property
    def matrix(self) -> Floats:
        """The number, or an indicator of each level but the first."""
        if not self.levels:
            return self.values[:, None]
        return np.equal.outer(self.values, range(1, len(self.levels))).astype(float)

    def __str__(self) -> str:
        kind = f"a category of {len(self.levels)}" if self.levels else "a number"
        return f"{self.column} as {kind}"


def encode(requests: Sequence[str], covariates: Mapping[str, Mapping[str, str]]) -> list[Term]:
    """Terms for `COLUMN`, `COLUMN:number` or `COLUMN:category`, from each sample's covariates."""
    table = pd.DataFrame(list(covariates.values()), index=list(covariates), dtype=object)
    return [_term(request, table) for request in dict.fromkeys(requests)]


def orthonormal_basis(terms: Sequence[Term], samples: int) -> Floats:
    """A basis of the intercept, which comes first, and the terms. Redundant columns drop out."""
    intercept = np.full((samples, 1), samples**-0.5)
    columns = np.hstack([np.empty((samples, 0)), *(term.matrix for term in terms)])
    vectors, sizes, _ = np.linalg.svd(columns - columns.mean(axis=0), full_matrices=False)
    return np.hstack([intercept, vectors[:, sizes > 1e-8]])


def name_and_kind(request: str) -> tuple[str, str]:
    """The kind is empty where the request leaves it open."""
    name, _, kind = request.rpartition(":")
    return (name, kind) if kind in (NUMBER, CATEGORY) else (request, "")


def check_columns(requests: Sequence[str], columns: Sequence[str]) -> None:
    for request in requests:
        _column(name_and_kind(request)[0], columns)


def _column(name: str, columns: Sequence[str]) -> str:
    alike = [column for column in columns if column.casefold() == name.casefold()]
    if not alike:
        raise SpliceryError(
            f"the sheet has no column {name!r}; it has {some_of(columns, 20) or 'none'}"
        )
    return name if name in alike else alike[0]


def _term(request: str, table: pd.DataFrame) -> Term:
    name, kind = name_and_kind(request)
    column = _column(name, list(table.columns))
    values = table[column]
    if values.isna().any():
        raise SpliceryError(f"{column} is empty for {some_of(values.index[values.isna()])}")
    numbers = pd.to_numeric(values.str.replace(",", "."), errors="coerce")
    is_number = np.isfinite(numbers)
    # Labels often mix whole numbers with text, but seldom fractions.
    least_share = 0.5 if (numbers[is_number] % 1).any() else 0.8
    is_mostly_amounts = is_number.mean() > least_share and not _are_codes(
        column, numbers[is_number]
    )
    if kind == NUMBER or (not kind and is_mostly_amounts):
        if not is_number.all():
            raise SpliceryError(
                f"{column} is not a number for {some_of(values.index[~is_number])}. "
                f"If it names groups, write {column}:{CATEGORY}"
            )
        if values.str.fullmatch(r"[-+]?([1-9]\d{0,2}(,\d{3})?|0)").all() and numbers.mod(1).any():
            example = values[values.str.contains(",")].iloc[0]
            raise SpliceryError(
                f"in {column}, the comma of {example} could mark decimals or thousands. "
                "Write decimals with a point, and thousands without a mark"
            )
        centre, spread = float(numbers.mean()), float(numbers.std() or 1)
        return Term(column, (), (numbers.to_numpy(float) - centre) / spread, centre, spread)
    # Blood and blood are one level.
    codes, levels = pd.factorize(values.groupby(values.str.casefold()).transform("min"), sort=True)
    return Term(column, tuple(levels), codes)


def _are_codes(column: str, numbers: "pd.Series[float]") -> bool:
    most = max(2, min(MAX_CODES, len(numbers) // MIN_SAMPLES_PER_CODE))
    is_label = numbers.nunique() <= most or _NAMES_OF_CODES.fullmatch(column)
    return bool(is_label and (numbers % 1 == 0).all())
