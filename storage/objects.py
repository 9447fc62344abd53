"""Whole small objects under a folder or URL, written atomically."""

import errno
import itertools
import json
import os
import shutil
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from splicery.storage import files
from splicery.storage.errors import SpliceryError

Document = dict[str, Any]
Result = TypeVar("Result")


class Entry(NamedTuple):
    name: str
    size: int
    modified: float


@dataclass(frozen=True)
class Folder:
    url: str

    def __truediv__(self, name: str) -> "Folder":
        return Folder(f"{self.url.rstrip('/')}/{name}")

    @property
    def parent(self) -> "Folder":
        return Folder(self.url.rpartition("/")[0])

    @property
    def is_local(self) -> bool:
        return "://" not in self.url

    def read(self, name: str) -> Document | None:
        """A JSON document, or None where there is none."""
        fs, path = files.filesystem((self / name).url)
        with files.explained(self.url):
            try:
                return dict(json.loads(fs.cat_file(path, start=0)))
            except FileNotFoundError:
                return None
            except ValueError as error:
                raise self.damaged(name, "is not JSON") from error

    def write(self, documents: dict[str, Document]) -> None:
        self.put((name, _encode(document)) for name, document in documents.items())

    def overwrite(self, name: str, document: Document) -> None:
        """Write a document that must outlast a power cut."""
        if self.is_local:
            path = Path(self.url, name)
            with files.explained(self.url), _durable(path, _encode(document)) as staged:
                staged.replace(path)
        else:
            self.write({name: document})

    def get(self, names: Iterable[str], limit: int | None = None) -> Iterator[tuple[str, bytes]]:
        """Objects that must exist, in order; with a limit, only their first bytes."""
        fs, root = files.filesystem(self.url)

        def fetch(name: str) -> tuple[str, bytes]:
            try:
                # With a start, s3fs does not ask for the object's size first.
                return name, fs.cat_file(f"{root}/{name}", start=0, end=limit)
            except FileNotFoundError as error:
                raise self.damaged(name, "is missing") from error

        with files.explained(self.url):
            yield from self._each(fetch, names)

    def put(self, objects: Iterable[tuple[str, bytes]]) -> None:
        """Write objects, in no particular order. A reader sees each whole or not at all."""
        fs, root = files.filesystem(self.url)

        def store(item: tuple[str, bytes]) -> None:
            path = f"{root}/{item[0]}"
            if self.is_local:
                _staged(Path(path), item[1]).replace(path)
            else:
                fs.pipe_file(path, item[1])

        with files.explained(self.url):
            list(self._each(store, objects))

    def damaged(self, name: str, fault: str) -> SpliceryError:
        return SpliceryError(f"the store is damaged: {files.redacted(self.url)}/{name} {fault}")

    def create(self, name: str, document: Document) -> bool:
        """Write a document unless it exists. Of several rivals, exactly one gets True."""
        fs, path = files.filesystem((self / name).url)
        with files.explained(self.url):
            try:
                if self.is_local:
                    with _durable(Path(path), _encode(document)) as staged:
                        Path(path).hardlink_to(staged)
                else:
                    _create_remote(fs, path, _encode(document))
            except OSError as error:
                # s3fs reports a failed condition as EINVAL.
                if isinstance(error, FileExistsError) or (
                    error.errno == errno.EINVAL and fs.exists(path)
                ):
                    return False
                raise
        return True

    def names(self) -> list[str]:
        fs, path = files.filesystem(self.url)
        with files.explained(self.url):
            try:
                entries = fs.ls(path, detail=False)
            except FileNotFoundError:
                return []
        return sorted(entry.rstrip("/").rpartition("/")[2] for entry in entries)

    def entries(self) -> list[Entry]:
        """Every object at any depth, by its path within the folder. One of unknown age is new."""
        fs, path = files.filesystem(self.url)
        with files.explained(self.url):
            found = fs.find(path, detail=True)
        return [
            Entry(name[len(path) + 1 :], info["size"], files.modified(info, unknown=time.time()))
            for name, info in found.items()
            if name.startswith(f"{path}/") and not name.endswith("/")
        ]

    def prune(self) -> None:
        """Remove the folder and those within it, as far as they are empty."""
        for folder, _, _ in os.walk(self.url, topdown=False) if self.is_local else ():
            with suppress(OSError):
                Path(folder).rmdir()

    def numbers(self) -> list[int]:
        """Of the documents that are named by a number, in increasing order."""
        stems = [name.removesuffix(".json") for name in self.names()]
        return sorted(int(stem) for stem in stems if stem.isdecimal())

    def delete(self, names: Iterable[str]) -> None:
        """Objects that may be gone already."""
        fs, root = files.filesystem(self.url)

        def unlink(name: str) -> None:
            with suppress(FileNotFoundError):
                fs.rm_file(f"{root}/{name}")

        with files.explained(self.url):
            list(self._each(unlink, names))

    def remove(self) -> None:
        fs, path = files.filesystem(self.url)
        if self.is_local:
            shutil.rmtree(path, ignore_errors=True)
        else:
            # Not `rm`, which would take brackets in the path for a pattern.
            with files.explained(self.url):
                list(self._each(fs.rm_file, fs.find(path)))

    def _each(self, request: Callable[[Any], Result], items: Iterable[Any]) -> Iterator[Result]:
        """Remote requests overlap, a bounded number at a time."""
        rest = iter(items)
        first = list(itertools.islice(rest, 0 if self.is_local else 2))
        items = itertools.chain(first, rest)
        if len(first) < 2:
            yield from map(request, items)
            return
        waiting: deque[Future[Result]] = deque()
        try:
            for item in items:
                waiting.append(_requesters(os.getpid()).submit(request, item))
                if len(waiting) > files.CONCURRENT_REQUESTS:
                    yield waiting[0].result()
                    waiting.popleft()
            yield from (future.result() for future in waiting)
        finally:
            # No write may land after its caller has given up and cleared away.
            wait(waiting)


@cache
def _requesters(_process: int) -> ThreadPoolExecutor:
    """Kept, since starting a thread costs about as much as a request. A fork needs its own."""
    return ThreadPoolExecutor(4 * files.CONCURRENT_REQUESTS)


def _encode(document: Document) -> bytes:
    return json.dumps(document, allow_nan=False).encode()


def _create_remote(fs: Any, path: str, content: bytes) -> None:
    """S3 answers 409 while a rival's write is under way, and asks to be tried again."""
    for pause in (0.1, 0.5, 2.0, None):
        try:
            fs.pipe_file(path, content, mode="create")
            return
        except OSError as error:
            if pause is None or "ConditionalRequestConflict" not in str(error.__cause__):
                raise
            time.sleep(pause)


def _staged(path: Path, content: bytes) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    staged = path.with_name(f".{uuid.uuid4().hex}.partial")
    staged.write_bytes(content)
    return staged


@contextmanager
def _durable(path: Path, content: bytes) -> Iterator[Path]:
    """A staged file. Its bytes reach the disk before it gets its name, and then the name does."""
    staged = _staged(path, content)
    try:
        _flush(staged)
        yield staged
    finally:
        staged.unlink(missing_ok=True)
    _flush(path.parent)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
