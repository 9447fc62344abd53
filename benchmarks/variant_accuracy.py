"""Accuracy of variant scoring, cross-validated by gene, beside the peers' published scores.

python -m benchmarks.variant_accuracy [additive] [boosting] [forests] [sites]
"""

import sys
import zlib

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks.measure import SHARED
from splicery.cluster.runner import Runner
from splicery.pipeline.variants.bases import encode_text
from splicery.pipeline.variants.maxent import maxent_models
from splicery.pipeline.variants.sites import KINDS
from splicery.pipeline.variants.training.evaluation import evaluate
from splicery.pipeline.variants.training.site_fit import fit_site_models
from splicery.pipeline.variants.training.stage import TrainOptions, cross_validate, prepare

DATA = SHARED / "variants"
TABLES = [DATA / f"variants/{name}.tsv.gz" for name in ("mfass", "clinical", "vexseq", "fas_exon6")]
SITES = DATA / "splice_sites" / "sites_and_decoys.tsv.gz"
WEIGHTS = {"clinical": 5, "vexseq": 0}
PEERS = "model|pangolin|spliceai|cispliceai|mmsplice"


def show(title: str, held_out: pd.DataFrame) -> None:
    metrics = evaluate(held_out)
    print(f"\n{title}\n{metrics[metrics['method'].str.fullmatch(PEERS)].to_string(index=False)}")


def judge_learner(learner: str) -> None:
    genes = {"gtf": DATA / "genes" / "genes.gtf.gz", "fasta": DATA / "genes" / "genes.fa.gz"}
    weights = {} if learner == "forests" else WEIGHTS
    options = TrainOptions(learner=learner, splice_sites=SITES, weights=weights, **genes)
    recipe, examples = prepare(TABLES, options)
    held_out = cross_validate(Runner(workers=0), recipe, examples)
    show(learner, held_out)
    mfass = held_out[held_out["table"] == "mfass"]
    # The features and the learner were chosen by their results on the other MFASS genes.
    reserved = mfass["gene"].map(lambda gene: zlib.crc32(gene.encode()) % 5 >= 3)
    show("MFASS genes whose results were kept out of the design", mfass[reserved])
    show("With conservation", mfass.assign(score=mfass["conserved"]))
    bands = pd.cut(mfass["score"], [0, 0.01, 0.03, 0.1, 0.3, 0.6, 1])
    calibration = mfass.groupby(bands).agg(
        variants=("label", "size"), predicted=("score", "mean"), observed=("label", "mean")
    )
    print(f"\nCalibration on MFASS\n{calibration.round(3)}")


def judge_sites() -> None:
    sites = pd.read_csv(SITES, sep="\t")
    folds, maxent = pd.factorize(sites["gene"])[0] % 5, maxent_models(SITES.parent)
    for fold in range(5):
        for name, models in (("own", fit_site_models(sites[folds != fold])), ("maxent", maxent)):
            for kind in KINDS:
                rows = (folds == fold) & (sites["site"] == kind.name)
                cuts = np.arange(rows.sum()) * kind.width + kind.before
                bases = encode_text(sites["sequence"][rows])
                sites.loc[rows, name] = models[kind.name].score(bases, cuts)
    for site, own in sites.groupby("site"):
        print(
            site,
            {name: round(roc_auc_score(own["label"], own[name]), 4) for name in ("own", "maxent")},
        )


if __name__ == "__main__":
    for part in sys.argv[1:] or ["sites", "additive", "boosting", "forests"]:
        if part == "sites":
            judge_sites()
        else:
            judge_learner(part)
