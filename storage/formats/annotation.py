"""Genes, exons and coding spans from a GTF or GFF3 file."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from splicery.storage.files import Location
from splicery.storage.formats.annotation_records import Part, read_records
from splicery.storage.formats.reading import mistake

_GENE_IDENTITY = ["contig", "strand", "gene_id"]


@dataclass(frozen=True)
class Annotation:
    """Coordinates are 1-based and inclusive. Strands are +1, -1, or 0 for unknown."""

    genes: pd.DataFrame
    """contig, start, end, strand, gene_id, name. A gene spans its exons."""
    exons: pd.DataFrame
    """gene (a row of `genes`), transcript (a code), start, end; by transcript, then start."""
    coding: pd.DataFrame
    """transcript, start, end: the span of each CDS, with its stop codon."""

    def introns(self) -> pd.DataFrame:
        """Each gene's distinct introns: contig, start, end, strand, gene."""
        gene, transcript, start, end = (
            self.exons[name].to_numpy() for name in ("gene", "transcript", "start", "end")
        )
        gaps = pd.DataFrame({"start": end[:-1] + 1, "end": start[1:] - 1, "gene": gene[1:]})
        is_intron = (transcript[:-1] == transcript[1:]) & (gaps["start"] <= gaps["end"])
        introns: pd.DataFrame = gaps[is_intron].drop_duplicates()
        introns = introns.sort_values(["gene", "start", "end"])
        introns = introns.join(self.genes[["contig", "strand"]], on="gene")
        return introns[["contig", "start", "end", "strand", "gene"]].reset_index(drop=True)


def read_annotation(location: Location) -> Annotation:
    """Read a GTF or GFF3 file, told apart by content."""
    parts, owners = read_records(location)
    owners["gene"] = owners.groupby(_GENE_IDENTITY, sort=False).ngroup()
    transcript_of_owner = owners.groupby(["gene", "transcript_id"], sort=False).ngroup()
    owner = parts.pop("owner").to_numpy()
    parts["transcript"] = transcript_of_owner.to_numpy(np.int32)[owner]
    parts["gene"] = owners["gene"].to_numpy(np.int32)[owner]

    exons = _exons(parts)
    if exons.empty:
        raise mistake(location, "has no exon lines. A GTF or GFF3 gene annotation is needed")
    labels = owners.groupby("gene")[[*_GENE_IDENTITY, "name"]].first()
    genes = _spans(exons, "gene").join(labels)
    genes["name"] = genes["name"].fillna(genes["gene_id"])
    exons["gene"] = genes.index.get_indexer(pd.Index(exons["gene"])).astype(np.int32)
    genes = genes[["contig", "start", "end", "strand", "gene_id", "name"]]
    return Annotation(genes.reset_index(drop=True), exons, _coding(parts))


def _exons(parts: pd.DataFrame) -> pd.DataFrame:
    # Gene finders and bacterial annotations give a transcript CDS lines alone.
    stands_in = (parts["kind"] == Part.CDS) & ~_in_transcript_with(parts, Part.EXON)
    is_exon = (parts["kind"] == Part.EXON) | stands_in
    exons = parts.loc[is_exon, ["gene", "transcript", "start", "end"]]
    return exons.sort_values(["transcript", "start"]).drop_duplicates(ignore_index=True)


def _coding(parts: pd.DataFrame) -> pd.DataFrame:
    # GFF3 counts the stop codon in the CDS, whereas GTF lists it apart.
    is_coding = (parts["kind"] != Part.EXON) & _in_transcript_with(parts, Part.CDS)
    return _spans(parts[is_coding], "transcript").reset_index()


def _in_transcript_with(parts: pd.DataFrame, kind: Part) -> "pd.Series[bool]":
    return parts["transcript"].isin(parts.loc[parts["kind"] == kind, "transcript"].unique())


def _spans(parts: pd.DataFrame, by: str) -> pd.DataFrame:
    return parts.groupby(by).agg(start=("start", "min"), end=("end", "max"))
