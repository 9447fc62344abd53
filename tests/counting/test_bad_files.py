"""A damaged or unsuitable file gets its cause, gives no counts, and costs no other sample."""

import gzip
import struct

import pysam
import pytest

from splicery import SpliceryError
from splicery.pipeline.counting.reads import counter
from splicery.storage.formats.alignments import bgzf
from tests.helpers import local_cohort, read, sheet_of, write_alignments


def block_edges(data):
    edges = [0]
    while edges[-1] < len(data):
        edges.append(edges[-1] + struct.unpack_from("<H", data, edges[-1] + 16)[0] + 1)
    return edges


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 0xFF]) + data[at + 1 :]


def recompressed(data, path):
    with pysam.BGZFile(path, "wb") as output:
        output.write(data)
    return path.read_bytes()


def converted(source, path, fasta):
    pysam.view("-h", "-T", str(fasta), "-o", str(path), str(source), catch_stdout=False)
    return path.read_bytes()


def first_record(inflated):
    at = 8 + struct.unpack_from("<i", inflated, 4)[0]
    contigs, at = struct.unpack_from("<i", inflated, at)[0], at + 4
    for _ in range(contigs):
        at += 8 + struct.unpack_from("<i", inflated, at)[0]
    return at


def with_field(bam, offset, value, scratch):
    inflated = bytearray(gzip.decompress(bam))
    struct.pack_into("<i", inflated, first_record(inflated) + offset, value)
    return recompressed(bytes(inflated), scratch)


def damaged(kind, simulated, folder):
    bam, scratch = simulated.bams[0].read_bytes(), folder / "scratch.bam"
    edges = block_edges(bam)
    pair = [read("a", 500, "20M50N20M", 0x41), read("a", 100, "20M50N20M", 0x81)]

    def written(reads, **options):
        return write_alignments(scratch, reads, **options).read_bytes()

    def as_format(extension):
        return converted(simulated.bams[0], folder / f"scratch.{extension}", simulated.fasta)

    return {
        "cut inside a block": lambda: bam[: edges[3] + 100],
        "cut at a block edge": lambda: bam[: edges[3]],
        "cut, with an end marker": lambda: recompressed(gzip.decompress(bam)[:-20], scratch),
        "cut inside the header": lambda: recompressed(gzip.decompress(bam)[:30], scratch),
        "corrupt data": lambda: flipped(bam, edges[2] + 200),
        "corrupt checksum": lambda: flipped(bam, edges[3] - 6),
        "corrupt block header": lambda: flipped(bam, edges[2] + 1),
        "record too short": lambda: with_field(bam, 0, 8, scratch),
        "unknown contig": lambda: with_field(bam, 4, 99, scratch),
        "sequence past the record": lambda: with_field(bam, 20, 10**6, scratch),
        "cut cram": lambda: as_format("cram")[:-38],
        "corrupt cram": lambda: (cram := as_format("cram"))[:5000] + cram[-5000:],
        "cut sam": lambda: as_format("sam")[:-30],
        "empty": lambda: b"",
        "fastq": lambda: gzip.compress(b"@read1\nACGT\n+\nIIII\n"),
        "bgzipped text": lambda: recompressed(b"##fileformat=VCFv4.2\n", scratch),
        "only an end marker": lambda: bgzf.END_OF_FILE,
        "no reads": lambda: written([]),
        "unmapped": lambda: written([read("a", 5, "30M", 0x4)]),
        "unspliced": lambda: written([read("a", 5, "30M")]),
        "falsely sorted": lambda: written(pair, order="coordinate"),
    }[kind]()


@pytest.mark.parametrize(
    ("kind", "cause"),
    [
        ("cut inside a block", "truncated: it ends inside the block"),
        ("cut at a block edge", "truncated: the end-of-file block is missing"),
        ("cut, with an end marker", "truncated: it ends inside a record"),
        ("cut inside the header", "truncated: it ends inside its header"),
        ("corrupt data", "corrupt: the block at byte"),
        ("corrupt checksum", "corrupt: the block at byte"),
        ("corrupt block header", "corrupt: the block at byte"),
        ("record too short", "corrupt: record 1 is malformed"),
        ("unknown contig", "corrupt: record 1 is malformed"),
        ("sequence past the record", "corrupt: record 1 is malformed"),
        ("cut cram", "truncated"),
        ("corrupt cram", "corrupt"),
        ("cut sam", "truncated"),
        ("empty", "is empty"),
        ("fastq", "not a BAM, CRAM or SAM"),
        ("bgzipped text", "not a BAM, CRAM or SAM"),
        ("only an end marker", "truncated"),
        ("no reads", "has no reads"),
        ("unmapped", "none of its 1 records is a mapped"),
        ("unspliced", "is spliced.*SplitNCigarReads"),
        ("falsely sorted", "record 2 is out of order.*samtools sort"),
    ],
)
def test_the_cause_is_named(simulated, tmp_path, kind, cause):
    path = tmp_path / "bad.bam"
    path.write_bytes(damaged(kind, simulated, tmp_path))
    cohort = local_cohort(tmp_path / "store")
    with pytest.raises(SpliceryError, match=rf"patient \(.*bad.bam\): .*{cause}"):
        cohort.count(sheet_of({"patient": path}))
    assert not list((tmp_path / "store").glob("samples/*/zarr.json"))


def test_finished_samples_stay_and_a_mended_file_joins_them(simulated, tmp_path):
    path = tmp_path / "bad.bam"
    path.write_bytes(simulated.bams[1].read_bytes()[:50_000])
    sheet = sheet_of({"good": simulated.bams[0], "bad": path, "fine": simulated.bams[2]})
    cohort = local_cohort(tmp_path / "store")
    with pytest.raises(SpliceryError, match="The other 2 are in the store"):
        cohort.run(sheet)
    assert list(cohort.table("junctions").columns[4:]) == ["good", "fine"]
    assert "bad: the file is truncated" in str(cohort.status())
    written = {part: part.stat().st_mtime_ns for part in tmp_path.glob("store/samples/*/zarr.json")}

    path.write_bytes(simulated.bams[1].read_bytes())
    assert cohort.count(sheet).samples["sample"].tolist() == ["good", "bad", "fine"]
    assert "truncated" not in str(cohort.status())
    assert all(part.stat().st_mtime_ns == before for part, before in written.items())


def test_missing_files_are_listed_before_any_is_read(simulated, tmp_path):
    sheet = sheet_of({"a": simulated.bams[0], "b": tmp_path / "no.bam", "c": tmp_path})
    with pytest.raises(SpliceryError, match=r"(?s)b: .*no such file.*c: .*is a folder"):
        local_cohort(tmp_path / "store").count(sheet)
    assert not (tmp_path / "store/samples").exists()


def test_the_published_unsorted_file_is_refused(shared, tmp_path):
    path = shared / "real/geuvadis25_tophat/unsorted_as_published/HG00341_ex.bam"
    with pytest.raises(SpliceryError, match=r"HG00341.*out of order"):
        local_cohort(tmp_path).count(sheet_of({"HG00341": path}))


def test_mates_too_far_apart_to_hold_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(counter, "MAX_WAITING_WORDS", 1 << 16)
    reads = [read(f"r{n}", 10**6 - n, "20M50N20M", 0x41) for n in range(20_000)]
    sheet = sheet_of({"a": write_alignments(tmp_path / "a.bam", reads)})
    with pytest.raises(SpliceryError, match=r"not sorted.*samtools sort"):
        local_cohort(tmp_path / "store").count(sheet)
