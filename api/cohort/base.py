"""What every stage's methods share: the store, the cluster and the tables."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self

import pandas as pd

from splicery.cluster.errors import ClusterError
from splicery.cluster.runner import Runner
from splicery.pipeline import exports
from splicery.pipeline.export_options import ExportOptions
from splicery.pipeline.job import Job
from splicery.pipeline.status import Status, read_status
from splicery.storage import files
from splicery.storage.errors import SpliceryError
from splicery.storage.exclusion import at_work
from splicery.storage.files import Location
from splicery.storage.store import Store

Sheet = Location | pd.DataFrame

_WORKERS_NEED = ("splicery.pipeline.jit.compiler", "scipy.special", "scipy.linalg")


class CohortBase:
    def __init__(
        self,
        url: Location,
        *,
        release: int | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
        cluster: Any = None,
        cluster_options: Mapping[str, Any] | None = None,
        tls_ca: Location | None = None,
        tls_cert: Location | None = None,
        tls_key: Location | None = None,
        progress: bool = True,
    ) -> None:
        self.url, self.release = files.absolute(url), release
        self._runner = new_runner(
            workers=workers,
            scheduler=scheduler,
            cluster=cluster,
            cluster_options=cluster_options or {},
            tls_ca=tls_ca,
            tls_cert=tls_cert,
            tls_key=tls_key,
            progress=progress,
            preload=["s3fs"] if self.url.startswith("s3://") else [],
        )

    def __repr__(self) -> str:
        return f"Cohort({files.redacted(self.url)!r})"

    def __enter__(self) -> Self:
        self._runner.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._runner.__exit__()

    def status(self) -> Status:
        return read_status(self._snapshot())

    def table(self, name: str, **options: Any) -> pd.DataFrame:
        """A whole table in memory. Takes the options of `export`."""
        batches = exports.batches(self._snapshot(), name, export_options(**options))
        return pd.concat(list(batches), ignore_index=True)

    def export(self, table: str, output: Location, **options: Any) -> int:
        """Stream a table to a file, and return its number of rows.

        The options are `samples`, `region`, `min_count`, `fdr`, `delta`, `panels`, `blacklist`
        and `hpo`. The table `drop` is a folder.
        """
        return exports.export(self._snapshot(), table, output, export_options(**options))

    def _snapshot(self) -> Store:
        """For reading: one release throughout, though another be committed meanwhile."""
        return Store.open(self.url).snapshot(self.release)

    @contextmanager
    def _job(self, *, create: bool = False) -> Iterator[Job]:
        """Every command that writes makes itself known to `clean` and `withdraw`."""
        with self._unannounced_job(create=create) as job, at_work(job.store) as store:
            yield Job(store, job.runner)

    @contextmanager
    def _unannounced_job(self, *, create: bool = False) -> Iterator[Job]:
        """For the commands that take the lease, and keep others away themselves."""
        if self.release is not None:
            raise SpliceryError(f"release {self.release} can only be read; leave out the release")
        with as_users_error(), self._runner.expecting_tasks():
            yield Job(Store.open(self.url, create=create), self._runner)


def new_runner(*, progress: bool = True, preload: Iterable[str] = (), **placement: Any) -> Runner:
    with as_users_error():
        return Runner(
            show_progress=progress,
            final_errors=(SpliceryError,),
            redact=files.redacted,
            preload=(*_WORKERS_NEED, *preload),
            **placement,
        )


@contextmanager
def as_users_error() -> Iterator[None]:
    try:
        yield
    except ClusterError as error:
        raise SpliceryError(files.redacted(str(error))) from error.__cause__


def taken(options: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """Remove these options, and return them."""
    return {name: options.pop(name) for name in names if name in options}


def export_options(samples: Any = (), panels: Any = (), **options: Any) -> ExportOptions:
    return ExportOptions(samples=as_tuple(samples), panels=as_tuple(panels), **options)


def as_tuple(values: Any) -> tuple[Any, ...]:
    """One name or path may stand for a list of one, and None for an empty one."""
    if values is None:
        return ()
    return (values,) if isinstance(values, str | os.PathLike) else tuple(values)
