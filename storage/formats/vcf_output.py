"""The container of a VCF: plain, BGZF, or standard output."""

import sys
from collections.abc import Iterable

from splicery.storage.files import Location
from splicery.storage.formats.bgzf_output import END_OF_FILE, bgzf_blocks
from splicery.storage.formats.reading import file_name, unpacked_name
from splicery.storage.formats.writers import open_output

_FAST_COMPRESSION = 1


def is_vcf_name(location: Location) -> bool:
    return unpacked_name(location).lower().endswith(".vcf")


def write_vcf_text(pieces: Iterable[bytes], location: Location) -> None:
    if str(location) == "-":
        sys.stdout.flush()
        sys.stdout.buffer.writelines(pieces)
        sys.stdout.buffer.flush()
        return
    with open_output(location) as stream:
        if unpacked_name(location) == file_name(location):
            stream.writelines(pieces)
        else:
            stream.writelines(bgzf_blocks(piece, _FAST_COMPRESSION) for piece in pieces)
            stream.write(END_OF_FILE)
