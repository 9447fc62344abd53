"""MaxEntScan (Yeo and Burge 2004) as site models, from tables that the user supplies."""

import numpy as np

from splicery.pipeline.variants.sites import ACCEPTOR, DONOR, SiteKind, SiteModel
from splicery.storage.array_types import Floats
from splicery.storage.files import Location
from splicery.storage.formats.variant_tables import read_maxent_tables

_BACKGROUND = np.array([0.27, 0.23, 0.23, 0.27])
_CONSENSUS = {
    ACCEPTOR: [[0.9903, 0.0032, 0.0034, 0.0030], [0.0027, 0.0037, 0.9905, 0.0030]],
    DONOR: [[0.004, 0.0032, 0.9896, 0.0032], [0.0034, 0.0039, 0.0042, 0.9884]],
}
# Each table's slice of the bases beside the consensus, and whether it multiplies or divides.
_SLICES = {
    ACCEPTOR: [
        *((start, start + 7, 1) for start in (0, 7, 14, 4, 11)),
        *((start, end, -1) for start, end in ((4, 7), (7, 11), (11, 14), (14, 18))),
    ],
    DONOR: [(0, 7, 1)],
}


def maxent_models(folder: Location) -> dict[str, SiteModel]:
    """The acceptor and donor models, by name."""
    models = {}
    for kind, slices in _SLICES.items():
        lengths = [end - start for start, end, _ in slices]
        models[kind.name] = _model(kind, read_maxent_tables(folder, kind.name, lengths))
    return models


def _model(kind: SiteKind, values: list[Floats]) -> SiteModel:
    terms = [[place] for place in kind.core_places]
    tables = list(np.log2(_CONSENSUS[kind] / _BACKGROUND))
    for (start, end, sign), table in zip(_SLICES[kind], values, strict=True):
        terms.append(kind.other_places[start:end])
        tables.append(sign * np.log2(table))
    return SiteModel.of(terms, tables)
