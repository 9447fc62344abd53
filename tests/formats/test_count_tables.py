import pickle

import pytest

from splicery.storage.errors import SpliceryError
from splicery.storage.formats.count_tables import find_count_sources

HEADER = "seqnames,start,end,strand,007,NA\n"
TABLE = HEADER + "1,101,200,+,1,2\n1,301,400,-,3,NA\n"
JUNCTIONS = [["1", 101, 200, 1], ["1", 301, 400, -1]]
SITES = HEADER + "1,100,101,*,0,4\n"
DROP = {
    "k_j_counts": TABLE,
    "n_psi5_counts": HEADER + "1,101,200,+,51,52\n1,301,400,-,53,NA\n",
    "n_psi3_counts": "seqnames,start,end,strand,NA,007\n1,101,200,+,32,31\n1,301,400,-,NA,33\n",
    "k_theta_counts": SITES,
    "n_theta_counts": SITES,
}
STAR = "1 101 200 1 1 0 5 9 30\n1 151 200 0 0 0 0 9 30\n1 301 400 2 2 0 7 0 9\n".replace(" ", "\t")
BED12 = (
    "1\t90\t220\tJ1\t5\t+\t90\t220\t255,0,0\t2\t10,20\t0,110\n"
    "1\t292\t408\tJ2\t7\t-\t292\t408\t255,0,0\t2\t8,8,\t0,108\n"
)
BED6 = "1\t100\t200\t.\t5\t+\n1\t300\t400\t.\t7\t-\n"
ANNOTATED = "chrom\tstart\tend\n1\t100\t201\tJ\t5\t+\tGT-AG\t0\n1\t300\t401\tJ\t7\t-\tGT-AG\t0\n"
LEAFCUTTER = "007 NA\n1:100:201:clu_1_+ 1 2\n1:300:401:clu_2_- 3 NA\n"
FRACTIONS = "chrom 007 NA\n1:100:201:clu_1_+ 1/1 2/9\n1:300:401:clu_2_- 3/4 NA\n"


def read(path, samples=None):
    (source,) = pickle.loads(pickle.dumps(find_count_sources([path])))
    return source, source.read(samples or source.samples)


@pytest.fixture
def folder(write):
    def save(tables):
        paths = [write(f"counts/{stem}.tsv.gz", text) for stem, text in tables.items() if text]
        return paths[0].parent

    return save


@pytest.mark.parametrize(
    ("text", "is_leafcutter"),
    [
        (TABLE, False),
        (TABLE.replace("\n", "\r"), False),
        (TABLE.replace(",", "\t").replace("\n", "\t\r\n"), False),
        ("\ufeffCounts\n\n" + TABLE.replace(",", ";") + ";;;;;\n", False),
        (HEADER + '"a","1",101,2e+02,"+",1.0,2\n"b","1",301,400,"-",3,NA', False),
        ("note,width," + HEADER + "x,100,1,101,200,+,1,2\nNA,100,1,301,400,-,3,\n", False),
        (LEAFCUTTER, True),
        (LEAFCUTTER.replace(" ", "\t"), True),
        (FRACTIONS, True),
    ],
)
def test_tables(write, text, is_leafcutter):
    source, table = read(write("t.gz", text), ["NA", "007"])
    assert source.samples == ("007", "NA")
    assert source.complete == source.coordinates_certain == (not is_leafcutter)
    assert table.junctions.to_numpy().tolist() == JUNCTIONS
    assert (table.split.tolist(), table.split.dtype) == ([[2, 1], [-1, 3]], "int32")
    assert table.left_total is table.nonsplit is table.sites is None


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.1/SJ.out.tab", STAR),
        ("a.1_SJ.out.tab.gz", STAR),
        ("a.1.Aligned.sortedByCoord.out.bam.junc", BED12),
        ("a.1/junctions.bed", "track name=junctions\n" + BED12),
        ("a.1.junc", BED6 + BED6),
        ("a.1.junc", ANNOTATED),
    ],
)
def test_files_of_one_sample(write, tmp_path, name, text):
    write(name, text)
    write("Log.out", "finished")
    write("a.1__STARpass1/SJ.out.tab", STAR)
    source, table = read(tmp_path)
    assert (source.samples, source.complete) == (("a.1",), True)
    assert table.junctions.to_numpy().tolist() == JUNCTIONS
    assert table.split.tolist() == [[5], [7]]


def test_drop_totals_follow_the_strand(upload, bucket):
    for stem, text in DROP.items():
        upload(f"{stem}.tsv", text)
    sheet = upload("sampleAnnotation.tsv", "RNA_ID\n007\n")
    source, table = read(bucket + "/", ["007"])
    assert (source.format, source.complete, source.sheet) == ("drop", False, sheet)
    assert (table.left_total.tolist(), table.right_total.tolist()) == ([[51], [33]], [[31], [53]])
    assert (table.sites.to_numpy().tolist(), table.nonsplit.tolist()) == ([["1", 100, 0]], [[0]])
    upload("n_theta_counts.tsv", SITES + "\n")
    assert read(bucket)[0].identity != source.identity


@pytest.mark.parametrize("sites", [None, SITES.replace(",4", ",0")])
def test_fraser_without_nonsplit_counts(folder, sites):
    junctions = "gene," + HEADER + '"A,B",1,101,200,+,1,2\nNA,1,301,400,-,3,4\n'
    source, table = read(folder({"junction_counts": junctions, "site_counts": sites}))
    assert source.complete
    assert table.junctions["gene"].tolist() == ["A,B", ""]
    assert table.sites is table.nonsplit is None


def test_a_table_of_many_batches(write):
    rows = [f"1,{start},{start + 99},+,{start},0\n" for start in range(1, 200_001)]
    _, table = read(write("t.csv", HEADER + "".join(rows)), ["007"])
    assert table.split[:, 0].tolist() == table.junctions["start"].tolist() == [*range(1, 200_001)]
    with pytest.raises(SpliceryError, match="line 200002: has 3 columns where 6"):
        read(write("t.csv", HEADER + "".join(rows) + "1,2,3"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (HEADER, "no rows"),
        ("gene\ta\nTTN\t1\n", "not in a known format.*STAR"),
        (TABLE.replace(",3,", ",-3,"), "line 3: a count must be a whole number.*'-3'"),
        (TABLE.replace(",3,", ",0.5,"), "line 3: a count must be"),
        (TABLE.replace(",3,", ",3000000000,"), "line 3: a count must be"),
        (TABLE.replace("+,1,", "+,x,"), "line 2: a count must be.*'x'"),
        (TABLE.replace("301,400,-", "101,200,+"), "line 3: repeats the junction"),
        (TABLE.replace("301", "401"), "line 3: start is after end"),
        (TABLE.replace("-", "minus"), "line 3: the strand must be"),
        (TABLE.replace("007", "NA"), "line 1: the header repeats the sample NA"),
        (TABLE + "Total,402,600,,4,2\n", "line 4: the strand must be"),
        (SITES, "holds splice sites"),
        (LEAFCUTTER.partition("\n")[2], "needs a header"),
        (LEAFCUTTER.replace("1:300", "1-300"), "line 3: the id must be"),
        (FRACTIONS.replace("2/9", "9/2"), "line 2: a count must not exceed its total.*'9/2'"),
        (STAR.replace("151\t200\t0", "101\t200\t1"), "line 2: repeats the coordinates"),
        (STAR[:-9], "line 3: a line of SJ.out.tab needs nine columns"),
        (BED12.replace("8,8,", "80,80"), "line 2: the intron's start is after its end"),
    ],
)
def test_mistakes_in_a_file(write, text, message):
    with pytest.raises(SpliceryError, match=rf"(?s)t\.txt.*{message}"):
        read(write("t.txt", text))


@pytest.mark.parametrize(
    ("stem", "text", "message"),
    [
        ("n_psi3_counts", None, "lacks n_psi3_counts"),
        ("n_psi3_counts", TABLE.replace("007", "7"), "has the sample 007, 7"),
        ("n_psi3_counts", TABLE.replace("301", "302"), "line 3: the start differs"),
        ("n_psi3_counts", TABLE + "1,5,9,+,0,0\n", "has 3 rows, but k_j_counts.tsv.gz has 2"),
        ("n_psi5_counts", TABLE.replace(",3,", ",2,"), "line 3: a total is smaller"),
        ("n_theta_counts", SITES.replace(",4", ",3"), "line 2: a total is smaller"),
    ],
)
def test_tables_of_a_folder_that_disagree(folder, stem, text, message):
    with pytest.raises(SpliceryError, match=message):
        read(folder(DROP | {stem: text}))


def test_mistakes_in_what_is_given(write, folder, tmp_path):
    cut = write("cut.gz", TABLE)
    cut.write_bytes(cut.read_bytes()[:-12])
    for paths, message in [
        ([cut], "is cut short"),
        ([write("logs/Log.out", "done").parent], "holds no junction counts"),
        ([tmp_path / "absent"], "no such file"),
        ([write("a.bam", b"\x1f\x8b")], "not in a known format"),
        ([folder(DROP) / "k_j_counts.tsv.gz"], "Give its folder"),
        ([write("a.junc", BED6), write("a.SJ.out.tab", STAR)], "the sample 'a' is also in"),
    ]:
        with pytest.raises(SpliceryError, match=message):
            find_count_sources(paths)
    with pytest.raises(SpliceryError, match="has no sample b"):
        read(tmp_path / "a.junc", ["b"])
