"""A contig's index and a position in one integer, which sorts as the genome does."""

from typing import Any

import numpy as np

from splicery.storage.array_types import Ints

POSITION_BITS = 32
MAX_POSITION = 2**31 - 1


def locus(contig: Any, position: Any) -> Ints:
    packed: Ints = (np.asarray(contig, np.int64) << POSITION_BITS) + position
    return packed


def contig_of(loci: Ints) -> Ints:
    return loci >> POSITION_BITS


def position_of(loci: Ints) -> Ints:
    return loci & ((1 << POSITION_BITS) - 1)
