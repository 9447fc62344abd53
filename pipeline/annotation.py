"""The gene annotation: kept in the store, and looked up by a cohort's loci."""

import functools
from dataclasses import dataclass

import numpy as np
import pandas as pd

from splicery.pipeline.contigs import Contigs
from splicery.pipeline.job import Job
from splicery.pipeline.search import find_overlaps, find_pairs
from splicery.storage import files, schema
from splicery.storage.array_types import Array, Ints
from splicery.storage.dataset import Dataset, Table
from splicery.storage.formats.annotation import read_annotation
from splicery.storage.loci import locus
from splicery.storage.store import Store, key_of


def store_annotation(job: Job, location: files.Location) -> str:
    """Copy a GTF or GFF3 file into the store, once, and return its key."""
    key = key_of(files.identity(location))
    if job.store.find("annotation", key) is None:
        annotation, dataset = read_annotation(location), job.store.draft("annotation", key)
        genes, introns = annotation.genes, annotation.introns()
        contigs = pd.Index(genes["contig"].unique())
        for variable, table in ((schema.gene_spans, genes), (schema.introns, introns)):
            dataset.put_table(variable, table.assign(contig=contigs.get_indexer(table["contig"])))
        dataset.put_table(schema.exons, annotation.exons)
        dataset.put_table(schema.coding, annotation.coding)
        dataset.put(schema.contig_name, contigs.to_numpy(object))
        dataset.put(schema.gene_name, genes["name"].to_numpy(object))
        dataset.put(schema.gene_id, genes["gene_id"].to_numpy(object))
        dataset.finish(source=files.redacted(files.absolute(location)))
    return key


@dataclass(frozen=True)
class Ranges:
    """Stranded ranges of loci, sorted, each with its gene."""

    lows: Ints
    highs: Ints
    strands: Ints
    genes: Ints

    @classmethod
    def sorted(cls, lows: Ints, highs: Ints, strands: Ints, genes: Ints) -> "Ranges":
        on_known_contig = np.flatnonzero(lows >= 0)
        order = on_known_contig[np.lexsort((highs[on_known_contig], lows[on_known_contig]))]
        return cls(lows[order], highs[order], strands[order], genes[order])

    def overlaps(self, lows: Ints, highs: Ints, strands: Ints) -> tuple[Ints, Ints]:
        """Pairs of a query and a row that overlap, on one strand unless either is unknown."""
        queries, rows = find_overlaps(lows, highs, self.lows, self.highs)
        agree = strands[queries] * self.strands[rows] >= 0
        return queries[agree], rows[agree]


class Genes:
    """An annotation on a cohort's contigs."""

    def __init__(self, dataset: Dataset, contigs: Contigs) -> None:
        self.dataset = dataset
        self.contig_names = dataset.read(schema.contig_name)
        self._contig_index = contigs.indexes(self.contig_names)

    @classmethod
    def load(cls, store: Store, key: str | None, contigs: Contigs) -> "Genes | None":
        return cls(store.get("annotation", key), contigs) if key else None

    @functools.cached_property
    def names(self) -> Array:
        return self.dataset.read(schema.gene_name)

    @functools.cached_property
    def spans(self) -> Ranges:
        table = self.dataset.read_table(schema.gene_spans)
        return self._ranges(table | {"gene": np.arange(len(table["start"]))})

    @functools.cached_property
    def introns(self) -> Ranges:
        return self._ranges(self.dataset.read_table(schema.introns))

    def intron_strands(self, lows: Ints, highs: Ints) -> Ints:
        """The strand of each annotated intron; 0 if it is novel, or annotated on both."""
        strands = np.zeros(len(lows), np.int8)
        for strand, (table_lows, table_highs) in self._introns_by_strand.items():
            strands += np.int8(strand) * (find_pairs(lows, highs, table_lows, table_highs) >= 0)
        return strands

    def span_strands(self, lows: Ints, highs: Ints) -> Ints:
        """The strand of the genes that each range overlaps, if they agree."""
        queries, rows = self.spans.overlaps(lows, highs, np.zeros(len(lows), np.int8))
        strands = np.zeros(len(lows), np.int8)
        for strand in (1, -1):
            strands[np.unique(queries[self.spans.strands[rows] == strand])] += np.int8(strand)
        return strands

    def owners(self, lows: Ints, highs: Ints, strands: Ints) -> tuple[Ints, Ints]:
        """Pairs of a junction and its gene.

        Those are the genes that share a splice site with it or, failing any, that it overlaps.
        So a gene nested in an intron is not blamed for its host's splicing.
        """
        introns, junctions, genes = self.introns, [], []
        for own, annotated in ((lows, introns.lows), (highs, introns.highs)):
            sites = Ranges.sorted(annotated, annotated, introns.strands, introns.genes)
            queries, rows = sites.overlaps(own, own, strands)
            junctions.append(queries)
            genes.append(sites.genes[rows])
        rest = np.setdiff1d(np.arange(len(lows)), np.concatenate(junctions))
        queries, rows = self.spans.overlaps(lows[rest], highs[rest], strands[rest])
        return (
            np.concatenate([*junctions, rest[queries]]),
            np.concatenate([*genes, self.spans.genes[rows]]),
        )

    @functools.cached_property
    def _introns_by_strand(self) -> dict[int, tuple[Ints, Ints]]:
        chosen = {strand: self.introns.strands == strand for strand in (1, -1)}
        return {
            s: (self.introns.lows[rows], self.introns.highs[rows]) for s, rows in chosen.items()
        }

    def _ranges(self, table: Table) -> Ranges:
        contig = self._contig_index[table["contig"]]
        lows, highs = locus(contig, table["start"]), locus(contig, table["end"])
        return Ranges.sorted(lows, highs, table["strand"], table["gene"])
