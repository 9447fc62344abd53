"""Who is withdrawn: every name, file and key by which the store knows them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from splicery.pipeline.genotyping.members import IMPORT_COLUMNS, IMPORTS, dna_name
from splicery.pipeline.releases.graph import Graph
from splicery.storage.dataset import Dataset
from splicery.storage.errors import SpliceryError, some_of
from splicery.storage.files import location_in
from splicery.storage.release import Release, Sample, Tombstone


class Trace(NamedTuple):
    """One mention of a sample. Two that share a name, a file or a key are of the same one."""

    name: str
    key: str
    source: str = ""
    """An alignment file, in any version."""
    version: str = ""
    dna: str = ""
    table: str = ""
    """Imported counts, which other samples may share."""

    @property
    def marks(self) -> set[tuple[str, str]]:
        return {(field, text) for field, text in zip(self._fields[:4], self, strict=False) if text}


@dataclass(frozen=True)
class Subject:
    names: set[str]
    """Present and earlier ones, but none that a remaining sample has now."""
    dna: set[str]
    shared_dna: set[str]
    """What stays, because a remaining sample claims it too."""
    keys: set[str]
    """Of their parts and imported allele counts."""
    sources: set[str]
    tombstones: tuple[Tombstone, ...]


def find_subject(graph: Graph, latest: Release, asked: Sequence[str], listed: set[str]) -> Subject:
    """`listed` are the names in the store's datasets and in its VCFs.

    Those of earlier withdrawals are sought too, by their tombstones, which finishes a crashed one.
    """
    traces = _traces(graph)
    present = {_of_sample(sample) for sample in latest.samples}
    present.update(*graph.visit([latest.results.get(IMPORTS, "")], _of_imports))
    staying = {trace for trace in present if trace.name not in asked}
    parts = {trace.key for trace in staying}
    links = _Links(
        traces, staying | {t for t in traces if t.key in parts and t.source and t.version}
    )
    known = listed | {trace.name for trace in traces}
    if unknown := [name for name in asked if name not in known and not latest.bars(name, "")]:
        raise SpliceryError(f"the store knows no sample {some_of(unknown)}")
    _check_not_renamed(set(asked) - {trace.name for trace in present}, traces, staying, latest)
    others = {trace.name for trace in staying}
    claimed = {trace.dna or trace.name for trace in staying}
    barred = {name for name in known if latest.bars(name, "")}
    seeds = [("name", name) for name in {*asked, *barred} - others]
    seeds += [("source", t.source) for t in traces if t.source and latest.bars("", t.source)]
    found = links.reached(seeds)
    names = {*asked, *barred, *(trace.name for trace in found)} - others
    dna = names | {trace.dna for trace in found if trace.dna}
    dna.update(name for name in known - barred if latest.bars_dna(name))
    added = [t for name in asked for t in _tombstones(name, links, traces, others, claimed)]
    return Subject(
        names,
        dna - claimed,
        dna & claimed,
        {trace.key for trace in found if trace.key} - parts,
        links.free_sources(found),
        tuple(dict.fromkeys([*latest.withdrawn, *added])),
    )


class _Links:
    """Never follows what a remaining sample has now: a mended swap would lead on to it."""

    def __init__(self, traces: Iterable[Trace], staying: Iterable[Trace]) -> None:
        self._taken = {mark for trace in staying for mark in trace.marks}
        self._traces: dict[tuple[str, str], list[Trace]] = defaultdict(list)
        for trace in traces:
            for mark in trace.marks:
                self._traces[mark].append(trace)

    def reached(self, seeds: Iterable[tuple[str, str]]) -> set[Trace]:
        found, marks = set[Trace](), {m for m in seeds if m[0] == "name" or m not in self._taken}
        while new := {trace for mark in marks for trace in self._traces[mark]} - found:
            found |= new
            marks = {mark for trace in new for mark in trace.marks} - self._taken
        return found

    def free_sources(self, traces: Iterable[Trace]) -> set[str]:
        return {t.source for t in traces if t.source and ("source", t.source) not in self._taken}


def _tombstones(
    name: str, links: _Links, traces: Collection[Trace], others: set[str], claimed: set[str]
) -> list[Tombstone]:
    """All of them share a hash with another, so that `readmit` can lift them together."""
    own = links.reached([("name", name)])
    tables = {t.table for t in own if t.table} - {t.table for t in traces if t not in own}
    sources = sorted(links.free_sources(own) | tables)
    dna = {trace.dna for trace in own if trace.dna} - claimed
    aliases = (dna | {trace.name for trace in own}) - others - claimed
    aliases.update(map(Tombstone.dna, dna & others))
    # The first needs no file, and is the same when the files' traces are gone.
    anchor = f"withdrawn {name}"
    return [
        *(Tombstone.of(each, anchor) for each in (name, *sorted(aliases))),
        *(Tombstone.of(name, source) for source in sources),
    ]


def _check_not_renamed(
    absent: set[str], traces: Collection[Trace], staying: Collection[Trace], latest: Release
) -> None:
    owners = {trace.source: trace.name for trace in staying if trace.source}
    for name in sorted(absent):
        sources = {trace.source for trace in traces if trace.name == name and trace.source}
        if sources and sources <= owners.keys() and not latest.bars(name, ""):
            now = some_of(sorted({owners[source] for source in sources}))
            raise SpliceryError(f"the file of {name} is now in the cohort as {now}; withdraw that")


def _traces(graph: Graph) -> set[Trace]:
    traces = set[Trace]()
    for release in graph.store.history():
        traces.update(map(_of_sample, release.samples))
        traces.update(Trace(name, "") for name in (*release.failures, *release.rejected.values()))
    traces.update(*graph.visit(graph.keys("samples"), _of_part))
    traces.update(*graph.visit(graph.keys(IMPORTS), _of_imports))
    return traces


def _of_sample(sample: Sample) -> Trace:
    trace = Trace(sample.name, sample.part, dna=dna_name(sample.covariates))
    return (
        trace._replace(table=sample.source)
        if sample.imported
        else trace._replace(source=sample.source)
    )


def _of_part(part: Dataset) -> list[Trace]:
    """An imported part is named as in its table, which need not be its name in the cohort."""
    if "read_filter" not in part.attrs:
        return []
    identity = part.attrs["source"]
    return [Trace(part.attrs["sample"], part.key, location_in(identity), identity)]


def _of_imports(imports: Dataset) -> list[Trace]:
    rows = zip(*map(imports.read, IMPORT_COLUMNS), strict=True)
    return [
        Trace(name, key, version=file, dna=dna, table=location_in(file))
        for name, key, file, dna in rows
    ]
