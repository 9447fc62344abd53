"""Each difference from FRASER 2.6.1's counts follows from a rule in docs/counting.md."""

from collections import Counter, defaultdict

import pysam
import pytest

from tests.helpers import local_cohort, read_tsv, sheet_of

LEFT_OUT = "secondary, supplementary and QC-failed records are left out"
LONE_MATE = "a read counts without its mate"
ANCHOR = "a non-split read has one aligned block with 5 nt on each side"

# By how much each case's split and non-split counts differ from FRASER's, and by which rule.
DIFFERENCES = {
    "split_secondary": (-1, 0, LEFT_OUT),
    "split_supplementary": (-1, 0, LEFT_OUT),
    "split_qcfail": (-1, 0, LEFT_OUT),
    "split_primary_plus_secondary": (-1, 0, LEFT_OUT),
    "nonsplit_secondary": (0, -1, LEFT_OUT),
    "nonsplit_supplementary": (0, -1, LEFT_OUT),
    "nonsplit_qcfail": (0, -1, LEFT_OUT),
    "nonsplit_primary_plus_secondary": (0, -1, LEFT_OUT),
    "nonsplit_supplementary_third_record": (0, -1, LEFT_OUT),
    "split_mate_unmapped": (1, 0, LONE_MATE),
    "split_mate_absent": (1, 0, LONE_MATE),
    "split_mate_other_chr": (1, 0, LONE_MATE),
    "split_unpaired_flag": (1, 0, LONE_MATE),
    "nonsplit_intron_side_4": (0, -1, ANCHOR),
    "nonsplit_exon_side_4": (0, -1, ANCHOR),
    "nonsplit_del2": (0, -1, ANCHOR),
    "nonsplit_mates_abut": (0, -1, ANCHOR),
    "mixed_alt_site_plus4": (0, -1, ANCHOR),
    "mixed_2nt_intron": (0, -1, ANCHOR),
}


def counts_of(table, column):
    keys = zip(table["seqnames"], table["start"], table["end"], table["strand"], strict=True)
    return Counter(dict(zip(keys, table[column], strict=True)))


def our_counts(path, strand, store):
    cohort = local_cohort(store)
    cohort.count(sheet_of({"a": path}, strand=[strand]))
    tables = cohort.table("junctions"), cohort.table("sites")
    if strand == "unstranded":
        tables = [table.assign(strand="*") for table in tables]
    return [counts_of(table, "a") for table in tables]


def fraser_counts(folder, name, column):
    tables = (read_tsv(folder / f"{name}.{kind}.tsv.gz") for kind in ("split", "nonsplit"))
    return [counts_of(table, column or table.columns[-1]) for table in tables]


@pytest.mark.parametrize(
    ("layout", "strand"),
    [("single", "unstranded"), *(("paired", s) for s in ("unstranded", "forward", "reverse"))],
)
def test_edge_cases(shared, tmp_path, layout, strand):
    folder = shared / "reference/fraser/counting/edge_cases"
    ours = our_counts(folder / f"{layout}.bam", strand, tmp_path)
    theirs = fraser_counts(folder, f"{layout}_{strand}", None)
    cases = read_tsv(folder / "cases.tsv.gz").dropna(subset=f"{layout}_split")
    expected = {case: change[:2] for case, change in DIFFERENCES.items()}
    if strand != "unstranded":
        # FRASER loses a pair whose mates lie on one strand, but only in a stranded library.
        expected["split_same_strand"] = (1, 0)
    for case in cases.itertuples():
        found = [
            [own[key] - other[key] for key in own | other if abs(key[1] - case.start) < 2000]
            for own, other in zip(ours, theirs, strict=True)
        ]
        wanted = [[change] if change else [] for change in expected.get(case.case, (0, 0))]
        if case.case == "mixed_2nt_intron":
            # The tiny intron's own second site loses the read too.
            wanted[1] *= 2
        assert [[change for change in each if change] for each in found] == wanted, case.case


def by_fraser_rules(path, sign, sites):
    """What FRASER counts, from its documented behaviour, beside what the rules here change."""
    fragments = defaultdict(list)
    with pysam.AlignmentFile(path, check_sq=False) as alignments:
        for read in alignments.fetch(until_eof=True):
            mates = tuple(sorted((read.reference_start, read.next_reference_start)))
            key = (
                alignments.references[read.reference_id],
                read.query_name,
                read.is_secondary,
                mates,
            )
            fragments[key].append(read)
    split, nonsplit = Counter(), Counter()
    for (contig, _, is_secondary, _), reads in fragments.items():
        side = sign * (-1 if reads[0].is_reverse != reads[0].is_read2 else 1)
        strand = "*+-"[side]
        introns = {intron for read in reads for intron in alignments.find_introns([read])}
        for start, end in introns:
            split[contig, start + 1, end, strand] += (not is_secondary) - (len(reads) == 2)
        aligned = [set(read.get_reference_positions()) for read in reads]
        either = set.union(*aligned)
        for key in sites:
            if key[0] == contig and key[3] == strand and {key[1] - 3, key[1] + 2} & either:
                ours = any(each >= set(range(key[1] - 5, key[1] + 5)) for each in aligned)
                theirs = len(either & set(range(key[1] - 6, key[1] + 6))) >= 10
                nonsplit[key] += (ours and not is_secondary) - theirs
    return split, nonsplit


@pytest.mark.parametrize("sample", ["sample1", "sample2", "sample3"])
@pytest.mark.parametrize(("strand", "sign"), [("unstranded", 0), ("reverse", -1)])
def test_real_reads(shared, tmp_path, sample, strand, sign):
    folder = shared / "reference/fraser/counting/kremer"
    ours = our_counts(folder / f"{sample}.bam", strand, tmp_path)
    theirs = fraser_counts(folder, f"paired_{strand}", sample)
    sites = ours[1].keys() & theirs[1].keys()
    changes = by_fraser_rules(folder / f"{sample}.bam", sign, sites)
    assert len(sites) > 40
    for keys, own, other, change in zip(
        (ours[0] | theirs[0], sites), ours, theirs, changes, strict=True
    ):
        assert {key: own[key] - other[key] for key in keys} == {key: change[key] for key in keys}
