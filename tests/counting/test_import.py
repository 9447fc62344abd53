"""Other tools' counts, alone and beside counted samples."""

import logging

import pandas as pd
import pytest

from splicery import SpliceryError
from splicery.storage.formats.annotation import read_annotation
from tests.helpers import PLACE, cli, local_cohort, read, read_tsv, sheet_of, write_alignments
from tests.outliers import designed

INTRONS = [
    (start + 10_000 * g, end + 10_000 * g) for g in (0, 2) for start, end in designed.INTRONS
]
WRITTEN = {"exon": (-1, 1), "bed": (-1, 0), "intron-exon": (0, 1), "intron": (0, 0)}


def leafcutter(folder, convention):
    before, after = WRITTEN[convention]
    rows = [f"1:{start + before}:{end + after}:clu_1_+ 30 0\n" for start, end in INTRONS]
    (folder / "perind_numers.counts").write_text(
        "".join(["x y\n", *rows[:-1], rows[-1][:-2] + "4"])
    )
    return folder / "perind_numers.counts"


def star(folder, name="star"):
    path = folder / f"{name}.SJ.out.tab"
    path.write_text("".join(f"1\t{s}\t{e}\t1\t1\t1\t25\t3\t40\n" for s, e in INTRONS))
    return path


def with_patient(folder):
    """All the introns, and one of its own."""
    reads = [
        read(f"r{start}-{end}", start - 21, f"20M{end - start + 1}N20M")
        for start, end in [*INTRONS, (50_001, 50_100)]
    ]
    cohort = local_cohort(folder / "store")
    cohort.count(sheet_of({"patient": write_alignments(folder / "patient.bam", reads)}))
    return cohort


def places(cohort):
    return list(map(tuple, cohort.table("junctions")[["start", "end"]].to_numpy()))


@pytest.mark.parametrize("convention", WRITTEN)
def test_leafcutter_conventions_are_found_or_stated(tmp_path, convention):
    path = leafcutter(tmp_path, convention)
    annotated, stated = local_cohort(tmp_path / "annotated"), local_cohort(tmp_path / "stated")
    annotated.import_counts(path, gtf=designed.write_gtf(tmp_path / "genes.gtf"))
    stated.import_counts(path, coordinates=convention)
    assert places(annotated) == places(stated) == INTRONS


def test_a_guess_never_passes_in_silence(tmp_path, caplog):
    path, cohort = leafcutter(tmp_path, "bed"), local_cohort(tmp_path / "store")
    with pytest.raises(SpliceryError, match="--coordinates"):
        cohort.import_counts([path, star(tmp_path)])
    with caplog.at_level(logging.WARNING):
        cohort.import_counts(path)
    assert "The usual one is assumed" in caplog.text
    with pytest.raises(SpliceryError, match="fit the bed coordinates, not exon"):
        cohort.import_counts(
            path, coordinates="exon", gtf=designed.write_gtf(tmp_path / "genes.gtf")
        )
    cohort.import_counts(star(tmp_path))
    cohort.import_counts(path)
    assert places(cohort) == INTRONS


def test_missing_against_zero_across_contig_styles(tmp_path):
    cohort = with_patient(tmp_path)
    cohort.import_counts([star(tmp_path), leafcutter(tmp_path, "intron-exon")])
    table = cohort.table("junctions").fillna(-1)
    assert set(table["seqnames"]) == {"chr1"}
    counts = table[["patient", "star", "x", "y"]].to_numpy().tolist()
    assert (counts[0], counts[-1], len(counts)) == ([1, 25, 30, 0], [1, 0, -1, -1], 9)
    assert cohort.table("sites")[["star", "x"]].isna().all(axis=None)


def test_importing_twice_or_failing_changes_nothing(tmp_path):
    cohort, path = with_patient(tmp_path), star(tmp_path)
    cohort.import_counts(path)
    before, commits = cohort.table("junctions"), sorted((tmp_path / "store/commits").iterdir())
    cohort.import_counts(path)
    damaged = star(tmp_path, "damaged")
    damaged.write_text(damaged.read_text() + "1\t5\n")
    with pytest.raises(SpliceryError, match="line 9"):
        cohort.import_counts([star(tmp_path, "sound"), damaged])
    with pytest.raises(SpliceryError, match="already counted"):
        cohort.import_counts(star(tmp_path, "patient"))
    with pytest.raises(SpliceryError, match="more than one source"):
        cohort.import_counts([path, star(tmp_path, "b")], sheet=sheet_of({"b": path}))
    assert sorted((tmp_path / "store/commits").iterdir()) == commits
    pd.testing.assert_frame_equal(cohort.table("junctions"), before)


def test_the_command_on_workers(tmp_path, scheduler):
    gtf, store = designed.write_gtf(tmp_path / "genes.gtf"), tmp_path / "store"
    paths = star(tmp_path), leafcutter(tmp_path, "bed")
    cli("import", *paths, store, "--gtf", gtf, "--scheduler", scheduler)
    assert places(local_cohort(store)) == INTRONS


def test_real_drop_counts_keep_their_totals_beside_a_patient(shared, tmp_path):
    folder, cohort = shared / "real/tomte_drop50", local_cohort(tmp_path / "store")
    cohort.import_counts(folder / "drop_data", gtf=folder / "grch37_chr21.gtf.gz")
    cohort.count(sheet_of({"patient": folder / "ACC5963A3.cram"}))
    cohort.export("drop", tmp_path / "drop")
    for name in ("k_j", "n_psi5", "n_psi3"):
        given, kept = (
            read_tsv(each / f"{name}_counts.tsv.gz").set_index(PLACE[1:]).drop(columns="seqnames")
            for each in (folder / "drop_data", tmp_path / "drop")
        )
        both = given.index.intersection(kept.index)
        assert len(both) > 1500
        assert (kept.loc[both, given.columns] == given.loc[both]).all(axis=None)
    novel = cohort.table("junctions").set_index(PLACE[1:]).drop(given.index)
    assert novel["patient"].min() > 0
    assert novel[given.columns].isna().all(axis=None)


def test_drops_annotation_names_the_folder(shared, tmp_path):
    folder = shared / "real/drop_demo/external_count_data"
    given = pd.read_csv(folder / "k_j_counts.tsv.gz")
    names = list(given.columns[-2:])
    cohort = local_cohort(tmp_path / "store")
    with pytest.raises(SpliceryError, match="has no sample typo"):
        cohort.count(pd.DataFrame({"RNA_ID": ["typo"], "SPLICE_COUNTS_DIR": str(folder)}))
    cohort.count(pd.DataFrame({"RNA_ID": names, "SPLICE_COUNTS_DIR": str(folder)}))
    assert cohort.table("junctions").iloc[:, 4:].sum().to_dict() == given[names].sum().to_dict()


def test_real_regtools_files_fall_on_the_rows_of_their_bams(shared, tmp_path):
    folder, cohort = shared / "real/geuvadis25_tophat", local_cohort(tmp_path / "store")
    cohort.count(sheet_of({"bam": folder / "bam/HG00187_ex.bam"}))
    before = set(places(cohort))
    cohort.import_counts(list((folder / "regtools_junc").glob("HG00187*")))
    assert set(places(cohort)) == before
    assert (cohort.table("junctions").iloc[:, -1] > 0).sum() > len(before) / 2


@pytest.mark.parametrize(
    "path",
    [
        "junction_formats/star/dasper_example_1.SJ.out.tab",
        "leafcutter2_examples/leafcutter_perind_numers.counts.gz",
        "snaptron_sf3b1/CountTableNumerators.gz",
    ],
)
def test_real_tables_land_on_annotated_introns(shared, tmp_path, path, chr10_introns):
    gtf, introns = chr10_introns
    cohort = local_cohort(tmp_path / "store")
    cohort.import_counts(shared / "real" / path, gtf=gtf)
    table = cohort.table("junctions", region="chr10")
    assert len(introns & set(zip(table["start"], table["end"], strict=True))) > len(table) / 4


@pytest.fixture(scope="module")
def chr10_introns(shared):
    gtf = shared / "real/leafcutter2_examples/chr10.gtf.gz"
    introns = read_annotation(gtf).introns()
    return gtf, set(zip(introns["start"], introns["end"], strict=True))
