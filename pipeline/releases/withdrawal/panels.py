"""SNP sites that only the withdrawn brought. Those are their rare variants, and identify them."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd

from splicery.pipeline import tiling
from splicery.pipeline.barred import hashed
from splicery.pipeline.counting.panel import read_panel, thinned, united_panel, write_panel
from splicery.pipeline.genotyping.imports import places_of, write_listing
from splicery.pipeline.genotyping.members import (
    IMPORTS,
    base_codes,
    imported_members,
    read_alleles,
)
from splicery.pipeline.job import Job
from splicery.pipeline.releases.graph import Graph
from splicery.pipeline.releases.withdrawal.subject import Subject
from splicery.pipeline.releases.withdrawal.vcfs import Vcfs
from splicery.storage import schema
from splicery.storage.array_types import Bools
from splicery.storage.dataset import Dataset
from splicery.storage.formats.snp_sites import BASES, split_alleles
from splicery.storage.release import Release
from splicery.storage.store import Store, key_of

_TABLES = "imported tables"


@dataclass
class Thinning:
    kept: dict[str, Bools] = field(default_factory=dict)
    """For each file's panel that loses anything: which of its alleles stay."""
    sources: dict[str, str] = field(default_factory=dict)
    left_out: dict[str, list[str]] = field(default_factory=dict)
    """Whom a VCF's panel will lack, hashed."""
    notes: list[str] = field(default_factory=list)


def plan_thinning(graph: Graph, latest: Release, subject: Subject, vcfs: Vcfs) -> Thinning:
    store, thinning = graph.store, Thinning()
    shared = graph.visit(subject.keys.intersection(graph.keys("alleles")), _panel_of)
    members = [m.alleles for m in imported_members(store, latest).values()]
    others = dict(zip(members, map(_panel_of, store.get_all("alleles", members)), strict=True))
    for panel in store.get_all("panels", graph.keys("panels")):
        key, source = panel.key, panel.attrs["source"]
        if key in shared:
            users = [
                each for each, own in others.items() if own == key and each not in subject.keys
            ]
            thinning.kept[key], thinning.sources[key] = _seen_in(store, panel, users), _TABLES
        elif panel.attrs["parts"] != [key] or key in others.values():
            continue
        elif vcfs.held_them(source):
            kept = vcfs.without_them(source, split_alleles(read_panel(panel).sites))
            if not kept.all():
                thinning.kept[key], thinning.sources[key] = kept, source
                thinning.left_out[key] = hashed(vcfs.withdrawn_in(source))
                thinning.notes.append(
                    f"{(~kept).sum():,} of the {len(kept):,} SNVs from {source} go, with every "
                    "sample's allele counts there: nobody else is known to carry them."
                )
        elif not vcfs.is_known(source) and np.isnan(panel.read(schema.variant_frequency)).all():
            thinning.notes.append(
                f"{source} cannot be read, so its SNP sites stay. If it held their DNA, put it "
                "back and run this again."
            )
    return thinning


def _panel_of(alleles: Dataset) -> str:
    return str(alleles.attrs["panel"])


def _seen_in(store: Store, panel: Dataset, tables: Sequence[str]) -> Bools:
    """Imported tables share a panel, and often list a person's heterozygous sites alone."""
    sites = read_panel(panel).sites
    has_reads = np.zeros((len(BASES), len(sites)), bool)
    for key in tables:
        ((_, variants, counts),) = read_alleles([store.get("alleles", key)])
        has_reads[:, variants] |= counts.any(axis=1)
    alleles = split_alleles(sites.assign(site=np.arange(len(sites))))
    site, alt = alleles["site"].to_numpy(), base_codes(alleles["alt"].to_numpy())
    is_only_alt = np.bincount(site)[site] == 1
    seen: Bools = has_reads[alt, site] | (is_only_alt & has_reads[:, site].any(axis=0))
    return seen


def with_thinned_panels(
    job: Job, release: Release, subject: Subject, thinning: Thinning
) -> Release:
    """The others' allele counts move to the new panels, under the keys that `count` expects."""
    store, panels = job.store, _NewPanels(job, thinning)
    members = [m for m in imported_members(store, release).values() if m.name not in subject.names]
    owners = {sample.alleles: sample.part for sample in release.samples if sample.alleles}
    owners |= {member.alleles: member.file for member in members}
    moves, renamed = [], dict[str, str | None]()
    for old in store.get_all("alleles", list(owners)):
        panel, owner = panels.of(_panel_of(old)), owners[old.key]
        if panel == _panel_of(old):
            renamed[old.key] = old.key
        elif panel is not None:
            is_counted = "filter" in old.attrs
            key = key_of(owner, panel, old.attrs["filter"]) if is_counted else key_of(panel, owner)
            renamed[old.key] = key
            moves.append((old, panel, key))
    spans = tiling.spans(len(moves), tiling.block_samples(0, len(moves)))
    job.runner.map("Moving allele counts", partial(_move, store), [moves[span] for span in spans])
    results = {kind: key for kind, key in release.results.items() if kind != IMPORTS}
    if moved := [replace(m, alleles=new) for m in members if (new := renamed.get(m.alleles))]:
        results[IMPORTS] = write_listing(store, moved)
    samples = tuple(
        replace(s, alleles=s.alleles and renamed.get(s.alleles)) for s in release.samples
    )
    return replace(
        release, samples=samples, results=results, panel=release.panel and panels.of(release.panel)
    )


class _NewPanels:
    def __init__(self, job: Job, thinning: Thinning) -> None:
        self._job, self._thinning = job, thinning
        self._known: dict[str, str | None] = {}

    def of(self, key: str) -> str | None:
        """The panel that takes the place of one; None if no site is left."""
        if key not in self._known:
            self._known[key] = self._replaced(self._job.store.get("panels", key))
        return self._known[key]

    def _replaced(self, panel: Dataset) -> str | None:
        store, parts = self._job.store, panel.attrs["parts"]
        if self._thinning.kept.keys().isdisjoint(parts):
            return panel.key
        if parts != [panel.key]:
            left = store.get_all("panels", list(filter(None, map(self.of, parts))))
            return united_panel(self._job, left).key if left else None
        if not (kept := self._thinning.kept[panel.key]).any():
            return None
        key = key_of(panel.key, hashlib.sha256(kept.tobytes()).hexdigest())
        if store.find("panels", key) is None:
            snps, source = thinned(read_panel(panel), kept), self._thinning.sources[panel.key]
            left_out = panel.attrs.get("left_out", []) + self._thinning.left_out.get(panel.key, [])
            recorded = {"origin": panel.attrs.get("origin"), "left_out": left_out}
            write_panel(store.draft("panels", key), snps, source, [key], **recorded)
        return key


def _move(store: Store, moves: Sequence[tuple[Dataset, str, str]]) -> None:
    keys = {key for old, panel, _ in moves for key in (_panel_of(old), panel)}
    sites: Mapping[str, pd.MultiIndex] = {
        key: places_of(read_panel(store.get("panels", key)).sites) for key in keys
    }
    pairs = {(_panel_of(old), panel) for old, panel, _ in moves}
    rows = {(old, new): sites[new].get_indexer(sites[old]) for old, new in pairs}
    for old, panel, key in moves:
        if store.find("alleles", key) is None:
            table, new = old.read(schema.allele_counts), store.draft("alleles", key)
            table[0] = rows[_panel_of(old), panel][table[0]]
            table = table[:, table[0] >= 0]
            new.put(schema.allele_counts, table[:, np.argsort(table[0])])
            new.finish(**old.attrs | {"panel": panel})
