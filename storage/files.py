"""Users' files, by local path or any fsspec URL."""

import io
import math
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO, Any, TypeVar

import fsspec
from fsspec.compression import compr
from fsspec.implementations.local import LocalFileSystem, make_path_posix
from fsspec.utils import infer_compression

from splicery.storage.errors import SpliceryError, TransferError

Location = str | os.PathLike[str]
Item = TypeVar("Item")
Result = TypeVar("Result")

CONCURRENT_REQUESTS = 16
READ_AHEAD_BYTES = 8 << 20

_TRY_AGAIN = (408, 425, 429)
_USER_AND_PASSWORD = re.compile(r"(?<=://)[^/?\s]+@")
_QUERY = re.compile(r"(https?://[^\n?]+)\?[^\s'\"]+")


class AccessError(SpliceryError):
    """A file is absent or forbidden, whatever it holds."""


def absolute(location: Location) -> str:
    """A URL or absolute path, which means the same file to every worker."""
    text = os.fspath(location).removeprefix("file://")
    return text if "://" in text else str(make_path_posix(text))


def redacted(text: Location) -> str:
    """Text without the passwords and signatures of its URLs, fit for a message or the store."""
    return _QUERY.sub(r"\1", _USER_AND_PASSWORD.sub("", os.fspath(text)))


def filesystem(location: Location) -> tuple[fsspec.AbstractFileSystem, str]:
    """The file system of a location, and the path within it. Never taken as a pattern."""
    url = absolute(location)
    if "://" not in url:
        return LocalFileSystem(auto_mkdir=True), url
    try:
        # Cached listings would hide what other processes write.
        found: tuple[fsspec.AbstractFileSystem, str] = fsspec.url_to_fs(
            url, use_listings_cache=False
        )
    except (ImportError, ValueError) as error:
        raise SpliceryError(f"{redacted(url)}: {error}") from error
    return found


@contextmanager
def explained(location: Location) -> Iterator[None]:
    """Turn the failures of a file system into a message that names the file."""
    try:
        yield
    except SpliceryError:
        raise
    except FileNotFoundError as error:
        # fsspec reports any failure of a web server in this way, and S3 an absent bucket.
        if is_web(location) and isinstance(cause := error.__cause__, Exception):
            status = getattr(cause, "status", 0)
            if not 400 <= status < 500 or status in _TRY_AGAIN:
                raise TransferError(_message(location, cause)) from error
        detail = f" ({redacted(str(error.__cause__))})" if error.__cause__ else ""
        raise AccessError(f"{redacted(location)}: no such file{detail}") from error
    except (IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise AccessError(_message(location, error)) from error
    except Exception as error:
        # Each remote file system has errors of its own, with no common base.
        if not (isinstance(error, OSError) or "://" in absolute(location)):
            raise
        raise TransferError(_message(location, error)) from error


def is_web(location: Location) -> bool:
    return os.fspath(location).startswith(("http://", "https://"))


def _message(location: Location, error: Exception) -> str:
    cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return f"{redacted(location)}: {redacted(cause)}"


@contextmanager
def open_input(location: Location) -> Iterator[IO[bytes]]:
    """Read a file, decompressed if its extension says so."""
    name = redacted(location).lower()
    compression = "gzip" if name.endswith(".bgz") else infer_compression(name)
    opened = open_bytes(location, cache_type="readahead", block_size=READ_AHEAD_BYTES)
    with opened as stream, compr[compression](stream, mode="rb") as unpacked:
        yield unpacked


def open_bytes(location: Location, **options: Any) -> IO[bytes]:
    """Read a file as it is. The options are fsspec's."""
    fs, path = filesystem(location)
    with explained(location):
        if isinstance(fs, LocalFileSystem):
            return Path(path).open("rb")
        return io.BufferedReader(_RemoteFile(location, fs.open(path, "rb", **options)))


def read_start(location: Location, size: int) -> bytes:
    """The first bytes of a file, by one ranged request."""
    fs, path = filesystem(location)
    with explained(location):
        if is_web(location):
            # Unlike `cat_file`, this hangs up on a server that sends the whole file.
            with open_bytes(location, cache_type="none") as stream:
                return stream.read(size)
        try:
            return bytes(fs.cat_file(path, start=0, end=size))
        except OSError:
            # S3 refuses any range of an empty object.
            if fs.isfile(path) and not fs.size(path):
                return b""
            raise


class _RemoteFile(io.RawIOBase):
    """Explains a failure half-way, and does without ranges on a web server that has none."""

    def __init__(self, location: Location, stream: Any) -> None:
        self._location, self._stream, self._has_ranges = location, stream, True

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return int(self._stream.tell())

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if not self._has_ranges:
            raise SpliceryError(f"{redacted(self._location)}: the server must allow range requests")
        with explained(self._location):
            self._stream.seek(offset, whence)
        return self.tell()

    def readinto(self, buffer: Any) -> int:
        with explained(self._location):
            try:
                data = self._stream.read(len(buffer))
            except ValueError:
                if not (is_web(self._location) and self._has_ranges):
                    raise
                self._restart_as_one_download()
                data = self._stream.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._stream.close()
        super().close()

    def _restart_as_one_download(self) -> None:
        from aiohttp import ClientTimeout

        (fs, path), position = filesystem(self._location), self.tell()
        # By default a download has five minutes in all.
        patient = fs.client_kwargs | {"timeout": ClientTimeout(sock_connect=30, sock_read=300)}
        self._stream.close()
        fs = type(fs)(**fs.storage_options | {"client_kwargs": patient})
        self._stream, self._has_ranges = fs.open(path, block_size=0), False
        while self.tell() < position and self._stream.read(position - self.tell()):
            pass


def require_hard_links(folder: Location) -> None:
    """A local store commits by making a link, which of several rivals only one can do."""
    if "://" in (url := absolute(folder)):
        return
    nearest = next(each for each in (Path(url), *Path(url).parents) if each.exists())
    with explained(folder), tempfile.TemporaryDirectory(prefix=".", dir=nearest) as scratch:
        Path(scratch, "file").touch()
        try:
            os.link(Path(scratch, "file"), Path(scratch, "link"))
        except OSError as error:
            raise SpliceryError(
                f"{url}: a local store needs a file system with hard links, and this one refuses "
                f"them ({error.strerror}). Use another disk, or a bucket by its URL"
            ) from error


def identity(location: Location) -> str:
    """Text that changes whenever the file does, found without reading it."""
    fs, path = filesystem(location)
    with explained(location):
        info = fs.info(path)
    if info["type"] != "file":
        raise SpliceryError(f"{redacted(location)}: is a folder, not a file")
    return identity_of(location, info)


def identity_of(location: Location, info: dict[str, Any]) -> str:
    """From what a file system says of the file, alone or in a listing."""
    stamps = ("ETag", "etag", "mtime", "LastModified", "last_modified", "Last-Modified", "created")
    stamp = next((info[name] for name in stamps if name in info), "")
    # A web server's date has spaces, and so may the location.
    return f"{redacted(absolute(location))} {info['size']} {str(stamp).replace(' ', '_')}"


def location_in(identity: str) -> str:
    return identity.rsplit(" ", 2)[0]


def size_in(identity: str) -> float:
    """In bytes; infinite where a web server does not tell."""
    size = identity.rsplit(" ", 2)[1]
    return int(size) if size.isdecimal() else math.inf


def modified(info: dict[str, Any], unknown: float) -> float:
    """In seconds since 1970, from what a file system says of a file."""
    stamp = info.get("mtime") or info.get("LastModified") or info.get("last_modified") or unknown
    return stamp.timestamp() if isinstance(stamp, datetime) else float(stamp)


def identities(locations: Sequence[Location]) -> list[str | SpliceryError]:
    """The identity of many files, or why each has none. A `TransferError` is raised."""

    def attempt(location: Location) -> str | SpliceryError:
        try:
            return identity(location)
        except TransferError:
            raise
        except SpliceryError as error:
            return error

    return concurrently(attempt, locations)


def concurrently(request: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """For small requests, which mostly wait for a server."""
    with ThreadPoolExecutor(CONCURRENT_REQUESTS) as pool:
        return list(pool.map(request, items))
