"""Does correcting for the plate help samples that the fit has not seen? On 94 samples of TCGA."""

import logging
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.correction_cohorts import corrected_in_memory, tcga_cohort
from splicery import Cohort
from splicery.pipeline.correction.lsvs.block import QUANTIFIABLE_READS, Block
from splicery.pipeline.correction.request import design_for
from splicery.pipeline.correction.settings import Settings, settings_for
from splicery.pipeline.correction.variance import EXPLAINED, TOTAL, sums_of_squares
from splicery.storage.array_types import Bools, Floats

SPLITS = 10
DESIGN: dict[str, Any] = {"confounders": ("plate",), "keep": ("sample_type",)}
METHODS = {
    "least squares": settings_for("moccasin", partial=True, controls="half=fit", **DESIGN),
    "default": settings_for(controls="half=fit", **DESIGN),
}


def lsv_block(cohort: Cohort, sheet: pd.DataFrame) -> Block:
    lsvs = cohort.lsv_counts().sel(samples=list(sheet["sample"]))
    return Block.of(lsvs["lsv_size"].values, lsvs["connection_count"].values)


def held_out(block: Block, sheet: pd.DataFrame, splits: int, *, permuted: bool) -> pd.DataFrame:
    """Fit on half of each plate, and measure in the other half. Means over the splits."""
    rng, rows = np.random.default_rng(0), []
    for _ in range(splits):
        if permuted:
            plates = sheet.groupby("sample_type")["plate"].transform(rng.permutation)
            sheet = sheet.assign(plate=plates)
        is_held = sheet.sample(frac=1, random_state=rng).groupby("plate").cumcount() % 2 == 1
        split = sheet.assign(half=is_held.map({True: "held", False: "fit"}))
        counts = {name: corrected_in_memory(block, split, each) for name, each in METHODS.items()}
        chosen = (split["half"] == "held").to_numpy()
        used = block.covered(QUANTIFIABLE_READS)[:, chosen]
        for name, each in {"uncorrected": block.counts, **counts}.items():
            held = Block(block.starts, each).of_samples(np.flatnonzero(chosen))
            rows.append({"method": name, **_explained(held, used, split[chosen])})
    means = pd.DataFrame(rows).groupby("method", sort=False).mean()
    return means.assign(variance=means["variance"] / means["variance"]["uncorrected"])


def _explained(block: Block, used: Bools, sheet: pd.DataFrame) -> dict[str, Floats]:
    found = {}
    for column in ("plate", "sample_type"):
        design = design_for(Settings(confounders=(column,)), sheet.to_dict("index"))
        squares = sums_of_squares(design, block.starts, block.ratios.psi, used)[:, 0]
        found[column] = squares[EXPLAINED] / squares[TOTAL]
    return found | {"variance": squares[TOTAL]}


def main() -> None:
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        cohort, sheet = tcga_cohort(Path(folder))
        block = lsv_block(cohort, sheet)
        print(f"{len(block.sizes):,} LSVs. Shares of the variance in held-out samples:")
        for permuted in (False, True):
            print("\nPlates permuted within tumours and normals" if permuted else "\nTrue plates")
            print(held_out(block, sheet, SPLITS, permuted=permuted).round(4))
        print("\nLSVs that differ between tumours and normals, in all samples")
        for name in ("uncorrected", "moccasin", "splicery"):
            if name != "uncorrected":
                cohort.correct(method=name, **DESIGN)
            print(name, cohort.differential("sample_type", "11", "01")["lsv_id"].nunique())


if __name__ == "__main__":
    main()
