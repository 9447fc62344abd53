"""A trained model: all that scoring needs, in one file of plain arrays."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib.resources import as_file, files

import numpy as np

from splicery.pipeline.variants.contexts import TRACKS, Contexts
from splicery.pipeline.variants.evidence import Evidence, gather
from splicery.pipeline.variants.features import Features, additive_features
from splicery.pipeline.variants.hexamers import Hexamers
from splicery.pipeline.variants.maxent import maxent_models
from splicery.pipeline.variants.mechanism import Background
from splicery.pipeline.variants.paper_features import paper_features
from splicery.pipeline.variants.predictor import Predictor
from splicery.pipeline.variants.sites import SiteModel
from splicery.storage.array_types import Bools, Floats
from splicery.storage.files import Location
from splicery.storage.formats.variant_model import flatten, read_model

FEATURES: dict[str, Callable[[Evidence], Features]] = {
    "additive": additive_features,
    "boosting": additive_features,
    "forests": paper_features,
}
"""What each learner is given."""


@dataclass(frozen=True)
class Model:
    learner: str
    trained_on: str
    calibrated_on: str
    acceptor: SiteModel
    donor: SiteModel
    hexamers: Hexamers
    predictor: Predictor
    calibration: Predictor
    conservation: Predictor | None
    """Takes the place of `calibration` where conservation is known."""
    threshold: float
    background: Background

    def evidence(self, contexts: Contexts) -> Evidence:
        return gather(contexts, {"acceptor": self.acceptor, "donor": self.donor}, self.hexamers)

    def probability(self, evidence: Evidence) -> Floats:
        log_odds = self.predictor.log_odds(FEATURES[self.learner](evidence))
        features = calibration_features(evidence.contexts, log_odds)
        plain = self.calibration.probability(features)
        if self.conservation is None:
            return plain
        conserved = self.conservation.probability(features)
        return np.where(has_conservation(evidence.contexts), conserved, plain)

    def digest(self) -> str:
        return hashlib.sha256(b"".join(a.tobytes() for a in flatten(self).values())).hexdigest()


def has_conservation(contexts: Contexts) -> Bools:
    return np.asarray(contexts.facts[list(TRACKS)].notna().all(axis=1))


def calibration_features(contexts: Contexts, log_odds: Floats) -> Features:
    is_exonic = contexts.depth == 0
    features: Features = {"log_odds": log_odds, "in_exon": is_exonic}
    for track in TRACKS:
        values = contexts.facts[track].to_numpy(float)
        features |= {track: values, f"{track}_in_exon": values * is_exonic}
    return features


def load_model(location: Location | None = None, maxent: Location | None = None) -> Model:
    """The user's model or the one that ships, with MaxEntScan's sites if its tables are given."""
    with as_file(files(__package__) / "model.npz") as shipped:
        model = read_model(location or shipped, Model)
    if maxent is None:
        return model
    sites = maxent_models(maxent)
    return replace(model, acceptor=sites["acceptor"], donor=sites["donor"])
