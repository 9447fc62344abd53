"""The single-base variant sites of a VCF."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from splicery.storage.array_types import Floats, Ints
from splicery.storage.files import Location
from splicery.storage.formats.lines import Lines, among, as_bools, captured, read_lines
from splicery.storage.formats.reading import mistake

_BASES = ("A", "C", "G", "T")
_CONTIG_LINE = re.compile(r"##contig=<(?=(?:.*,)? *ID=([^,>]+))(?=(?:.*,)? *length=(\d+))")


@dataclass(frozen=True)
class SnpSites:
    sites: pd.DataFrame
    """contig, position, ref, alt, id, frequency. Contigs keep the file's order; positions rise."""
    skipped: int
    """Records with no single-base allele."""
    contig_lengths: dict[str, int]


def read_snp_sites(location: Location) -> SnpSites:
    """Read the sites of a VCF, in any order and without an index."""
    contig_lengths: dict[str, int] = {}
    batches, skipped = [], 0
    for lines in read_lines(location):
        is_header = lines.starting_with("#")
        for line in lines.text.filter(is_header).to_pylist():
            if contig := _CONTIG_LINE.match(line):
                contig_lengths[contig[1]] = int(contig[2])
        if records := lines.where(~is_header):
            alleles, used = _single_base_alleles(records)
            batches.append(alleles)
            skipped += len(records) - used
    if not any(len(batch) for batch in batches):
        raise mistake(location, "has no single-base variants. A VCF of SNP sites is needed")
    return SnpSites(_merged(location, pa.concat_tables(batches)), skipped, contig_lengths)


def _single_base_alleles(records: Lines) -> tuple[pa.Table, int]:
    """One row for each alternative base, and how many records they come from."""
    fields = records.fields(8, "a VCF record needs eight columns, separated by tabs")
    contig, position, identifier, ref, alt, _, _, info = fields
    alt_lists = pc.split_pattern(pc.ascii_upper(alt), ",")
    record = pc.list_parent_indices(alt_lists).to_numpy()
    place = np.arange(len(record)) - alt_lists.offsets.to_numpy()[record]
    alleles = pa.table(
        {
            "contig": contig.take(record),
            "position": records.integers(position, "POS")[record],
            "ref": pc.ascii_upper(ref).take(record),
            "alt": alt_lists.flatten(),
            "id": identifier.take(record),
            "frequency": _frequencies(info, record, place),
            "line": records.numbers[record],
        }
    )
    keep = among(alleles["ref"], *_BASES) & among(alleles["alt"], *_BASES)
    keep &= as_bools(pc.not_equal(alleles["ref"], alleles["alt"]))
    return alleles.filter(keep), int(np.count_nonzero(np.bincount(record[keep])))


def _frequencies(info: pa.Array, record: Ints, place: Ints) -> Floats:
    """The AF of each allele, given its record and its place in that record's ALT."""
    lists = pc.split_pattern(captured(info, "(?:^|;)AF=(?P<list>[^;]*)").fill_null(""), ",")
    numbers = captured(lists.flatten(), r"^(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)$")
    values = pc.cast(numbers, pa.float64()).to_numpy(zero_copy_only=False)
    offsets = lists.offsets.to_numpy()
    index = offsets[record] + place
    return np.where(index < offsets[record + 1], values.take(index, mode="clip"), np.nan)


def _merged(location: Location, alleles: pa.Table) -> pd.DataFrame:
    """One row a position, with its distinct alternative bases in the file's order."""
    contig, ref, alt = (
        alleles[name].combine_chunks().dictionary_encode().indices.to_numpy()
        for name in ("contig", "ref", "alt")
    )
    site = contig.astype(np.int64) << 32 | alleles["position"].to_numpy()
    order = np.sort(np.unique(site * len(_BASES) + alt, return_index=True)[1])
    order = order[np.argsort(site[order], kind="stable")]
    is_first = np.diff(site[order], prepend=-1) != 0
    if (clashes := order[1:][~is_first[1:] & (np.diff(ref[order]) != 0)]).size:
        line = alleles["line"][int(clashes[0])].as_py()
        raise mistake(location, "REF differs from an earlier record at this position", line)
    offsets = np.append(np.flatnonzero(is_first), len(order)).astype(np.int32)
    alts = pa.ListArray.from_arrays(offsets, alleles["alt"].take(order).combine_chunks())
    sites = alleles.drop_columns("line").take(order[is_first])
    sites = sites.set_column(sites.column_names.index("alt"), "alt", pc.binary_join(alts, ","))
    frame: pd.DataFrame = sites.to_pandas()
    return frame
