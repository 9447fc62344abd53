"""The Human Phenotype Ontology's tables of genes and terms."""

from collections.abc import Collection

import pandas as pd
import pyarrow.compute as pc

from splicery.storage.files import Location
from splicery.storage.formats.lines import among, matches, read_lines
from splicery.storage.formats.reading import mistake
from splicery.storage.formats.small_tables import SmallTable

_KEYS = {
    "gene": ("genesymbol", "entrezgenesymbol", "hgncsymbol"),
    "term": ("hpoid", "hpotermid"),
    "label": ("hponame", "hpotermname", "hpolabel"),
}


def read_gene_terms(location: Location, terms: Collection[str]) -> pd.DataFrame:
    """gene, term, label: the distinct rows of these terms. The file is too large to hold whole."""
    places: dict[str, int] = {}
    pieces = []
    for batch in read_lines(location):
        places = places or _columns(location, batch.text[0].as_py())
        lines = batch.where(matches(batch.text, r"HP:\d"))
        fields = lines.fields(max(places.values()) + 1, "has fewer columns than the header")
        cells = {name: pc.utf8_trim(fields[place], ' "') for name, place in places.items()}
        is_wanted = among(cells["term"], *terms)
        pieces.append(pd.DataFrame({n: c.filter(is_wanted).to_pandas() for n, c in cells.items()}))
    if not pieces:
        raise mistake(location, "is empty")
    return pd.concat(pieces).drop_duplicates(ignore_index=True)


def _columns(location: Location, header: str) -> dict[str, int]:
    # Releases before 2023 describe their columns in a comment.
    table = SmallTable(header.removeprefix("#Format:").replace("<tab>", "\t").split("\t"), [])
    found = {name: table.column(*keys) for name, keys in _KEYS.items()}
    places = {name: place for name, place in found.items() if place is not None}
    if len(places) < len(_KEYS):
        raise mistake(
            location,
            "must start with a tab-separated header with gene_symbol, hpo_id and hpo_name, as "
            "HPO's genes_to_phenotype.txt and phenotype_to_genes.txt do",
        )
    return places
