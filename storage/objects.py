"""Whole small objects under a folder or URL, written atomically."""

import errno
import json
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from splicery.storage import files

Document = dict[str, Any]


@dataclass(frozen=True)
class Folder:
    url: str

    def __truediv__(self, name: str) -> "Folder":
        return Folder(f"{self.url.rstrip('/')}/{name}")

    @property
    def is_local(self) -> bool:
        return "://" not in self.url

    def read(self, name: str) -> Document | None:
        """A JSON document, or None where there is none."""
        fs, path = files.filesystem((self / name).url)
        with files.explained(self.url):
            try:
                return dict(json.loads(fs.cat_file(path)))
            except FileNotFoundError:
                return None

    def write(self, documents: dict[str, Document]) -> None:
        """Write JSON documents, in no particular order. A reader sees each whole or not at all."""
        fs, root = files.filesystem(self.url)
        contents = {f"{root}/{name}": _encode(document) for name, document in documents.items()}
        with files.explained(self.url):
            if not self.is_local:
                fs.pipe(contents)
                return
            for path, content in contents.items():
                _staged(Path(path), content).replace(path)

    def create(self, name: str, document: Document) -> bool:
        """Write a document unless it exists. Of several rivals, exactly one gets True."""
        fs, path = files.filesystem((self / name).url)
        with files.explained(self.url):
            try:
                if self.is_local:
                    _link_new(Path(path), _encode(document))
                else:
                    fs.pipe_file(path, _encode(document), mode="create")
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

    def remove(self) -> None:
        fs, path = files.filesystem(self.url)
        if fs.exists(path):
            fs.rm(path, recursive=True)


def _encode(document: Document) -> bytes:
    return json.dumps(document, allow_nan=False).encode()


def _staged(path: Path, content: bytes) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    staged = path.with_name(f".{uuid.uuid4().hex}.partial")
    staged.write_bytes(content)
    return staged


def _link_new(path: Path, content: bytes) -> None:
    staged = _staged(path, content)
    try:
        path.hardlink_to(staged)
    finally:
        staged.unlink()
