"""How `run` and `import` reach the stages that findings build on."""

import pytest

from splicery import SpliceryError
from tests.findings.builders import read_vcf, sheet_with, write_vcf
from tests.genotyping.builders import write_counts
from tests.helpers import cli, local_cohort


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"dna": "absent.vcf"}, "absent.vcf"),
        ({"variants": "absent.vcf"}, "absent.vcf"),
        ({"fit": "absent.tsv"}, "absent.tsv"),
        ({"exclude": "absent.bed"}, "absent.bed"),
        ({"frequencies": "absent.vcf"}, "absent.vcf"),
        ({"variant_model": "absent.npz"}, "absent.npz"),
        ({"phylop": "absent.bw"}, "both tracks"),
        ({"min_depth": 0}, "at least 1"),
        ({"variants": "some.vcf", "fasta": None}, "scoring needs"),
    ],
)
def test_a_mistake_stops_run_before_any_counting(simulated, tmp_path, options, cause):
    inputs = {name: getattr(simulated, name) for name in ("gtf", "fasta", "dna")}
    with pytest.raises(SpliceryError, match=cause):
        local_cohort(tmp_path).run(simulated.sheet, **inputs | options)
    assert not (tmp_path / "samples").exists()


def test_stages_with_too_little_data_are_skipped(simulated, tmp_path, caplog):
    base = simulated.fasta.read_text().split()[1][0].upper()
    unread = read_vcf(simulated.dna).head(1).assign(POS=1, REF=base, ALT="AC"[base == "A"])
    inputs = {"gtf": simulated.gtf, "fasta": simulated.fasta}
    inputs["dna"] = write_vcf(tmp_path / "dna.vcf", unread)
    status = local_cohort(tmp_path / "store").run(sheet_with(simulated).head(1), **inputs)
    assert "no outliers can be found" in caplog.text
    assert "no sample has a read at any of the SNP sites" in caplog.text
    assert list(status.stages) == ["variants"]


def test_import_tells_allele_counts_from_junctions(tmp_path):
    alleles = write_counts(tmp_path / "ase/a.tsv", [10, 20], [10, 0])
    assert (
        "allele counts of a"
        in cli("import", alleles.parent, tmp_path / "one", "--workers", 0).stdout
    )
    junctions = tmp_path / "a.SJ.out.tab"
    junctions.write_text("chr1\t500\t900\t1\t1\t0\t30\t0\t20\n")
    status = local_cohort(tmp_path / "two").import_counts([junctions, alleles])
    assert (status.junctions, status.stages["tables"]) == (1, "allele counts of a")
