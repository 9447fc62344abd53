"""One pass over an alignment file, wherever it lies and whichever format it has."""

import itertools
import re
import zlib
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from typing import Literal

from splicery.storage import files
from splicery.storage.errors import SpliceryError
from splicery.storage.formats.alignments import bgzf, header, transcode
from splicery.storage.formats.fasta import Genome
from splicery.storage.formats.reading import GZIP_MAGIC

READ_BYTES = 8 << 20

_SAM_HEADER = re.compile(rb"@(HD|SQ|RG|PG|CO)\t")
# The last bytes of the end-of-file container, in CRAM 3 and in CRAM 2.1.
_CRAM_ENDINGS = (bytes.fromhex("010001000100ee63014b"), bytes.fromhex("0606010001000100"))


@contextmanager
def open_alignments(
    location: files.Location, *, needs_bases: bool = False, reference: files.Location | None = None
) -> Iterator[tuple[header.Header, Iterator[bytes]]]:
    """The header, and the records as BAM bytes in pieces that may end anywhere.

    The stream ends without an error only if the file was whole.
    """
    with closing(_download(location)) as source:
        first = next(source, b"")
        # A remote genome has to be downloaded, and only the bases of a CRAM need it.
        needs_genome = needs_bases and format_of(first) == "cram"
        genome = Genome(reference).local_path if reference and needs_genome else None
        options = transcode.cram_options(needs_bases=needs_bases, reference=genome)
        with closing(as_bam(first, itertools.chain([first], source), options)) as pieces:
            yield header.split_header(pieces)


def format_of(first: bytes) -> Literal["bam", "cram", "sam"]:
    start = b""
    if first.startswith(GZIP_MAGIC):
        # A damaged first block gets its message from the BGZF reader.
        with suppress(zlib.error):
            start = zlib.decompressobj(wbits=31).decompress(first[: 1 << 16], 4)
    if first.startswith(b"CRAM"):
        return "cram"
    if _SAM_HEADER.match(start or first):
        return "sam"
    if start.startswith(header.MAGIC) or (first.startswith(bgzf.MAGIC) and not start):
        return "bam"
    what = "not a BAM, CRAM or SAM file with a header" if first else "empty"
    raise SpliceryError(f"the file is {what}")


def as_bam(
    first: bytes, pieces: Iterator[bytes], cram_options: list[str], *, is_whole: bool = True
) -> Generator[bytes, None, None]:
    """Inflated BAM bytes. `first` is the first of the pieces."""
    kind = format_of(first)
    if kind == "bam":
        yield from bgzf.inflate(pieces)
        return
    if first.startswith(bgzf.MAGIC):
        pieces = bgzf.inflate(pieces)
    elif is_whole and not first.startswith(GZIP_MAGIC):
        pieces = _ending_with(_CRAM_ENDINGS if kind == "cram" else (b"\n",), pieces)
    with closing(transcode.to_bam(pieces, cram_options if kind == "cram" else ())) as transcoded:
        yield from bgzf.inflate(transcoded)


def _download(location: files.Location) -> Generator[bytes, None, None]:
    """Each byte once, with the next piece on its way while this one is counted."""
    with (
        files.explained(location),
        files.open_bytes(location, cache_type="none") as stream,
        ThreadPoolExecutor(1) as pool,
    ):
        piece = stream.read(READ_BYTES)
        while len(piece) == READ_BYTES:
            coming = pool.submit(stream.read, READ_BYTES)
            yield piece
            piece = coming.result()
        if piece:
            yield piece


def _ending_with(endings: tuple[bytes, ...], pieces: Iterator[bytes]) -> Iterator[bytes]:
    """htslib only warns when a stream stops early, so check its end here."""
    held = next(pieces)
    for piece in pieces:
        yield held[:-64]
        held = held[-64:] + piece
    if not held.endswith(endings):
        raise SpliceryError(f"{bgzf.TRUNCATED}: it does not end as its format requires")
    yield held
