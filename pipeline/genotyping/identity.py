"""Compares every RNA sample with every other and with every DNA sample."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.special import ndtri

from splicery.pipeline import tiling
from splicery.pipeline.genotyping.calling import NO_CALL
from splicery.pipeline.genotyping.contamination import estimate_contamination
from splicery.pipeline.genotyping.dna import dna_names, store_dna
from splicery.pipeline.genotyping.markers import Agreement, agreement, write_markers
from splicery.pipeline.genotyping.members import Member
from splicery.pipeline.job import Job
from splicery.storage import files, schema
from splicery.storage.array_types import Bools, Floats, Ints
from splicery.storage.dataset import ALL, Dataset, pack
from splicery.storage.store import key_of

IDENTITY = "identity"
MIN_SITES = 20
"""For any verdict on a pair."""
SAME_PERSON = 0.7
"""A pair matches if its score is this share of what one person's samples reach."""

_CLOSEST = 5
_FALSE_MATCHES = 1e-3
"""The chance that some stranger's agreement with a sample counts as significant."""
_MOST_HETEROZYGOUS = 0.9


def cohort_identity(
    job: Job, calls: Dataset, members: Sequence[Member], locations: Sequence[str]
) -> Dataset:
    dna, expected = store_dna(job, calls, locations), [m.dna or m.name for m in members]
    key = key_of(calls.key, [each.key for each in dna], expected)
    if found := job.store.find(IDENTITY, key):
        return found
    draft, names = job.store.draft(IDENTITY, key), dna_names(dna)
    identity = job.runner.one("Choosing markers", partial(write_markers, calls, dna), draft)
    identity.put(schema.sample_id, calls.read(schema.sample_id))
    identity.put(schema.gt_dna_id, np.array(names, object))
    identity.put(schema.gt_expected_dna, np.array(expected, object))
    samples, block = len(members), calls.chunks(schema.gt_depth)[1]
    for variable, width in (
        (schema.gt_rna_concordance, samples),
        (schema.gt_dna_concordance, len(names)),
    ):
        identity.declare(variable, (samples, width), (block, width))
    task = partial(_check_block, calls, identity)
    blocks = job.runner.map("Checking identities", task, tiling.spans(samples, block))
    identity.put(schema.gt_pairs, np.hstack([pairs for pairs, _ in blocks]))
    identity.put(schema.gt_contamination, np.hstack([shares for _, shares in blocks]))
    return identity.finish(
        genotypes=calls.key,
        dna=[each.key for each in dna],
        dna_files=list(map(files.redacted, locations)),
    )


def _check_block(calls: Dataset, identity: Dataset, span: slice) -> tuple[Floats, Floats]:
    """The block's notable pairs, and each of its samples' contamination."""
    frequency, rna = identity.read(schema.gt_marker_frequency), identity.read(schema.gt_marker_rna)
    with_dna = agreement(rna[:, span], identity.read(schema.gt_marker_dna), frequency)
    is_partial = _lacks_homozygotes(calls)
    rna = np.where(is_partial, np.int8(NO_CALL), rna)
    with_rna = agreement(rna[:, span], rna, frequency)
    identity.write(schema.gt_dna_concordance, with_dna.concordance, span.start, 0)
    identity.write(schema.gt_rna_concordance, with_rna.concordance, span.start, 0)
    np.fill_diagonal(with_rna.sites[:, span], 0)
    expected = identity.read(schema.gt_expected_dna, span)[:, None] == identity.read(
        schema.gt_dna_id
    )
    pairs = [
        _pairs(with_rna, np.zeros(with_rna.sites.shape, bool), span.start, is_dna=False),
        _pairs(with_dna, expected, span.start, is_dna=True),
    ]
    shares = _contamination(calls, identity.read(schema.gt_marker), frequency, span)
    return np.hstack(pairs), np.where(is_partial[span], np.nan, shares)


def _lacks_homozygotes(calls: Dataset) -> Bools:
    """Tables are often counted at a person's heterozygous sites only, where all people agree."""
    # Undecided sites count: in a contaminated sample, they are the homozygous ones.
    outcomes = calls.read(schema.gt_sample_calls)
    lacks: Bools = outcomes[:, 1] > _MOST_HETEROZYGOUS * outcomes.sum(axis=1)
    return lacks


def _pairs(found: Agreement, expected: Bools, first: int, *, is_dna: bool) -> Floats:
    score, z = found.score, found.z
    is_compared = found.sites >= MIN_SITES
    significant = is_compared & (z >= -ndtri(_FALSE_MATCHES / max(z.shape[1], 1)))
    kept = significant & (score >= SAME_PERSON)
    closest = np.argsort(np.where(is_compared, -z, np.inf), axis=1, kind="stable")[:, :_CLOSEST]
    np.put_along_axis(kept, closest, True, axis=1)
    cells = np.nonzero(kept & is_compared | expected)
    columns = {
        "sample": cells[0] + first,
        "other": cells[1],
        "is_dna": np.full(len(cells[0]), is_dna),
        "sites": found.sites[cells],
        "concordance": found.concordance[cells],
        "score": score[cells],
        "significant": significant[cells],
    }
    return pack(schema.gt_pairs, columns)


def _contamination(calls: Dataset, rows: Ints, frequency: Floats, span: slice) -> Floats:
    alt = calls.read(schema.gt_allele_depth, rows, span, ALL)[..., 1]
    depth = calls.read(schema.gt_depth, rows, span)
    samples = zip(alt.T, depth.T, strict=True)
    return np.array([estimate_contamination(k, n, frequency) for k, n in samples])
