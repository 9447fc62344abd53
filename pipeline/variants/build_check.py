"""Refusing a VCF, an annotation and a genome that are not of one build."""

from collections import Counter
from collections.abc import Collection, Mapping

from splicery.pipeline.contigs import check_lengths
from splicery.storage.errors import SpliceryError, some_of
from splicery.storage.formats.fasta import Genome

# On another build, three REFs in four differ, and nearly all splice sites are weak.
_MOST_WRONG_REFS = 0.1
_MOST_WEAK_SITES = 0.5
_LEAST_SITES = 10


def check_shared_contigs(names: Collection[str], what: str, genome: Genome) -> None:
    if not any(map(genome.length, names)):
        raise SpliceryError(
            f"{what} shares no contig with the FASTA. It has {some_of(names)}; "
            f"the FASTA has {some_of(genome.lengths)}"
        )


def check_contig_lengths(lengths: Mapping[str, int], what: str, genome: Genome) -> None:
    for name, length in lengths.items():
        if known := genome.length(name):
            check_lengths(name, {length: what, known: "the FASTA"})


def check_so_far(tally: Counter[str]) -> None:
    """One stray REF is noted in its row; more than a few mean another build."""
    wrong, compared = tally["wrong_ref"], tally["wrong_ref"] + tally["right_ref"]
    if wrong > max(1, _MOST_WRONG_REFS * compared) or wrong == compared > 0:
        raise SpliceryError(
            f"the genome builds differ: REF is not what the FASTA has for {wrong:,} of "
            f"{compared:,} variants. Give the genome that the VCF was called on"
        )
    weak, sites = tally["weak_sites"], tally["sites"]
    if sites >= _LEAST_SITES and weak > _MOST_WEAK_SITES * sites:
        raise SpliceryError(
            f"the genome builds differ: {weak:,} of {sites:,} annotated splice sites look like "
            "none in the FASTA. Give the annotation of this genome"
        )


def check_at_end(tally: Counter[str], genome: Genome) -> None:
    if tally["unknown_contig"] == tally["alleles"] > 0:
        raise SpliceryError(
            f"no variant is on a contig of the FASTA, which has {some_of(genome.lengths)}"
        )
