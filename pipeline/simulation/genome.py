"""What all samples share: the genes, their usual expression and the population's SNPs."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import cycle

import numpy as np

from splicery.pipeline.simulation.genes import Event, Gene, draw_gene, draw_snp_positions
from splicery.pipeline.simulation.scenario import Scenario
from splicery.storage.array_types import Bools, Bytes, Floats, Ints

# Enough genes to hide NumPy's cost per call, and few enough that their reads take little memory.
_GENES_PER_REGION = 8


@dataclass(frozen=True)
class Snps:
    positions: Ints
    alternatives: Bytes
    frequencies: Floats


@dataclass(frozen=True)
class Region:
    """Neighbouring genes. No read leaves its region, so each is sorted and written alone."""

    contig: int
    genes: list[Gene]
    expression: Floats
    snps: Snps

    @property
    def start(self) -> int:
        return self.genes[0].locus.start

    @property
    def end(self) -> int:
        return self.genes[-1].locus.end

    def sequence(self) -> Bytes:
        return np.concatenate([gene.sequence for gene in self.genes])


def contig_name(contig: int) -> str:
    return f"chr{contig + 1}"


def contig_lengths(regions: list[Region]) -> dict[str, int]:
    return {contig_name(region.contig): region.end for region in regions}


# Cached, because a worker writes many samples of one scenario.
@lru_cache(maxsize=1)
def draw_genome(scenario: Scenario) -> list[Region]:
    """Regions that tile the contigs, in order."""
    rng = scenario.random("genome")
    expression = rng.lognormal(0, 1, scenario.genes)
    events = _draw_events(rng, scenario, expression)
    regions = []
    for contig, numbers in enumerate(np.array_split(np.arange(scenario.genes), scenario.contigs)):
        genes: list[Gene] = []
        for number in numbers.tolist():
            start = genes[-1].locus.end if genes else 0
            genes.append(draw_gene(rng, number, start, events.get(number)))
        for first in range(0, len(genes), _GENES_PER_REGION):
            part = slice(first, first + _GENES_PER_REGION)
            snps = _draw_snps(rng, genes[part], scenario.snps_per_gene)
            regions.append(Region(contig, genes[part], expression[numbers[part]], snps))
    return regions


def draw_genotypes(scenario: Scenario, index: int) -> list[Bools]:
    """For each region, whether each of a sample's two haplotypes (rows) carries each SNP."""
    rng = scenario.random("genotypes", index)
    frequencies = (region.snps.frequencies for region in draw_genome(scenario))
    return [rng.random((2, len(frequency))) < frequency for frequency in frequencies]


def _draw_events(
    rng: np.random.Generator, scenario: Scenario, expression: Floats
) -> dict[int, Event]:
    well_expressed = np.argsort(-expression)[: max(scenario.events, scenario.genes // 5)]
    genes = rng.choice(well_expressed, scenario.events, replace=False).tolist()
    samples = cycle(rng.permutation(scenario.samples).tolist())
    return {
        gene: Event(sample, kind, round(rng.uniform(0.3, 0.7), 2))
        for gene, sample, kind in zip(genes, samples, cycle(scenario.event_kinds), strict=False)
    }


def _draw_snps(rng: np.random.Generator, genes: list[Gene], per_gene: int) -> Snps:
    positions = [draw_snp_positions(rng, gene, per_gene) for gene in genes]
    references = np.concatenate(
        [gene.sequence[at - gene.locus.start] for gene, at in zip(genes, positions, strict=True)]
    )
    alternatives = references ^ rng.integers(1, 4, len(references), dtype=np.uint8)
    frequencies = np.round(0.05 + 0.9 * rng.beta(1.2, 2.2, len(references)), 3)
    return Snps(np.concatenate(positions), alternatives, frequencies)
