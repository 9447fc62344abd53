"""The task runner, on real worker processes."""

import math
import os
import signal
import subprocess
import sys
import time
from functools import partial

import psutil
import pytest
from distributed import Client, get_worker
from hypothesis import given
from hypothesis import strategies as st

from splicery.cluster import connection, local
from splicery.cluster.bundles import MIN_BUNDLES, bundles
from splicery.cluster.errors import ClusterError
from splicery.cluster.runner import Runner
from splicery.cluster.task import RETRIES
from splicery.storage.errors import SpliceryError, TransferError
from tests.cluster.processes import until
from tests.conftest import free_port


def flaky(folder, item):
    """Notes each attempt, and fails as many times as the item says."""
    name, failures, error = item
    with (folder / name).open("a") as attempts:
        attempts.write("x")
    if (folder / name).stat().st_size > failures:
        return name
    if error is None:
        os.kill(os.getpid(), signal.SIGKILL)
    raise error("the cause")


def process_id(_):
    return os.getpid()


@pytest.mark.parametrize("in_process", [False, True])
def test_passing_faults_are_retried_and_final_ones_are_not(scheduler, tmp_path, in_process):
    where = {"workers": 0} if in_process else {"scheduler": scheduler}
    items = [("passing", RETRIES, OSError), ("final", 9, ValueError), ("lasting", 9, OSError)]
    with Runner(**where, final_errors=(ValueError,)) as runner:
        passing, final, lasting = runner.attempt("Work", partial(flaky, tmp_path), items)
        with pytest.raises(ClusterError, match="Work failed: OSError: the cause"):
            runner.map("Work", partial(flaky, tmp_path), items[2:])
    assert (passing, final.cause, lasting.cause) == ("passing", "the cause", "OSError: the cause")
    assert (tmp_path / "final").read_text() == "x"


def test_a_failed_transfer_is_retried_though_it_has_a_message(scheduler, tmp_path):
    items = [("passing", RETRIES, TransferError), ("lasting", 9, TransferError)]
    with Runner(scheduler=scheduler, final_errors=(SpliceryError,)) as runner:
        passing, lasting = runner.attempt("Work", partial(flaky, tmp_path), items)
    assert (passing, lasting.cause) == ("passing", "the cause")


def test_a_local_cluster_listens_on_loopback_and_survives_dead_workers(tmp_path):
    before = set(psutil.Process().children(recursive=True))
    with Runner(workers=1, show_progress=False) as runner:
        assert runner.map("Work", partial(flaky, tmp_path), [("once", 1, None)]) == ["once"]
        processes = {psutil.Process(), *psutil.Process().children(recursive=True)} - before
        sockets = [each for process in processes for each in process.net_connections()]
        assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
        (always,) = runner.attempt("Work", partial(flaky, tmp_path), [("always", 99, None)])
    assert "lack of memory" in always.cause


@given(st.lists(st.sampled_from([0, 0.01, 0.1, 0.6, 1, 50, math.inf]), max_size=200))
def test_bundles_hold_each_item_once_and_only_light_ones_share(weights):
    made = list(bundles(weights))
    order = [index for bundle in made for index in bundle]
    assert sorted(order) == list(range(len(weights)))
    assert [weights[index] for index in order] == sorted(weights, reverse=True)
    assert all(sum(weights[index] for index in bundle) <= 1 for bundle in made if bundle[1:])
    assert len(made) >= min(len(weights), MIN_BUNDLES)


def test_a_cluster_begins_with_the_heaviest_and_takes_light_items_together():
    def when_and_where(_):
        return time.monotonic(), get_worker().get_current_task()

    weights = [0.01] * 200 + [5, 9, 2, 7]
    with Runner(workers=1, show_progress=False) as runner:
        times, tasks = zip(*runner.attempt("Work", when_and_where, weights, float), strict=True)
    assert [weight for _, weight in sorted(zip(times, weights, strict=True))[:4]] == [9, 7, 5, 2]
    assert len(set(tasks[200:]) - set(tasks[:200])) == 4
    assert len(set(tasks)) < 50


@pytest.mark.parametrize("count", [2, 17], ids=["waiting", "bundled"])
def test_an_item_that_kills_workers_takes_no_other_with_it(tmp_path, count, monkeypatch):
    # As on a user's own cluster, where a second task waits on each worker.
    monkeypatch.delitem(local._LOCAL_SETTINGS, "distributed.scheduler.worker-saturation")
    items = [(f"item{number}", 99 * (number == 0), None) for number in range(count)]
    with Runner(workers=1, show_progress=False) as runner:
        outcomes = runner.attempt("Work", partial(flaky, tmp_path), items, lambda _: 0)
    assert "lack of memory" in outcomes.pop(0).cause
    assert outcomes == [name for name, failures, _ in items if not failures]


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="only Linux binds to cores")
def test_workers_keep_to_a_core_each_only_while_all_cores_have_work():
    def cores_once_there_are(count):
        until(lambda: len(os.sched_getaffinity(0)) == count)
        return os.getpid(), os.sched_getaffinity(0)

    every = os.sched_getaffinity(0)
    two = set(sorted(every)[:2])
    os.sched_setaffinity(0, two)
    try:
        with Runner(workers=len(two), show_progress=False) as runner:
            busy = dict(runner.map("Work", cores_once_there_are, [1] * 12))
            _, alone = runner.one("Work", cores_once_there_are, len(two))
    finally:
        os.sched_setaffinity(0, every)
    assert sorted(map(sorted, busy.values())) == [[core] for core in sorted(two)]
    assert alone == two


def test_workers_get_the_environment_of_the_call_that_starts_them(monkeypatch):
    with Runner(workers=1, show_progress=False) as runner:
        monkeypatch.setenv("SPLICERY_TEST_MARK", "mistaken")
        with runner.expecting_tasks():
            assert runner.map("Work", os.getenv, []) == []
        monkeypatch.setenv("SPLICERY_TEST_MARK", "mended")
        with runner.expecting_tasks():
            assert runner.one("Work", os.getenv, "SPLICERY_TEST_MARK") == "mended"


def test_the_active_client_is_used_and_left_open(scheduler, capsys):
    with Client(scheduler) as client:
        with Runner() as runner:
            assert set(runner.map("Work", process_id, range(6))) <= set(
                client.run(os.getpid).values()
            )
        assert client.submit(sum, [1, 2]).result() == 3
    assert "Work: 6/6" in capsys.readouterr().err


def test_nothing_to_do_needs_no_scheduler_and_an_absent_one_is_named(monkeypatch):
    monkeypatch.setattr(connection, "CONNECT_SECONDS", 0.3)
    with Runner(scheduler=f"tcp://127.0.0.1:{free_port()}") as runner:
        assert runner.map("Work", process_id, []) == []
        with pytest.raises(ClusterError, match="no Dask scheduler answers"):
            runner.map("Work", process_id, [1])


INTERRUPTED_START = (
    "import distributed; start = distributed.Nanny.instantiate; "
    "distributed.Nanny.instantiate = lambda self: (os.kill(os.getpid(), 2), start(self))[1]"
)


@pytest.mark.parametrize("before", ["", INTERRUPTED_START], ids=["busy", "starting"])
def test_ctrl_c_stops_workers_quietly(tmp_path, before):
    script = tmp_path / "script.py"
    script.write_text(
        "import os, signal, time\n"
        "from splicery.cluster.runner import Runner\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"{before}\n"
        "try:\n"
        "    with Runner(workers=1) as runner:\n"
        "        runner.one('Work', lambda n: (os.killpg(0, signal.SIGINT), time.sleep(n)), 600)\n"
        "except KeyboardInterrupt:\n"
        "    print('stopped')\n"
    )
    command, options = [sys.executable, script], {"start_new_session": True, "timeout": 120}
    done = subprocess.run(command, capture_output=True, text=True, check=True, **options)
    assert (done.stdout, done.stderr) == ("stopped\n", "")


def test_a_script_needs_no_main_guard(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "from splicery.cluster.runner import Runner\n"
        "with Runner(workers=1) as runner:\n"
        "    print(runner.map('Work', abs, [-1, -2]))\n"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert done.stdout == "[1, 2]\n"
