"""The counting rules in plain pysam, with sets in place of any cleverness."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import pysam

WITHOUT_BASES = [b"required_fields=0x9FF", b"decode_md=0"]


@dataclass
class Counts:
    junctions: Counter = field(default_factory=Counter)
    """By contig, first and last intron base, and the orientation of read 1."""
    boundaries: Counter = field(default_factory=Counter)
    """By contig, the base before the boundary, and the orientation of read 1."""
    alleles: Counter = field(default_factory=Counter)
    """By contig, position, base and strand."""


def count(path, sites=(), reference=None, min_mapq=0, keep_duplicates=True):
    """`sites` holds (contig, 1-based position)."""
    options = WITHOUT_BASES if str(path).endswith(".cram") and not sites else []
    fragments = defaultdict(list)
    opened = pysam.AlignmentFile(
        path, check_sq=False, format_options=options, reference_filename=reference
    )
    with opened as alignments:
        for number, read in enumerate(alignments.fetch(until_eof=True)):
            if read.is_unmapped or read.is_secondary or read.is_supplementary or read.is_qcfail:
                continue
            if read.mapping_quality >= min_mapq and (keep_duplicates or not read.is_duplicate):
                has_mate = read.is_paired and not read.mate_is_unmapped
                name = read.query_name if has_mate else number
                fragments[alignments.references[read.reference_id], name].append(read)
    counts = Counts()
    for (contig, _), reads in fragments.items():
        introns, boundaries, bases = {}, {}, defaultdict(list)
        # Read 1 comes last, and so decides the orientation of what both mates show.
        for read in sorted(reads, key=lambda read: not read.is_read2):
            orientation = -1 if read.is_reverse != read.is_read2 else 1
            introns |= dict.fromkeys(_introns(read), orientation)
            boundaries |= dict.fromkeys(_boundaries(read), orientation)
            for position, base in _bases(read, contig, sites):
                bases[position].append((base, "-" if read.is_reverse else "+"))
        counts.junctions.update((contig, *intron, side) for intron, side in introns.items())
        counts.boundaries.update((contig, at, side) for at, side in boundaries.items())
        counts.alleles.update(
            (contig, at, *seen[-1]) for at, seen in bases.items() if seen[0][0] == seen[-1][0]
        )
    return counts


def _introns(read):
    position = read.reference_start
    for operation, length in read.cigartuples or ():
        if operation == pysam.CREF_SKIP and length:
            yield position + 1, position + length
        if operation in (pysam.CMATCH, pysam.CDEL, pysam.CREF_SKIP, pysam.CEQUAL, pysam.CDIFF):
            position += length


def _boundaries(read):
    """Each boundary with ten aligned bases in a row across it."""
    aligned = read.get_reference_positions()
    return [low + 5 for low, high in zip(aligned, aligned[9:], strict=False) if high - low == 9]


def _bases(read, contig, sites):
    is_unique = read.mapping_quality >= 10 and (not read.has_tag("NH") or read.get_tag("NH") <= 1)
    if not (sites and read.query_sequence and is_unique) or read.is_duplicate:
        return
    sequence, qualities = read.query_sequence, read.query_qualities
    at, position = 0, read.reference_start
    for operation, length in read.cigartuples or ():
        if operation in (pysam.CMATCH, pysam.CEQUAL, pysam.CDIFF):
            for step in range(length):
                is_good = qualities is None or qualities[at + step] >= 13
                if (contig, position + step + 1) in sites and is_good:
                    yield from [(position + step + 1, sequence[at + step])] * (
                        sequence[at + step] in "ACGT"
                    )
        at += length * (operation in (0, 1, 4, 7, 8))
        position += length * (operation in (0, 2, 3, 7, 8))
