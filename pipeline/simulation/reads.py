"""One sample's reads, region by region."""

from collections.abc import Iterator

import numpy as np

from splicery.pipeline.simulation.abundance import draw_fragment_counts, second_haplotype_chances
from splicery.pipeline.simulation.alignments import align
from splicery.pipeline.simulation.alleles import contaminated, imbalanced, mapped
from splicery.pipeline.simulation.fragments import draw_fragments
from splicery.pipeline.simulation.genome import Region, draw_genome, draw_genotypes
from splicery.pipeline.simulation.records import encode_records
from splicery.pipeline.simulation.scenario import Scenario
from splicery.pipeline.simulation.sequencer import call_bases, read_names
from splicery.pipeline.simulation.transcripts import Transcripts
from splicery.storage.array_types import Bools, Bytes, Ints


def draw_records(scenario: Scenario, index: int) -> Iterator[tuple[Bytes, Ints]]:
    """Batches of BAM records in coordinate order, each with its records' end offsets."""
    rng, regions = scenario.random("reads", index), draw_genome(scenario)
    length, protocol = scenario.read_length, scenario.protocol(index)
    region_counts = draw_fragment_counts(rng, scenario, regions, index)
    # A stream of its own, so that these effects leave all else in the reads as it is.
    allele_rng, donors = scenario.random("alleles", index), (index, index + 1)
    region_genotypes = map(
        np.vstack, zip(*(draw_genotypes(scenario, d) for d in donors), strict=True)
    )
    named = 0
    for region, counts, genotypes in zip(regions, region_counts, region_genotypes, strict=True):
        if not counts.any():
            continue
        transcripts = Transcripts.of(region)
        chances = imbalanced(allele_rng, scenario, region, second_haplotype_chances(region, index))
        fragments = draw_fragments(rng, transcripts, counts, chances, length, protocol)
        templates = transcripts.spliced(_templates(region, genotypes, index), region.start)
        fragments = contaminated(allele_rng, fragments, scenario.foreign_share(index))
        if scenario.reference_bias:
            fragments = mapped(allele_rng, scenario, region, transcripts, templates, fragments)
        if not len(fragments.serial):
            continue
        calls = call_bases(rng, scenario, fragments, templates)
        names = read_names(index, named + fragments.serial)
        named += int(counts.sum())
        alignments = align(transcripts, fragments, length)
        yield encode_records(region.contig, names, fragments, alignments, calls)


def _templates(region: Region, genotypes: Bools, index: int) -> Bytes:
    """Rows for the sample's two haplotypes, its contaminant's two, and the reference."""
    templates = np.tile(region.sequence(), (len(genotypes) + 1, 1))
    haplotypes, snps = np.nonzero(genotypes)
    positions = region.snps.positions[snps] - region.start
    templates[haplotypes, positions] = region.snps.alternatives[snps]
    for gene in region.genes:
        if gene.event and gene.causal_variant and gene.event.sample == index:
            variant = gene.causal_variant
            templates[1, variant.position - region.start] = variant.alternative
    return templates
