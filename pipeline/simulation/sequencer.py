"""Sequencing: read names, bases and base qualities."""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from splicery.pipeline.simulation.fragments import Fragments
from splicery.pipeline.simulation.scenario import Scenario
from splicery.storage.array_types import Array, Bytes, Ints

# Binned as Illumina's are, from best to worst.
_QUALITY_BINS = np.array([40, 37, 33, 27, 22, 15, 6], np.uint8)
# Many more than a BGZF block has reads, so that reusing them does not flatter compression.
_QUALITY_PROFILES = 8192
_MATES = np.arange(2)
# Multiplying by an odd number permutes the integers modulo a power of two, so names stay unique.
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Calls:
    """Bases and qualities by fragment, mate and base along the contig; mismatches by fragment."""

    bases: Bytes
    qualities: Bytes
    mismatches: Ints


def call_bases(
    rng: np.random.Generator, scenario: Scenario, fragments: Fragments, templates: Bytes
) -> Calls:
    """Read the fragments. The templates' rows are the haplotypes, then the reference."""
    qualities, errors = _draw_profiles(scenario)
    profiles = rng.integers(_QUALITY_PROFILES, size=fragments.offsets.shape)
    windows = sliding_window_view(templates, scenario.read_length, axis=1)
    bases = windows[fragments.haplotype[:, None], fragments.offsets]
    bases ^= errors[_MATES, profiles]
    differs = bases != windows[-1][fragments.offsets]

    rows, mates = np.nonzero(fragments.clipped)
    cycles = np.arange(scenario.read_length)
    cycles_left = np.array([cycles[::-1], cycles])[mates]
    clipped = cycles_left < fragments.clipped[rows, mates, None]
    bases[rows, mates] ^= clipped * rng.integers(1, 4, clipped.shape, dtype=np.uint8)
    differs[rows, mates] &= ~clipped
    return Calls(bases, qualities[_MATES, profiles], differs.sum(axis=(1, 2), dtype=np.uint16))


def read_names(index: int, serials: Ints) -> Bytes:
    """Rows of `instrument:run:flowcell:lane:tile:x:y`, each ended by a zero byte."""
    place = (serials.astype(np.uint64) + 1) * _SCRAMBLE
    run = np.frombuffer(f"SIM01:{index + 1}:HSPLCDSXX".encode(), np.uint8)
    return np.hstack(
        [
            np.tile(run, (len(place), 1)),
            _numerals(1, 4)[place >> 38 & 3],
            _numerals(1101, 1024)[place >> 28 & 1023],
            _numerals(10_000, 16384)[place >> 14 & 16383],
            _numerals(10_000, 16384)[place & 16383],
            np.zeros((len(place), 1), np.uint8),
        ]
    )


@cache
def _numerals(first: int, count: int) -> Bytes:
    text = "".join(f":{number}" for number in range(first, first + count))
    return np.frombuffer(text.encode(), np.uint8).reshape(count, -1)


@lru_cache(maxsize=1)
def _draw_profiles(scenario: Scenario) -> tuple[Array, Array]:
    """Qualities by mate, profile and base, and the miscalls that go with them, as XOR masks."""
    rng = scenario.random("qualities")
    shape = (_QUALITY_PROFILES, scenario.read_length)
    # Some clusters are poor throughout, and all fade towards the last cycle.
    decay = rng.lognormal(0, 0.3, (shape[0], 1)) * np.linspace(0.6, 1.0, shape[1])
    bins = (rng.standard_exponential(shape) * decay).astype(np.intp)
    qualities = _QUALITY_BINS.take(bins, mode="clip")
    miscalled = rng.random(shape) < (10 ** (_QUALITY_BINS / -10)).take(bins, mode="clip")
    errors = miscalled * rng.integers(1, 4, shape, dtype=np.uint8)
    return np.stack([qualities, qualities[:, ::-1]]), np.stack([errors, errors[:, ::-1]])
