"""What a user can ask of any table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from splicery.pipeline.outliers.calls import Cutoffs
from splicery.pipeline.selection import Selection
from splicery.storage import files

Batches = Iterator[pd.DataFrame]


@dataclass(frozen=True, kw_only=True)
class ExportOptions:
    samples: Sequence[str] = ()
    region: str | None = None
    min_count: int | None = None
    """Reads that a junction needs in some chosen sample; for results, the least `totalCounts`."""
    fdr: float = Cutoffs.fdr
    delta: float = Cutoffs.delta
    panels: Sequence[files.Location] = ()
    blacklist: files.Location | None = None
    hpo: files.Location | None = None

    @property
    def selection(self) -> Selection:
        return Selection(tuple(self.samples), self.region)

    @property
    def cutoffs(self) -> Cutoffs:
        least = Cutoffs.min_count if self.min_count is None else self.min_count
        return Cutoffs(self.fdr, self.delta, least)
