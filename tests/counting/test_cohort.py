"""From files to the cohort's tables: strands, contigs, rare junctions and reruns."""

import os
import re
import shutil
import threading
from collections import Counter
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from splicery import SpliceryError
from splicery.pipeline import tiling
from splicery.pipeline.counting import attempt, tables
from splicery.storage import files, schema
from splicery.storage.store import Store
from tests.counting import oracle
from tests.helpers import PLACE, copy_of, local_cohort, read, sheet_of, write_alignments

SIGNS = {"forward": 1, "reverse": -1}


def spliced(count, cigar="20M100N20M", start=980, name="r", **fields):
    """Reads across the intron 1001-1100."""
    return [read(f"{name}{n}", start, cigar, **fields) for n in range(count)]


def counted(folder, samples, strand=None, contigs=None, **options):
    paths = {
        name: write_alignments(folder / f"{name}.bam", reads, (contigs or {}).get(name))
        for name, reads in samples.items()
    }
    cohort = local_cohort(folder / "store")
    cohort.count(sheet_of(paths, **({"strand": strand} if strand else {})), **options)
    return cohort


def rows(cohort, table="junctions", **options):
    return cohort.table(table, **options).to_numpy().tolist()


@pytest.fixture
def files_read(monkeypatch):
    names, original = [], attempt.count_sample

    def spy(counting, file):
        names.append(file.sample)
        return original(counting, file)

    monkeypatch.setattr(attempt, "count_sample", spy)
    return names


@pytest.mark.parametrize("column", [0, 1, 2])
def test_tables_equal_the_oracle_in_every_protocol(simulated, simulated_run, column):
    sample = simulated_run.status().samples.iloc[column]
    assert sample["strand"] == ("reverse", "unstranded", "forward")[column]
    expected, sign = oracle.count(simulated.bams[column]), SIGNS.get(sample["strand"], 0)

    def wanted(counts, place, strand):
        sides = [sign * (1 if strand == "+" else -1)] if sign else [1, -1]
        return sum(counts[*place, side] for side in sides)

    junctions = simulated_run.table("junctions")
    assert set(junctions["strand"]) == {"+", "-"}
    assert junctions[sample["sample"]].sum() == expected.junctions.total()
    totals = junctions.groupby(PLACE[:3])[sample["sample"]].sum()
    assert all(n == sum(expected.junctions[*at, s] for s in (1, -1)) for at, n in totals.items())
    lone = junctions.drop_duplicates(PLACE[:3], keep=False)[[*PLACE, sample["sample"]]]
    assert all(n == wanted(expected.junctions, at, s) for *at, s, n in lone.to_numpy())
    sites = simulated_run.table("sites").drop_duplicates(PLACE[:3], keep=False)
    values = sites[["seqnames", "start", "strand", sample["sample"]]].to_numpy()
    assert values[:, -1].sum() > 100
    assert all(n == wanted(expected.boundaries, at, s) for *at, s, n in values)


def test_stored_alleles_equal_the_oracle(simulated, simulated_run):
    store = Store.open(simulated_run.url)
    release = store.latest()
    panel = store.get("panels", release.panel)
    contigs = panel.read(schema.contig_name)[panel.read(schema.variant_contig)]
    places = list(zip(contigs, panel.read(schema.variant_position).tolist(), strict=True))
    table = store.get("alleles", release.samples[0].alleles).read_table(schema.allele_counts)
    stored = Counter(
        {
            (*places[variant], *kind): count
            for kind in schema.allele_counts.fields[1:]
            for variant, count in zip(table["variant"], table[kind], strict=True)
        }
    )
    assert stored == oracle.count(simulated.bams[0], set(places)).alleles


def test_protocols_share_rows_without_any_reference(tmp_path):
    through = spliced(3, "40M", name="u")
    flipped = [each | {"flag": 0x10} for each in spliced(30) + through]
    samples = {"f": flipped, "r": spliced(30) + through, "u": flipped[15:] + spliced(15, name="x")}
    cohort = counted(tmp_path, samples, ["forward", "reverse", "unstranded"])
    assert rows(cohort) == [["chr1", 1001, 1100, "-", 30, 30, 30]]
    assert rows(cohort, "sites")[0] == ["chr1", 1000, 1001, "-", 3, 3, 3]


def test_one_intron_on_both_strands_is_two_rows(tmp_path):
    samples = {"a": spliced(30) + spliced(7, name="x", flag=0x10), "b": spliced(25)}
    cohort = counted(tmp_path, samples, ["forward", "unstranded"])
    assert rows(cohort) == [["chr1", 1001, 1100, "-", 7, 0], ["chr1", 1001, 1100, "+", 30, 25]]


def test_an_untagged_junction_takes_the_strand_of_one_at_its_site(tmp_path):
    tagged = spliced(4, tags=[("XS", "-", "A")]) + spliced(2, name="t")
    others = spliced(3, "20M150N20M", name="x") + spliced(1, start=5000, name="y")
    cohort = counted(tmp_path, {"a": tagged + others})
    assert [row[2:] for row in rows(cohort)] == [[1100, "-", 6], [1150, "-", 3], [5120, "*", 1]]


@pytest.mark.parametrize(
    ("file", "references", "strand"),
    [
        ("geuvadis25_tophat/bam/HG00179_ex.bam", {}, "unstranded"),
        ("stringtie_hisat2_minimap2/mix_short.bam", {}, "reverse"),
        ("stringtie_hisat2_minimap2/short_reads.bam", {}, "unstranded"),
        ("tomte_drop50/ACC5963A3.cram", {}, "reverse"),
        ("dupradar_gm12878/*.bam", {}, "forward"),
        ("bambu_nanopore/*.bam", {"fasta": "*.fa"}, "forward"),
        ("nxtirf_star_single/02H025.bam", {"fasta": "*.fa"}, "reverse"),
        ("encode12_star/bams/ENCFF088*.bam", {"gtf": "../*.gtf"}, "reverse"),
        ("encode12_star/bams/ENCFF088*.bam", {}, "unstranded"),
    ],
)
def test_strandedness_of_real_libraries(shared, tmp_path, file, references, strand):
    path = next((shared / "real").glob(file))
    references = {name: next(path.parent.glob(each)) for name, each in references.items()}
    status = local_cohort(tmp_path).count(sheet_of({"a": path}), **references)
    assert status.samples["strand"].tolist() == [strand]


def test_a_sheet_that_contradicts_the_reads_is_followed_with_a_warning(simulated, tmp_path, caplog):
    sheet = sheet_of({"a": simulated.bams[0]}, strand=["forward"])
    assert local_cohort(tmp_path).count(sheet).samples["strand"].tolist() == ["forward"]
    assert "a (reverse, not forward)" in caplog.text


def test_rare_junctions_count_in_denominators(tmp_path):
    samples = {f"s{n}": spliced(30) for n in range(12)}
    samples["s3"] += spliced(9, "20M150N20M", name="x")
    cohort = counted(tmp_path, samples)
    counts = cohort.counts()
    assert counts.sizes["junctions"] == 1
    assert counts["site_split_count"].sel(samples="s3").to_numpy().tolist() == [39, 30]
    assert rows(cohort, samples=["s3", "s0"])[1] == ["chr1", 1001, 1150, "*", 9, 0]


def test_contig_styles_are_matched_and_names_are_not_regions(tmp_path, caplog):
    both = spliced(2) + spliced(1, contig=1, name="x") + spliced(1, contig=2, name="y")
    contigs = {
        "a": {"chr1": 9000, "HLA-A*01:01": 3000, "chrM": 16571, "empty": 5},
        "b": {"MT": 16569, "HLA-A*01:01": 3000, "1": 9000},
    }
    cohort = counted(tmp_path, {"a": both, "b": both}, contigs=contigs)
    assert [[row[0], *row[4:]] for row in rows(cohort)] == [["chr1", 2, 1], ["HLA-A*01:01", 1, 1]]
    assert len(rows(cohort, region="HLA-A*01:01")) == len(rows(cohort, region="1:1,100")) == 1
    assert "1 = chr1" in caplog.text
    assert "chrM is left out" in caplog.text


def test_samples_of_two_builds_are_refused(tmp_path):
    contigs = {"a": {"chr1": 9000}, "b": {"chr1": 9001}}
    with pytest.raises(SpliceryError, match="9,000 in sample a and 9,001 in sample b"):
        counted(tmp_path, {"a": spliced(1), "b": spliced(1)}, contigs=contigs)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text.replace("chr", "scaffold"), "shares no contig"),
        (
            lambda text: re.sub(r"(?<=\t)\d+(?=\t)", lambda m: str(int(m[0]) + 7), text),
            "another genome build",
        ),
    ],
)
def test_an_annotation_of_another_genome_is_refused(
    simulated, simulated_run, tmp_path, change, cause
):
    gtf = tmp_path / "other.gtf"
    gtf.write_text(change(simulated.gtf.read_text()))
    with pytest.raises(SpliceryError, match=cause):
        copy_of(simulated_run, tmp_path).count(simulated.sheet, gtf=gtf)


def test_results_do_not_depend_on_tiles_or_sample_order(
    simulated, simulated_run, tmp_path, monkeypatch
):
    monkeypatch.setattr(tiling, "TILE_CELLS", 32 * 37)
    monkeypatch.setattr(tiling, "MAX_BLOCK_SAMPLES", 3)
    monkeypatch.setattr(tables, "WINDOW_CELLS", 32 * 100)
    monkeypatch.setattr(tables, "SPILLED_WINDOWS", 2)
    sheet = pd.read_csv(simulated.sheet, sep="\t").assign(path=simulated.bams)
    other = copy_of(simulated_run, tmp_path)
    other.run(sheet.sample(frac=1, random_state=0))
    assert other.counts()["split_count"].data.chunksize == (37, 3)
    tiled = {table: other.table(table) for table in ("junctions", "sites")}
    tiled["outliers"] = other.table("outliers", fdr=1, delta=0)
    monkeypatch.undo()
    for table in ("junctions", "sites"):
        pd.testing.assert_frame_equal(tiled[table], simulated_run.table(table), check_like=True)
    ours, theirs = (
        table.sort_values([*PLACE, "sampleID"], ignore_index=True)
        for table in (tiled["outliers"], simulated_run.table("outliers", fdr=1, delta=0))
    )
    numbers = ours.select_dtypes("number").columns
    pd.testing.assert_frame_equal(ours[numbers], theirs[numbers], rtol=2e-5, atol=2e-6)


def test_a_rerun_does_only_what_is_missing(simulated, tmp_path, files_read):
    paths = {name: shutil.copy(simulated.bams[n], tmp_path) for n, name in enumerate("abc")}
    cohort = local_cohort(tmp_path / "store")
    first = cohort.count(sheet_of({name: paths[name] for name in "ab"}))
    assert cohort.count(sheet_of({name: paths[name] for name in "ab"})).release == first.release
    assert cohort.status().release.number == 1

    cohort.count(sheet_of(paths, strand=["unstranded"] * 3), gtf=simulated.gtf)
    assert files_read == ["a", "b", "c"]
    assert cohort.counts()["junction_gene"].to_numpy()[0].startswith("GENE")

    os.utime(paths["b"], (1, 1))
    cohort.count(sheet_of(paths))
    assert files_read[3:] == ["b"]
    cohort.count(sheet_of(paths), keep_duplicates=False)
    assert files_read[4:] == ["a", "b", "c"]


def test_a_cohort_grows_without_its_old_files(simulated, tmp_path):
    paths = {name: shutil.copy(simulated.bams[n], tmp_path) for n, name in enumerate("abc")}
    at_once, grown = local_cohort(tmp_path / "at_once"), local_cohort(tmp_path / "grown")
    at_once.count(sheet_of(paths))
    grown.count(sheet_of({"a": paths["a"]}))
    (tmp_path / simulated.bams[0].name).unlink()
    grown.count(sheet_of({"b": paths["b"]}), add=True)
    (tmp_path / simulated.bams[1].name).unlink()
    grown.count(sheet_of(paths))
    for table in ("junctions", "sites"):
        pd.testing.assert_frame_equal(grown.table(table), at_once.table(table))


def test_a_sample_left_out_of_the_sheet_leaves_and_can_return(
    simulated, tmp_path, files_read, caplog
):
    paths = dict(zip("ab", simulated.bams, strict=False))
    cohort = local_cohort(tmp_path)
    cohort.count(sheet_of(paths))
    assert cohort.count(sheet_of({"b": paths["b"]})).samples["sample"].tolist() == ["b"]
    assert "--add" in caplog.text
    assert cohort.count(sheet_of(paths)).samples["sample"].tolist() == ["a", "b"]
    assert files_read == ["a", "b"]


def test_a_sample_can_return_after_its_file_has_gone(tmp_path):
    cohort = counted(tmp_path, {"a": spliced(3)})
    (tmp_path / "a.bam").unlink()
    counted(tmp_path, {"b": spliced(5)})
    sheet = sheet_of({name: tmp_path / f"{name}.bam" for name in "ab"})
    with pytest.raises(SpliceryError, match="no such file; its stored counts need --min-mapq 0"):
        cohort.count(sheet, min_mapq=5)
    cohort.count(sheet)
    assert rows(cohort) == [["chr1", 1001, 1100, "*", 3, 5]]


def test_adding_refuses_another_filter_and_a_file_that_is_there_already(tmp_path):
    cohort = counted(tmp_path, {"a": spliced(3)}, min_mapq=20)
    with pytest.raises(SpliceryError, match="a was counted with --min-mapq 20 --keep-duplicates"):
        counted(tmp_path, {"b": spliced(5)}, add=True)
    with pytest.raises(SpliceryError, match="new has the same file as the cohort's sample a"):
        cohort.count(sheet_of({"new": tmp_path / "a.bam"}), add=True, min_mapq=20)
    counted(tmp_path, {"b": spliced(5)}, add=True, min_mapq=20)
    assert rows(cohort) == [["chr1", 1001, 1100, "*", 3, 5]]


@pytest.mark.parametrize("option", ["min_mapq", "allele_min_mapq", "min_base_quality"])
@pytest.mark.parametrize("value", [-1, 256, 0.5])
def test_a_quality_out_of_range_is_refused(tmp_path, option, value):
    with pytest.raises(SpliceryError, match=f"--{option.replace('_', '-')} must be an integer"):
        counted(tmp_path, {"a": spliced(1)}, **{option: value})


class SignedOnly(SimpleHTTPRequestHandler):
    def send_head(self):
        return super().send_head() if self.path.endswith("?sig=SECRET") else self.send_error(403)


def test_signed_urls_work_and_stay_out_of_the_store(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    write_alignments(tmp_path / "a.bam", spliced(3), {"chr1": 2000})
    (tmp_path / "genome.fa").write_text(f">chr1\n{'A' * 1000}GT{'A' * 96}AG{'A' * 900}\n")
    cohort = local_cohort(tmp_path / "store")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SignedOnly, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/{{}}?sig=SECRET".format
        with pytest.raises(SpliceryError, match="403") as refused:
            cohort.count(sheet_of({"a": url("a.bam") + "2"}))
        cohort.count(sheet_of({"a": url("a.bam")}, vcf=url("a.vcf")), fasta=url("genome.fa"))
        # This server stamps a file with a date, which has spaces.
        identity = files.identity(url("a.bam"))
        server.shutdown()
    assert files.location_in(identity) == url("a.bam").partition("?")[0]
    assert files.size_in(identity) == (tmp_path / "a.bam").stat().st_size
    assert rows(cohort) == [["chr1", 1001, 1100, "+", 3]]
    texts = [str(refused.value), *(path.read_text() for path in tmp_path.glob("store/**/*.json"))]
    assert not any("SECRET" in text for text in texts)


def test_a_mitochondrion_of_another_length_than_the_genome_s_is_left_out(tmp_path, caplog):
    fasta = tmp_path / "genome.fa"
    fasta.write_text(f">chr1\n{'A' * 9000}\n>chrM\n{'A' * 16571}\n")
    contigs, mitochondrial = {"a": {"chr1": 9000, "chrM": 16569}}, spliced(3, contig=1)
    cohort = counted(tmp_path, {"a": spliced(3) + mitochondrial}, contigs=contigs, fasta=fasta)
    assert [row[0] for row in rows(cohort)] == ["chr1"]
    assert "chrM is left out" in caplog.text
    with pytest.raises(SpliceryError, match=r"no contig with reads remains\. chrM is left out"):
        counted(tmp_path, {"a": mitochondrial}, contigs=contigs)


def test_a_site_s_count_does_not_depend_on_the_rows_exported_with_it(tmp_path):
    antisense = spliced(25, name="x", flag=0x10) + spliced(1, "20M150N20M", name="y", flag=0x10)
    samples = {"a": spliced(30) + antisense, "b": spliced(30) + spliced(4, "40M", name="u")}
    cohort = counted(tmp_path, samples, ["forward", "unstranded"])
    assert rows(cohort, "sites", region="chr1:1000") == rows(cohort, "sites")[:2]


def test_sites_given_later_ask_before_reading_again(simulated, tmp_path, files_read, caplog):
    sheet, cohort = sheet_of({"a": simulated.bams[0]}), local_cohort(tmp_path)
    before = cohort.count(sheet).release
    assert cohort.count(sheet, sites=simulated.sites).release.samples[0].alleles is None
    assert "--reread" in caplog.text
    after = cohort.count(sheet, reread=True).release
    assert after.samples[0].alleles
    assert after.counts == before.counts
    assert files_read == ["a", "a"]


def test_sites_that_only_repeat_need_no_reading(simulated, tmp_path, files_read, caplog):
    sheet, cohort = sheet_of({"a": simulated.bams[0]}), local_cohort(tmp_path / "store")
    cohort.count(sheet, sites=simulated.sites)
    cohort.count(sheet, sites=shutil.copy(simulated.sites, tmp_path))
    assert cohort.count(sheet, reread=True).release.samples[0].alleles
    assert ("--reread" in caplog.text, files_read) == (False, ["a"])
    cohort.count(sheet, min_base_quality=35)
    cohort.count(sheet, min_base_quality=35, reread=True)
    assert (caplog.text.count("--reread"), files_read) == (1, ["a", "a"])


def test_new_sites_are_read_though_a_clash_drops_as_many_alleles(tmp_path, files_read):
    def vcf(name, *sites):
        lines = [f"chr1\t{at}\t.\t{ref}\t{alt}\t.\t.\t.\n" for at, ref, alt in sites]
        head = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
        (tmp_path / name).write_text(head + "".join(lines))
        return tmp_path / name

    write_alignments(tmp_path / "a.bam", spliced(3))
    sheet, cohort = sheet_of({"a": tmp_path / "a.bam"}), local_cohort(tmp_path / "store")
    cohort.count(
        sheet, sites=vcf("1.vcf", (990, "A", "C,G"), *((n, "A", "C") for n in range(1, 50)))
    )
    later = vcf("2.vcf", (990, "T", "C"), (991, "A", "C"), (992, "A", "C"))
    cohort.count(sheet, sites=later, reread=True)
    assert files_read == ["a", "a"]


def test_sites_of_another_build_are_refused(simulated, tmp_path):
    vcf = tmp_path / "sites.vcf"
    vcf.write_text(simulated.sites.read_text().replace("length=", "length=1"))
    with pytest.raises(SpliceryError, match="builds differ"):
        local_cohort(tmp_path / "store").count(sheet_of({"a": simulated.bams[0]}), sites=vcf)


def test_selections_are_parts_of_the_whole_table(simulated_run):
    junctions, sites = simulated_run.table("junctions"), simulated_run.table("sites")
    names = ["sample07", "sample02"]

    def within(table):
        inside = (table["seqnames"] == "chr2") & (table["end"] >= 9000) & (table["start"] <= 60_000)
        return table.loc[inside, PLACE + names].to_numpy().tolist()

    for min_count in (0, 3, 25):
        deep = junctions[junctions[names].max(axis=1) >= min_count]
        ends = pd.concat([deep.assign(start=deep["start"] - 1), deep.assign(start=deep["end"])])
        keys = ["seqnames", "start", "strand"]
        options = {"samples": names, "region": "2:9000-60000", "min_count": min_count}
        assert rows(simulated_run, **options) == within(deep) != []
        expected = within(sites.merge(ends[keys].drop_duplicates()))
        assert rows(simulated_run, "sites", **options) == expected != []


def test_plain_xarray_reads_a_copied_store(simulated_run, tmp_path):
    copy = copy_of(simulated_run, tmp_path)
    release = copy.status().release
    for path in (f"counts/{release.counts}", f"outliers/{release.outliers[0].key}"):
        data = xr.open_zarr(f"{copy.url}/{path}")
        assert all(variable.attrs["description"] for variable in data.values())
        assert data["sample_id"].to_numpy()[0] == "sample01"
    assert np.array_equal(copy.counts()["split_count"], simulated_run.counts()["split_count"])
    documents = (path.read_text() for path in (tmp_path / "copy").rglob("*.json"))
    assert not any(simulated_run.url in text for text in documents)


def test_a_gene_nested_in_an_intron_is_not_named_for_it(tmp_path):
    exons = [("HOST", 900, 1000), ("HOST", 1101, 1200), ("NESTED", 1020, 1080)]
    gtf = tmp_path / "genes.gtf"
    gtf.write_text(
        "".join(
            f'1\t.\texon\t{start}\t{end}\t.\t-\t.\tgene_id "{gene}"; transcript_id "{gene}";\n'
            for gene, start, end in exons
        )
    )
    reads = spliced(20) + spliced(20, "20M30N20M", 1010, "x") + spliced(20, name="y", contig=1)
    counts = counted(tmp_path, {"a": reads}, ["unstranded"], gtf=gtf).counts()
    assert counts["junction_gene"].to_numpy().tolist() == ["HOST", "HOST;NESTED", ""]
    assert counts["junction_strand"].to_numpy().tolist() == [-1, -1, 0]
