import pickle
from pathlib import Path

import pysam
import pytest

from splicery.storage.errors import SpliceryError
from splicery.storage.formats.fasta import Genome

FASTA = ">chr1 first\nacgt\nNA\n>HLA-A*01:01\nGG\n"


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder))
    return folder


def check(genome):
    assert genome.lengths == {"chr1": 6, "HLA-A*01:01": 2}
    assert genome.sequence("chr1").tobytes() == genome.sequence("1").tobytes() == b"ACGTNA"
    assert genome.sequence("HLA-A*01:01").tobytes() == b"GG"
    assert Path(genome.local_path + ".fai").exists()


@pytest.mark.parametrize("name", ["g.fa", "g.fa.gz", "g.fa.bgz"])
def test_nothing_is_written_beside_the_file(write, tmp_path, name):
    path = write(name, FASTA)
    if name.endswith(".bgz"):
        with pysam.BGZFile(str(path), "wb") as stream:
            stream.write(FASTA.encode())
    check(pickle.loads(pickle.dumps(Genome(path))))
    assert list(tmp_path.iterdir()) == [path]


def test_a_remote_file_is_cached_until_it_changes(upload, cache):
    url = upload("g.fa", FASTA)
    check(Genome(url))
    assert [str(path) for path in cache.rglob("*.fa")] == [Genome(url).local_path]
    assert Genome(upload("g.fa", ">2\nA\n")).lengths == {"2": 1}


def test_mistakes(write):
    with pytest.raises(SpliceryError, match="cannot be read as FASTA"):
        Genome(write("bad.fa", "sample\tpath\n"))
    path = write("g.fa", FASTA)
    with pytest.raises(SpliceryError, match="has no contig '2'"):
        Genome(path).sequence("2")
    pysam.faidx(str(path))
    with pytest.raises(SpliceryError, match="stale index"):
        Genome(write("g.fa", ">chr1\nAC\n")).sequence("chr1")


def test_real_genome_decodes_cram(shared):
    folder = shared / "real/geuvadis25_tophat"
    genome = Genome(folder / "chr1_from_MD_tags.fa.gz")
    cram = folder / "cram/NA20815_external_ref.cram"
    with pysam.AlignmentFile(cram, reference_filename=genome.local_path) as reads:
        assert sum(1 for _ in reads) == 4712
