"""The splice graph of a cohort's common junctions, and its LSVs by MAJIQ's rules."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from splicery.pipeline.annotation import Genes
from splicery.pipeline.correction.lsvs.exons import UNKNOWN, annotated_exons, exons_of
from splicery.pipeline.counting.cohort.rows import Rows
from splicery.pipeline.selection import strand_symbols
from splicery.storage import schema
from splicery.storage.array_types import Array, Ints
from splicery.storage.loci import contig_of, locus, position_of


@dataclass(frozen=True)
class Graph:
    """Junctions outside the genes belong to a stand-in gene for their contig and strand."""

    genes: pd.DataFrame
    """`id`, `name`, `contig` and `strand`."""
    sites: pd.DataFrame
    """In order within each gene: `gene`, `position` in the exon, `opens`, `row`, and the `exon`
    with its `low` and `high` end."""
    junctions: pd.DataFrame
    """The `left` and `right` site, and the `row` in the counts."""

    def introns(self) -> pd.DataFrame:
        """The stretches between exons that no splice site interrupts, as `left` and `right`."""
        gene, opens, exon = (self.sites[name].to_numpy() for name in ("gene", "opens", "exon"))
        is_intron = ~opens[:-1] & opens[1:] & (gene[:-1] == gene[1:]) & (exon[:-1] != exon[1:])
        left = np.flatnonzero(is_intron)
        return pd.DataFrame({"left": left, "right": left + 1})

    def lsvs(self, retained: pd.DataFrame) -> pd.DataFrame:
        """A row for each connection of each LSV, in the order of the genome."""
        links = pd.concat([self.junctions, retained.assign(row=-1)], ignore_index=True)
        left, right = (self.sites.loc[links[end]].reset_index() for end in ("left", "right"))
        genes = self.genes.loc[left["gene"]].reset_index()
        is_plus = genes["strand"] >= 0
        left_reach = right["exon"].groupby(left["exon"]).transform("nunique")
        right_reach = left["exon"].groupby(right["exon"]).transform("nunique")
        # An event that reaches one exon repeats part of that exon's; if both do, the source stays.
        is_mutual = (left_reach == 1) & (right_reach == 1)
        shared = genes.assign(
            row=links["row"], start=left["position"] + 1, end=right["position"] - 1
        )
        events = [
            _events(shared, own, is_source)[(reach > 1) | (is_mutual & is_source)]
            for own, reach, is_source in (
                (left, left_reach, is_plus),
                (right, right_reach, ~is_plus),
            )
        ]
        table = pd.concat(events, ignore_index=True)
        table["first"] = table.groupby("event")["start"].transform("min")
        table = table[table.duplicated("event", keep=False)]
        table = table.sort_values(["contig", "first", "event", "is_intron", "start", "end"])
        return table.assign(lsv=_identifiers(table))


def build_graph(
    junctions: Rows, site_rows: tuple[Ints, Ints], contigs: Array, annotation: Genes | None
) -> Graph:
    genes, rows, owners = _genes(junctions, contigs, annotation)
    # The lowest bit puts an exon's first base before its last, even where they are one.
    lefts = locus(owners, position_of(junctions.loci[rows]) - 1) << 1 | 1
    rights = locus(owners, position_of(junctions.tails[rows]) + 1) << 1
    keys, first, index = np.unique(np.append(lefts, rights), return_index=True, return_inverse=True)
    loci, opens, none = keys >> 1, keys & 1 == 0, np.empty(0, np.int64)
    in_gene = (genes["name"] != "").to_numpy()[contig_of(loci)]
    exons = annotated_exons(annotation.dataset) if annotation else (none, none)
    lows, highs = exons_of(loci, opens, in_gene, exons)
    sites = pd.DataFrame(
        {
            "gene": contig_of(loci),
            "position": position_of(loci),
            "opens": opens,
            "row": np.concatenate([side[rows] for side in site_rows])[first],
            "low": position_of(lows),
            "high": position_of(highs),
        }
    )
    exon = sites.groupby(["gene", "low", "high"]).ngroup().to_numpy()
    left, right = index.reshape(2, -1)
    links = pd.DataFrame({"left": left, "right": right, "row": rows})
    return Graph(genes, sites.assign(exon=exon), links[exon[left] != exon[right]])


def _genes(
    junctions: Rows, contigs: Array, annotation: Genes | None
) -> tuple[pd.DataFrame, Ints, Ints]:
    """The genes, and pairs of a junction and its gene."""
    contig, strand = np.divmod(np.arange(3 * len(contigs)), 3)
    ids = contigs[contig] + strand_symbols(strand - 1)
    genes = pd.DataFrame({"id": ids, "name": "", "contig": contig, "strand": strand - 1})
    rows = np.arange(len(junctions.loci))
    owners = 3 * contig_of(junctions.loci) + junctions.strands + 1
    if annotation is None:
        return genes, rows, owners
    owned, gene = np.unique(annotation.owners(*junctions[:3]), axis=1)
    spans = annotation.spans
    annotated = pd.DataFrame(
        {"id": annotation.dataset.read(schema.gene_id), "name": annotation.names}
    )
    places = pd.DataFrame({"contig": contig_of(spans.lows), "strand": spans.strands}, spans.genes)
    annotated = annotated.join(places.reindex(annotated.index, fill_value=0))
    rest = np.setdiff1d(rows, owned)
    return (
        pd.concat([annotated, genes], ignore_index=True),
        np.append(owned, rest),
        np.append(gene, owners[rest] + len(annotated)),
    )


def _events(shared: pd.DataFrame, own: pd.DataFrame, is_source: "pd.Series[bool]") -> pd.DataFrame:
    """Every connection as seen from the exon at one of its ends."""
    is_intron, boundary = shared["row"] < 0, own["position"] - own["opens"]
    return shared.assign(
        event=2 * own["exon"] + own["opens"],
        low=own["low"],
        high=own["high"],
        is_source=is_source,
        is_intron=is_intron,
        row=shared["row"].mask(is_intron, own["row"]),
        start=shared["start"].mask(is_intron, boundary),
        end=shared["end"].mask(is_intron, boundary + 1),
    )


def _identifiers(table: pd.DataFrame) -> "pd.Series[str]":
    low, high = (
        table[end].astype(str).mask(table[end] == UNKNOWN, "na") for end in ("low", "high")
    )
    kind = table["is_source"].map({True: ":s:", False: ":t:"}).astype(str)
    return table["id"] + kind + low + "-" + high
