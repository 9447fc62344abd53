"""The SNP sites at which alleles are counted."""

import numpy as np
import pandas as pd

from splicery.pipeline.contigs import UNKNOWN_LENGTH, Contigs, check_lengths
from splicery.pipeline.job import Job, log
from splicery.storage import files, schema
from splicery.storage.array_types import Ints
from splicery.storage.dataset import Dataset
from splicery.storage.formats.snp_sites import read_snp_sites
from splicery.storage.loci import locus
from splicery.storage.store import key_of


def store_panel(job: Job, location: files.Location) -> str:
    """Copy a VCF's SNP sites into the store, once, and return their key."""
    key = key_of(files.identity(location))
    if job.store.find("panels", key) is None:
        snps, panel = read_snp_sites(location), job.store.draft("panels", key)
        if snps.skipped:
            log.info(f"{snps.skipped:,} records of the sites are not SNVs, and are left out.")
        codes, names = pd.factorize(snps.sites["contig"])
        lengths = [snps.contig_lengths.get(name, UNKNOWN_LENGTH) for name in names]
        panel.put(schema.contig_name, np.array(names, object))
        panel.put(schema.contig_length, np.array(lengths))
        panel.put(schema.variant_contig, codes)
        columns = ("position", "ref", "alt", "id", "frequency")
        variables = (
            schema.variant_position,
            schema.variant_ref,
            schema.variant_alt,
            schema.variant_id,
            schema.variant_frequency,
        )
        for column, variable in zip(columns, variables, strict=True):
            panel.put(variable, snps.sites[column].to_numpy())
        panel.finish(source=files.redacted(files.absolute(location)))
    return key


def sites_in(panel: Dataset | None, header: Contigs) -> tuple[Ints, Ints]:
    """The panel's sorted 0-based loci on one file's contigs, and the variant at each."""
    if panel is None:
        return np.empty(0, np.int64), np.empty(0, np.int64)
    listed = Contigs.of(panel)
    header.require_any(listed.names, "the VCF of sites")
    indexes = header.indexes(listed.names)
    for number, (name, length) in enumerate(zip(listed.names, listed.lengths, strict=True)):
        own = header.lengths[indexes[number]] if indexes[number] >= 0 else UNKNOWN_LENGTH
        is_stated = UNKNOWN_LENGTH not in (own, length)
        if is_stated and check_lengths(name, {own: "this file", length: "the VCF of sites"}):
            indexes[number] = -1
    contig = indexes[panel.read(schema.variant_contig)]
    loci = locus(contig, panel.read(schema.variant_position) - 1)
    variants = np.argsort(loci, kind="stable")
    variants = variants[contig[variants] >= 0]
    return loci[variants], variants
