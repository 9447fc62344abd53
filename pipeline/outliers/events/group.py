"""The events of one group of samples, across its metrics."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from splicery.pipeline.annotation import Ranges
from splicery.pipeline.outliers.calls import cell_keys, take
from splicery.pipeline.outliers.events.columns import event_columns
from splicery.pipeline.outliers.events.shapes import NONE
from splicery.pipeline.outliers.events.tracing import ROLES, Tracer
from splicery.pipeline.outliers.results.fit import FitResults
from splicery.pipeline.outliers.results.transcripts import overlapping
from splicery.storage.array_types import Bools
from splicery.storage.dataset import Table
from splicery.storage.store import Store


def group_events(
    store: Store, fits: Sequence[FitResults], wanted: Sequence[Table]
) -> list[pd.DataFrame]:
    """For each fit, the events of its wanted cells, indexed by the cells' keys."""
    first = fits[0]
    tracer = Tracer(store, first.counts, first.dataset)

    def traced(calls: pd.DataFrame) -> Table:
        events = {str(name): calls[name].to_numpy() for name in calls} | tracer.trace(calls)
        unlisted = [tracer.unlisted(events[f"{r}_low"], events[f"{r}_high"]) for r in ROLES]
        return events | {"is_unlisted": np.any(unlisted, axis=0)}

    shown = _calls(fits, wanted)
    called = _calls(fits, [fit.cohort_calls for fit in fits])
    events = traced(shown)
    # Recurrence needs the other samples too, but only those with a call at one of these events.
    others = called[~called.index.isin(shown.index) & _touching(called, events)]
    events = {name: np.append(events[name], more) for name, more in traced(others).items()}
    table = event_columns(events, first.contigs, first.transcripts)
    table.index = shown.index.append(others.index)
    carriers = table.assign(sample=events["sample"])[table.index.isin(called.index)]
    recurrence = carriers.groupby("eventID")["sample"].nunique()
    table["numSamplesPerEvent"] = table["eventID"].map(recurrence).fillna(0).astype("Int64")
    table = table.iloc[: len(shown)]
    numbers = shown.index.get_level_values(0)
    return [table[numbers == number].droplevel(0) for number in range(len(fits))]


def _calls(fits: Sequence[FitResults], cells: Sequence[Table]) -> pd.DataFrame:
    """Indexed by the fit's number and the cell's key."""
    return pd.concat(map(_seeds, fits, cells), keys=range(len(fits)))


def _seeds(fit: FitResults, cells: Table) -> pd.DataFrame:
    keys, distinct = np.unique(cell_keys(cells), return_index=True)
    cells = take(cells, distinct)
    first, last, strands = (values[cells["feature"]] for values in fit.places)
    lows, highs = first, last
    moved, nonsplit = np.nan_to_num(cells["delta"]) * cells["total"], cells["nonsplit"]
    if fit.metric == "theta":
        is_right = fit.is_right_site[cells["feature"]]
        lows, highs = np.where(is_right, NONE, last), np.where(is_right, first, NONE)
        moved, nonsplit = -moved, cells["count"]
    elif not fit.dataset.attrs["has_nonsplit"]:
        nonsplit = np.full(len(keys), np.nan)
    seeds = {"lows": lows, "highs": highs, "moved": moved, "nonsplit": nonsplit.astype(float)}
    places = {"sample": cells["sample"], "first": first, "last": last, "strand": strands}
    return pd.DataFrame(seeds | places, index=keys)


def _touching(calls: pd.DataFrame, events: Table) -> Bools:
    lows = np.concatenate([events["first"], *(events[f"{role}_low"] for role in ROLES)])
    highs = np.concatenate([events["last"], *(events[f"{role}_high"] for role in ROLES)])
    lows, highs = np.unique([lows, highs], axis=1)
    junctions = Ranges.sorted(lows, highs, 0 * lows, 0 * lows)
    first, last, strands = (calls[name].to_numpy() for name in ("first", "last", "strand"))
    return overlapping(junctions, first - 1, last + 1, strands)
