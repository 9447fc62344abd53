"""Small builders that tests share."""

import shutil
import subprocess
import sys

import pandas as pd
import pysam

from splicery import Cohort

PLACE = ["seqnames", "start", "end", "strand"]


def local_cohort(store):
    """Computes in this process, which is quick and lets tests change the tile sizes."""
    return Cohort(store, workers=0, progress=False)


def copy_of(cohort, folder):
    return local_cohort(shutil.copytree(cohort.url, folder / "copy"))


def sheet_of(paths, **columns):
    """A sheet from a mapping of samples to files."""
    return pd.DataFrame(
        {"sample": list(paths), "path": [str(p) for p in paths.values()], **columns}
    )


def cli(*arguments, check=True):
    command = [sys.executable, "-m", "splicery", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert not (check and done.returncode), done.stderr
    return done


def read(name, start, cigar, flag=0, contig=0, **fields):
    """One alignment at a 0-based start, for `write_alignments`."""
    named = {"query_name": name, "reference_start": start, "cigarstring": cigar, "flag": flag}
    return {**named, "reference_id": contig, "mapping_quality": 60, **fields}


def write_alignments(path, reads, contigs=None, order="unsorted", mode="wb"):
    contigs = contigs or {"chr1": 10**7, "chr2": 10**7}
    header = pysam.AlignmentHeader.from_dict(
        {"HD": {"VN": "1.6", "SO": order}, "SQ": [{"SN": n, "LN": v} for n, v in contigs.items()]}
    )
    with pysam.AlignmentFile(path, mode, header=header) as output:
        for fields in reads:
            segment = pysam.AlignedSegment(header)
            for name, value in fields.items():
                setattr(segment, name, value)
            output.write(segment)
    return path


def read_tsv(path):
    return pd.read_csv(path, sep="\t", dtype={"seqnames": str})
