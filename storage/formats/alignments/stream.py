"""One pass over an alignment file, wherever it lies and whichever format it has."""

import itertools
import re
import zlib
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress

from splicery.storage import files
from splicery.storage.errors import SpliceryError
from splicery.storage.formats.alignments import bgzf, header, transcode

READ_BYTES = 8 << 20

_SAM_HEADER = re.compile(rb"@(HD|SQ|RG|PG|CO)\t")
_GZIP_MAGIC = b"\x1f\x8b"
# The last bytes of the end-of-file container, in CRAM 3 and in CRAM 2.1.
_CRAM_ENDINGS = (bytes.fromhex("010001000100ee63014b"), bytes.fromhex("0606010001000100"))


@contextmanager
def open_alignments(
    location: files.Location, *, needs_bases: bool = False, reference: str | None = None
) -> Iterator[tuple[header.Header, Iterator[bytes]]]:
    """The header, and the records as BAM bytes in pieces that may end anywhere.

    The stream ends without an error only if the file was whole.
    """
    with ExitStack() as stack:
        source = stack.enter_context(closing(_download(location)))
        first = next(source, b"")
        pieces: Iterator[bytes] = itertools.chain([first], source)
        start, is_bgzf = _inflated_start(first), first.startswith(bgzf.MAGIC)
        if first.startswith(b"CRAM"):
            options = transcode.cram_options(needs_bases=needs_bases, reference=reference)
            pieces = transcode.to_bam(_ending_with(_CRAM_ENDINGS, pieces), options)
        elif _SAM_HEADER.match(first):
            pieces = transcode.to_bam(_ending_with((b"\n",), pieces))
        elif _SAM_HEADER.match(start):
            pieces = transcode.to_bam(bgzf.inflate(pieces) if is_bgzf else pieces)
        elif not (start.startswith(header.MAGIC) or (is_bgzf and not start)):
            what = "not a BAM, CRAM or SAM file with a header" if first else "empty"
            raise SpliceryError(f"the file is {what}")
        if isinstance(pieces, Generator):
            stack.callback(pieces.close)
        yield header.split_header(bgzf.inflate(pieces))


def _download(location: files.Location) -> Generator[bytes, None, None]:
    """Each byte once, with the next piece on its way while this one is counted."""
    fs, path = files.filesystem(location)
    with (
        files.explained(location),
        fs.open(path, "rb", cache_type="none") as stream,
        ThreadPoolExecutor(1) as pool,
    ):
        coming = pool.submit(stream.read, READ_BYTES)
        while piece := coming.result():
            coming = pool.submit(stream.read, READ_BYTES)
            yield piece


def _inflated_start(first: bytes) -> bytes:
    if first.startswith(_GZIP_MAGIC):
        # A damaged first block gets its message from the BGZF reader.
        with suppress(zlib.error):
            return zlib.decompressobj(wbits=31).decompress(first[: 1 << 16], 4)
    return b""


def _ending_with(endings: tuple[bytes, ...], pieces: Iterator[bytes]) -> Iterator[bytes]:
    """htslib only warns when a stream stops early, so check its end here."""
    held = next(pieces)
    for piece in pieces:
        yield held[:-64]
        held = held[-64:] + piece
    if not held.endswith(endings):
        raise SpliceryError(f"{bgzf.TRUNCATED}: it does not end as its format requires")
    yield held
