"""The readers of DNA genotypes, allele tables, fits and regions."""

import numpy as np
import pysam
import pytest

from splicery.storage.errors import SpliceryError
from splicery.storage.formats.allele_tables import find_allele_tables, read_allele_table
from splicery.storage.formats.bed import read_regions
from splicery.storage.formats.dna_genotypes import DnaVcf
from splicery.storage.formats.mixture_draws import read_draws
from tests.genotyping.builders import write_counts

HEADER = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t"
COLUMNS = "contig\tposition\trefAllele\taltAllele\trefCount\taltCount\n"


def written(path, text):
    path.write_text(text)
    return path


def test_every_form_of_genotype_is_read(tmp_path):
    cells = ["0/0", "0|1:9", "2/1", "./.", ".", "1", "./1:3", "0/1/1", "2|2:.", "0/10"]
    names, record = "\t".join("abcdefghij"), "1\t5\t.\ta\tc,GT\t.\tPASS\t.\tGT:DP\t"
    vcf = written(
        tmp_path / "dna.vcf", HEADER + names + "\r\n" + record + "\t".join(cells) + "\r\n"
    )
    (batch,) = DnaVcf(vcf).batches()
    assert batch.alleles[["ref", "alt"]].to_numpy().tolist() == [["A", "C"], ["A", "GT"]]
    assert batch.copies.tolist() == [
        [0, 1, 1, -1, -1, 2, -1, -1, 0, 0],
        [0, 0, 1, -1, -1, 0, -1, -1, 2, 0],
    ]


def test_regions_give_the_same_records_with_and_without_an_index(tmp_path):
    rng = np.random.default_rng(0)
    places = [(contig, at) for contig in "12" for at in range(1, 900_000, 499)]
    lines = (f"{c}\t{at}\t.\t{'A' * 600}\tC\t.\t.\t.\tGT\t0/1\n" for c, at in places)
    plain = written(tmp_path / "dna.vcf", HEADER + "a\n" + "".join(lines))
    indexed = pysam.tabix_index(str(plain), preset="vcf", keep_original=True)
    regions = [("chr2", at, at + rng.integers(3000)) for at in rng.integers(900_000, size=40)]
    expected = [at for c, at in places if c == "2" and any(a <= at <= b for _, a, b in regions)]
    for path in (plain, indexed):
        (batch,) = DnaVcf(path).batches([*regions, ("chr9", 1, 10)])
        assert batch.alleles["position"].tolist() == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sample\tpath\n", "is not a VCF"),
        (HEADER + "\n", "has sites only"),
        (HEADER + "a\ta\n", "has the sample a twice"),
        (HEADER + "a\tb\n1\t5\t.\tA\tC\t.\t.\t.\tGT\t0/1\n", "1:5 does not have a column for each"),
        (HEADER + "a\n1\t5\t.\tA\tC\t.\t.\t.\tGT\t01-Jan\n", "has the genotype '01-Jan'"),
        (HEADER + "a\n1 5 . A C\n", "must begin with CHROM"),
    ],
)
def test_bad_dna_is_refused(tmp_path, text, message):
    with pytest.raises(SpliceryError, match=message):
        list(DnaVcf(written(tmp_path / "dna.vcf", text)).batches())


def test_allele_tables_are_told_from_other_files(tmp_path):
    table = write_counts(tmp_path / "ase/a.ASE.csv", [1], [2])
    other = written(tmp_path / "b.SJ.out.tab", "chr1\t5\t9\t1\t1\t0\t3\t0\t20\n")
    written(tmp_path / "ase/notes.txt", "Counted in March\n")
    assert find_allele_tables([table.parent, other, table]) == ([str(table)], [str(other)])
    assert find_allele_tables([tmp_path]) == ([str(table)], [str(tmp_path)])


def test_a_table_as_r_saves_it_is_read(tmp_path):
    text = COLUMNS.replace("\t", ";") + '"1";1e+05;"a";"T";3;4\n1;7;AT;A;1;1\n'
    table = read_allele_table(written(tmp_path / "a.csv", text))
    assert table.to_numpy().tolist() == [["1", 100_000, "A", "T", 3, 4]]


@pytest.mark.parametrize(
    ("reader", "text", "message"),
    [
        (read_allele_table, COLUMNS, "no rows"),
        (read_allele_table, COLUMNS + "1\t5\tA\tC\t-1\t2\n", "line 2: refCount must be"),
        (read_allele_table, COLUMNS + "1\t5\tA\tTRUE\t1\t2\n", "line 2: altAllele must be"),
        (read_allele_table, COLUMNS + "1\t5\tA\tC\t1\t2\n1\t5\tA\tC\t1\t3\n", "line 3: repeats"),
        (read_draws, "mu0,mu1\n0.1,0.5\n", "lacks mu2"),
        (read_draws, "mu0,mu1,mu2,lambda0,lambda1,lambda2\n.6,.5,.9,9,9,9\n", "mu0 < mu1"),
        (read_regions, "chr1\t9\t5\n", "start is after end"),
    ],
)
def test_bad_tables_are_refused(tmp_path, reader, text, message):
    with pytest.raises(SpliceryError, match=message):
        reader(written(tmp_path / "table.txt", text))
