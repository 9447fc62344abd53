"""A gene's DNA along its own strand: random, with splice motifs and an open reading frame."""

import numpy as np

from splicery.pipeline.simulation.structure import FLANK, Isoform
from splicery.storage.array_types import Bytes, Ints

# In this order, a base's complement is 3 minus its code.
BASES = "ACGT"
A, C, G, T = range(4)

# Capitals are always kept, and the other bases with the chance below.
_DONOR, _DONOR_OFFSET = "cagGTaagt", -3
_ACCEPTOR, _ACCEPTOR_OFFSET = "tttctttctttttccCAGg", -18
_CONSERVATION = 0.75


def draw_sequence(rng: np.random.Generator, isoforms: list[Isoform], coding: range) -> Bytes:
    """Base codes for the gene and its flanks."""
    main = isoforms[0]
    sequence = rng.integers(4, size=main.edges[-1] + FLANK, dtype=np.uint8)
    donors = {edge for isoform in isoforms for edge in isoform.edges[1:-1:2]}
    acceptors = {edge for isoform in isoforms for edge in isoform.edges[2::2]}
    _write_motif(rng, sequence, np.array(sorted(donors)) + _DONOR_OFFSET, _DONOR)
    _write_motif(rng, sequence, np.array(sorted(acceptors)) + _ACCEPTOR_OFFSET, _ACCEPTOR)
    _open_reading_frame(sequence, main, coding)
    return sequence


def draw_coding_span(rng: np.random.Generator, main: Isoform) -> range:
    """From the start codon, in the first exon, up to the stop codon, in the last."""
    five_prime, three_prime = rng.integers((40, 100), (100, 200)).tolist()
    length = sum(end - start for start, end in main.exons) - five_prime - three_prime
    return range(main.edges[0] + five_prime, main.edges[-1] - three_prime - length % 3)


def plant_causal_variant(sequence: Bytes, main: Isoform, planted: Isoform) -> tuple[int, int]:
    """The position and alternative base of an SNV that explains the planted isoform."""
    lost_donors = set(main.edges[1::2]) - set(planted.edges)
    lost_acceptors = set(main.edges[::2]) - set(planted.edges)
    if lost_donors:
        return lost_donors.pop(), A
    if lost_acceptors:
        return lost_acceptors.pop() - 1, A
    # A pseudoexon loses no site. Its donor has GT already, and lacks only the G at +5.
    (donor,) = set(planted.edges[1::2]) - set(main.edges)
    sequence[donor + _DONOR_OFFSET :][: len(_DONOR)] = _codes(_DONOR)
    sequence[donor + 4] = C
    return donor + 4, G


def _codes(text: str) -> Bytes:
    return np.array([BASES.index(base) for base in text.upper()], np.uint8)


def _write_motif(rng: np.random.Generator, sequence: Bytes, starts: Ints, motif: str) -> None:
    positions = starts[:, None] + np.arange(len(motif))
    kept = rng.random(positions.shape) < [1 if base.isupper() else _CONSERVATION for base in motif]
    sequence[positions] = np.where(kept, _codes(motif), sequence[positions])


def _open_reading_frame(sequence: Bytes, main: Isoform, coding: range) -> None:
    exonic = np.concatenate([np.arange(start, end) for start, end in main.exons])
    codons = exonic[(exonic >= coding.start) & (exonic < coding.stop)].reshape(-1, 3)
    first, second, third = sequence[codons].T
    # TAA, TAG and TGA. Their middle base is never one of a motif's fixed bases.
    stops = (first == T) & (second + third <= G) & (second != C) & (third != C)
    sequence[codons[stops, 1]] = C
    sequence[codons[0]] = A, T, G
    sequence[coding.stop : coding.stop + 3] = T, A, A
