"""A store: immutable datasets, and the commits that publish them."""

import hashlib
import json
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from splicery.storage import files
from splicery.storage.dataset import EXTENDS, Dataset
from splicery.storage.errors import ConflictError, SpliceryError, some_of
from splicery.storage.objects import Document, Folder
from splicery.storage.release import OutlierFit, Release
from splicery.storage.segments import Segmented
from splicery.storage.summary import HEAD_BYTES, SUMMARY, Summary
from splicery.storage.version import FORMAT_VERSION, VERSION

MARKER = "splicery.json"
COMMITS = "commits"

Handles = dict[tuple[str, str], Dataset]
"""By kind and key."""


def key_of(*inputs: object) -> str:
    """Name a result by all that it depends on: JSON values and dataclasses."""
    text = json.dumps([FORMAT_VERSION, *inputs], sort_keys=True, default=asdict)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def read_marker(root: Folder) -> Document | None:
    if root.is_local and Path(root.url).is_file():
        raise SpliceryError(f"{root.url} is a file, and a store is a folder")
    return root.read(MARKER)


@dataclass
class Store:
    root: Folder
    handles: Handles | None = field(default=None, kw_only=True, compare=False, repr=False)
    """Kept by a run that no sweep can overtake, since several steps open every sample's part."""

    def __reduce__(self) -> tuple[Callable[..., "Store"], tuple[object, ...]]:
        """Tasks are told which datasets to read. A release and all the handles would be large."""
        return Store, (self.root,)

    @classmethod
    def open(cls, location: files.Location, *, create: bool = False) -> "Store":
        root = Folder(files.absolute(location))
        marker = read_marker(root)
        if marker is None and not create:
            raise SpliceryError(
                f"there is no store at {files.redacted(root.url)}; `count` or `import` makes one"
            )
        if marker is None:
            files.require_hard_links(root.url)
            root.write({MARKER: {"format_version": FORMAT_VERSION}})
        elif marker["format_version"] > FORMAT_VERSION:
            raise SpliceryError(
                f"{files.redacted(root.url)} has store format {marker['format_version']}, and "
                f"Splicery {VERSION} reads up to {FORMAT_VERSION}; upgrade Splicery"
            )
        return cls(root)

    def draft(self, kind: str, key: str) -> Dataset:
        """An empty dataset to fill. A rival with the same key writes the same chunks."""
        return Dataset(self.root / kind / key)

    def find(self, kind: str, key: str) -> Dataset | None:
        if self.handles and (kind, key) in self.handles:
            return self.handles[kind, key]
        if dataset := Dataset.open(self.root / kind / key):
            dataset = self._whole(kind, dataset)
            self.remember([dataset])
        return dataset

    def find_all(self, kind: str, keys: Sequence[str]) -> list[Dataset | None]:
        found = {key: (self.handles or {}).get((kind, key)) for key in keys}
        unknown = [key for key, dataset in found.items() if dataset is None]
        opened = files.concurrently(lambda key: self.find(kind, key), unknown)
        found.update(zip(unknown, opened, strict=True))
        return [found[key] for key in keys]

    def find_any(self, kind: str, keys: Iterable[str]) -> dict[str, Dataset]:
        """Of keys that may mostly be absent. One listing spares a request for each of those."""
        asked = set(keys)
        if len(asked) > files.CONCURRENT_REQUESTS:
            asked.intersection_update((self.root / kind).names())
        return {dataset.key: dataset for dataset in self.find_all(kind, list(asked)) if dataset}

    def remember(self, datasets: Iterable[Dataset]) -> None:
        """Hear of what tasks have finished. A store that keeps handles need not read these."""
        if self.handles is not None:
            self.handles.update({(dataset.kind, dataset.key): dataset for dataset in datasets})

    def briefed(self, kind: str, keys: Sequence[str]) -> "Store":
        """The store for a task that reads these datasets, and then need not open them."""
        handles = zip([(kind, key) for key in keys], self.get_all(kind, keys), strict=True)
        return _Briefed(self.root, handles=dict(handles))

    def get(self, kind: str, key: str) -> Dataset:
        """A dataset that a commit names."""
        return self.find(kind, key) or self._whole(kind, Dataset.get(self.root / kind / key))

    def _whole(self, kind: str, dataset: Dataset) -> Dataset:
        if EXTENDS not in dataset.attrs:
            return dataset
        folders = [self.root / kind / key for key in dataset.attrs[EXTENDS]]
        return Segmented.of([*files.concurrently(Dataset.get, folders), dataset])

    def get_all(self, kind: str, keys: Sequence[str]) -> list[Dataset]:
        found = self.find_all(kind, keys)
        return [dataset or self.get(kind, key) for key, dataset in zip(keys, found, strict=True)]

    @contextmanager
    def scratch(self) -> Iterator[Folder]:
        """A private folder through which tasks hand each other their results."""
        folder = self.root / "scratch" / uuid.uuid4().hex
        try:
            yield folder
        finally:
            folder.remove()

    def latest(self) -> Release:
        """The newest release; number 0 and empty before the first commit."""
        tried = 0
        # One is retired only once there is a newer one, which a second listing shows.
        while (number := max(self._commits.numbers(), default=0)) > tried:
            if release := self._read(number):
                return release
            tried = number
        if tried:
            raise self._commits.damaged(f"{tried}.json", "is the newest commit, but is retired")
        return Release()

    def history(self) -> Iterator[Release]:
        """The releases that are not retired, from the newest back."""
        return filter(None, map(self._read, reversed(self._commits.numbers())))

    def summaries(self, numbers: Sequence[int] | None = None) -> list[Summary]:
        """Of every release by default, retired or not. Only the commits' first bytes are read."""
        names = [f"{number}.json" for number in numbers or self._commits.numbers()]
        summaries = []
        for name, head in self._commits.get(names, HEAD_BYTES):
            try:
                summaries.append(Summary.from_head(head))
            except ValueError as error:
                raise self._commits.damaged(name, "does not begin with a summary") from error
        return summaries

    def retire(self, numbers: Sequence[int], cause: str) -> None:
        """Leave stubs. Were a commit deleted, a slow rival could create it and believe it won."""
        for summary in self.summaries(numbers) if numbers else ():
            stub = {SUMMARY: asdict(replace(summary, retired=cause))}
            self._commits.overwrite(f"{summary.number}.json", stub)

    def snapshot(self, number: int | None = None) -> "Snapshot":
        """The store as of one release, by default the newest, whatever is committed later."""
        if number is None:
            return Snapshot(self.root, self.latest(), handles=self.handles)
        if release := self._read(number):
            return Snapshot(self.root, release, handles=self.handles)
        newest = f"the newest is {self.latest().number}"
        if number not in self._commits.numbers():
            raise SpliceryError(f"there is no release {number}; {newest}")
        cause = self.summaries([number])[0].retired
        raise SpliceryError(f"release {number} was retired by `{cause}`, and is gone; {newest}")

    def _read(self, number: int) -> Release | None:
        document = self._commits.read(f"{number}.json")
        if document is None or document.pop(SUMMARY)["retired"]:
            return None
        return Release.from_document(document)

    @property
    def _commits(self) -> Folder:
        return self.root / COMMITS

    @contextmanager
    def transaction(self) -> Iterator["Snapshot"]:
        """What is committed within becomes one release, and only if all goes well."""
        staged = self.snapshot()
        base = staged.release
        yield staged
        self.commit(base, staged.release)

    def counts(self, release: Release) -> Dataset:
        if release.counts is None:
            raise SpliceryError("the store has no counts yet; run `count` or `import` first")
        return self.get("counts", release.counts)

    def outlier_fits(self, release: Release) -> tuple[OutlierFit, ...]:
        if not release.outliers:
            raise SpliceryError("the store has no outliers yet; run `outliers` first")
        return release.outliers

    def commit(self, base: Release, changed: Release) -> Release:
        """Publish `changed` as the release after `base`, unless the two are alike."""
        if changed == base:
            return base
        _refuse_withdrawn(base, changed)
        created = datetime.now(UTC).isoformat(timespec="seconds")
        release = replace(changed, number=base.number + 1, created=created, version=VERSION)
        document = {SUMMARY: asdict(Summary.of(base, release)), **release.to_document()}
        if self._commits.create(f"{release.number}.json", document):
            return release
        if (rival := self.latest()) == release:
            return rival
        raise ConflictError(
            "another run changed the store in the meantime. Run the command again: "
            "what it computed is kept"
        )


def _refuse_withdrawn(base: Release, changed: Release) -> None:
    """The last guard, whichever command brought the sample."""
    present = {sample.name for sample in base.samples}
    arriving = [sample for sample in changed.samples if sample.name not in present]
    if barred := [s.name for s in arriving if changed.bars(s.name, s.source)]:
        raise SpliceryError(
            f"nothing was published, because {some_of(barred)} had been withdrawn. Leave such "
            "samples out and run `withdraw` again, to delete what was just stored of them; or "
            "run `readmit`"
        )


@dataclass
class Snapshot(Store):
    """Holds on to one release. Its commits change that release in memory, and publish nothing."""

    release: Release

    def latest(self) -> Release:
        return self.release

    def commit(self, base: Release, changed: Release) -> Release:
        self.release = changed
        return changed


class _Briefed(Store):
    def __reduce__(self) -> tuple[Callable[..., Store], tuple[object, ...]]:
        return partial(_Briefed, handles=self.handles), (self.root,)
