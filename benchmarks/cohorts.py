"""Count matrices with known answers: real ones with planted events, and simulated nulls."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, logit, softmax

from benchmarks.measure import SHARED

NULL_KINDS = ("sites", "betabinomial", "logitnormal", "binomial")
EVENT_KINDS = ("cryptic", "retention", "skipping")
_SPACING = 100


@dataclass(frozen=True)
class Counts:
    """Sites are numbered, and each is either the left or the right end of its junctions."""

    split: np.ndarray
    left: np.ndarray
    right: np.ndarray
    nonsplit: np.ndarray
    events: tuple[tuple[int, tuple[int, ...]], ...] = ()
    """The sample, and the sites of the junctions that lost reads."""

    @property
    def names(self) -> list[str]:
        return [f"s{sample}" for sample in range(self.split.shape[1])]

    def totals(self) -> np.ndarray:
        at_sites = self.nonsplit.copy()
        np.add.at(at_sites, self.left, self.split)
        np.add.at(at_sites, self.right, self.split)
        return at_sites[self.left] + at_sites[self.right] - self.split

    def subset(self, samples: int, seed: int) -> "Counts":
        kept = np.random.default_rng(seed).choice(self.split.shape[1], samples, replace=False)
        return replace(self, split=self.split[:, kept], nonsplit=self.nonsplit[:, kept])

    def write(self, folder: Path) -> pd.DataFrame:
        """Write FRASER's raw tables, and return the truth: a row for each site of each event."""
        folder.mkdir(parents=True, exist_ok=True)
        is_right = np.isin(np.arange(len(self.nonsplit)), self.right)
        boundary = _SPACING * (1 + np.arange(len(is_right)) + len(is_right) * is_right)
        tables = {
            "junction": (boundary[self.left] + 1, boundary[self.right], self.split),
            "site": (boundary, boundary + 1, self.nonsplit),
        }
        for name, (start, end, counts) in tables.items():
            places = pd.DataFrame({"seqnames": "chr1", "start": start, "end": end, "strand": "+"})
            table = places.join(pd.DataFrame(counts, columns=self.names))
            table.to_csv(folder / f"{name}_counts.tsv", sep="\t", index=False)
        rows = [
            (event, f"s{sample}", "chr1", boundary[site] + (not is_right[site]), is_right[site])
            for event, (sample, sites) in enumerate(self.events)
            for site in sites
        ]
        return pd.DataFrame(rows, columns=["event", "sampleID", "seqnames", "position", "is_end"])


def reference_truth(folder: Path) -> pd.DataFrame:
    """The events of a reference cohort, as `Counts.write` gives them."""
    events = pd.read_csv(folder / "true_outliers.tsv.gz", sep="\t").reset_index(names="event")
    ends = [events.assign(position=events[end], is_end=end == "end") for end in ("start", "end")]
    return pd.concat(ends)[["event", "sampleID", "seqnames", "position", "is_end"]]


def real_counts(name: str) -> Counts:
    if name == "tomte50":
        folder = SHARED / "real/tomte_drop50/drop_data"
        table, sites = (
            pd.read_csv(folder / f"k_{k}_counts.tsv.gz", sep="\t") for k in ("j", "theta")
        )
        counts = _numbered(table["seqnames"], table["start"], table["end"], table.iloc[:, 4:])
        sites = sites.set_index("start")[table.columns[4:]]
        for numbers, boundary in ((counts.left, table["start"] - 1), (counts.right, table["end"])):
            counts.nonsplit[numbers] = sites.reindex(boundary, fill_value=0)
        return counts
    if name == "tcga94":
        path = SHARED / "real/tcga94_hnsc/TCGA_HNSC_junctions.txt.gz"
        table, fields = pd.read_csv(path, sep="\t", skiprows=[1], index_col=0), (0, 1, 4)
    else:
        pattern = {"geuvadis58": "*/Geuvadis_M_vs_F*.gz", "spot300": "spot300/exon*.txt"}[name]
        table, fields = pd.read_csv(next((SHARED / "real").glob(pattern)), sep=r"\s+"), (0, 1, 2)
    ids = table.index.str.split("[:,]")
    return _numbered(*(ids.str[field] for field in fields), table)


def _numbered(contig: pd.Series, start: pd.Series, end: pd.Series, split: pd.DataFrame) -> Counts:
    keys = [
        (side, *place)
        for side, at in enumerate((start, end))
        for place in zip(contig, at, strict=True)
    ]
    numbers, sites = pd.factorize(pd.Series(keys))
    nonsplit = np.zeros((len(sites), split.shape[1]), np.int64)
    return Counts(split.to_numpy(np.int64), *np.split(numbers, 2), nonsplit)


def plant(
    counts: Counts,
    events: int,
    seed: int,
    share: tuple[float, float] = (0.2, 0.8),
    carriers: int = 1,
) -> Counts:
    """Move a share, and at least 20, of a main junction's reads in `carriers` samples.

    They go to a new acceptor, into the intron (if non-split reads were counted), or past the
    next junction.
    """
    rng, totals = np.random.default_rng(seed), counts.totals()
    is_tested = (counts.split.max(axis=1) >= 20) & (np.quantile(totals, 0.75, axis=1) >= 10)
    main = np.flatnonzero(is_tested & (counts.split.sum(axis=1) >= totals.sum(axis=1) / 2))
    kinds = [kind for kind in EVENT_KINDS if kind != "retention" or counts.nonsplit.any()]
    split, nonsplit = counts.split.copy(), counts.nonsplit.copy()
    gained, planted, used, new_sites = [], [], set(), 0
    for place in rng.permutation(len(main) - 1):
        kind, moved_share = rng.choice(kinds), rng.uniform(*share)
        losers = main[place : place + 1 + (kind == "skipping")]
        sites = (*counts.left[losers], *counts.right[losers])
        depth = split[losers].min(axis=0)
        able = np.flatnonzero(depth * moved_share >= 20)
        if len(able) < carriers or used.intersection(sites) or len(planted) == events * carriers:
            continue
        used.update(sites)
        moved, chosen = np.zeros_like(depth), rng.choice(able, carriers, replace=False)
        moved[chosen] = rng.binomial(depth[chosen], moved_share)
        split[losers] -= moved
        if kind == "retention":
            nonsplit[list(sites)] += moved
        elif kind == "skipping":
            existing = (counts.left == sites[0]) & (counts.right == sites[-1])
            split[existing] += moved
            gained += [(moved, sites[0], sites[-1])] * (not existing.any())
        else:
            gained.append((moved, sites[0], len(nonsplit) + new_sites))
            new_sites += 1
        planted += [(sample, sites) for sample in chosen]
    reads, left, right = zip(*gained, strict=True)
    ends = np.append(counts.left, left), np.append(counts.right, right)
    nonsplit = np.pad(nonsplit, ((0, new_sites), (0, 0)))
    return Counts(np.vstack([split, *reads]), *ends, nonsplit, tuple(planted))


def null_counts(kind: str, samples: int, units: int, seed: int) -> Counts:
    """A cohort without outliers. Depth is log-normal, with median 50 and mean 170.

    sites         a main junction, a minor one and non-split reads, Dirichlet-multinomial with four
                  factors; 70% nearly constitutive; rho from 1e-4 to 0.1 whatever the mean
    betabinomial  independent junctions with means from 0.1 to 0.9
    logitnormal   four factors, and normal noise on the logit scale
    binomial      no factors and no overdispersion
    """
    rng, shape = np.random.default_rng([seed, samples]), (units, samples)

    def log_uniform(low: float, high: float) -> np.ndarray:
        return np.exp(rng.uniform(np.log(low), np.log(high), (units, 1)))

    def factors() -> np.ndarray:
        return (rng.normal(size=(units, 4)) * [0.4, 0.3, 0.2, 0.15]) @ rng.normal(size=(4, samples))

    log_depth = rng.normal(0, 1.45, (units, 1)) + rng.normal(0, 0.4, samples)
    n = rng.poisson(50 * np.exp(log_depth + rng.normal(0, 0.43, shape)))
    middle, concentration = rng.uniform(0.1, 0.9, (units, 1)), 1 / log_uniform(1e-4, 0.1) - 1
    mean = np.where(rng.random((units, 1)) < 0.7, 1 - log_uniform(1e-4, 0.05), middle)
    own = np.arange(units)
    if kind == "sites":
        minor = rng.uniform(0.05, 0.95, (units, 1))
        base = np.log([mean, (1 - mean) * minor, (1 - mean) * (1 - minor)])
        shares = softmax(base + [0.7 * factors() for _ in base], axis=0)
        weights = rng.gamma(shares * concentration) + 1e-300
        reads = rng.multinomial(n, np.moveaxis(weights / weights.sum(axis=0), 0, -1))
        main, other, retained = np.moveaxis(reads, -1, 0)
        nonsplit = np.vstack([retained - retained // 2, retained // 2, 0 * n])
        return Counts(
            np.vstack([main, other]), np.tile(own, 2), units + np.arange(2 * units), nonsplit
        )
    if kind == "betabinomial":
        mean = rng.beta(middle * concentration, (1 - middle) * concentration, shape)
    elif kind == "logitnormal":
        mean = expit(logit(mean) + factors() + log_uniform(0.1, 0.7) * rng.normal(size=shape))
    k = rng.binomial(n, mean)
    return Counts(k, own, units + own, np.vstack([n - k, 0 * n]))
