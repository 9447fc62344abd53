"""The features of MutPred Splice (Mort et al. 2014, table 3), less conservation."""

from itertools import product

import numpy as np

from splicery.pipeline.variants.bases import HEXAMER, LETTERS, C, G, N, windows
from splicery.pipeline.variants.contexts import EXON_FACTS, INTRON_FLANK, Contexts
from splicery.pipeline.variants.evidence import Evidence
from splicery.pipeline.variants.features import Features
from splicery.pipeline.variants.hexamers import (
    CLASSES,
    ENHANCER,
    SILENCER,
    element_changes,
    hexamer_pairs,
)
from splicery.storage.array_types import Floats

_CLASS_NAMES = ("neutral", "ese", "ess")
_SPECTRUM_FLANK = 5
_EXON_END = 50


def paper_features(evidence: Evidence) -> Features:
    contexts = evidence.contexts
    features: Features = {"distance": contexts.distance, "depth": contexts.depth}
    for kind, site in evidence.sites.items():
        features[f"natural_{kind.name}"] = np.where(contexts.has(kind), site.before, np.nan)
        features[f"natural_{kind.name}_change"] = site.change
        features[f"cryptic_{kind.name}"] = site.cryptic_after
    features |= {name: contexts.facts[name].to_numpy(float) for name in EXON_FACTS}
    return features | _elements(evidence) | _exon(evidence) | _spectrum(contexts)


def _elements(evidence: Evidence) -> Features:
    hexamers = evidence.hexamers
    before, after, known = hexamer_pairs(evidence.contexts)
    before, after = hexamers.classes[before], hexamers.classes[after]
    features = {
        f"{_CLASS_NAMES[old]}_to_{_CLASS_NAMES[new]}": (
            known & (before == old) & (after == new)
        ).sum(1)
        for old, new in product(CLASSES, repeat=2)
    }
    changes = element_changes(evidence.contexts, hexamers.classes)
    scores = [
        table[elements, np.arange(HEXAMER)] * happens
        for table, (elements, happens) in zip(hexamers.hexamer_score, changes, strict=True)
    ]
    return features | {
        "in_ese": (known & (before == ENHANCER)).sum(1),
        "in_ess": (known & (before == SILENCER)).sum(1),
        "hexamer_score": np.sum(scores, axis=(0, 2)),
    }


def _exon(evidence: Evidence) -> Features:
    exon, classes = evidence.contexts.exon, evidence.hexamers.classes
    is_short = exon.length < 2 * _EXON_END
    head = exon.at(exon.start, np.where(is_short, exon.end, exon.start + _EXON_END))
    tail = exon.at(np.where(is_short, exon.start, exon.end - _EXON_END), exon.end)
    upstream = exon.at(exon.start - INTRON_FLANK, exon.start)
    downstream = exon.at(exon.end, exon.end + INTRON_FLANK)

    def exonic_density(kind: int) -> Floats:
        first, last = (end.within().summary(classes == kind).mean for end in (head, tail))
        return (first + last) / 2

    strong = np.append(0, np.cumsum(np.isin(exon.bases, (C, G))))
    return {
        "exon_size": exon.length,
        "exon_gc": (strong[exon.end] - strong[exon.start]) / exon.length,
        "exonic_ese_density": exonic_density(ENHANCER),
        "exonic_ess_density": exonic_density(SILENCER),
        "upstream_ess_density": upstream.within().summary(classes == SILENCER).mean,
        "downstream_ess_density": downstream.within().summary(classes == SILENCER).mean,
    }


def _spectrum(contexts: Contexts) -> Features:
    """The counts of 3-mers and 4-mers in the 11 bases around the variant, for both alleles."""
    features: Features = {}
    for (name, side), size in product((("ref", contexts.ref), ("alt", contexts.alt)), (3, 4)):
        window = windows(side.bases, side.start - _SPECTRUM_FLANK, 2 * _SPECTRUM_FLANK + 1)
        words = np.lib.stride_tricks.sliding_window_view(window, size, axis=1)
        rows, places = np.nonzero((words != N).all(2))
        counts = np.zeros((4**size, len(contexts)), np.uint8)
        np.add.at(counts, (words[rows, places] @ 4 ** np.arange(size)[::-1], rows), 1)
        labels = (f"{name}_{''.join(word)}" for word in product(LETTERS, repeat=size))
        features |= zip(labels, counts, strict=True)
    return features
