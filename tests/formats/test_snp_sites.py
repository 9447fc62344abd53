import gzip

import pysam
import pytest

from splicery.storage.errors import SpliceryError
from splicery.storage.formats.snp_sites import read_snp_sites

VCF = """##fileformat=VCFv4.2
##contig=<ID=2,assembly=x,length=900>
##contig=<ID=1>
#CHROM POS ID REF ALT QUAL FILTER INFO
2 30 rs3 a t . . MAF=0.4;AF=1e-2
2 10 rs1 A AT,G,* . . AF=0.1,0.2,0.3 GT 0/1
2 20 . AT A . . .
2 30 rs4 A C,T . . AF=0.5
1 5 . C T . . AF=.
1 6 . C . . . .
""".replace(" ", "\t")


def test_sites(write):
    found = read_snp_sites(write("a.vcf.gz", VCF))
    assert found.sites.fillna(-1).to_numpy().tolist() == [
        ["2", 10, "A", "G", "rs1", 0.2],
        ["2", 30, "A", "T,C", "rs3", 0.01],
        ["1", 5, "C", "T", ".", -1],
    ]
    assert (found.skipped, found.contig_lengths) == (2, {"2": 900})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no single-base variants"),
        ("1\t5\t6\n", "line 1: a VCF record needs eight columns"),
        (VCF.replace("\t20\t", "\tx\t"), "line 7: POS must be"),
        (VCF.replace("rs4\tA", "rs4\tG"), "line 8: REF differs"),
    ],
)
def test_mistakes(write, text, message):
    with pytest.raises(SpliceryError, match=message):
        read_snp_sites(write("a.vcf", text))


def test_real_files_agree_with_htslib(shared, write):
    for path in shared.glob("real/**/*.vcf.gz"):
        unpacked = write("unpacked.vcf", gzip.decompress(path.read_bytes()))
        with pysam.VariantFile(unpacked, drop_samples=True) as records:
            expected = {
                (record.contig, record.pos)
                for record in records
                if len(record.ref) == 1 and set(record.alts or ()) & set("ACGT")
            }
        sites = read_snp_sites(path).sites
        assert sorted(zip(sites["contig"], sites["position"], strict=True)) == sorted(expected)
