"""The HPO terms that samples share with genes."""

import re
from collections.abc import Sequence

import pandas as pd

from splicery.pipeline.job import log
from splicery.storage.errors import SpliceryError, some_of
from splicery.storage.files import Location
from splicery.storage.formats.hpo import read_gene_terms
from splicery.storage.formats.small_tables import column_key
from splicery.storage.release import Sample

_TERM = re.compile(r"HP[:_]\s*(\d{7})", re.IGNORECASE)


def shared_terms(samples: Sequence[Sample], location: Location) -> pd.DataFrame:
    """sample, term, gene, label."""
    given = {
        sample.name: _TERM.findall(value)
        for sample in samples
        for column, value in sample.covariates.items()
        if column_key(column) == "hpoterms"
    }
    pairs = [(name, f"HP:{number}") for name, numbers in given.items() for number in numbers]
    if not pairs:
        raise SpliceryError(
            "no sample has HPO terms. Give the sheet a column HPO_TERMS, with terms such as "
            "HP:0001250, and run `count` or `import` with it again"
        )
    if unreadable := [name for name, numbers in given.items() if not numbers]:
        log.warning(f"The HPO_TERMS of {some_of(unreadable)} hold no term such as HP:0001250.")
    terms = pd.DataFrame(pairs, columns=["sample", "term"])
    genes = read_gene_terms(location, set(terms["term"]))
    if unlisted := sorted(set(terms["term"]).difference(genes["term"])):
        log.warning(f"The HPO file has no gene for {some_of(unlisted)}.")
    return terms.merge(genes, on="term")
