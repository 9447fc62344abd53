"""One gene of three exons, on the plus strand of chr1 and mirrored on chr2."""

import numpy as np

from splicery.cohort.variants import score

LENGTH = 2400
EXONS = [(301, 450), (1001, 1090), (1701, 1900)]
HEADER = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO"]


def reverse_complement(text):
    return text[::-1].translate(str.maketrans("ACGT", "TGCA"))


def write_vcf(path, records, samples=(), header=()):
    """Each record is CHROM, POS, REF, ALT and any further columns from FORMAT on."""
    names = [*HEADER, "FORMAT", *samples] if samples else HEADER
    rows = [[c, p, ".", r, a, ".", "PASS", ".", *rest] for c, p, r, a, *rest in records]
    lines = ["##fileformat=VCFv4.2", *header, *("\t".join(map(str, r)) for r in [names, *rows])]
    path.write_text("\n".join(lines) + "\n")
    return path


class Toy:
    def __init__(self, folder):
        bases = np.random.default_rng(1).choice(list("ACGT"), LENGTH)
        planted = {end - 3: "CAGGTAAGT" for _, end in EXONS[:2]} | {1040: "CAGGCAAGT"}
        planted |= {start - 21: "TTTTCTTTTTTCCTTTTCAGG" for start, _ in EXONS[1:]}
        for start, text in (planted | {1020: "GACACACACAT"}).items():
            bases[start : start + len(text)] = list(text)
        self.sequence, self.folder = "".join(bases), folder
        self.fasta, self.gtf = folder / "genome.fa", folder / "genes.gtf"
        self.fasta.write_text(
            f">chr1\n{self.sequence}\n>chr2\n{reverse_complement(self.sequence)}\n"
        )
        exons = [("chr1", start, end, "+", "PLUS") for start, end in EXONS]
        exons += [("chr2", LENGTH + 1 - e, LENGTH + 1 - s, "-", "MINUS") for s, e in EXONS]
        exons += [("chr1", 2100, 2200, "+", "SINGLE"), ("chr1", 1400, 1450, "-", "NESTED")]
        self.gtf.write_text(
            "".join(
                f'{c}\t.\texon\t{s}\t{e}\t.\t{strand}\t.\tgene_id "{g}"; transcript_id "{g}.1";\n'
                for c, s, e, strand, g in exons
            )
        )
        self.references = {"gtf": self.gtf, "fasta": self.fasta}

    def edit(self, position, alt, length=1):
        return "chr1", position, self.sequence[position - 1 : position - 1 + length], alt

    def substitution(self, position):
        return self.edit(position, "CGTA"["ACGT".index(self.sequence[position - 1])])

    def score(self, records, header=(), **options):
        vcf = write_vcf(self.folder / "scored.vcf", records, header=header)
        return score(vcf, workers=0, progress=False, **self.references | options)
