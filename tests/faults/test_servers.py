"""A server that fails, rival runs, and a file that is replaced while it is read."""

import math
import re
import signal
import threading
import time
from collections import Counter

import psutil

from tests.cluster.processes import until
from tests.faults.conftest import FIRST, LATE
from tests.faults.nursery import PATIENCE_SECONDS
from tests.faults.proxy import cut_short, drop, forward, lose_answer, refuse


def stalled_at(site, pattern, scheduler=None, **options):
    """A sync whose process is stopped when it sends a request, which is then lost."""
    has_stopped = threading.Event()

    def stop(exchange):
        site.signal(exchange, signal.SIGSTOP)
        # On a busy machine it may run on for a while, and try again or renew its lease.
        until(lambda: psutil.Process(exchange.pid).status() == psutil.STATUS_STOPPED)
        exchange.hang_up()
        has_stopped.set()

    site.proxy.on(f"coordinator {pattern}", stop)
    child = site.sync(scheduler, **options)
    assert has_stopped.wait(PATIENCE_SECONDS), child.output
    return child


def test_errors_and_dropped_connections_in_every_stage(site):
    store, on = f"/stores/{site.name}", site.proxy.on
    site.watch()
    for samples in (FIRST, LATE):
        site.inputs.deliver(*samples)
        rules = [
            on("GET /inputs.*list-type", refuse(500, "InternalError")),
            on(f"GET /inputs/bams/{samples[0]}", cut_short, times=2),
            # More than the S3 client retries, so that the task has to.
            on(f"GET /inputs/bams/{samples[1]}", refuse(500, "InternalError"), times=3),
            on(f"PUT {store}/samples/", refuse(503, "SlowDown"), times=2),
            on(f"PUT {store}/lease/", lose_answer),
            on(f"PUT {store}/commits/", refuse(409, "ConditionalRequestConflict")),
            on(f"PUT {store}/commits/", lose_answer),
        ]
        for stage in ("counts", "outliers", "genotypes", "lsvs"):
            rules.append(on(f"PUT {store}/{stage}/", lose_answer))
            rules.append(on(f"PUT {store}/{stage}/", drop))
            rules.append(on(rf"GET {store}/{stage}/.*/c\.0", cut_short))
        assert re.search(f"added +{len(samples)}", site.succeed())
        assert all(rule.hits == rule.times for rule in rules), rules
    assert len(site.releases()) == 2
    site.check_as_undisturbed()


def test_a_refusal_that_passes_never_makes_a_file_bad(site):
    site.start_fitted()
    site.inputs.deliver(*LATE)
    for pattern, action in (
        ("GET /inputs/bams/", refuse(400, "ExpiredToken")),
        ("GET /inputs/bams/", refuse(403, "InvalidObjectState")),
        ("GET /inputs/bams/", refuse(404, "NoSuchKey")),
        ("PUT /stores/.*/samples/", refuse(403, "AccessDenied")),
        ("PUT /stores/.*/correction/", refuse(403, "AccessDenied")),
    ):
        site.proxy.on(pattern, action, times=math.inf)
        failed = site.sync()
        assert failed.wait() == 1, failed.output
        assert "Traceback" not in failed.output
        site.proxy.rules.clear()
    site.succeed()
    site.check_as_undisturbed()


def test_a_rival_leaves_the_work_to_the_lease_and_each_byte_travels_once(site, cluster):
    site.start_fitted()
    site.inputs.deliver(*LATE)
    first = stalled_at(site, "GET /stores/.*/panels/", cluster, lease=3600)
    assert "another run is at work" in site.succeed(cluster)
    first.signal(signal.SIGCONT)
    assert first.wait() == 0, first.output
    site.check_as_undisturbed()
    sent = Counter()
    for line, size in site.proxy.log:
        if found := re.search(r"GET /inputs/bams/(\w+)\.bam", line):
            sent[found[1]] += size
    assert sent == {sample: len(site.inputs.bams[sample]) for sample in LATE}


def test_a_task_is_handed_the_parts_that_it_reads(site, cluster):
    site.inputs.deliver(*FIRST)
    site.succeed(cluster)
    opened = re.compile(r"worker GET /stores/.*/(samples|alleles)/\w+/zarr\.json")
    kinds = Counter(found[1] for line, _ in site.proxy.log if (found := opened.match(line)))
    # Once, to see that no rival has counted the file meanwhile.
    assert kinds == {"samples": len(FIRST)}


def test_a_run_that_outlasts_its_lease_cannot_undo_its_successors_commit(site):
    site.start_fitted()
    site.inputs.deliver(LATE[0])
    first = stalled_at(site, "PUT /stores/.*/commits/", lease=0.5)
    site.inputs.deliver(LATE[1])
    time.sleep(1)
    assert "another run is at work" not in site.succeed()
    first.signal(signal.SIGCONT)
    assert first.wait() == 0, first.output
    assert "Another run committed first" in first.output
    assert len(site.releases()) == 2
    site.check_as_undisturbed()


def test_two_runs_write_the_same_datasets_at_once(site):
    def wake_the_first(exchange):
        first.signal(signal.SIGCONT)
        forward(exchange)

    site.start_fitted()
    site.inputs.deliver(*LATE)
    first = stalled_at(site, "PUT /stores/.*/counts/", lease=0.5)
    time.sleep(0.5)
    site.proxy.on("PUT /stores/.*/counts/", wake_the_first)
    assert "another run is at work" not in site.succeed()
    assert first.wait() == 0, first.output
    assert len(site.releases()) == 2
    site.check_as_undisturbed()


def test_files_are_replaced_while_they_are_read(site):
    """One before a broken download is taken up again, and one after its last byte."""

    def replace_in_mid_stream(exchange):
        status, headers, body = exchange.ask()
        site.inputs.deliver(LATE[0])
        exchange.reply(status, headers, body[:1000])
        exchange.hang_up()

    def replace_at_the_end(exchange):
        answer = exchange.ask()
        site.inputs.deliver(LATE[1])
        exchange.reply(*answer)

    site.start_fitted()
    for sample, other in zip(LATE, FIRST, strict=False):
        site.inputs.put(sample, site.inputs.bams[other])
    site.proxy.on(f"GET /inputs/bams/{LATE[0]}", replace_in_mid_stream)
    site.proxy.on(f"GET /inputs/bams/{LATE[1]}", replace_at_the_end)
    assert "has changed since the listing" in site.succeed()
    assert len(site.releases()) == 2
    site.check_as_undisturbed()
