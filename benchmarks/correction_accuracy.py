"""The MOCCASIN paper's experiment: two tissues in two batches, four samples of each kind."""

import logging
import tempfile
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.correction_cohorts import Experiment, corrected_in_memory, simulate, table_cohort
from splicery import Cohort
from splicery.pipeline.correction.lsvs.block import QUANTIFIABLE_READS, Block
from splicery.pipeline.correction.settings import settings_for
from splicery.storage.array_types import Array, Floats

LSVS = 20_000
KNOWN: dict[str, Any] = {"confounders": ("batch",), "keep": ("tissue",), "reference": ("b1",)}
LEARNED: dict[str, Any] = {"unknown": 1, "keep": ("tissue",), "reference": ("batch=b1",)}
VARIANTS: dict[str, dict[str, Any]] = {
    "moccasin": {"method": "moccasin"},
    "neither": {"weighted": False, "shrink": False},
    "weighted": {"shrink": False},
    "shrunk": {"weighted": False},
    "default, stzl": {"scale": "stzl"},
}


def errors(experiment: Experiment, counts: Array) -> dict[str, float]:
    """Of the perturbed batch's samples, where an LSV is quantifiable without the batch effect."""
    block, clean = (Block.of(experiment.sizes, each) for each in (counts, experiment.unperturbed))
    in_batch = (experiment.sheet["batch"] == "b2").to_numpy()
    counted = clean.covered(QUANTIFIABLE_READS) & in_batch

    def distances(truth: Floats) -> Floats:
        return np.maximum.reduceat(abs(block.ratios.psi - truth), block.starts[:-1])[counted]

    to_clean, to_truth = distances(clean.ratios.psi), distances(experiment.psi)
    return {
        "off by 0.2": (to_clean > 0.2).sum() / in_batch.sum(),
        "error to unperturbed": to_clean.mean(),
        "off by 0.2 from truth": (to_truth > 0.2).sum() / in_batch.sum(),
        "error to truth": to_truth.mean(),
        "the same in shifted LSVs": to_truth[experiment.is_perturbed[counted.nonzero()[0]]].mean(),
    }


def tissue_signal(experiment: Experiment, cohort: Cohort, *, corrected: bool) -> dict[str, float]:
    """One tissue in the first batch against the other in the second, so that the batch misleads.

    A call by probability is false unless the tissues differ by 0.2, and one by the test unless
    they differ at all.
    """
    cohort.differential("kind", "Ab1", "Bb2", corrected=corrected)
    table = cohort.table("differential", fdr=1, delta=0)
    by_lsv = table.groupby(table["lsv_id"].str[1:].astype(int))
    is_sure, is_significant = by_lsv["probability"].max() > 0.95, by_lsv["padjust"].min() <= 0.05
    return {
        "P > 0.95": is_sure.sum(),
        "its FDR": (experiment.tissue_delta[is_sure] <= 0.2).mean(),
        "padjust <= 0.05": is_significant.sum(),
        "the test's FDR": (experiment.tissue_delta[is_significant] == 0).mean(),
    }


def corrected_counts(cohort: Cohort) -> Floats:
    return np.asarray(cohort.correction()["corrected_count"])


def _report(experiment: Experiment, cohort: Cohort) -> None:
    block = Block.of(experiment.sizes, experiment.counts)
    counts = {"uncorrected": experiment.counts, "no batch effect": experiment.unperturbed} | {
        name: corrected_in_memory(block, experiment.sheet, settings_for(**KNOWN, **options))
        for name, options in VARIANTS.items()
    }
    signals = {"uncorrected": tissue_signal(experiment, cohort, corrected=False)}
    for name, options in (("default", KNOWN), ("default, learned", LEARNED)):
        cohort.correct(**options)
        counts[name] = corrected_counts(cohort)
        signals[name] = tissue_signal(experiment, cohort, corrected=True)
    for found in ({name: errors(experiment, each) for name, each in counts.items()}, signals):
        print(pd.DataFrame(found).T.round(4).to_string())


def main() -> None:
    logging.disable(logging.WARNING)
    for share, shift in product((0.02, 0.05, 0.2), (0.02, 0.1, 0.6)):
        experiment = simulate(LSVS, share, shift)
        print(f"\n{share:.0%} of the LSVs, shifted by {shift:.0%}")
        with tempfile.TemporaryDirectory() as folder:
            table = experiment.sizes, experiment.counts, experiment.sheet
            _report(experiment, table_cohort(Path(folder), *table))


if __name__ == "__main__":
    main()
