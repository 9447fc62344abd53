"""CPU time and memory of `genotype`: python -m benchmarks.genotyping_scale SAMPLES SITES

The allele counts are drawn, not counted, and the samples share those of at most 100 people.
"""

import resource
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from splicery.cluster.runner import Runner
from splicery.pipeline.counting.panel import write_panel
from splicery.pipeline.genotyping.members import write_alleles
from splicery.pipeline.genotyping.mixture import fit_mixture
from splicery.pipeline.genotyping.settings import GenotypeOptions
from splicery.pipeline.genotyping.stage import genotype
from splicery.pipeline.job import Job
from splicery.storage.formats.snp_sites import SnpSites
from splicery.storage.release import Release, Sample
from splicery.storage.store import Store

PEOPLE, DNA_SITES = 100, 5000


class TimingRunner(Runner):
    def __init__(self):
        super().__init__(workers=0, show_progress=False)
        self.seconds = Counter()

    def map(self, label, task, items):
        start = time.process_time()
        results = super().map(label, task, items)
        self.seconds[label] += time.process_time() - start
        return results


def draw_counts(rng, genotypes, expression):
    depth = rng.poisson(expression)
    return rng.binomial(depth, np.choose(genotypes, [0.001, 0.48, 0.999])), depth


def make_store(folder, samples, sites):
    rng, store = np.random.default_rng(0), Store.open(folder / "store", create=True)
    frequency, expression = rng.uniform(0.02, 0.6, sites), rng.lognormal(2.5, 1.5, sites)
    table = pd.DataFrame({"position": 100 * np.arange(1, sites + 1), "frequency": frequency})
    table = table.assign(contig="1", ref="A", alt="G", id=".")
    write_panel(store.draft("panels", "p"), SnpSites(table, 0, {}), "drawn", ["p"])
    people = rng.binomial(2, frequency, (min(PEOPLE, samples), sites))
    for person, genotypes in enumerate(people):
        alt, depth = draw_counts(rng, genotypes, expression)
        counts, covered = np.array([depth - alt, 0 * alt, alt, 0 * alt]), np.flatnonzero(depth)
        write_alleles(store.draft("alleles", str(person)), "p", covered, counts[:, covered])
    listed = [Sample(f"s{n}", "", "", alleles=str(n % len(people))) for n in range(samples)]
    store.commit(Release(), Release(samples=tuple(listed), panel="p"))
    calls, donors = np.array([b"\t0/0", b"\t0/1", b"\t1/1"]), np.arange(samples) % len(people)
    with (folder / "dna.vcf").open("w") as dna:
        columns = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"]
        dna.write("\t".join(columns + [sample.name for sample in listed]) + "\n")
        for site in np.flatnonzero(expression > 20)[:DNA_SITES]:
            cells = calls[people[donors, site]].tobytes().decode()
            dna.write(f"1\t{100 * site + 100}\t.\tA\tG\t.\t.\t.\tGT{cells}\n")
    return store


def run(samples, sites):
    with tempfile.TemporaryDirectory() as name:
        store, runner = make_store(Path(name), samples, sites), TimingRunner()
        start = time.process_time()
        genotype(Job(store, runner), GenotypeOptions(dna=[Path(name, "dna.vcf")]))
        return runner.seconds + Counter({"All": time.process_time() - start})


def baseline_and_fit():
    rng = np.random.default_rng(0)
    n = rng.lognormal(np.log(50), 1.56, 100_000).astype(int) + 1
    k = rng.binomial(n, 0.5)
    alt, depth = draw_counts(rng, rng.binomial(2, 0.3, 1000), 20 + rng.lognormal(3, 1, 1000))
    start = time.process_time()
    stats.betabinom.cdf(k, n, 20, 20), stats.betabinom.sf(k - 1, n, 20, 20)
    middle = time.process_time()
    fit_mixture(alt, depth)
    return middle - start, time.process_time() - middle


if __name__ == "__main__":
    samples, sites = map(int, sys.argv[1:])
    run(4, 3000)  # Compiles the kernels.
    for label, seconds in run(samples, sites).items():
        print(f"{label:<28}{seconds:8.1f} s {1e6 * seconds / samples / sites:8.3f} us a cell")
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")
    baseline, fit = baseline_and_fit()
    print(f"SciPy on 100,000 cells: {baseline:.2f} s; a fit of 1,000 SNPs: {fit:.3f} s")
