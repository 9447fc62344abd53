"""The store, on a local folder and on S3."""

import errno
import json
import os
import pickle
import tempfile
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import zarr
from hypothesis import given
from hypothesis import strategies as st

from splicery import SpliceryError
from splicery.storage import files, schema
from splicery.storage.dataset import Appender, Dataset
from splicery.storage.labelled import open_labelled
from splicery.storage.lease import LeaseHeldError, lease
from splicery.storage.loci import locus
from splicery.storage.objects import Folder
from splicery.storage.release import Release, Sample
from splicery.storage.store import Store
from splicery.storage.track import TrackWriter, unspliced_at
from tests.helpers import local_cohort, read, sheet_of, write_alignments

MATRIX = np.arange(23 * 10, dtype=np.int32).reshape(23, 10)


@pytest.fixture(params=["folder", "s3"])
def store(request, tmp_path):
    root = request.getfixturevalue("bucket") if request.param == "s3" else tmp_path
    return Store.open(f"{root}/a store [1]", create=True)


def fresh(folder):
    return Dataset(Folder(tempfile.mkdtemp(dir=folder)))


def with_matrix(dataset):
    dataset.declare(schema.split_count, MATRIX.shape, (5, 4))
    dataset.write(schema.split_count, MATRIX[:10], 0, 0)
    dataset.write(schema.split_count, MATRIX[10:], 10, 0)
    return dataset


def test_a_dataset_exists_only_once_it_is_finished_and_zarr_reads_it(store):
    dataset, names = with_matrix(store.draft("counts", "key")), ["007", "", "Zoë"] + ["x"] * 7
    dataset.put(schema.sample_id, np.array(names, object))
    dataset.put(schema.junction_primary, MATRIX[:, 0] > 50)
    assert store.find("counts", "key") is None
    dataset.finish(answer=42)
    found = store.get("counts", "key")
    assert (found.attrs["answer"], found.read(schema.sample_id).tolist()) == (42, names)
    group = zarr.open_group(found.folder.url, mode="r", use_consolidated=False)
    np.testing.assert_array_equal(group["split_count"], MATRIX)
    np.testing.assert_array_equal(group["junction_primary"], MATRIX[:, 0] > 50)
    assert group["sample_id"][:].tolist() == names


def test_a_lost_or_cut_chunk_is_never_read_as_counts(store):
    dataset = with_matrix(store.draft("counts", "key")).finish()
    fs, folder = files.filesystem(dataset.folder.url)
    fs.rm_file(f"{folder}/split_count/c.1.2")
    with pytest.raises(SpliceryError, match=r"damaged.*c\.1\.2 is missing"):
        dataset.read(schema.split_count)
    with pytest.raises(SpliceryError, match=r"damaged.*c\.1\.2 is missing"):
        open_labelled(dataset).load()
    (dataset.folder / "split_count").put(
        [("c.0.0", next(dataset.folder.get(["split_count/c.0.0"]))[1][:-3])]
    )
    with pytest.raises(SpliceryError, match=r"damaged.*c\.0\.0 cannot be decoded"):
        dataset.read(schema.split_count, slice(0, 2))


def test_a_task_cannot_write_part_of_a_chunk(tmp_path):
    with pytest.raises(ValueError, match="not whole chunks"):
        with_matrix(fresh(tmp_path)).write(schema.split_count, MATRIX[:7], 0, 0)


def indexes(length):
    chosen = st.sets(st.integers(0, length - 1)).map(lambda each: np.array(sorted(each), int))
    return chosen | st.builds(slice, st.integers(0, length), st.integers(0, length + 3))


@given(indexes(23), indexes(10), st.lists(st.integers(0, MATRIX.size - 1)))
def test_selections_equal_numpy_s(tmp_path, rows, columns, cells):
    dataset = with_matrix(fresh(tmp_path))
    np.testing.assert_array_equal(
        dataset.read(schema.split_count, rows, columns), MATRIX[rows][:, columns]
    )
    assert (
        dataset.read_cells(schema.split_count, *np.divmod(np.array(cells, int), 10)).tolist()
        == cells
    )


@given(st.lists(st.integers(0, 9), max_size=6))
def test_appended_tables_come_back_whole(tmp_path, sizes):
    dataset, table = fresh(tmp_path), np.arange(2 * sum(sizes)).reshape(2, -1)
    appender = Appender(dataset, schema.part_totals, chunk_rows=4)
    for piece in np.split(table, np.cumsum(sizes, dtype=int), axis=1):
        appender.append(piece)
    appender.close()
    np.testing.assert_array_equal(dataset.read(schema.part_totals), table)


@given(st.lists(st.tuples(*map(st.integers, (0, 0, 1, 0), (2, 30, 9, 1))), max_size=25))
def test_the_track_gives_each_boundary_s_depth_in_any_order_of_writing(tmp_path, ranges):
    part, depth = fresh(tmp_path), np.zeros((2, 3, 45), int)
    writer = TrackWriter(part, chunk_rows=5)
    for contig, start, length, orientation in ranges:
        depth[orientation, contig, start : start + length] += 1
        steps = np.outer(np.eye(2)[orientation], [1, -1]).astype(np.int32)
        writer.add(locus(contig, np.array([start, start + length])), steps)
    writer.close()
    wanted = np.random.default_rng(0).permutation(3 * 45)
    found = unspliced_at(part, locus(*np.divmod(wanted, 45)))
    np.testing.assert_array_equal(found, depth.reshape(2, -1)[:, wanted])


def test_commits_follow_each_other_and_a_stale_one_is_refused(store):
    empty = store.latest()
    first = store.commit(
        empty, Release(samples=(Sample("007", "part", "a.bam", covariates={"x": "1"}),))
    )
    assert store.commit(first, first).number == store.commit(empty, first).number == 1
    with pytest.raises(SpliceryError, match="another run changed the store"):
        store.commit(empty, Release(counts="other"))
    latest = first
    for number in range(11):
        latest = store.commit(latest, replace(latest, counts=str(number)))
    assert (store.latest(), store.latest().number) == (latest, 12)


def test_one_of_many_rivals_creates_a_commit(tmp_path):
    folder = Folder(str(tmp_path))
    with ThreadPoolExecutor(8) as pool:
        for name in map(str, range(20)):
            won = list(
                pool.map(lambda rival, name=name: folder.create(name, {"by": rival}), range(8))
            )
            assert won == [rival == folder.read(name)["by"] for rival in range(8)]


def test_scratch_is_removed_after_a_failure(store):
    def fail():
        with store.scratch() as folder:
            with_matrix(Dataset(folder))
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail()
    assert not (store.root / "scratch").names()


def test_a_full_disk_is_named(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.raises(SpliceryError, match="store: No space left on device"):
        Store.open(tmp_path / "store", create=True)


def test_absent_and_newer_stores_are_refused(tmp_path, bucket):
    for location in (tmp_path / "absent", f"{bucket}/absent"):
        with pytest.raises(SpliceryError, match="there is no store"):
            Store.open(location)
    with pytest.raises(SpliceryError, match="no-such-bucket"):
        Store.open("s3://no-such-bucket/store", create=True)
    (tmp_path / "splicery.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(SpliceryError, match=r"format 99.*upgrade"):
        Store.open(tmp_path, create=True)
    with pytest.raises(SpliceryError, match="is a file, and a store is a folder"):
        Store.open(tmp_path / "splicery.json", create=True)


def test_a_local_commit_reaches_the_disk_before_and_after_it_is_named(tmp_path, monkeypatch):
    store, flushed = Store.open(tmp_path, create=True), []
    commit = tmp_path / "commits/1.json"
    monkeypatch.setattr(os, "fsync", lambda fd: flushed.append((os.fstat(fd), commit.exists())))
    store.commit(Release(), Release(counts="a"))
    assert [(status.st_ino, is_named) for status, is_named in flushed] == [
        (commit.stat().st_ino, False),
        (commit.parent.stat().st_ino, True),
    ]


def test_a_snapshot_holds_its_release_and_publishes_nothing(store):
    first = store.commit(Release(), Release(counts="a"))
    snapshot = store.snapshot()
    store.commit(first, Release(counts="b"))
    assert snapshot.latest() == store.snapshot(1).latest() == first
    snapshot.commit(first, Release(counts="c"))
    assert (snapshot.latest().counts, store.latest().counts) == ("c", "b")
    assert pickle.loads(pickle.dumps(snapshot)) == store
    with pytest.raises(SpliceryError, match="no release 3; the newest is 2"):
        store.snapshot(3)


def test_a_transaction_publishes_one_release_or_none(store):
    def stage(counts, meanwhile):
        with store.transaction() as staged:
            staged.commit(staged.latest(), Release(counts=counts))
            staged.commit(staged.latest(), replace(staged.latest(), panel="sites"))
            meanwhile()

    with pytest.raises(ZeroDivisionError):
        stage("lost", lambda: 1 / 0)
    stage("a", lambda: None)
    with pytest.raises(SpliceryError, match="another run changed the store"):
        stage("late", lambda: store.commit(store.latest(), Release(counts="rival")))
    assert list(store.history()) == [Release(counts="rival"), Release(counts="a", panel="sites")]


def test_a_retired_commit_keeps_its_number_and_its_summary(store):
    samples = tuple(Sample(f"patient{n}", "part", "a.bam") for n in range(100))
    first = store.commit(Release(), Release(samples=samples))
    second = store.commit(first, Release(samples=samples[:40], counts="a"))
    store.retire([1], "clean")
    assert list(store.history()) == [second]
    assert "patient" not in str((store.root / "commits").read("1.json"))
    assert [(s.added, s.gone, s.changed, s.retired) for s in store.summaries()] == [
        (100, 0, [], "clean"),
        (0, 60, ["counts"], ""),
    ]
    with pytest.raises(SpliceryError, match="release 1 was retired by `clean`"):
        store.snapshot(1)
    with pytest.raises(SpliceryError, match="another run changed the store"):
        store.commit(Release(), Release(counts="slow rival"))


def test_a_lease_has_one_holder_until_it_is_given_up_or_runs_out(store):
    with lease(store), pytest.raises(LeaseHeldError, match="runs out in"), lease(store):
        pass
    with pytest.raises(ZeroDivisionError), lease(store):
        raise ZeroDivisionError
    (store.root / "lease").write({"7.json": {"expires": 1}})
    with lease(store):
        assert (store.root / "lease").names() == ["8.json"]
    with pytest.raises(SpliceryError, match="positive number"), lease(store, 0):
        pass


def test_a_lease_is_renewed(tmp_path, monkeypatch):
    store, renewed, write = Store.open(tmp_path, create=True), threading.Event(), Folder.write
    monkeypatch.setattr(Folder, "write", lambda *given: (write(*given), renewed.set()))
    monkeypatch.setattr("splicery.storage.lease._RENEWALS", 10_000)
    with lease(store):
        assert renewed.wait(60)
        with pytest.raises(LeaseHeldError), lease(store):
            pass


def test_one_of_many_rivals_gets_the_lease(tmp_path):
    store, tried = Store.open(tmp_path, create=True), threading.Barrier(8)

    def compete(_):
        try:
            with lease(store):
                return tried.wait() >= 0
        except LeaseHeldError:
            return tried.wait() < 0

    with ThreadPoolExecutor(8) as pool:
        assert [sum(pool.map(compete, range(8))) for _ in range(10)] == [1] * 10


def test_a_read_only_store_can_be_read_and_says_why_it_cannot_change(tmp_path, monkeypatch):
    bam = write_alignments(tmp_path / "a.bam", [read("r", 100, "20M100N20M")])
    cohort = local_cohort(tmp_path / "store")
    cohort.count(sheet_of({"a": bam}))

    def refuse(*_):
        raise PermissionError(errno.EACCES, "Permission denied")

    # File modes would not stop root.
    monkeypatch.setattr(Path, "write_bytes", refuse)
    assert cohort.table("junctions")["a"].tolist() == cohort.releases()["release"].tolist() == [1]
    assert cohort.count(sheet_of({"a": bam})).release.number == 1
    assert cohort.withdraw("a", dry_run=True).retired == [1]
    assert not cohort.clean(dry_run=True).deleted
    for change in (cohort.clean, lambda: cohort.count(sheet_of({"b": bam}))):
        with pytest.raises(SpliceryError, match="Permission denied"):
            change()


def test_no_write_lands_after_an_interruption(bucket, monkeypatch):
    folder, landed = Folder(f"{bucket}/objects"), []

    def slow_first(path, content):
        if path.endswith("/0"):
            time.sleep(0.3)
            landed.append(path)

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(files.filesystem(bucket)[0], "pipe_file", slow_first)
    monkeypatch.setattr(Future, "result", interrupt)
    with pytest.raises(KeyboardInterrupt):
        folder.put((str(number), b"") for number in range(40))
    assert landed
