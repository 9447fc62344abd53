"""`sync` on many small BAMs in MinIO: the scheduler's overhead, requests, and 2 workers against 1.

Usage: python -m benchmarks.sync FOLDER [--files 1000] [--pairs 45000] [--genotypes] [--rounds 8]

The folder keeps the BAMs and the bucket for the next run. Each sync is the command in a process of
its own, timed from start to exit. A shared machine's speed drifts, so 1 and 2 workers take turns,
and their summed times are compared. A run's time is split into:

  start      starting the local cluster, until its workers have imported Splicery
  tasks      in each batch of tasks, the time that the busiest worker spent inside them
  scheduler  the rest of each batch, from submitting it to its last result: pickling, queueing,
             messages and gaps between tasks. This, as a share of the whole, is the overhead
  client     all else: Python's start, listing, planning, and the commit

Requests are MinIO's own counts. It runs on the same cores, so its CPU time is shown too.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import uuid
from collections import Counter
from dataclasses import replace
from pathlib import Path

import psutil

from benchmarks.measure import measured
from benchmarks.minio import Minio, minio_server
from splicery.pipeline.simulation import Scenario, simulate_cohort

TOOLS = Path(__file__).resolve().parents[1] / ".tools" / "bin"
SCENARIO = Scenario(samples=8, genes=80, events=4)


def fill(minio: Minio, folder: Path, files: int, pairs: int) -> None:
    """A few distinct files, and the server's copies of them."""
    s3, source = minio.client(), folder / "simulated"
    if not (source / "uploaded").exists():
        cohort = simulate_cohort(replace(SCENARIO, fragments=pairs), source)
        if not s3.list_buckets()["Buckets"]:
            s3.create_bucket(Bucket="lab")
        for number, path in enumerate(cohort.bams):
            s3.put_object(Bucket="lab", Key=f"distinct/{number}.bam", Body=path.read_bytes())
        (source / "uploaded").touch()
    pages = s3.get_paginator("list_objects_v2").paginate(Bucket="lab", Prefix="bams/")
    present = {item["Key"] for page in pages for item in page.get("Contents", ())}
    for number in range(files):
        if key_of(number) not in present:
            copy(s3, number)
    for key in present - set(map(key_of, range(files))):
        s3.delete_object(Bucket="lab", Key=key)


def key_of(number: int) -> str:
    return f"bams/s{number:05}.bam"


def copy(s3, number: int) -> None:
    source = f"lab/distinct/{number % SCENARIO.samples}.bam"
    s3.copy_object(Bucket="lab", Key=key_of(number), CopySource=source)


def timed_sync(minio: Minio, store: str, workers: int, options: list[str]) -> dict:
    server, url = psutil.Process(minio.pid), f"s3://lab/{store}"
    words = "sync", "s3://lab/bams", url, "--settle", "0", "--workers", str(workers), *options
    command = [sys.executable, "-m", "benchmarks.timed_sync", *words]
    before, server_cpu = minio.requests(), sum(server.cpu_times()[:2])
    with measured() as usage:
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode or "\nfailed" in done.stdout:
        sys.exit(done.stdout + done.stderr)
    *lines, seconds = done.stdout.splitlines()
    said = dict(line.split(maxsplit=1) for line in lines)
    return {
        "added": int(said.get("added", "0").partition(":")[0].replace(",", "")),
        "models": said.get("models"),
        "seconds": json.loads(seconds),
        "wall": usage.wall,
        "cpu": usage.cpu,
        "server_cpu": sum(server.cpu_times()[:2]) - server_cpu,
        "requests": minio.requests() - before,
    }


def show(label: str, run: dict) -> None:
    seconds, wall, each = Counter(run["seconds"]), run["wall"], max(1, run["added"])
    client = wall - seconds["start"] - seconds["tasks"] - seconds["scheduler"]
    kinds = ", ".join(f"{kind} {n / each:.4g}" for kind, n in run["requests"].most_common())
    print(
        f"{label}: {wall:.1f} s; CPU {run['cpu']:.1f} s, and MinIO's {run['server_cpu']:.1f} s\n"
        f"  start {seconds['start']:.1f} s, tasks {seconds['tasks']:.1f} s (counting "
        f"{seconds['counting']:.1f} s), client {client:.1f} s, scheduler "
        f"{seconds['scheduler']:.1f} s ({seconds['scheduler'] / wall:.1%})\n"
        f"  {run['requests'].total() / each:.4g} requests{' a sample' * (each > 1)}: {kinds}",
        flush=True,
    )


def benchmark(minio: Minio, folder: Path, given: argparse.Namespace) -> None:
    fill(minio, folder, given.files, given.pairs)
    source, stores = folder / "simulated", f"stores/{uuid.uuid4().hex}"
    options = ["--gtf", str(source / "genes.gtf")]
    options += ["--sites", str(source / "sites.vcf")] * given.genotypes
    size = next(source.glob("bams/*.bam")).stat().st_size
    print(f"{given.files:,} files of {given.pairs:,} read pairs and {size / 1e6:.1f} MB")
    # So that no timed run compiles a kernel or a module, or is the first to read the files.
    timed_sync(minio, f"{stores}/warm", 2, options)
    copy(minio.client(), given.files)
    timed_sync(minio, f"{stores}/warm", 0, options)
    fill(minio, folder, given.files, given.pairs)

    walls = {1: [], 2: []}
    for turn in range(given.rounds):
        for workers in (2, 1) if turn % 2 else (1, 2):
            run = timed_sync(minio, store := f"{stores}/{turn}-{workers}", workers, options)
            assert run["added"] == given.files
            show(f"first sync, --workers {workers}", run)
            walls[workers].append(run["wall"])
    ratios = ", ".join(f"{one / two:.2f}" for one, two in zip(*walls.values(), strict=True))
    one, two = (sum(each) / given.rounds for each in walls.values())
    print(f"1 worker {one:.1f} s, 2 workers {two:.1f} s: {one / two:.3f} times as fast ({ratios})")
    show("nothing to do", timed_sync(minio, store, 2, options))
    copy(minio.client(), given.files)
    run = timed_sync(minio, store, 2, options)
    assert (run["added"], run["models"]) == (1, "frozen")
    show("one more sample", run)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--files", type=int, default=1000)
    parser.add_argument("--pairs", type=int, default=45_000, help="of reads, in a file")
    parser.add_argument("--genotypes", action="store_true", help="count alleles and call them too")
    parser.add_argument("--rounds", type=int, default=8, help="of 1 worker and of 2")
    given = parser.parse_args()
    program = shutil.which("minio", path=TOOLS) or shutil.which("minio")
    if not program:
        sys.exit("MinIO is missing; `make tools` installs it")
    folder = given.folder.resolve() / str(given.pairs)
    shutil.rmtree(folder / "data" / "lab" / "stores", ignore_errors=True)
    with minio_server(program, folder) as minio:
        for name in ("AWS_SESSION_TOKEN", "AWS_PROFILE", "AWS_ENDPOINT_URL_S3"):
            os.environ.pop(name, None)
        # An installed package has bytecode, without which every process starts seconds later.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ.setdefault("PYTHONPYCACHEPREFIX", str(folder / "bytecode"))
        os.environ.update(minio.environment)
        benchmark(minio, folder, given)


if __name__ == "__main__":
    main()
