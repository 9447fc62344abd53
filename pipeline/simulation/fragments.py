"""Library preparation: which pieces of which transcripts are sequenced."""

from dataclasses import dataclass

import numpy as np

from splicery.pipeline.simulation.transcripts import Transcripts
from splicery.storage.array_types import Bools, Floats, Ints

_INSERT_IN_READ_LENGTHS = 1.9
_INSERT_SPREAD = 0.28
_DUPLICATE_RATE = 0.03
_MULTIMAPPING_RATE = 0.01
_CLIP_RATE = 0.04
_LONGEST_CLIP = 12


@dataclass(frozen=True)
class Fragments:
    """One row per aligned pair. Where there are two columns, they are the left and right mates."""

    serial: Ints
    """Numbers the region's read pairs; a secondary alignment repeats its primary's."""
    molecule: Ints
    """The row of the original that a duplicate copies, or else its own."""
    offsets: Ints
    """Where each mate begins along the transcripts, clipped bases included."""
    clipped: Ints
    """How many of each mate's last cycles are soft-clipped."""
    haplotype: Ints
    on_plus: Bools
    first_is_left: Bools
    duplicate: Bools
    multimapping: Bools
    secondary: Bools


def draw_fragments(
    rng: np.random.Generator,
    transcripts: Transcripts,
    counts: Ints,
    second_haplotype_chances: Floats,
    read_length: int,
    protocol: str,
) -> Fragments:
    """Fragments in the given number from each isoform, followed by secondary alignments."""
    primaries = np.arange(counts.sum())
    multimapping = rng.random(len(primaries)) < _MULTIMAPPING_RATE
    serial = np.concatenate([primaries, primaries[multimapping]])
    rows = np.arange(len(serial))
    secondary = rows >= len(primaries)
    duplicate = (rng.random(len(rows)) < _DUPLICATE_RATE) & ~multimapping[serial] & (rows > 0)
    # A duplicate takes its molecule from the nearest original before it.
    molecule = np.maximum.accumulate(np.where(duplicate, 0, rows))
    isoform = np.repeat(np.arange(len(counts)), counts)[serial]
    on_plus = transcripts.isoform_on_plus[isoform]
    haplotype = rng.binomial(1, second_haplotype_chances[isoform])
    clipped = rng.integers(1, _LONGEST_CLIP + 1, (len(rows), 2))
    return Fragments(
        serial=serial,
        molecule=molecule,
        offsets=_draw_offsets(rng, transcripts, isoform, read_length)[molecule],
        clipped=clipped * (rng.random(clipped.shape) < _CLIP_RATE),
        haplotype=haplotype[molecule],
        on_plus=on_plus[molecule],
        first_is_left=_draw_first_is_left(rng, on_plus, protocol)[molecule],
        duplicate=duplicate,
        multimapping=multimapping[serial],
        secondary=secondary,
    )


def _draw_offsets(
    rng: np.random.Generator, transcripts: Transcripts, isoform: Ints, read_length: int
) -> Ints:
    first, last = transcripts.isoform_offsets[isoform], transcripts.isoform_offsets[isoform + 1]
    sizes = _INSERT_IN_READ_LENGTHS * read_length * rng.lognormal(0, _INSERT_SPREAD, len(isoform))
    inserts = np.clip(sizes.astype(np.int64), read_length, last - first)
    left = rng.integers(first, last - inserts, endpoint=True)
    return np.column_stack([left, left + inserts - read_length])


def _draw_first_is_left(rng: np.random.Generator, on_plus: Bools, protocol: str) -> Bools:
    if protocol == "unstranded":
        return rng.random(len(on_plus)) < 0.5
    return on_plus if protocol == "forward" else ~on_plus
