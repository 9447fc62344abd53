"""The RNA's alleles and genotypes near events."""

import numpy as np
import pandas as pd

from splicery.pipeline.findings.alleles import ALLELE, located, spans_of, typed
from splicery.pipeline.findings.places import Windows
from splicery.pipeline.genotyping.calling import copies_of_alt
from splicery.pipeline.genotyping.results import ChosenCalls
from splicery.storage import schema

COLUMNS = {"event": "int64", "locus": "int64", "ref": "str", "alt": "str", "id": "str"}
COLUMNS |= {"filter": "str", "genotype": "str", "rnaRefCount": "Int64", "rnaAltCount": "Int64"}
COLUMNS |= {"carriers": "int64", "copies": "int64", "genotyped": "int64"}
_GENOTYPES = np.array(["ref", "het", "hom", None], object)
"""By copies of ALT; -1 is no call."""


def nearby_rna(calls: ChosenCalls, windows: Windows, owners: pd.Series) -> pd.DataFrame:
    """Each event with each site near it where its sample, named in `owners`, has reads."""
    sites = located(calls.sites, windows.contigs, "seqnames", "position")
    pairs = windows.pairs(*spans_of(sites))
    event = pairs["event"].to_numpy()
    column = pd.Index(calls.names).get_indexer(pd.Index(owners))[event]
    near = sites.iloc[pairs["allele"]].assign(event=event, column=column)[column >= 0]
    tiles = near.groupby(near.index // calls.calls.chunks(schema.gt_depth)[0])
    tables = [_with_calls(calls, tile) for _, tile in tiles]
    return typed(tables, COLUMNS).drop_duplicates(["event", *ALLELE])


def _with_calls(calls: ChosenCalls, near: pd.DataFrame) -> pd.DataFrame:
    rows, row = np.unique(near.index, return_inverse=True)
    cells = row, near["column"].to_numpy()
    copies = copies_of_alt(calls.read(schema.gt_genotype, rows))
    reads, own = calls.read(schema.gt_allele_depth, rows)[cells], copies[cells]
    table: pd.DataFrame = near.assign(
        genotype=_GENOTYPES[own],
        rnaRefCount=reads[:, 0],
        rnaAltCount=reads[:, 1],
        carriers=(copies > 0).sum(axis=1)[row],
        copies=np.maximum(copies, 0).sum(axis=1)[row],
        genotyped=(copies >= 0).sum(axis=1)[row],
    )
    return table.iloc[np.flatnonzero(reads.any(axis=1))]
