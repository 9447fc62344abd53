import gzip
import uuid

import fsspec
import pytest


@pytest.fixture
def write(tmp_path):
    """Save text or bytes under a name, compressed if the name says so."""

    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        data = content.encode() if isinstance(content, str) else content
        path.write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return path

    return save


@pytest.fixture
def bucket():
    """The URL of an empty folder that is not on the local disk."""
    url = f"memory://{uuid.uuid4().hex}"
    yield url
    if fsspec.filesystem("memory").exists(url):
        fsspec.filesystem("memory").rm(url, recursive=True)


@pytest.fixture
def upload(bucket):
    def save(name, text):
        fsspec.filesystem("memory").pipe_file(f"{bucket}/{name}", text.encode())
        return f"{bucket}/{name}"

    return save
