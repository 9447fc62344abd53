"""One sample's reads, region by region."""

from collections.abc import Iterator

import numpy as np

from splicery.pipeline.simulation.abundance import draw_fragment_counts, second_haplotype_chances
from splicery.pipeline.simulation.alignments import align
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
    region_genotypes = draw_genotypes(scenario, index)
    named = 0
    for region, counts, genotypes in zip(regions, region_counts, region_genotypes, strict=True):
        if not counts.any():
            continue
        transcripts = Transcripts.of(region)
        chances = second_haplotype_chances(region, index)
        fragments = draw_fragments(rng, transcripts, counts, chances, length, protocol)
        templates = transcripts.spliced(_templates(region, genotypes, index), region.start)
        calls = call_bases(rng, scenario, fragments, templates)
        names = read_names(index, named + fragments.serial)
        named += int(counts.sum())
        alignments = align(transcripts, fragments, length)
        yield encode_records(region.contig, names, fragments, alignments, calls)


def _templates(region: Region, genotypes: Bools, index: int) -> Bytes:
    """Rows for the sample's two haplotypes and for the reference."""
    templates = np.tile(region.sequence(), (3, 1))
    haplotypes, snps = np.nonzero(genotypes)
    positions = region.snps.positions[snps] - region.start
    templates[haplotypes, positions] = region.snps.alternatives[snps]
    for gene in region.genes:
        if gene.event and gene.causal_variant and gene.event.sample == index:
            variant = gene.causal_variant
            templates[1, variant.position - region.start] = variant.alternative
    return templates
