"""The Python interface: a method for each command."""

import inspect
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from splicery.cluster.errors import ClusterError
from splicery.cluster.runner import Runner
from splicery.pipeline import exports
from splicery.pipeline.counting.imports.stage import import_counts
from splicery.pipeline.counting.read_filter import AlleleFilter, ReadFilter
from splicery.pipeline.counting.stage import CountOptions, count
from splicery.pipeline.job import Job, log
from splicery.pipeline.outliers.calls import Cutoffs
from splicery.pipeline.outliers.power import measure_power
from splicery.pipeline.outliers.settings import Settings, settings_for
from splicery.pipeline.outliers.stage import TooLittleDataError, find_outliers
from splicery.pipeline.status import Status, read_status
from splicery.storage import files
from splicery.storage.errors import SpliceryError, some_of
from splicery.storage.files import Location
from splicery.storage.formats.sheet import read_sheet
from splicery.storage.store import Store

if TYPE_CHECKING:
    import xarray as xr

    from splicery.pipeline.simulation.demo import DemoReport

Sheet = Location | pd.DataFrame


class Cohort:
    """A store of samples and their results, in a folder or at any fsspec URL.

    Work runs on `scheduler` if it is given, on `workers` local processes if that is (0 means
    this process), and otherwise on the active Dask client or a local cluster. Inside a `with`
    block, one cluster serves all calls.
    """

    def __init__(
        self,
        url: Location,
        *,
        workers: int | None = None,
        scheduler: str | None = None,
        progress: bool = True,
    ) -> None:
        self.url = files.absolute(url)
        with _as_users_error():
            self._runner = Runner(
                workers=workers,
                scheduler=scheduler,
                show_progress=progress,
                final_errors=(SpliceryError,),
            )

    def __repr__(self) -> str:
        return f"Cohort({files.redacted(self.url)!r})"

    def __enter__(self) -> Self:
        self._runner.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._runner.__exit__()

    def run(self, sheet: Sheet, **options: Any) -> Status:
        """`count`, then every stage that the inputs allow. Takes the options of all of them."""
        counting = {
            n: options.pop(n) for n in inspect.signature(self.count).parameters if n in options
        }
        by_group = options.pop("groups", True)
        settings = _outlier_settings(**options)
        with self._job(create=True) as job:
            self.count(sheet, **counting)
            try:
                find_outliers(job, settings, by_group=by_group)
            except TooLittleDataError as error:
                log.warning(f"The samples are counted, but {error}.")
        return self.status()

    def count(
        self,
        sheet: Sheet,
        *,
        gtf: Location | None = None,
        fasta: Location | None = None,
        sites: Location | None = None,
        min_mapq: int = ReadFilter.min_mapq,
        keep_duplicates: bool = ReadFilter.keep_duplicates,
        allele_min_mapq: int = AlleleFilter.min_mapq,
        min_base_quality: int = AlleleFilter.min_base_quality,
        add: bool = False,
        reread: bool = False,
    ) -> Status:
        """Read the files that the store lacks, and make the sheet's samples the cohort."""
        options = CountOptions(
            gtf=gtf,
            fasta=fasta,
            sites=sites,
            read_filter=ReadFilter(min_mapq, keep_duplicates),
            allele_filter=AlleleFilter(allele_min_mapq, min_base_quality),
            add=add,
            reread=reread,
        )
        rows = read_sheet(sheet, needs_paths=True)
        with self._job(create=True) as job:
            count(job, rows, options)
        return self.status()

    def import_counts(
        self,
        paths: Location | Sequence[Location],
        *,
        sheet: Sheet | None = None,
        gtf: Location | None = None,
        fasta: Location | None = None,
    ) -> Status:
        """Add samples from DROP, FRASER, STAR, regtools or LeafCutter tables."""
        rows = [] if sheet is None else read_sheet(sheet, needs_paths=False)
        with self._job(create=True) as job:
            import_counts(job, _as_tuple(paths), rows, gtf, fasta)
        return self.status()

    def outliers(
        self,
        metric: str | Sequence[str] = (),
        *,
        model: str = "splicery",
        q: int | str | None = None,
        covariates: str | Sequence[str] = (),
        groups: bool = True,
        **settings: Any,
    ) -> pd.DataFrame:
        """Fit and test, and return the calls at the default cut-offs.

        `settings` change single settings of the model, named as the command's options are.
        """
        chosen = _outlier_settings(metric, model, q=q, covariates=covariates, **settings)
        with self._job() as job:
            find_outliers(job, chosen, by_group=groups)
        return self.table("outliers")

    def power(
        self,
        *,
        rate: float = 0.001,
        seed: int = 0,
        fdr: float = Cutoffs.fdr,
        delta: float = Cutoffs.delta,
    ) -> pd.DataFrame:
        """Inject outliers into a copy of each fit, and say how many are found."""
        with self._job() as job:
            return measure_power(job, Cutoffs(fdr, delta), rate, seed)

    def demo(self, folder: Location, *, seed: int = 0) -> "DemoReport":
        """Simulate a cohort into a folder, run it into this store, and compare with the truth."""
        from splicery.pipeline.simulation import demo

        with self._job(create=True) as job:
            simulated = demo.simulate(job, Path(folder), seed)
            self.run(
                simulated.sheet, gtf=simulated.gtf, fasta=simulated.fasta, sites=simulated.sites
            )
        return demo.compare(simulated.planted, self.table("outliers"))

    def status(self) -> Status:
        return read_status(Store.open(self.url))

    def table(self, name: str, **options: Any) -> pd.DataFrame:
        """A whole table in memory. Takes the options of `export`."""
        batches = exports.batches(Store.open(self.url), name, _export_options(**options))
        return pd.concat(list(batches), ignore_index=True)

    def export(self, table: str, output: Location, **options: Any) -> int:
        """Stream a table to a file, and return its number of rows.

        The options are `samples`, `region`, `min_count`, `fdr`, `delta` and `panels`.
        """
        return exports.export(Store.open(self.url), table, output, _export_options(**options))

    def counts(self) -> "xr.Dataset":
        """The count tiles with their junctions, sites and samples; lazy."""
        from splicery.storage.labelled import open_labelled

        store = Store.open(self.url)
        return open_labelled(store.counts(store.latest()))

    def outlier_fit(self, metric: str | None = None, group: str | None = None) -> "xr.Dataset":
        """Every tested cell of one fit, with its expectation and p-values; lazy."""
        from splicery.pipeline.outliers.view import open_fit

        store = Store.open(self.url)
        fits = store.outlier_fits(store.latest())
        chosen = [f for f in fits if metric in (None, f.metric) and group in (None, f.group)]
        if len(chosen) != 1:
            choices = some_of([(fit.metric, fit.group) for fit in fits], 20)
            raise SpliceryError(f"choose one metric and group from {choices}")
        return open_fit(store.get("outliers", chosen[0].key))

    @contextmanager
    def _job(self, *, create: bool = False) -> Iterator[Job]:
        with _as_users_error(), self._runner:
            yield Job(Store.open(self.url, create=create), self._runner)


@contextmanager
def _as_users_error() -> Iterator[None]:
    try:
        yield
    except ClusterError as error:
        raise SpliceryError(files.redacted(str(error))) from error.__cause__


def _outlier_settings(
    metric: str | Sequence[str] = (),
    model: str = "splicery",
    covariates: str | Sequence[str] = (),
    **changes: Any,
) -> list[Settings]:
    if unknown := changes.keys() - {field.name for field in fields(Settings)}:
        raise TypeError(f"unknown options: {some_of(sorted(unknown))}")
    return settings_for(model, _as_tuple(metric), covariates=_as_tuple(covariates), **changes)


def _export_options(samples: Any = (), panels: Any = (), **options: Any) -> exports.ExportOptions:
    return exports.ExportOptions(samples=_as_tuple(samples), panels=_as_tuple(panels), **options)


def _as_tuple(values: Any) -> tuple[Any, ...]:
    """One name or path may stand for a list of one."""
    return (values,) if isinstance(values, str | os.PathLike) else tuple(values)
