"""How many fragments each isoform yields in one sample, and from which haplotype."""

import numpy as np

from splicery.pipeline.simulation.genes import Gene
from splicery.pipeline.simulation.genome import Region
from splicery.pipeline.simulation.scenario import Scenario
from splicery.pipeline.simulation.structure import Role
from splicery.storage.array_types import Floats, Ints

# Log odds against the main isoform: the mean, the spread between genes, and the spread between
# samples as a multiple of the scenario's overdispersion.
_LOG_ODDS = {
    Role.MAIN: (0.0, 0.0, 0.0),
    Role.ALTERNATIVE: (-0.9, 0.7, 1.0),
    Role.NOISE: (-6.0, 0.7, 3.0),
    Role.UNSPLICED: (-4.0, 0.4, 1.0),
    Role.PLANTED: (-np.inf, 0.0, 0.0),
}
_EXPRESSION_SPREAD = 0.25


def draw_fragment_counts(
    rng: np.random.Generator, scenario: Scenario, regions: list[Region], index: int
) -> list[Ints]:
    """For each region, the number of fragments from each of its isoforms."""
    genes = [gene for region in regions for gene in region.genes]
    odds = _draw_odds(rng, scenario, genes, index)
    expression = np.concatenate([region.expression for region in regions])
    expression *= rng.lognormal(0, _EXPRESSION_SPREAD, len(genes))
    weights = np.concatenate(
        [
            level * _shares(gene, gene_odds, index) * _fragment_starts(gene, scenario.read_length)
            for gene, gene_odds, level in zip(genes, odds, expression, strict=True)
        ]
    )
    counts = rng.multinomial(scenario.fragments, weights / weights.sum())
    sizes = [sum(len(gene.isoforms) for gene in region.genes) for region in regions]
    return np.split(counts, np.cumsum(sizes[:-1], dtype=int))


def second_haplotype_chances(region: Region, index: int) -> Floats:
    """For each isoform, the chance that a transcript is from the haplotype with causal SNVs."""
    chances = []
    for gene in region.genes:
        moved = _moved_fraction(gene, index)
        # That haplotype makes every aberrant transcript, and normal ones up to its half.
        normal = max(0.5 - moved, 0) / (1 - moved)
        chances += [1 if isoform.role is Role.PLANTED else normal for isoform in gene.isoforms]
    return np.array(chances)


def _draw_odds(
    rng: np.random.Generator, scenario: Scenario, genes: list[Gene], index: int
) -> list[Floats]:
    roles = [isoform.role for gene in genes for isoform in gene.isoforms]
    mean, gene_spread, sample_spread = np.array([_LOG_ODDS[role] for role in roles]).T
    batch_spread = scenario.batch_effect * (sample_spread > 0)
    log_odds = (
        scenario.random("isoforms").normal(mean, gene_spread)
        + scenario.random("batch", scenario.batch(index)).normal(0, batch_spread)
        + rng.normal(0, scenario.overdispersion * sample_spread)
    )
    sizes = [len(gene.isoforms) for gene in genes]
    return np.split(np.exp(log_odds), np.cumsum(sizes[:-1], dtype=int))


def _moved_fraction(gene: Gene, index: int) -> float:
    return gene.event.fraction if gene.event and gene.event.sample == index else 0


def _shares(gene: Gene, odds: Floats, index: int) -> Floats:
    moved = _moved_fraction(gene, index)
    shares: Floats = odds * ((1 - moved) / odds.sum())
    shares[-1] += moved
    return shares


def _fragment_starts(gene: Gene, read_length: int) -> list[int]:
    # Longer molecules yield more fragments; without this, retention would look rarer than it is.
    lengths = (sum(isoform.edges[1::2]) - sum(isoform.edges[::2]) for isoform in gene.isoforms)
    return [length - 2 * read_length for length in lengths]
