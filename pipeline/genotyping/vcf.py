"""The genotypes as the text of a VCF."""

from collections.abc import Iterator

import numpy as np

from splicery.pipeline import tiling
from splicery.pipeline.genotyping.results import ChosenCalls
from splicery.pipeline.genotyping.sites import contigs_of
from splicery.pipeline.jit import in_place, inline
from splicery.storage import schema
from splicery.storage.array_types import Bytes, Floats, Ints
from splicery.storage.errors import SpliceryError, some_of

_INFO = (
    ("AF", "A", "Float", "Frequency of ALT in the prior: the panel's, or else the cohort's"),
    ("AC", "A", "Integer", "Copies of ALT in the called genotypes"),
    ("AN", "1", "Integer", "Alleles in the called genotypes"),
    ("FS", "1", "Float", "Phred-scaled p of Fisher's test for strand bias, in the cohort"),
    ("ExcessHet", "1", "Float", "Phred-scaled p for too many heterozygotes, in the cohort"),
)
_FORMAT = (
    ("GT", "1", "String", "Genotype. Another ALT of the same position counts as 0"),
    ("AD", "R", "Integer", "Fragments with each allele"),
    ("DP", "1", "Integer", "Fragments with REF or any ALT of the position"),
    ("GP", "G", "Float", "Genotype probabilities"),
    ("DS", "A", "Float", "Expected copies of ALT"),
)
_STORED = (schema.gt_genotype, schema.gt_allele_depth, schema.gt_depth, schema.gt_probability)
_CELLS_AT_ONCE, _CELL_BYTES, _DECIMALS = 1 << 18, 72, 10_000
_TAB, _COLON, _COMMA, _SLASH, _DOT, _ZERO = b"\t:,/.0"


def header(chosen: ChosenCalls) -> bytes:
    calls, contigs = chosen.calls, contigs_of(chosen.calls)
    if unfit := [repr(name) for name in chosen.names if set(name) & set("\t\r\n")]:
        raise SpliceryError(f"a VCF cannot hold a tab or line break in a name: {some_of(unfit)}")
    filters = zip(
        calls.read(schema.gt_filter_id), calls.read(schema.gt_filter_description), strict=True
    )
    lines = [
        "##fileformat=VCFv4.3",
        f"##source={calls.attrs['source']}",
        *(f'##FILTER=<ID={name},Description="{text}">' for name, text in filters),
        *(
            f"##contig=<ID={name},length={length}>" if length else f"##contig=<ID={name}>"
            for name, length in zip(contigs.names, contigs.lengths, strict=True)
        ),
        *(
            f'##{kind}=<ID={name},Number={number},Type={values},Description="{text}">'
            for kind, fields in (("INFO", _INFO), ("FORMAT", _FORMAT))
            for name, number, values, text in fields
        ),
        "\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *chosen.names]),
    ]
    return "".join(f"{line}\n" for line in lines).encode()


def records(chosen: ChosenCalls) -> Iterator[list[bytes]]:
    """Batches of lines."""
    statistics = (schema.gt_frequency, schema.gt_strand_bias, schema.gt_excess_het)
    info = np.column_stack([chosen.calls.read(variable) for variable in statistics])
    for rows in chosen.tiles():
        arrays = [chosen.read(variable, rows) for variable in _STORED]
        for span in tiling.spans(len(rows), _CELLS_AT_ONCE // len(chosen.columns) + 1):
            genotype, by_allele, depth, probability = (array[span] for array in arrays)
            text, ends = np.empty(depth.size * _CELL_BYTES, np.uint8), np.zeros(len(depth) + 1, int)
            _format_cells(genotype, by_allele, depth, probability, text, ends)
            starts = _fixed_columns(chosen, rows[span], info[rows[span]], genotype)
            yield [
                b"%b%b\n" % (start.encode(), text[ends[row] : ends[row + 1]].tobytes())
                for row, start in enumerate(starts)
            ]


def _fixed_columns(chosen: ChosenCalls, rows: Ints, info: Floats, genotype: Ints) -> Iterator[str]:
    counts = np.column_stack([(genotype > least).sum(axis=(1, 2)) for least in (0, -1)])
    listed = (each.tolist() for each in (chosen.sites.loc[rows].to_numpy(), info, counts))
    for site, (frequency, strand, excess), (copies, alleles) in zip(*listed, strict=True):
        contig, position, name, ref, alt, filters = site
        yield (
            f"{contig}\t{position}\t{name or '.'}\t{ref}\t{alt}\t.\t{filters}\tAF={frequency:.4g};"
            f"AC={copies};AN={alleles};FS={strand:.2f};ExcessHet={excess:.2f}\tGT:AD:DP:GP:DS"
        )


@in_place
def _format_cells(
    genotype: Ints, by_allele: Ints, depth: Ints, probability: Floats, text: Bytes, ends: Ints
) -> None:
    at = 0
    for row in range(len(depth)):
        for sample in range(depth.shape[1]):
            for allele in range(2):
                called = genotype[row, sample, allele]
                text[at] = _SLASH if allele else _TAB
                text[at + 1] = _DOT if called < 0 else _ZERO + called
                at += 2
            at = _whole(text, at, _COLON, by_allele[row, sample, 0])
            at = _whole(text, at, _COMMA, by_allele[row, sample, 1])
            at = _whole(text, at, _COLON, depth[row, sample])
            if not depth[row, sample]:
                text[at], text[at + 1], text[at + 2], text[at + 3] = _COLON, _DOT, _COLON, _DOT
                at += 4
                continue
            dosage = 0.0
            for copies in range(3):
                at = _decimal(
                    text, at, _COMMA if copies else _COLON, probability[row, sample, copies]
                )
                dosage += copies * probability[row, sample, copies]
            at = _decimal(text, at, _COLON, dosage)
        ends[row + 1] = at


@inline
def _whole(text: Bytes, at: int, separator: int, value: int) -> int:
    text[at] = separator
    digits, rest = 1, value // 10
    while rest:
        digits, rest = digits + 1, rest // 10
    for place in range(digits, 0, -1):
        text[at + place], value = _ZERO + value % 10, value // 10
    return at + digits + 1


@inline
def _decimal(text: Bytes, at: int, separator: int, value: float) -> int:
    """Four decimals at most, without trailing zeros."""
    units, rest = divmod(int(value * _DECIMALS + 0.5), _DECIMALS)
    text[at], text[at + 1], text[at + 2] = separator, _ZERO + units, _DOT
    at += 3 if rest else 2
    while rest:
        text[at], rest = _ZERO + rest * 10 // _DECIMALS, rest * 10 % _DECIMALS
        at += 1
    return at
