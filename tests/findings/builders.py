"""Edited copies of the simulated cohort's inputs."""

import pandas as pd

from tests.helpers import read_tsv

SITE_COLUMNS = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"]


def read_vcf(path):
    header = sum(line.startswith("##") for line in path.read_text().splitlines())
    return pd.read_csv(path, sep="\t", skiprows=header)


def write_vcf(path, records):
    path.write_text("##fileformat=VCFv4.2\n" + records.to_csv(sep="\t", index=False))
    return path


def sheet_with(simulated, **columns):
    return read_tsv(simulated.sheet).assign(path=list(map(str, simulated.bams)), **columns)
