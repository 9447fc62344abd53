"""Kernels for the reads that wait for their mate, with the evidence that they gave.

A chained hash table over one arena of 32-bit words. Mates are matched by name and contig, so
stale mate positions do no harm and the two may come in either order.
"""

from splicery.pipeline.jit import in_place, inline
from splicery.storage.array_types import Ints

KEY_LOW, KEY_HIGH, NEXT, CONTIG, END, ORIENTATION, SIZE, EVIDENCE = range(8)
NONE = 0
FIRST_ENTRY = 1
_WORD = 0xFFFFFFFF
_TAKEN = _WORD


@inline
def take(heads: Ints, arena: Ints, key: int) -> int:
    """Remove and return the entry with this key, or NONE."""
    bucket, previous = key >> 1 & len(heads) - 1, NONE
    entry = int(heads[bucket])
    while entry != NONE:
        if arena[entry + KEY_LOW] == key & _WORD and arena[entry + KEY_HIGH] == key >> 32 & _WORD:
            if previous == NONE:
                heads[bucket] = arena[entry + NEXT]
            else:
                arena[previous + NEXT] = arena[entry + NEXT]
            arena[entry + CONTIG] = _TAKEN
            return entry
        previous, entry = entry, int(arena[entry + NEXT])
    return NONE


@inline
def wait(
    heads: Ints,
    arena: Ints,
    entry: int,
    key: int,
    contig: int,
    end: int,
    orientation: int,
    evidence: Ints,
    size: int,
) -> int:
    """Add an entry at the arena's free end, and return the new end."""
    arena[entry + KEY_LOW], arena[entry + KEY_HIGH] = key & _WORD, key >> 32 & _WORD
    arena[entry + CONTIG], arena[entry + END] = contig, end
    arena[entry + ORIENTATION], arena[entry + SIZE] = orientation, size
    for index in range(size):
        arena[entry + EVIDENCE + index] = evidence[index]
    _link(heads, arena, entry)
    return entry + EVIDENCE + size


@inline
def _link(heads: Ints, arena: Ints, entry: int) -> None:
    bucket = int(arena[entry + KEY_LOW]) >> 1 & len(heads) - 1
    arena[entry + NEXT], heads[bucket] = heads[bucket], entry


@in_place
def compact(arena: Ints, used: int, is_sorted: bool, contig: int, position: int) -> tuple[int, int]:
    """Drop matched entries and, in a sorted file, those that no later read can overlap.

    Returns the words still in use and the number of unmatched entries dropped.
    """
    entry = kept = FIRST_ENTRY
    dropped = 0
    while entry < used:
        words = EVIDENCE + int(arena[entry + SIZE])
        if arena[entry + CONTIG] == _TAKEN:
            pass
        elif is_sorted and (arena[entry + CONTIG] != contig or arena[entry + END] <= position):
            dropped += 1
        else:
            for index in range(words):
                arena[kept + index] = arena[entry + index]
            kept += words
        entry += words
    return kept, dropped


@in_place
def relink(heads: Ints, arena: Ints, used: int) -> None:
    """Chain a compacted arena's entries to empty heads."""
    entry = FIRST_ENTRY
    while entry < used:
        _link(heads, arena, entry)
        entry += EVIDENCE + int(arena[entry + SIZE])
