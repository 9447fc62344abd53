import gzip
import os

import pytest

from splicery.storage import files
from splicery.storage.errors import SpliceryError


def test_secrets_are_removed_from_urls():
    text = "cannot read 'https://me:pw@host/a.bam?X-Amz-Signature=abc' today"
    assert files.redacted(text) == "cannot read 'https://host/a.bam' today"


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
