"""Where fragments lie on the contig, as an aligner would report them."""

from dataclasses import dataclass

import numpy as np
import pysam

from splicery.pipeline.simulation.fragments import Fragments
from splicery.pipeline.simulation.transcripts import Transcripts
from splicery.storage.array_types import Bools, Ints


@dataclass(frozen=True)
class Alignments:
    """Arrays by fragment and mate, the left one first."""

    starts: Ints
    ends: Ints
    flags: Ints
    spliced: Bools
    cigars: Ints
    """BAM's packed operations along a third axis, with zeros where a read needs fewer."""


def align(transcripts: Transcripts, fragments: Fragments, read_length: int) -> Alignments:
    # The right mate is reversed, so its last cycles are on its left.
    left_clips, right_clips = fragments.clipped * (0, 1), fragments.clipped * (1, 0)
    begins = fragments.offsets + left_clips
    stops = fragments.offsets + read_length - right_clips
    first, last = transcripts.exon_at(begins), transcripts.exon_at(stops - 1)
    operations = [_packed(left_clips, pysam.CSOFT_CLIP)]
    for step in range((last - first).max() + 1):
        exons, reached = np.minimum(first + step, last), first + step <= last
        if step:
            gaps = transcripts.exon_starts[exons] - transcripts.exon_ends[exons - 1]
            operations.append(_packed(gaps * reached, pysam.CREF_SKIP))
        block_begins = np.maximum(begins, transcripts.exon_offsets[exons])
        block_stops = np.minimum(stops, transcripts.exon_offsets[exons + 1])
        operations.append(_packed((block_stops - block_begins) * reached, pysam.CMATCH))
    operations.append(_packed(right_clips, pysam.CSOFT_CLIP))
    return Alignments(
        starts=transcripts.position_at(begins, first),
        ends=transcripts.position_at(stops, last),
        flags=_flags(fragments),
        spliced=last > first,
        cigars=np.stack(operations, axis=-1),
    )


def _packed(lengths: Ints, operation: int) -> Ints:
    return np.where(lengths > 0, lengths << 4 | int(operation), 0)


def _flags(fragments: Fragments) -> Ints:
    pair = (
        int(pysam.FPAIRED | pysam.FPROPER_PAIR)
        | fragments.duplicate * int(pysam.FDUP)
        | fragments.secondary * int(pysam.FSECONDARY)
    )
    order = np.array([pysam.FREAD1, pysam.FREAD2])
    mates = np.where(fragments.first_is_left[:, None], order, order[::-1])
    flags: Ints = pair[:, None] | mates | np.array([pysam.FMREVERSE, pysam.FREVERSE])
    return flags
