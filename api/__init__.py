"""RNA splicing in cohorts of thousands, on Dask and Zarr."""

from typing import TYPE_CHECKING

from splicery.storage.errors import SpliceryError
from splicery.storage.version import VERSION

if TYPE_CHECKING:
    from splicery.cohort import Cohort

__all__ = ["Cohort", "SpliceryError"]
__version__ = VERSION


def __getattr__(name: str) -> object:
    # Imported on first use, so that `splicery --help` need not wait for NumPy and Zarr.
    if name == "Cohort":
        from splicery.cohort import Cohort

        return Cohort
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
