"""Scores as users read them."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from splicery.pipeline.variants.mechanism import MECHANISMS
from splicery.pipeline.variants.notes import NOTES
from splicery.pipeline.variants.sites import KINDS

COLUMNS = [
    *("chrom", "pos", "ref", "alt", "gene", "score", "mechanism", "call", "mechanism_p"),
    *("site", "site_pos", "site_ref", "site_alt", "inclusion_change"),
    *("exon_start", "exon_end", "strand", "intron_offset", "gene_id", "id", "filter", "note"),
]
INFO_FIELDS = [name for name in COLUMNS if name not in ("chrom", "pos", "ref", "id", "filter")]
_WHOLE_NUMBERS = ("site_pos", "exon_start", "exon_end", "intron_offset")


def readable(alleles: pd.DataFrame, scores: pd.DataFrame, genes: pd.DataFrame) -> pd.DataFrame:
    """Alleles and their coded scores, row for row, as one table. `genes` names the genes."""
    scores = scores.reset_index(drop=True)
    table = scores.assign(
        **{name: alleles[name].array for name in ("chrom", "pos", "ref", "alt", "id", "filter")},
        **{name: scores[name].astype("Int64") for name in _WHOLE_NUMBERS},
        gene=_named(scores["gene"], genes["name"]),
        gene_id=_named(scores["gene"], genes["gene_id"]),
        call=scores["call"].astype("boolean"),
        mechanism=_named(scores["mechanism"], MECHANISMS),
        mechanism_p=scores["mechanism_p"].astype(np.float32),
        site=_named(scores["site"], [kind.name for kind in KINDS]),
        strand=_named((1 - scores["strand"]) // 2, "+-"),
        note=_named(scores["note"], NOTES.values()),
    )
    return table[COLUMNS]


def _named(codes: "pd.Series[float]", names: Iterable[str | None]) -> "pd.Series[str]":
    known = pd.Series(names if isinstance(names, pd.Series) else list(names), dtype="str")
    return pd.Series(known.array.take(codes.fillna(-1).to_numpy(np.int64), allow_fill=True))
