"""The Python interface: a method for each command."""

import inspect
from pathlib import Path
from typing import TYPE_CHECKING, Any

from splicery.cohort.base import Sheet
from splicery.cohort.counting import CountingMethods
from splicery.cohort.genotyping import GenotypingMethods
from splicery.cohort.outliers import OutlierMethods, outlier_settings
from splicery.pipeline.job import log
from splicery.pipeline.outliers.stage import TooLittleDataError, find_outliers
from splicery.pipeline.status import Status
from splicery.storage.files import Location

if TYPE_CHECKING:
    from splicery.pipeline.simulation.demo import DemoReport


class Cohort(CountingMethods, OutlierMethods, GenotypingMethods):
    """A store of samples and their results, in a folder or at any fsspec URL.

    Work runs on `scheduler` if it is given, on `workers` local processes if that is (0 means
    this process), and otherwise on the active Dask client or a local cluster. Inside a `with`
    block, one cluster serves all calls.
    """

    def run(self, sheet: Sheet, **options: Any) -> Status:
        """`count`, then every stage that the inputs allow. Takes the options of all of them."""
        counting = {
            n: options.pop(n) for n in inspect.signature(self.count).parameters if n in options
        }
        by_group = options.pop("groups", True)
        settings = outlier_settings(**options)
        with self._job(create=True) as job:
            self.count(sheet, **counting)
            try:
                find_outliers(job, settings, by_group=by_group)
            except TooLittleDataError as error:
                log.warning(f"The samples are counted, but {error}.")
        return self.status()

    def demo(self, folder: Location, *, seed: int = 0) -> "DemoReport":
        """Simulate a cohort into a folder, run it into this store, and compare with the truth."""
        from splicery.pipeline.simulation import demo

        with self._job(create=True) as job:
            simulated = demo.simulate(job, Path(folder), seed)
            self.run(
                simulated.sheet, gtf=simulated.gtf, fasta=simulated.fasta, sites=simulated.sites
            )
        return demo.compare(simulated.planted, self.table("outliers"))
