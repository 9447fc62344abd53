"""The population's SNPs and the samples' true genotypes, as VCF."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from splicery.pipeline.simulation.genome import (
    Region,
    contig_lengths,
    contig_name,
    draw_genome,
    draw_genotypes,
)
from splicery.pipeline.simulation.scenario import Scenario
from splicery.pipeline.simulation.sequence import BASES
from splicery.storage.array_types import Ints

_CALLS = np.array(["0/0", "0/1", "1/1"])
_COLUMNS = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO"]


def write_sites_vcf(regions: list[Region], path: Path) -> None:
    """Write the common SNPs, with their allele frequencies."""
    with path.open("w") as file:
        file.write(_header(regions, []))
        for region in regions:
            file.writelines(f"{site}\n" for site in _snp_sites(region))


def write_dna_vcf(scenario: Scenario, path: Path) -> None:
    """Write every sample's genotypes at the common SNPs and at the events' private SNVs."""
    regions, indexes = draw_genome(scenario), range(scenario.samples)
    genotypes = zip(*(draw_genotypes(scenario, index) for index in indexes), strict=True)
    with path.open("w") as file:
        file.write(_header(regions, [scenario.sample_name(index) for index in indexes]))
        for region, carried in zip(regions, genotypes, strict=True):
            dosages = np.sum(carried, axis=1).T
            rows = [
                *zip(region.snps.positions.tolist(), _snp_sites(region), dosages, strict=True),
                *_causal_rows(region, scenario.samples),
            ]
            for _, site, dosage in sorted(rows, key=lambda row: row[0]):
                file.write("\t".join([site, "GT", *_CALLS[dosage].tolist()]) + "\n")


def _header(regions: list[Region], samples: list[str]) -> str:
    contigs = contig_lengths(regions)
    lines = [
        "##fileformat=VCFv4.2",
        *(f"##contig=<ID={name},length={length}>" for name, length in contigs.items()),
        '##INFO=<ID=AF,Number=A,Type=Float,Description="Allele frequency in the population">',
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">',
        "\t".join([*_COLUMNS, "FORMAT", *samples] if samples else _COLUMNS),
    ]
    return "\n".join(lines) + "\n"


def _site(contig: int, position: int, reference: int, alternative: int, info: str) -> str:
    alleles = f"{BASES[reference]}\t{BASES[alternative]}"
    return f"{contig_name(contig)}\t{position + 1}\t.\t{alleles}\t.\tPASS\t{info}"


def _snp_sites(region: Region) -> Iterator[str]:
    snps = region.snps
    references = region.sequence()[snps.positions - region.start]
    for position, reference, alternative, frequency in zip(
        snps.positions, references, snps.alternatives, snps.frequencies, strict=True
    ):
        yield _site(region.contig, position, reference, alternative, f"AF={frequency}")


def _causal_rows(region: Region, samples: int) -> Iterator[tuple[int, str, Ints]]:
    for gene in region.genes:
        if gene.event and gene.causal_variant:
            position, alternative = gene.causal_variant.position, gene.causal_variant.alternative
            reference = gene.sequence[position - gene.locus.start]
            dosages = (np.arange(samples) == gene.event.sample).astype(int)
            yield position, _site(region.contig, position, reference, alternative, "."), dosages
