"""Light items travel together, since Dask spends some milliseconds on every task."""

from collections.abc import Iterator, Sequence

MIN_BUNDLES = 8
"""A bundle holds at most an eighth of the items still to come, so that workers end together."""


def bundles(weights: Sequence[float]) -> Iterator[list[int]]:
    """The items' indexes, heaviest first. Several weigh at most 1 together."""
    order = sorted(range(len(weights)), key=lambda index: -weights[index])
    bundle: list[int] = []
    for place, index in enumerate(order):
        is_full = len(bundle) * MIN_BUNDLES >= len(order) - place
        if bundle and (is_full or sum(weights[each] for each in (*bundle, index)) > 1):
            yield bundle
            bundle = []
        bundle.append(index)
    if bundle:
        yield bundle
