import gzip
import re
from collections import defaultdict
from itertools import pairwise

import pytest

from splicery.storage.errors import SpliceryError
from splicery.storage.formats.annotation import read_annotation


def features(*rows):
    return "".join(
        f"{contig}\t.\t{kind}\t{start}\t{end}\t.\t{strand}\t.\t{attributes}\n"
        for contig, kind, start, end, strand, attributes in rows
    )


GTF = features(
    ("1", "gene", 100, 600, "-", 'gene_id "G"; gene_name "A B";'),
    ("1", "exon", 500, 600, "-", 'gene_id "G"; transcript_id "T1";'),
    ("1", "exon", 100, 200, "-", 'ref_gene_id "X"; gene_id "G"; transcript_id "T1";'),
    ("1", "CDS", 153, 200, "-", 'gene_id "G"; transcript_id "T1";'),
    ("1", "stop_codon", 150, 152, "-", 'gene_id "G"; transcript_id "T1";'),
    ("1", "exon", 100, 200, "-", "transcript_id T2; gene_id G"),
)
GFF3 = features(
    ("1", "exon", 500, 600, "-", "Parent=T1"),
    ("1", "exon", 100, 200, "-", "Parent=T1,T2"),
    ("1", "CDS", 150, 200, "-", "ID=c;Parent=T1"),
    ("1", "mRNA", 100, 600, "-", "ID=T1;Parent=gene:G;Name=first"),
    ("1", "mRNA", 100, 200, "-", "ID=T2;Parent=gene:G"),
    ("1", "gene", 100, 600, "-", "ID=gene:G;Name=A%20B;gene_id=G"),
)


def rows(frame):
    return list(frame.itertuples(index=False, name=None))


@pytest.mark.parametrize("text", [GTF, GTF.replace("\n", "\r\n"), GFF3 + "##FASTA\n>1\nACGT\n"])
@pytest.mark.parametrize("name", ["genes.txt", "genes.gtf.gz"])
def test_dialects_agree(write, name, text):
    annotation = read_annotation(write(name, text))
    assert rows(annotation.genes) == [("1", 100, 600, -1, "G", "A B")]
    exons, (coding,) = annotation.exons, rows(annotation.coding)
    assert rows(exons[["gene", "start", "end"]]) == [(0, 100, 200), (0, 500, 600), (0, 100, 200)]
    assert coding == (exons["transcript"][0], 150, 200)
    assert rows(annotation.introns()) == [("1", 201, 499, -1, 0)]
    assert annotation.genes["strand"].dtype == "int8"


def test_a_gene_on_two_contigs_is_two_rows(write):
    ids = 'gene_id "G"; transcript_id "T";'
    text = features(("X", "exon", 1, 9, "+", ids), ("Y", "exon", 21, 29, "+", ids))
    annotation = read_annotation(write("a.gtf", text))
    assert rows(annotation.genes) == [("X", 1, 9, 1, "G", "G"), ("Y", 21, 29, 1, "G", "G")]
    assert annotation.introns().empty


def test_cds_lines_stand_in_for_absent_exons(write):
    ids = 'gene_id "G"; transcript_id "T";'
    text = features(("1", "CDS", 1, 9, "+", ids), ("1", "CDS", 21, 29, "+", ids))
    assert rows(read_annotation(write("a.gtf", text)).introns()) == [("1", 10, 20, 1, 0)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no features"),
        (">1\nACGT\n", "has no features"),
        (GTF.splitlines()[0], "has no exon lines"),
        (GFF3.splitlines()[-1], "has no exon lines"),
        ("#\n\n1 . exon 1 2\n", "line 3: a GTF or GFF3 line needs nine columns"),
        (GTF.replace("500", "5x"), "line 2: start must be a whole number.*'5x'"),
        (GTF.replace("500", "700"), "line 2: start is after end"),
        (GTF.replace("transcript_id T2;", ""), "line 6: has no transcript_id"),
    ],
)
def test_mistakes(write, text, message):
    with pytest.raises(SpliceryError, match=rf"a\.gtf.*{message}"):
        read_annotation(write("a.gtf", text))


def test_truncated_gzip(write):
    path = write("a.gtf.gz", GTF)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(SpliceryError, match="cut short"):
        read_annotation(path)


def introns_line_by_line(path):
    exons = defaultdict(list)
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as lines:
        for cells in (line.rstrip().split("\t") for line in lines if line[0] != "#"):
            if cells[2:3] == ["exon"]:
                parents = re.search(r'(?:transcript_id "|Parent=)([^";]+)', cells[8])[1]
                for parent in parents.split(","):
                    exons[cells[0], parent].append((int(cells[3]), int(cells[4])))
    return {
        (contig, left[1] + 1, right[0] - 1)
        for (contig, _), spans in exons.items()
        for left, right in pairwise(sorted(spans))
        if left[1] + 1 < right[0]
    }


def test_real_annotations(shared):
    paths = [*shared.glob("real/*/*.gtf*"), *shared.glob("real/annotation_formats/*/*.g[tf]f*")]
    assert len(paths) > 15
    for path in paths:
        annotation = read_annotation(path)
        found = set(rows(annotation.introns()[["contig", "start", "end"]]))
        assert found == introns_line_by_line(path), path
        assert annotation.genes["name"].str.len().min() > 0


@pytest.mark.parametrize(
    ("name", "gene"),
    [
        ("cdot/ensembl_test.GRCh38.104.gtf", "BRCA1"),
        ("cdot/refseq_test.GRCh38.p14_genomic.RS_2023_03.gff", "ALMS1"),
        ("gffutils/FBgn0031208.gff", "CG11023"),
        ("gffutils/ncbi_gff3.txt", "NC_008596.1:speB"),
        ("gtfparse/B16.stringtie.head.gtf", "Mrpl15"),
        ("gtfparse/refseq.ucsc.small.gtf", "NR_075077"),
    ],
)
def test_real_gene_names(shared, name, gene):
    assert read_annotation(shared / "real/annotation_formats" / name).genes["name"][0] == gene
