from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.metrics import roc_auc_score

from splicery import SpliceryError
from splicery.cohort.variants import score, train
from splicery.pipeline.variants.bases import encode_text
from splicery.pipeline.variants.maxent import maxent_models
from splicery.pipeline.variants.model import load_model
from splicery.pipeline.variants.paper_features import paper_features
from splicery.pipeline.variants.sites import KINDS
from splicery.pipeline.variants.training import learners, stage
from splicery.pipeline.variants.training.evaluation import evaluate
from splicery.pipeline.variants.training.examples import Examples, read_examples
from splicery.pipeline.variants.training.fit import fit_model
from splicery.pipeline.variants.training.site_fit import fit_site_models
from splicery.storage.formats.annotation import read_annotation
from splicery.storage.formats.fasta import Genome
from splicery.storage.formats.variant_tables import read_motifs
from tests.variants.toy import EXONS


def site_scores(models, sites):
    scores = pd.Series(np.nan, sites.index)
    for kind in KINDS:
        own = sites["sequence"][sites["site"] == kind.name]
        cuts = np.arange(len(own)) * kind.width + kind.before
        scores[own.index] = models[kind.name].score(encode_text(own), cuts)
    return scores


@pytest.fixture(scope="module")
def labelled(references, tmp_path_factory):
    """Variants by position: those in a donor's GT alter splicing, and those further in do not."""
    annotation, genome = read_annotation(references.gtf), Genome(references.fasta)
    introns = annotation.introns().groupby("gene").head(2)
    rows = []
    for intron in introns.itertuples():
        for depth in (0, 1, 12, 20, 25, -15, -25):
            at = intron.start + depth if intron.strand > 0 else intron.end - depth
            ref = genome.windows(intron.contig, np.array([at - 1]), 1).tobytes().decode()
            gene, label = annotation.genes["name"][intron.gene], int(depth in (0, 1))
            rows.append((gene, intron.contig, at, ref, "CGTA"["ACGT".index(ref)], label))
    path = tmp_path_factory.mktemp("labelled") / "assay.csv"
    pd.DataFrame(rows, columns=["Gene", "chrom", "pos", "ref", "alt", "label"]).to_csv(
        path, index=False
    )
    return path


def test_maxent_scores_are_reproduced_and_the_own_model_matches_them(shared):
    folder = shared / "variants" / "splice_sites"
    maxent, known = (
        maxent_models(folder),
        pd.read_csv(folder / "maxent_known_scores.tsv.gz", sep="\t"),
    )
    assert len(known) == 2002
    assert (site_scores(maxent, known) - known["score"]).abs().max(skipna=False) < 0.0051
    sites = pd.read_csv(folder / "sites_and_decoys.tsv.gz", sep="\t")
    held_out = pd.factorize(sites["gene"])[0] % 2 == 0
    own = fit_site_models(sites[~held_out])
    for _, rows in sites[held_out].groupby("site"):
        ours, theirs = (roc_auc_score(rows["label"], site_scores(m, rows)) for m in (own, maxent))
        assert ours > theirs - 0.01


def test_the_shipped_model_fits_todays_features(shared):
    """It was trained on these variants, so this guards against drift and measures nothing."""
    examples, model = read_examples([shared / "variants/variants/clinical.tsv.gz"]), load_model()
    scores = model.probability(model.evidence(examples.contexts))
    assert roc_auc_score(examples.labels, scores) > 0.97


def test_the_papers_features_by_plain_string_work(toy, tmp_path):
    text, (start, end), model = toy.sequence, (EXONS[1][0] - 1, EXONS[1][1]), load_model()
    offsets = range(start, end, 3)
    table = pd.DataFrame({"offset": offsets, "gene": "G", "label": 0, "sequence": text})
    table = table.assign(exon_start=start, exon_end=end)
    table["alt_base"] = [toy.substitution(at + 1)[3] for at in offsets]
    table.to_csv(tmp_path / "t.tsv", sep="\t", index=False)
    evidence = model.evidence(read_examples([tmp_path / "t.tsv"]).contexts)
    features = pd.DataFrame(paper_features(evidence))

    def kinds(bases):
        words = (bases[at : at + 6] for at in range(len(bases) - 5))
        codes = [int(word.translate(str.maketrans("ACGT", "0123")), 4) for word in words]
        return [("neutral", "ese", "ess")[kind] for kind in model.hexamers.classes[codes]]

    for at, alt, (_, row) in zip(offsets, table["alt_base"], features.iterrows(), strict=True):
        before, after = text[at - 5 : at + 6], text[at - 5 : at] + alt + text[at + 1 : at + 6]
        changes = pd.Series(map("{}_to_{}".format, kinds(before), kinds(after))).value_counts()
        assert row.filter(like="_to_")[lambda counts: counts > 0].to_dict() == changes.to_dict()
        assert row["in_ese"] == kinds(before).count("ese")
        assert row["distance"] == min(at - start + 1, end - at)
        word = after[4:7]
        assert row[f"alt_{word}"] == sum(after[i : i + 3] == word for i in range(9))
        assert row.filter(regex="^ref_").sum() == 9 + 8
    exon = text[start:end]
    assert row["exon_gc"] == pytest.approx((exon.count("G") + exon.count("C")) / len(exon))
    assert row["exonic_ese_density"] == pytest.approx(kinds(exon).count("ese") / (len(exon) - 5))
    assert row["downstream_ess_density"] == pytest.approx(kinds(text[end:][:100]).count("ess") / 95)

    # A table's sequences and a genome's coordinates lead to the same scores.
    scored = toy.score([toy.substitution(at + 1) for at in offsets])
    assert scored["score"].tolist() == model.probability(evidence).round(4).tolist()


@pytest.mark.parametrize("learner", ["boosting", "forests"])
def test_exported_trees_predict_as_scikit_learn_does(learner, monkeypatch):
    rng, fits = np.random.default_rng(0), []
    matrix, tables = rng.normal(size=(600, 3)).astype(np.float32), np.arange(600) % 2
    labels = matrix[:, 0] * matrix[:, 1] + tables + rng.normal(size=600) > 1.5
    lesson = learners.Lesson(dict(zip("abc", matrix.T, strict=True)), labels, tables, np.ones(600))
    for kind in (HistGradientBoostingClassifier, RandomForestClassifier):

        def recorded(*arguments, kind=kind, **options):
            fits.append(kind(*arguments, **options))
            return fits[-1]

        monkeypatch.setattr(learners, kind.__name__, recorded)
    monkeypatch.setattr(learners, "FOREST_TREES", 12)
    if learner == "forests":
        ours = learners.balanced_forests(matrix, labels).total(matrix)
        assert len(fits) == round((~labels).sum() / labels.sum())
        theirs = np.mean([fit.predict_proba(matrix)[:, 1] for fit in fits], 0)
    else:
        ours = learners.boosting(lesson).log_odds(lesson.features)
        trees = fits[0].decision_function(np.column_stack([matrix, np.zeros(600)]))
        theirs = (trees + learners.logistic(lesson).log_odds(lesson.features)) / 2
    np.testing.assert_allclose(ours, theirs, atol=1e-9)


def test_a_trained_model_scores(labelled, references, tmp_path):
    inputs = {"gtf": references.gtf, "fasta": references.fasta, "workers": 0}
    metrics = train(labelled, tmp_path / "model.npz", **inputs)
    assert metrics.loc[0, ["table", "subset", "method"]].tolist() == ["assay", "all", "model"]
    assert metrics["auroc"][0] > 0.99
    table = score(references.dna, model=tmp_path / "model.npz", **inputs)
    assert table["score"][table["intron_offset"] == 1].min() > 0.8


def test_held_out_labels_reach_no_part_of_the_model(labelled, references):
    options = stage.TrainOptions(gtf=references.gtf, fasta=references.fasta)
    recipe, examples = stage.prepare([labelled], options)
    flipped = examples.rows.assign(label=examples.rows["label"] ^ (examples.folds() == 0))
    results = [
        stage._held_out(recipe, each, 0)
        for each in (examples, Examples(examples.contexts, flipped))
    ]
    pd.testing.assert_frame_equal(*results)


def test_the_papers_method_trains_itself_with_users_motifs(
    labelled, references, tmp_path, monkeypatch
):
    (tmp_path / "motifs.csv").write_text("hexamer;score\nGAAGAA;1\nuagggu;-2\n")
    assert np.flatnonzero(read_motifs(tmp_path / "motifs.csv")).tolist() == [0o4040, 0o6253]
    sizes, fit = [], learners.balanced_forests
    monkeypatch.setattr(learners, "FOREST_TREES", 4)
    monkeypatch.setattr(
        learners, "balanced_forests", lambda x, y: sizes.append(len(y)) or fit(x, y)
    )
    options = stage.TrainOptions(gtf=references.gtf, fasta=references.fasta, learner="forests")
    recipe, examples = stage.prepare([labelled], replace(options, motifs=tmp_path / "motifs.csv"))
    model = fit_model(recipe, examples)
    assert sizes[-2] <= sizes[-3] == len(examples.rows) < sizes[-1]
    assert np.count_nonzero(model.hexamers.classes) == 2
    assert (
        roc_auc_score(examples.labels, model.probability(model.evidence(examples.contexts))) > 0.99
    )


def test_metrics_match_scikit_learn():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"table": "t", "gene": rng.integers(30, size=400), "exonic": False})
    rows["label"] = rng.integers(2, size=400)
    rows["score"] = (rows["label"] + rng.normal(size=400)).round(1)
    rows = rows.assign(call=rows["score"] > 0.5, peer_other=rng.random(400))
    ours, other = evaluate(rows).itertuples()
    assert ours.auroc == round(roc_auc_score(rows["label"], rows["score"]), 4)
    assert 0 < ours.auroc - ours.auroc_low < 0.08
    assert ours.sensitivity == round(rows["call"][rows["label"] == 1].mean(), 4)
    assert other.lead == pytest.approx(ours.auroc - other.auroc, abs=2e-4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gene,label\nA,1", "needs the columns"),
        ("gene,label,chrom,pos,ref,alt\nA,maybe,chr1,1091,G,A", "line 2: label must be 1 or 0"),
        ("gene,label,chrom,pos,ref,alt\nPLUS,1,chr1,1091,C,A", "line 2: REF differs"),
        ("gene,label,chrom,pos,ref,alt\nPLUS,1,chr1,1091,G,A", "too few genes"),
        ("gene,label,sequence,exon_start,exon_end,offset,alt_base\nA,1,ACGT,1,9,2,A", "within"),
    ],
)
def test_bad_tables_are_refused(toy, tmp_path, text, message):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(SpliceryError, match=message):
        train(tmp_path / "t.csv", tmp_path / "model.npz", workers=0, **toy.references)
    assert not (tmp_path / "model.npz").exists()
