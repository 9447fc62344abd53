"""A store: immutable datasets, and the commits that publish them."""

import hashlib
import json
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime

from splicery.storage import files
from splicery.storage.dataset import Dataset
from splicery.storage.errors import SpliceryError
from splicery.storage.objects import Folder
from splicery.storage.release import OutlierFit, Release
from splicery.storage.version import FORMAT_VERSION, VERSION

MARKER = "splicery.json"


def key_of(*inputs: object) -> str:
    """Name a result by all that it depends on: JSON values and dataclasses."""
    text = json.dumps([FORMAT_VERSION, *inputs], sort_keys=True, default=asdict)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


@dataclass(frozen=True)
class Store:
    root: Folder

    @classmethod
    def open(cls, location: files.Location, *, create: bool = False) -> "Store":
        root = Folder(files.absolute(location))
        marker = root.read(MARKER)
        if marker is None and not create:
            raise SpliceryError(
                f"there is no store at {files.redacted(root.url)}; `count` or `import` makes one"
            )
        if marker is None:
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
        return Dataset.open(self.root / kind / key)

    def find_all(self, kind: str, keys: Sequence[str]) -> list[Dataset | None]:
        with ThreadPoolExecutor(files.CONCURRENT_REQUESTS) as pool:
            return list(pool.map(lambda key: self.find(kind, key), keys))

    def get(self, kind: str, key: str) -> Dataset:
        """A dataset that a commit names."""
        return Dataset.get(self.root / kind / key)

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
        return next(self.history(), Release())

    def history(self) -> Iterator[Release]:
        """The releases, from the newest back."""
        commits = self.root / "commits"
        stems = [name.removesuffix(".json") for name in commits.names()]
        for number in sorted((int(stem) for stem in stems if stem.isdecimal()), reverse=True):
            if document := commits.read(f"{number}.json"):
                yield Release.from_document(document)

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
        created = datetime.now(UTC).isoformat(timespec="seconds")
        release = replace(changed, number=base.number + 1, created=created, version=VERSION)
        if (self.root / "commits").create(f"{release.number}.json", release.to_document()):
            return release
        if (rival := self.latest()) == release:
            return rival
        raise SpliceryError(
            "another run changed the store in the meantime. Run the command again: "
            "what it computed is kept"
        )
