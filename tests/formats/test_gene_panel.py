import pytest

from splicery.storage.errors import SpliceryError
from splicery.storage.formats.gene_panel import GenePanel, read_gene_panels


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("heart.txt", "TTN\nMYH7\n"),
        ("heart.txt.gz", "# version 2\nTTN,\r\n\r\n MYH7 \r\n"),
        ("heart.txt", "TTN, MYH7"),
        ("heart.txt", "Cardiac panel\nGenes\nTTN\n#DMD\nMYH7\n"),
        ("heart.csv", "Gene ID;Gene Symbol\n1;TTN\n2;MYH7\n3;NA\n"),
        ("heart.yml", "- TTN\n- MYH7\n"),
    ],
)
def test_one_list(write, name, text):
    assert read_gene_panels(write(name, text)) == [GenePanel("heart", {"TTN", "MYH7"}, {})]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("p.csv", 'panel,sample,gene\nall,,"A,B"\nown,007,C\nOWN,NO,D\nown,NA,E\nown,007,F\n'),
        ("p.yaml", "all:\n- - A\n  - B\nown:\n  007: [C, F]\n  NO: D\n  NA: [E]\n  x: ~\n"),
    ],
)
def test_shared_and_own_genes(write, name, text):
    assert read_gene_panels(write(name, text)) == [
        GenePanel("all", {"A", "B"}, {}),
        GenePanel("own", set(), {"007": {"C", "F"}, "NO": {"D"}, "NA": {"E"}}),
    ]


@pytest.mark.parametrize("date", ["2-Sep", "02. Mrz", "Mar-01", "2024-09-02", "9/2/2024"])
def test_symbols_that_became_dates(write, date):
    with pytest.raises(SpliceryError, match=r"line 2: .* is a date"):
        read_gene_panels(write("p.txt", f"SEPT9\n{date}\n"))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("p.txt", "gene\n", "lists no genes"),
        ("p.yaml", "", "lists no genes"),
        ("p.csv", "sample,locus\na,TTN\n", "needs a column `gene`"),
        ("p.csv", "a,TTN\nb,DMD\n", "line 1: 'a,TTN' is not one gene"),
        ("p.yaml", "a:\n\t- TTN\n", "line 2: is not valid YAML"),
        ("p.yaml", "a:\n b:\n  c: TTN\n", "line 3: a panel must hold"),
    ],
)
def test_mistakes(write, name, text, message):
    with pytest.raises(SpliceryError, match=message):
        read_gene_panels(write(name, text))


def test_real_panels(shared):
    (panel,) = read_gene_panels(shared / "real/tomte_drop50/drop_data/mock_gene_panel.tsv")
    assert panel.name == "mock_gene_panel"
    assert {"TMPRSS15", "KRTAP26-1"} < panel.shared
    common, own = read_gene_panels(shared / "real/drop_demo/genes_to_test.yaml")
    assert (len(common.shared), sorted(own.by_sample)) == (20, ["HG00096", "HG00103"])
