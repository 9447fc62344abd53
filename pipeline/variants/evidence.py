"""What a variant does to splice sites and regulatory elements. Scores and mechanisms share it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from splicery.pipeline.variants.bases import windows
from splicery.pipeline.variants.contexts import Contexts
from splicery.pipeline.variants.hexamers import ZONES, Hexamers, in_zone
from splicery.pipeline.variants.sites import KINDS, SiteKind, SiteModel
from splicery.storage.array_types import Bools, Floats, Ints

_LEAST_CORE_LOSS = 8.0
"""Bits. A site model knows too few minor sites, such as AT-AC, to see that one is destroyed."""
_NO_BETTER_THAN_NONE = -5.0
_FULL_GAIN = 3.0


@dataclass(frozen=True)
class SiteChange:
    """For the exon's acceptor or its donor. Strengths are in bits."""

    before: Floats
    after: Floats
    core_lost: Bools
    cryptic_before: Floats
    cryptic_after: Floats
    """The strongest other site that overlaps the variant."""
    cryptic_cut: Ints
    """Where that is on the reference, from the variant's first base."""

    @property
    def change(self) -> Floats:
        change = self.after - self.before
        return np.where(self.core_lost, np.minimum(change, -_LEAST_CORE_LOSS), change)

    @property
    def cryptic_gain(self) -> Floats:
        before = np.maximum(self.cryptic_before, _NO_BETTER_THAN_NONE)
        gain: Floats = np.maximum(self.cryptic_after, _NO_BETTER_THAN_NONE) - before
        return gain

    @property
    def novelty(self) -> Floats:
        """From 0 to 1: how far the cryptic site is the variant's doing."""
        return (self.cryptic_gain / _FULL_GAIN).clip(0, 1)


@dataclass(frozen=True)
class Evidence:
    contexts: Contexts
    hexamers: Hexamers
    models: Mapping[str, SiteModel]
    sites: dict[SiteKind, SiteChange]
    inclusion: dict[str, Floats]
    """The change in inclusion that the hexamers predict, in the variant's zone; 0 in others."""


def gather(contexts: Contexts, models: Mapping[str, SiteModel], hexamers: Hexamers) -> Evidence:
    sites = {kind: _site_change(contexts, kind, models[kind.name]) for kind in KINDS}
    inclusion = {
        zone: contexts.change(hexamers.inclusion_in(zone)) * in_zone(contexts, zone)
        for zone in ZONES
    }
    return Evidence(contexts, hexamers, models, sites, inclusion)


def _site_change(contexts: Contexts, kind: SiteKind, model: SiteModel) -> SiteChange:
    ref, alt, cut = contexts.ref, contexts.alt, contexts.cut(kind)
    before = model.score(ref.bases, contexts.boundary(kind))
    touched = contexts.has(kind) & (cut - kind.before < ref.length) & (cut + kind.after > 0)
    after, core_lost, kept = before.copy(), np.zeros(len(cut), bool), np.full(len(cut), -1)
    after[touched], kept[touched] = _remaining_site(contexts.take(touched), kind, model)
    old_core = windows(ref.bases, contexts.boundary(kind)[touched] + kind.core, 2)
    new_core = windows(alt.bases, kept[touched] + kind.core, 2)
    core_lost[touched] = (new_core != old_core).any(1) & (new_core != kind.consensus).any(1)
    (cryptic_before, _), (cryptic_after, place) = (
        model.strongest(kind, side.bases, side.start - kind.after + 1, side.end + kind.before, own)
        for side, own in ((ref, np.where(touched, ref.start + cut, -1)), (alt, kept))
    )
    on_reference = np.where(
        place >= alt.end, place - alt.end + ref.length, np.minimum(place - alt.start, ref.length)
    )
    return SiteChange(before, after, core_lost, cryptic_before, cryptic_after, on_reference)


def _remaining_site(contexts: Contexts, kind: SiteKind, model: SiteModel) -> tuple[Floats, Ints]:
    """The natural site's strength and place in the mutant.

    Where an indel spans the cut, the site may go with the bases on either side: the better counts.
    """
    alt, cut, length = contexts.alt, contexts.cut(kind), contexts.ref.length
    with_left = np.minimum(alt.start + cut, alt.end)
    with_right = np.maximum(alt.end + cut - length, alt.start)
    first = np.where((cut >= length) & (cut > 0), with_right, with_left)
    second = np.where((cut <= 0) & (cut < length), with_left, with_right)
    scores = model.score(alt.bases, first), model.score(alt.bases, second)
    return np.maximum(*scores), np.where(scores[0] >= scores[1], first, second)
