"""The genome as FASTA and its genes as GTF."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import numpy as np
import pysam

from splicery.pipeline.simulation.genes import Gene
from splicery.pipeline.simulation.genome import Region, contig_name
from splicery.pipeline.simulation.sequence import BASES
from splicery.pipeline.simulation.structure import Isoform, Role

_LINE_LENGTH = 60
_LETTERS = bytes.maketrans(bytes(range(len(BASES))), BASES.encode())


def write_fasta(regions: list[Region], path: Path) -> None:
    """Write the genome and its index."""
    with path.open("wb") as file:
        for contig, parts in groupby(regions, lambda region: region.contig):
            bases = np.concatenate([part.sequence() for part in parts])
            text = bases.tobytes().translate(_LETTERS)
            file.write(f">{contig_name(contig)}\n".encode())
            starts = range(0, len(text), _LINE_LENGTH)
            file.writelines(text[start : start + _LINE_LENGTH] + b"\n" for start in starts)
    pysam.faidx(str(path))


def write_gtf(regions: list[Region], path: Path) -> None:
    """Write the main and alternative isoforms. Noise and planted events stay unannotated."""
    with path.open("w") as file:
        for region in regions:
            for gene in region.genes:
                file.writelines(_gene_rows(contig_name(region.contig), gene))


def _gene_rows(contig: str, gene: Gene) -> Iterator[str]:
    def row(feature: str, start: int, end: int, attributes: str, frame: int | str = ".") -> str:
        place = f"{start + 1}\t{end}\t.\t{gene.locus.strand}\t{frame}"
        return f"{contig}\tsplicery\t{feature}\t{place}\t{attributes}\n"

    gene_id = f"SIMG{gene.number + 1:06}"
    of_gene = f'gene_id "{gene_id}"; gene_name "{gene.name}"; gene_type "protein_coding";'
    main = gene.isoforms[0]
    yield row("gene", main.edges[0], main.edges[-1], of_gene)
    annotated = [main, *(each for each in gene.isoforms if each.role is Role.ALTERNATIVE)]
    for number, isoform in enumerate(annotated, 1):
        of_transcript = f'{of_gene} transcript_id "{gene_id}T{number}";'
        yield row("transcript", isoform.edges[0], isoform.edges[-1], of_transcript)
        for start, end in _transcribed_order(gene, isoform):
            yield row("exon", start, end, of_transcript)
        if isoform is main:
            for start, end, frame in _coding_parts(gene):
                yield row("CDS", start, end, of_transcript, frame)


def _transcribed_order(gene: Gene, isoform: Isoform) -> list[tuple[int, int]]:
    return sorted(isoform.exons, reverse=gene.locus.strand == "-")


def _coding_parts(gene: Gene) -> Iterator[tuple[int, int, int]]:
    translated = 0
    for exon_start, exon_end in _transcribed_order(gene, gene.isoforms[0]):
        start, end = max(exon_start, gene.coding.start), min(exon_end, gene.coding.stop)
        yield start, end, -translated % 3
        translated += end - start
