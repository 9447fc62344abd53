"""The simulator, checked through pysam as an independent reader."""

import gzip
import pickle
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd
import pysam
import pytest

from splicery.pipeline.simulation import (
    EVENT_KINDS,
    PROTOCOLS,
    Scenario,
    simulate_cohort,
    write_reads,
    write_references,
)
from splicery.storage.errors import SpliceryError

SCENARIO = Scenario(
    samples=4,
    genes=24,
    contigs=2,
    fragments=6000,
    events=8,
    event_kinds=EVENT_KINDS,
    protocols=PROTOCOLS,
)
TINY = Scenario(samples=2, genes=3, fragments=300, events=1)
MOTIFS = {"+": "GTAG", "-": "CTAC"}


def read_bam(path):
    with pysam.AlignmentFile(path) as bam:
        return list(bam)


def introns_of(read):
    blocks = read.get_blocks()
    return [(blocks[i][1], blocks[i + 1][0]) for i in range(len(blocks) - 1)]


def reverse_complement(bases):
    return bases[::-1].translate(str.maketrans("ACGT", "TGCA"))


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    return simulate_cohort(SCENARIO, tmp_path_factory.mktemp("cohort"))


@pytest.fixture(scope="module")
def reads(cohort):
    sheet = pd.read_table(cohort.sheet)
    return {row.sample: read_bam(cohort.sheet.parent / row.path) for row in sheet.itertuples()}


@pytest.fixture(scope="module")
def genome(cohort):
    with pysam.FastaFile(str(cohort.fasta)) as fasta:
        return {name: fasta.fetch(name) for name in fasta.references}


@pytest.fixture(scope="module")
def features(cohort):
    with cohort.gtf.open() as file:
        return list(pysam.tabix_iterator(file, pysam.asGTF()))


@pytest.fixture(scope="module")
def dna(cohort):
    with pysam.VariantFile(cohort.dna) as vcf:
        return {(record.chrom, record.start): record for record in vcf}


def test_bams_are_sorted_and_indexable(cohort, reads, genome):
    for path, records in zip(cohort.bams, reads.values(), strict=True):
        places = [(read.reference_id, read.reference_start) for read in records]
        assert places == sorted(places)
        assert sum(not read.is_secondary for read in records) == 2 * SCENARIO.fragments
        pysam.quickcheck(str(path))
        pysam.index(str(path))
        with pysam.AlignmentFile(path) as bam:
            assert bam.mapped == len(records)
            assert list(bam.lengths) == [len(bases) for bases in genome.values()]


@pytest.mark.parametrize("read_length", [30, 75, 300])
def test_htslib_encodes_the_records_alike(tmp_path, read_length):
    path = simulate_cohort(replace(TINY, read_length=read_length), tmp_path).bams[0]
    with (
        pysam.AlignmentFile(path) as bam,
        pysam.AlignmentFile(tmp_path / "copy.bam", "wb", template=bam) as copy,
    ):
        for read in bam:
            assert read.infer_query_length() == read.query_length == read_length
            # Setting these makes pysam pack the bases and work out the bin afresh.
            qualities = read.query_qualities
            read.query_sequence, read.cigartuples = read.query_sequence, read.cigartuples
            read.query_qualities = qualities
            copy.write(read)
    copied = (tmp_path / "copy.bam").read_bytes()
    assert gzip.decompress(copied) == gzip.decompress(path.read_bytes())


def test_mates_agree(reads):
    pairs = defaultdict(list)
    for read in reads["sample1"]:
        pairs[read.query_name, read.get_tag("HI")].append(read)
    overlapping = 0
    for (name, hit), pair in pairs.items():
        left, right = sorted(pair, key=lambda read: read.is_reverse)
        assert left.is_read1 == right.is_read2 != left.is_read2
        assert (left.is_reverse, left.mate_is_reverse) == (False, True)
        assert (right.is_reverse, right.mate_is_reverse) == (True, False)
        assert left.next_reference_start == right.reference_start
        assert right.next_reference_start == left.reference_start
        assert left.template_length == right.reference_end - left.reference_start
        assert right.template_length == -left.template_length
        assert left.is_duplicate == right.is_duplicate
        assert left.is_secondary == right.is_secondary == (hit == 2)
        assert left.get_tag("NH") == ((name, 1) in pairs) + ((name, 2) in pairs)
        overlapping += right.reference_start < left.reference_end
    assert 0.3 < overlapping / len(pairs) < 0.8


def test_the_mix_of_reads_is_realistic(cohort, reads):
    records = reads["sample1"]
    assert 0.4 < np.mean(["N" in read.cigarstring for read in records]) < 0.6
    assert 0 < np.mean(["S" in read.cigarstring for read in records]) < 0.1
    assert 0 < np.mean([read.is_duplicate for read in records]) < 0.1
    assert 0 < np.mean([read.is_secondary for read in records]) < 0.1
    assert 50 < cohort.bams[0].stat().st_size / len(records) < 70


def test_bases_come_from_the_samples_haplotypes(reads, genome, dna):
    errors, bases = 0, 0
    reported, seen, alleles = {}, Counter(), defaultdict(list)
    for read in reads["sample2"]:
        pair, contig = (read.query_name, read.is_secondary), read.reference_name
        reported[pair], sequence = read.get_tag("nM"), read.query_sequence
        for offset, position in read.get_aligned_pairs(matches_only=True):
            differs = sequence[offset] != genome[contig][position]
            seen[pair] += differs
            if site := dna.get((contig, position)):
                dosage = sum(site.samples["sample2"]["GT"])
                alleles[dosage].append(sequence[offset] == site.alts[0])
            else:
                errors, bases = errors + differs, bases + 1
    assert dict(seen) == reported
    assert 0.0002 < errors / bases < 0.005
    assert np.mean(alleles[0]) < 0.01
    assert 0.4 < np.mean(alleles[1]) < 0.6
    assert np.mean(alleles[2]) > 0.99


def test_junctions_are_canonical_on_the_tagged_strand(reads, genome):
    strands = set()
    for read in (read for records in reads.values() for read in records):
        assert read.has_tag("XS") == ("N" in read.cigarstring)
        for start, end in introns_of(read):
            bases = genome[read.reference_name]
            assert bases[start : start + 2] + bases[end - 2 : end] == MOTIFS[read.get_tag("XS")]
            strands.add(read.get_tag("XS"))
    assert strands == {"+", "-"}


@pytest.mark.parametrize(("sample", "sense"), [("sample1", 0), ("sample2", 0.5), ("sample3", 1)])
def test_strandedness_follows_the_protocols(reads, sample, sense):
    first = [read for read in reads[sample] if read.is_read1 and read.has_tag("XS")]
    share = np.mean([read.is_forward == (read.get_tag("XS") == "+") for read in first])
    assert share == pytest.approx(sense, rel=0.1)


def aberrant_share(records, event):
    """Among reads across the exon edges that the event's junction shares, those that show it."""
    start, end = event.start - 1, event.end
    showing, others = 0, 0
    for read in records:
        if read.reference_name != event.seqnames or not read.get_overlap(start - 1, end + 1):
            continue
        touching = [each for each in introns_of(read) if each[0] == start or each[1] == end]
        if event.kind == "intron retention":
            showing += sum(read.get_overlap(edge - 1, edge + 1) == 2 for edge in (start, end)) / 2
            others += len(touching)
        else:
            showing += (start, end) in touching
            rivals = [each for each in touching if each != (start, end)]
            others += len(rivals) / (2 if event.kind == "exon skipping" else 1)
    return showing / (showing + others)


@pytest.mark.parametrize("kind", EVENT_KINDS)
def test_events_show_in_their_own_sample_alone(cohort, reads, kind):
    events = cohort.planted[cohort.planted["kind"] == kind]
    assert events["gene"].nunique() == 2
    for event in events.itertuples():
        shares = {sample: aberrant_share(records, event) for sample, records in reads.items()}
        assert shares.pop(event.sample) == pytest.approx(event.fraction, abs=0.2)
        assert max(shares.values()) <= (0.12 if kind == "intron retention" else 0)


def test_each_event_has_a_private_variant_at_a_splice_site(cohort, dna, features):
    pd.testing.assert_frame_equal(pd.read_table(cohort.planted_table), cohort.planted)
    for gene, rows in cohort.planted.groupby("gene"):
        event = next(rows.itertuples())
        position = event.variant_position - 1
        calls = dna[event.seqnames, position].samples
        carriers = {sample: call["GT"] for sample, call in calls.items() if any(call["GT"])}
        assert carriers == {event.sample: (0, 1)}
        if event.kind == "pseudoexon":
            donors = rows["start"] + 4 if event.strand == "+" else rows["end"] - 4
            assert event.variant_position in set(donors)
        else:
            exons = [row for row in features if row.feature == "exon" and row.gene_name == gene]
            assert any(position in (exon.start - 1, exon.end) for exon in exons)


def test_vcfs_match_the_genome(cohort, genome, dna, features):
    assert list(dna) == sorted(dna)
    for (contig, position), record in dna.items():
        assert record.ref == genome[contig][position] != record.alts[0]
    with pysam.VariantFile(cohort.sites) as vcf:
        sites = list(vcf)
    assert len(sites) == SCENARIO.genes * SCENARIO.snps_per_gene == len(dna) - SCENARIO.events
    exons = [(row.contig, range(row.start, row.end)) for row in features if row.feature == "exon"]
    for site in sites:
        assert site.alleles == dna[site.chrom, site.start].alleles
        assert 0 < site.info["AF"][0] < 1
        assert any(site.chrom == contig and site.start in exon for contig, exon in exons)


def test_coding_rows_form_open_reading_frames(genome, features):
    coding = defaultdict(str)
    for row in features:
        if row.feature == "CDS":
            assert int(row.frame) == -len(coding[row.transcript_id]) % 3
            bases = genome[row.contig][row.start : row.end]
            coding[row.transcript_id] += bases if row.strand == "+" else reverse_complement(bases)
    assert len(coding) == SCENARIO.genes
    for bases in coding.values():
        codons = [bases[start : start + 3] for start in range(0, len(bases), 3)]
        assert (codons[0], len(codons[-1])) == ("ATG", 3)
        assert not {"TAA", "TAG", "TGA"} & set(codons)


def test_batches_shift_splicing(tmp_path):
    def between_over_within(batch_effect):
        scenario = Scenario(
            samples=4, genes=8, fragments=8000, events=0, batches=2, batch_effect=batch_effect
        )
        counts = []
        for path in simulate_cohort(scenario, tmp_path).bams:
            with pysam.AlignmentFile(path) as bam:
                counts.append(pd.Series(bam.find_introns(bam)))
        logs = np.log(pd.concat(counts, axis=1).dropna().to_numpy())
        within = np.var(logs[:, [0, 2]] - logs[:, [1, 3]])
        return np.var(logs[:, [0, 1]] - logs[:, [2, 3]]) / within

    assert between_over_within(2.0) > 2 * between_over_within(0.0)


def test_alleles_can_be_imbalanced_lost_or_foreign(tmp_path):
    def alt_shares(**effects):
        """At the first sample's deep SNPs, by its number of ALT alleles."""
        scenario = Scenario(samples=1, genes=12, fragments=6000, events=0, **effects)
        cohort, shares = simulate_cohort(scenario, tmp_path), defaultdict(list)
        pysam.index(str(cohort.bams[0]))
        with pysam.VariantFile(cohort.dna) as dna, pysam.AlignmentFile(cohort.bams[0]) as bam:
            for snp in dna:
                bases = np.ravel(bam.count_coverage(snp.chrom, snp.start, snp.stop))
                if bases.sum() >= 40:
                    share = bases["ACGT".index(snp.alts[0])] / bases.sum()
                    shares[sum(snp.samples[0]["GT"])].append(share)
        return shares

    plain = alt_shares()
    assert np.std(alt_shares(allelic_imbalance=1.5)[1]) > 2 * np.std(plain[1])
    assert np.mean(alt_shares(reference_bias=0.4)[1]) < np.mean(plain[1]) - 0.05
    assert np.mean(alt_shares(contamination=(0.3,))[0]) > 0.02 > np.mean(plain[0])


def test_output_depends_only_on_the_scenario(tmp_path):
    simulate_cohort(TINY, tmp_path / "first")
    simulate_cohort(replace(TINY, seed=1), tmp_path / "reseeded")
    shipped = pickle.loads(pickle.dumps(TINY))
    for index in (1, 0, 1):
        write_reads(shipped, tmp_path / "second", index)
    write_references(shipped, tmp_path / "second")
    assert contents(tmp_path / "first") == contents(tmp_path / "second")
    assert contents(tmp_path / "first") != contents(tmp_path / "reseeded")


@pytest.mark.parametrize("genes", [1, 30])
def test_a_single_fragment_makes_a_cohort(tmp_path, genes):
    scenario = Scenario(samples=1, genes=genes, contigs=1, fragments=1, events=0, snps_per_gene=0)
    cohort = simulate_cohort(scenario, tmp_path)
    assert cohort.planted.empty
    assert len(read_bam(cohort.bams[0])) == 2


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("samples", 0),
        ("fragments", 2.5e6),
        ("events", 81),
        ("read_length", 10),
        ("batch_effect", float("nan")),
        ("event_kinds", ("fusion",)),
        ("protocols", ()),
        ("reference_bias", 0.9),
        ("contamination", (0, 2)),
    ],
)
def test_bad_scenarios_are_refused(name, value):
    with pytest.raises(SpliceryError, match=name):
        Scenario(**{name: value})


def test_bad_destinations_are_refused(tmp_path):
    with pytest.raises(SpliceryError, match="index"):
        write_reads(TINY, tmp_path, 2)
    (tmp_path / "file").touch()
    with pytest.raises(SpliceryError, match="directory"):
        write_references(TINY, tmp_path / "file")
