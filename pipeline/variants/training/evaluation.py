"""The paper's metrics, for a model's held-out scores and for the peers' columns."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, matthews_corrcoef

from splicery.storage.array_types import Bools, Floats, Ints

_RESAMPLES = 500


def evaluate(held_out: pd.DataFrame) -> pd.DataFrame:
    """Metrics by table, for all and for exonic variants. Intervals resample whole genes.

    `held_out` has `table`, `gene`, `label`, `exonic`, `score`, `call` and any `peer_` columns.
    A peer is judged on the rows that it scored, and `lead` is the model's AUROC less its own there.
    """
    rows = [
        {"table": table, "subset": subset, **metrics}
        for table, own in held_out.groupby("table", sort=False)
        for subset, chosen in (("all", own), ("exonic", own[own["exonic"]]))
        for metrics in _methods(chosen)
    ]
    return pd.DataFrame(rows).round(4)


def _methods(rows: pd.DataFrame) -> Iterator[dict[str, object]]:
    for column in ["score", *rows.filter(regex="^peer_")]:
        scored = rows[rows[column].notna()]
        if scored["label"].nunique() < 2:
            continue
        labels, aurocs = scored["label"].to_numpy(bool), _aurocs(scored, column)
        metrics = {
            "method": "model" if column == "score" else column.removeprefix("peer_"),
            "variants": len(scored),
            "altering": labels.sum(),
            **_interval("auroc", aurocs),
            "average_precision": average_precision_score(labels, scored[column]),
        }
        if column == "score":
            yield metrics | _at_threshold(labels, scored["call"].to_numpy(bool))
        else:
            yield metrics | _interval("lead", _aurocs(scored, "score") - aurocs)


def _aurocs(rows: pd.DataFrame, column: str) -> Floats:
    """The AUROC, followed by those of resampled genes: the same draws for every column."""
    genes, names = pd.factorize(rows["gene"])
    shares = np.full(len(names), 1 / len(names))
    draws = np.random.default_rng(0).multinomial(len(names), shares, _RESAMPLES)
    ranks, labels = np.unique(rows[column], return_inverse=True)[1], rows["label"].to_numpy(bool)
    weights = np.vstack([np.ones(len(names)), draws])
    return np.array([_weighted_auroc(ranks, labels, each[genes]) for each in weights])


def _weighted_auroc(ranks: Ints, labels: Bools, weights: Floats) -> float:
    altering, neutral = (np.bincount(ranks, weights * side) for side in (labels, ~labels))
    pairs = altering.sum() * neutral.sum()
    return float(altering @ (np.cumsum(neutral) - neutral / 2) / pairs) if pairs else np.nan


def _interval(name: str, values: Floats) -> dict[str, float]:
    varies = np.nanmin(values) < np.nanmax(values)
    low, high = np.nanpercentile(values[1:], [2.5, 97.5]) if varies else (np.nan, np.nan)
    return {name: values[0], f"{name}_low": low, f"{name}_high": high}


def _at_threshold(labels: Bools, calls: Bools) -> dict[str, float]:
    true_rate, false_rate = calls[labels].mean(), calls[~labels].mean()
    return {
        "sensitivity": true_rate,
        "specificity": 1 - false_rate,
        "false_positive_rate": false_rate,
        "accuracy": (true_rate + 1 - false_rate) / 2,
        "mcc": matthews_corrcoef(labels, calls),
    }
