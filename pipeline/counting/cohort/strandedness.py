"""Infers a library's strandedness from how its spliced reads lie on known introns."""

import math

import numpy as np

from splicery.pipeline.counting.cohort.part import UNSTRANDED, Junctions
from splicery.pipeline.counting.cohort.references import OpenReferences
from splicery.pipeline.search import run_starts

STRANDED_SHARE = 0.8
STANDARD_ERRORS = 3.3
MAX_JUNCTION_WEIGHT = 100
"""So that one very deep gene cannot decide alone."""
JUNCTIONS_USED = 2000


def infer_strandedness(
    junctions: Junctions, references: OpenReferences
) -> tuple[str | None, float]:
    """The protocol (None if the reads cannot tell), and the share of forward fragments."""
    starts = np.flatnonzero(run_starts(junctions.lows, junctions.highs))
    if not len(starts):
        return None, math.nan
    totals = np.add.reduceat(junctions.counts, starts)
    balance = np.add.reduceat(junctions.counts * junctions.strands, starts)
    tags = np.add.reduceat(junctions.tags, starts)
    deepest = np.sort(
        np.argsort(-totals.clip(max=255).astype(np.int16), stable=True)[:JUNCTIONS_USED]
    )
    lows, highs = junctions.lows[starts[deepest]], junctions.highs[starts[deepest]]

    # Tags come last: an aligner that was told the wrong protocol may derive them from it.
    strands = references.annotated_strands(lows, highs)
    novel = strands == 0
    strands[novel] = references.motif_strands(lows[novel], highs[novel])
    strands = np.where(strands == 0, np.sign(tags[deepest]), strands)

    weights = np.minimum(totals[deepest], MAX_JUNCTION_WEIGHT) * (strands != 0)
    fragments = int(weights.sum())
    if fragments <= STANDARD_ERRORS**2:
        return None, math.nan
    lean = float(np.average(strands * balance[deepest] / totals[deepest], weights=weights))
    share = (1 + lean) / 2
    if max(share, 1 - share) < STRANDED_SHARE:
        return UNSTRANDED, share
    if abs(lean) * math.sqrt(fragments) < STANDARD_ERRORS:
        return None, share
    return "forward" if lean > 0 else "reverse", share
