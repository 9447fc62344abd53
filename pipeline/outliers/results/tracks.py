"""Calls and events as tracks for IGV."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from splicery.storage.files import Location
from splicery.storage.formats.bed import write_features

_MORE, _LESS = "200,40,40", "40,80,200"
_MAX_SCORE = 1000


def write_outlier_track(tables: Iterable[pd.DataFrame], location: Location) -> int:
    features = (_features(table, table["type"], table["deltaPsi"] > 0) for table in tables)
    return write_features(features, location, "outliers")


def write_event_track(tables: Iterable[pd.DataFrame], location: Location) -> int:
    features = (_features(t, t["eventType"], t["lengthChange"].fillna(0) > 0) for t in tables)
    return write_features(features, location, "events")


def _features(
    table: pd.DataFrame, kind: "pd.Series[str]", is_up: "pd.Series[bool]"
) -> pd.DataFrame:
    with np.errstate(divide="ignore"):
        phred = -10 * np.log10(table["padjust"].to_numpy())
    features = table[["seqnames", "start", "end", "strand"]].assign(
        name=table["sampleID"] + "|" + table["hgncSymbol"].fillna("NA") + "|" + kind,
        score=phred.clip(0, _MAX_SCORE).round().astype(int),
        colour=np.where(is_up, _MORE, _LESS),
    )
    return features.sort_values(["seqnames", "start", "end"], kind="stable")
