"""Writes DROP's folder of external counts, whole or visibly not."""

import shutil
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

from splicery.storage import files
from splicery.storage.errors import some_of
from splicery.storage.files import Location
from splicery.storage.formats.count_tables.drop import TABLES
from splicery.storage.formats.count_tables.range_table import open_range_table
from splicery.storage.formats.reading import mistake
from splicery.storage.formats.writers import open_output, write_table
from splicery.storage.version import VERSION

_DESCRIPTION, _ANNOTATION = "DESCRIPTION.txt", "sampleAnnotation.tsv"
_TITLE = "Splicing counts exported by Splicery"
_TEXT = f"""{_TITLE} {VERSION}
Samples: {{samples}}
Junctions: {{junctions}}

k_j_counts: fragments spliced at each junction, given as its first and last intron base, 1-based.
n_psi5_counts, n_psi3_counts: all fragments spliced at its donor, and at its acceptor. These
  include rare junctions that are not listed, so they cannot be recomputed from k_j_counts.
k_theta_counts: unspliced fragments at each splice site, given as the two bases across it.
n_theta_counts: the unspliced and spliced fragments there.
NA is a count that the sample's source did not give.
"""


def write_drop_folder(
    folder: Location, tables: Mapping[str, Iterable[pd.DataFrame]], annotation: pd.DataFrame
) -> None:
    """Every reader needs `k_j_counts`, so an older one goes first and the new one comes last."""
    names = [_DESCRIPTION, _ANNOTATION, *(f"{stem}.tsv.gz" for stem in reversed(TABLES))]
    _check_target(folder, names)
    fs, path = files.filesystem(folder)
    with tempfile.TemporaryDirectory() as temporary:
        staged = Path(temporary)
        junctions = write_table(tables[TABLES[0]], staged / names[-1])
        _check_samples(folder, staged / names[-1], annotation["RNA_ID"])
        for stem in TABLES[1:]:
            write_table(tables[stem], staged / f"{stem}.tsv.gz")
        write_table([annotation], staged / _ANNOTATION)
        description = _TEXT.format(samples=len(annotation), junctions=junctions)
        (staged / _DESCRIPTION).write_text(description)
        with files.explained(folder):
            if fs.exists(f"{path}/{names[-1]}"):
                fs.rm_file(f"{path}/{names[-1]}")
        for name in names:
            target = f"{files.absolute(folder)}/{name}"
            with (staged / name).open("rb") as source, open_output(target) as output:
                shutil.copyfileobj(source, output)


def _check_target(folder: Location, names: list[str]) -> None:
    fs, path = files.filesystem(folder)
    with files.explained(folder):
        if str(folder) == "-" or fs.isfile(path):
            raise mistake(folder, "DROP's counts are several files. Name a folder with -o")
        present = [name for name in names if fs.exists(f"{path}/{name}")]
        is_ours = _DESCRIPTION in present and _TITLE.encode() in fs.head(f"{path}/{_DESCRIPTION}")
    if present and not is_ours:
        raise mistake(folder, f"already has {some_of(present, 3)}. Choose a new folder")


def _check_samples(folder: Location, table: Path, samples: Iterable[str]) -> None:
    """A name such as `start` or `=1+1` would not come back as it is."""
    if lost := sorted(set(samples).difference(open_range_table(str(table)).samples)):
        cause = f"DROP's tables cannot hold a sample named {some_of(lost)}"
        raise mistake(folder, f"{cause}. Rename it, or leave it out with --samples")
