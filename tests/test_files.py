import gzip
import os

import pytest
from fsspec.implementations.memory import MemoryFileSystem

from splicery.storage import files
from splicery.storage.errors import SpliceryError


def test_secrets_are_removed_from_urls():
    text = "cannot read 'https://me:pw@host/a.bam?X-Amz-Signature=abc' today"
    assert files.redacted(text) == "cannot read 'https://host/a.bam' today"
    assert files.redacted("https://me:p@ss@host/my file.bam?sig=abc") == "https://host/my file.bam"


def test_a_server_that_is_down_is_not_taken_for_a_file_that_is_gone(monkeypatch):
    def refuse(*_):
        raise RuntimeError("Unable to locate credentials")

    monkeypatch.setattr(MemoryFileSystem, "info", refuse)
    with pytest.raises(SpliceryError, match=r"memory://a\.bam: Unable to locate credentials"):
        files.identities(["memory://a.bam"])


def test_names_are_not_patterns(tmp_path):
    path = tmp_path / "a[1]*.tsv.gz"
    path.write_bytes(gzip.compress(b"text"))
    with files.open_input(path) as stream:
        assert stream.read() == b"text"


def test_identity_follows_changes(tmp_path):
    path = tmp_path / "a.bam"
    path.write_text("one")
    before = files.identity(path)
    assert files.identity(path) == before
    os.utime(path, (1, 1))
    assert files.identity(path) != before


def test_missing_file_is_named(tmp_path):
    with pytest.raises(SpliceryError, match=r"absent\.bam: no such file"):
        files.identity(tmp_path / "absent.bam")
