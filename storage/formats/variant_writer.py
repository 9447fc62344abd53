"""A VCF as it came, with scores added to INFO."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from splicery.storage.files import Location
from splicery.storage.formats.lines import joined
from splicery.storage.formats.variant_records import SITE_COLUMNS, VariantBatch, VariantFile
from splicery.storage.formats.vcf_output import write_vcf_text

KEY = "SPLICERY"
_ESCAPES = {**{mark: f"%{ord(mark):02X}" for mark in "%;=,|"}, " ": "_"}


def write_annotated_vcf(
    source: VariantFile,
    fields: Sequence[str],
    batches: Iterable[tuple[VariantBatch, pd.DataFrame]],
    location: Location,
) -> int:
    """Each table has the fields, and is indexed by its batch's alleles. Returns the records."""
    records = 0

    def pieces() -> Iterator[bytes]:
        nonlocal records
        yield _header(source.header, fields)
        for batch, table in batches:
            if len(table):
                yield _records(batch, table)
                records += len(batch.lines)

    write_vcf_text(pieces(), location)
    return records


def _header(header: list[str], fields: Sequence[str]) -> bytes:
    description = f"Predicted effect on splicing, per allele and gene. Format: {'|'.join(fields)}"
    own = f'##INFO=<ID={KEY},Number=.,Type=String,Description="{description}">'
    kept = [line for line in header[:-1] if not line.startswith(f"##INFO=<ID={KEY},")]
    return "\n".join([*kept, own, header[-1], ""]).encode()


def _records(batch: VariantBatch, table: pd.DataFrame) -> bytes:
    cells = [_escaped(values) for _, values in table.items()]
    entries = pc.binary_join_element_wise(*cells, "|", null_handling="replace")
    record = batch.alleles["record"].to_numpy()[table.index]
    offsets = np.searchsorted(record, np.arange(len(batch.lines) + 1)).astype(np.int32)
    value = pc.binary_join(pa.ListArray.from_arrays(offsets, entries), ",")
    split = pc.split_pattern(batch.lines, "\t", max_splits=SITE_COLUMNS)
    # Scores from an earlier run give way.
    info = pc.replace_substring_regex(pc.list_element(split, 7), rf"(^|;){KEY}=[^;]*|^\.$", "")
    info = pc.ascii_ltrim(pc.binary_join_element_wise(info, f";{KEY}=", value, ""), ";")
    before, after = (pc.binary_join(pc.list_slice(split, *part), "\t") for part in ((0, 7), (8, 9)))
    lines = pc.binary_join_element_wise(before, info, "\t")
    with_samples = pc.binary_join_element_wise(lines, after, "\t")
    return joined(pc.if_else(pc.equal(after, ""), lines, with_samples))


def _escaped(values: "pd.Series[str]") -> pa.Array:
    column = pa.table({"cells": values})["cells"].combine_chunks()
    text = column.cast(pa.string())
    if not pa.types.is_primitive(column.type):
        for mark, escape in _ESCAPES.items():
            text = pc.replace_substring(text, mark, escape)
    return text
