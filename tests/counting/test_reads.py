"""The compiled pass against the oracle, on real and on generated reads."""

import random
import uuid
from collections import Counter
from itertools import pairwise
from unittest import mock

import numpy as np
import pysam
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from splicery.pipeline.counting.read_filter import AlleleFilter, ReadFilter
from splicery.pipeline.counting.reads import counter as counter_module
from splicery.pipeline.counting.reads.counter import ReadCounter
from splicery.storage import schema
from splicery.storage.errors import SpliceryError
from splicery.storage.formats.alignments.stream import open_alignments
from tests.conftest import SHARED
from tests.counting import oracle
from tests.helpers import read, write_alignments

REAL_FILES = sorted(
    path.relative_to(SHARED).as_posix()
    for path in SHARED.rglob("*")
    if path.suffix in (".bam", ".cram") and "unsorted_as_published" not in path.parts
)


def compiled_counts(path, sites=(), piece_size=None, reference=None, **read_filter):
    changes = Counter()

    def add_to_track(loci, steps):
        for orientation, row in zip((1, -1), steps.tolist(), strict=True):
            for at, step in zip(loci.tolist(), row, strict=True):
                changes[orientation, at] += step

    with open_alignments(path, needs_bases=bool(sites), reference=reference) as (header, pieces):
        if piece_size:
            data = b"".join(pieces)
            pieces = [data[at : at + piece_size] for at in range(0, len(data), piece_size)]
        loci = sorted((header.names.index(name) << 32) + position - 1 for name, position in sites)
        filters = ReadFilter(**read_filter), AlleleFilter()
        counter = ReadCounter(header, np.array(loci, np.int64), filters, add_to_track)
        counter.count(pieces)

    counts, level = oracle.Counts(), 0
    columns = (counter.junctions()[name].tolist() for name in schema.part_junctions.fields)
    for contig, start, end, strand, number, _ in zip(*columns, strict=True):
        counts.junctions[header.names[contig], start, end, strand] = number
    steps = sorted(changes)
    for (orientation, at), (_, following) in pairwise(steps):
        level += changes[orientation, at]
        for each in range(at, following) if level else ():
            counts.boundaries[header.names[at >> 32], each & 0xFFFFFFFF, orientation] = level
    for site, column in zip(*np.nonzero(counter.tally.alleles), strict=True):
        where = header.names[loci[site] >> 32], (loci[site] & 0xFFFFFFFF) + 1
        kind = schema.allele_counts.fields[1 + column]
        counts.alleles[*where, *kind] = counter.tally.alleles[site, column]
    return counts


@pytest.mark.parametrize("name", REAL_FILES or ["absent"])
def test_real_files_equal_the_oracle(shared, name):
    path = shared / name
    counts = compiled_counts(path)
    assert counts.junctions
    assert counts == oracle.count(path)
    if path.suffix == ".bam":
        sites = {(contig, at) for contig, at, _ in list(counts.boundaries)[::41]}
        assert compiled_counts(path, sites).alleles == oracle.count(path, sites).alleles


def test_alleles_from_cram_need_its_reference(shared):
    folder = shared / "real/geuvadis25_tophat"
    path, fasta = folder / "cram/NA20815_external_ref.cram", str(folder / "chr1_from_MD_tags.fa.gz")
    sites = {("chr1", record.pos) for record in pysam.VariantFile(folder / "genotypes.vcf.gz")}
    expected = oracle.count(path, sites, fasta)
    assert expected.alleles
    assert compiled_counts(path, sites, reference=fasta) == expected
    with pytest.raises(SpliceryError, match="--fasta"):
        compiled_counts(path, sites)


OPERATIONS = st.lists(
    st.tuples(st.sampled_from("MMMNNID=XP"), st.sampled_from([1, 2, 4, 5, 9, 10, 11, 30])),
    max_size=7,
)
CLIPS = st.sampled_from(["", "", "3S", "2H"])
EXTRA_FLAGS = st.sampled_from([0] * 12 + [0x4, 0x100, 0x200, 0x400, 0x800])


@st.composite
def alignments(draw, name, flag):
    middle = "".join(f"{length}{kind}" for kind, length in draw(OPERATIONS))
    cigar = f"{draw(CLIPS)}{draw(st.sampled_from([1, 5, 10, 20]))}M{middle}5M{draw(CLIPS)}"
    segment = pysam.AlignedSegment()
    segment.cigarstring = cigar
    bases = random.Random(draw(st.integers(0, 99)))
    length = segment.infer_query_length() * (draw(st.integers(0, 9)) > 0)
    tags = draw(st.sampled_from([[], [("NH", 1), ("XS", "+", "A")], [("MD", "5"), ("NH", 300)]]))
    return read(
        name,
        draw(st.sampled_from([0, 5, 10, 15, 20, 21, 200])),
        cigar,
        flag | draw(EXTRA_FLAGS) | 0x10 * draw(st.booleans()),
        draw(st.sampled_from([0, 0, 0, 0, 1])),
        query_sequence="".join(bases.choices("AAAACGTN", k=length)),
        query_qualities=bases.choices([2, 12, 13, 40], k=length) or None,
        mapping_quality=draw(st.sampled_from([0, 9, 10, 255, 255])),
        tags=tags,
    )


@st.composite
def libraries(draw):
    reads = []
    for number in range(draw(st.integers(1, 12))):
        name = "n" * draw(st.integers(0, 20)) + str(number)
        flags = draw(st.sampled_from([(0x41, 0x81)] * 4 + [(0,), (0x41,), (0x89,)]))
        mates = [draw(alignments(name, flag)) for flag in flags]
        if len(mates) == 2 and draw(st.booleans()):
            mates[1] = mates[0] | {"flag": mates[1]["flag"]}
        for mate, other in zip(mates, reversed(mates), strict=True):
            mate["next_reference_id"] = other["reference_id"]
        reads += mates
    return draw(st.permutations(reads))


@settings(max_examples=300)
@given(libraries(), st.booleans(), st.sampled_from([1, 7, 64, 4096]), st.sampled_from([16, 1024]))
def test_generated_reads_equal_the_oracle(tmp_path, reads, is_sorted, piece_size, buffer_size):
    if is_sorted:
        reads = sorted(reads, key=lambda read: (read["reference_id"], read["reference_start"]))
    order = "coordinate" if is_sorted else "unsorted"
    path = write_alignments(tmp_path / f"{uuid.uuid4()}.bam", reads, order=order)
    sites = {("chr1", at) for at in range(1, 120, 3)}
    with mock.patch.object(counter_module, "BUFFER_SIZE", buffer_size):
        try:
            counts = compiled_counts(path, sites, piece_size)
        except SpliceryError:
            # The one case that it may refuse: it took the file as sorted and forgot some reads.
            assert not is_sorted
            assert buffer_size == 16
            return
    assert counts == oracle.count(path, sites)


@pytest.mark.parametrize("read_filter", [{}, {"min_mapq": 10, "keep_duplicates": False}])
def test_simulated_reads_equal_the_oracle(simulated, read_filter):
    sites = {(record.chrom, record.pos) for record in pysam.VariantFile(simulated.sites)}
    expected = oracle.count(simulated.bams[0], sites, **read_filter)
    assert expected.alleles
    assert compiled_counts(simulated.bams[0], sites, **read_filter) == expected


@pytest.mark.parametrize("form", ["name-sorted.bam", "shuffled.bam", "a.sam", "a.sam.gz", "a.cram"])
def test_order_and_format_do_not_matter(simulated, tmp_path, form):
    source, path = str(simulated.bams[1]), str(tmp_path / form)
    if form == "name-sorted.bam":
        pysam.sort("-n", "-o", path, source)
    elif form == "shuffled.bam":
        with pysam.AlignmentFile(source) as original:
            header = original.header.to_dict() | {"HD": {"VN": "1.6"}}
            reads = list(original)
        random.Random(0).shuffle(reads)
        with pysam.AlignmentFile(path, "wb", header=header) as shuffled:
            for each in reads:
                shuffled.write(each)
    else:
        pysam.view("-h", "-T", str(simulated.fasta), "-o", path, source, catch_stdout=False)
    assert compiled_counts(path) == compiled_counts(source)


def test_a_cigar_too_long_for_its_field_is_read_from_its_tag(tmp_path):
    cigar = "12M30N" * 33_000 + "12M"
    reads = [read("long", 7, cigar, query_sequence="A" * 12 * 33_001)]
    path = write_alignments(tmp_path / "a.bam", reads)
    counts = compiled_counts(path, piece_size=50_000)
    assert len(counts.junctions) == 33_000
    assert counts == oracle.count(path)


def test_reads_without_mates_do_not_pile_up(tmp_path):
    reads = [read(f"r{n}", 10 * n, "20M50N20M", 0x41, next_reference_id=0) for n in range(60_000)]
    path = write_alignments(tmp_path / "a.bam", reads, order="coordinate")
    with open_alignments(path) as (header, pieces):
        filters = ReadFilter(), AlleleFilter()
        counter = ReadCounter(header, np.empty(0, np.int64), filters, lambda *_: None)
        size = len(counter.tally.arena)
        counter.count(pieces)
    assert len(counter.tally.arena) == size
    assert counter.junctions()["count"].tolist() == [1] * len(reads)
