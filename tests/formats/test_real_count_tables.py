"""Each format's coordinates, proved on published files against reads or an annotation."""

import functools
from itertools import product

import pandas as pd
import pysam
import pytest

from splicery.storage.formats.annotation import read_annotation
from splicery.storage.formats.contigs import contig_key
from splicery.storage.formats.count_tables import find_count_sources

CHR1 = "tcga94_hnsc/ensembl_grch37_chr1.gtf.gz"
CHR10 = "leafcutter2_examples/chr10.gtf.gz"
CHR21 = "tomte_drop50/grch37_chr21.gtf.gz"


def spans(frame, start_shift=0, end_shift=0):
    starts, ends = frame["start"] + start_shift, frame["end"] + end_shift
    return list(zip(frame["contig"].map(contig_key), starts, ends, strict=True))


@functools.cache
def annotated(path):
    return set(spans(read_annotation(path).introns()))


def read_all(path):
    return [source.read(source.samples) for source in find_count_sources([path])]


@pytest.mark.parametrize(
    ("name", "gtf", "shift"),
    [
        ("tomte_drop50/drop_data", CHR21, (0, 0)),
        ("drop_demo/external_count_data", CHR21, (0, 0)),
        ("../reference/planted/tomte50", CHR21, (0, 0)),
        ("../reference/planted/tcga94", CHR1, (0, 0)),
        ("junction_formats/star/dasper_example_1.SJ.out.tab", CHR10, (0, 0)),
        ("junction_formats/splice2neo/test_Aligned.out.sorted.bam.junc", CHR1, (0, 0)),
        ("junction_formats/splice2neo/test_regtools_Aligned.out.sorted.bam.junc", CHR1, (0, 0)),
        ("leafcutter2_examples/gtex_chr10", CHR10, (0, 0)),
        ("spot300/exon_exon_junction_file.txt", CHR10, (0, 0)),
        ("geuvadis58_leafcutter/Geuvadis_M_vs_F_perind_numers.counts_sample.gz", CHR1, (0, 0)),
        ("leafcutter2_examples/leafcutter_perind_numers.counts.gz", CHR10, (0, 1)),
        ("snaptron_sf3b1/CountTableNumerators.gz", CHR10, (-1, 0)),
    ],
)
def test_the_shift_that_best_fits_the_annotation(shared, name, gtf, shift):
    junctions = read_all(shared / "real" / name)[0].junctions
    junctions = junctions[junctions["contig"].isin(["chr1", "chr10", "chr21"])]
    known = annotated(shared / "real" / gtf)
    shifts = product((-1, 0, 1), repeat=2)
    assert max(shifts, key=lambda each: len(known.intersection(spans(junctions, *each)))) == shift


def test_regtools_agrees_with_the_reads(shared):
    folder = shared / "real/regtools_hcc1395"
    with pysam.AlignmentFile(folder / "test_hcc1395.bam") as reads:
        introns = reads.find_introns(reads.fetch(until_eof=True))
    (table,) = read_all(folder / "expected/expected-a.out")
    expected = [introns[start - 1, end] for _, start, end in spans(table.junctions)]
    assert table.split[:, 0].tolist() == expected


def test_every_junction_of_a_regtools_folder_is_in_its_bam(shared):
    folder = shared / "real/geuvadis25_tophat"
    sources = find_count_sources([folder / "regtools_junc"])
    assert len(sources) == 25
    for source in sources:
        with pysam.AlignmentFile(folder / f"bam/{source.samples[0]}_ex.bam") as reads:
            introns = reads.find_introns(reads.fetch(until_eof=True))
        table = source.read(source.samples)
        for (_, start, end), count in zip(spans(table.junctions), table.split[:, 0], strict=True):
            assert 0 < count <= introns[start - 1, end]


def test_drop_totals_are_shared_by_the_junctions_of_a_site(shared):
    (table,) = read_all(shared / "real/tomte_drop50/drop_data")
    for side, totals in [("start", table.left_total), ("end", table.right_total)]:
        by_site = pd.DataFrame(totals).groupby([table.junctions[side], table.junctions["strand"]])
        assert by_site.nunique().max(axis=None) == 1


@pytest.mark.parametrize(
    ("name", "shape", "has_sites"),
    [
        ("fraser/counting/drop_external_counts", (69, 6), True),
        ("fraser/model/kremer", (123, 12), True),
        ("fraser/model/sim", (3005, 100), True),
        ("planted/tcga94", (11685, 94), False),
    ],
)
def test_reference_folders(shared, name, shape, has_sites):
    (table,) = read_all(shared / "reference" / name)
    assert (table.split.shape, table.sites is not None) == (shape, has_sites)


def test_a_folder_of_star_files(shared):
    tables = read_all(shared / "real/junction_formats/star_tasic2016")
    assert len(tables) == 264
    assert all((table.split > 0).all() for table in tables)
