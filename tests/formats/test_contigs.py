import pytest

from splicery.storage.formats.contigs import contig_key, contig_order


@pytest.mark.parametrize(
    "names",
    [
        ["1", "chr1", "Chr1", "NC_000001.11", "NC_000001.10"],
        ["X", "chrX", "chrx", "NC_000023.11"],
        ["MT", "chrM", "chrMT", "M", "NC_012920.1", "NC_012920"],
        ["GL000220.1", "chrUn_gl000220", "chrUn_GL000220v1"],
        ["KI270706.1", "chr1_KI270706v1_random"],
        ["GL000256.2", "chr6_GL000256v2_alt"],
        ["2L", "chr2L"],
        ["HLA-A*01:01"],
        ["NC_000067.7"],
        ["chrEBV"],
    ],
)
def test_styles_share_a_key(names):
    assert {contig_key(name) for name in names} == {names[0]}


def test_order_is_natural():
    names = ["chr1", "2", "chr10", "chrX", "Y", "chrM", "GL000220.1", "scaffold2", "scaffold10"]
    assert sorted(set(names), key=contig_order) == names
