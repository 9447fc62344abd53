"""Where tasks are to run. It is checked at once, without loading Dask."""

import os
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from splicery.cluster.errors import ClusterError

if TYPE_CHECKING:
    from distributed import Client

File = str | os.PathLike[str]


@dataclass(frozen=True, kw_only=True)
class Placement:
    workers: int | None = None
    """Local workers, or the most that a factory's cluster gets. 0 is this process."""
    scheduler: str | None = None
    cluster: Any = None
    """A factory, as a callable or `module:callable`; or a cluster or client that is running."""
    cluster_options: Mapping[str, Any] = field(default_factory=dict, repr=False)
    tls_ca: File | None = None
    tls_cert: File | None = None
    tls_key: File | None = None

    def __post_init__(self) -> None:
        if self.workers is not None and self.workers < 0:
            raise ClusterError("the number of workers cannot be negative")
        if self.scheduler and self.workers is not None:
            raise ClusterError("give a number of local workers or a scheduler, not both")
        if self.cluster_options and not self.has_factory:
            raise ClusterError("cluster options need a cluster factory (--cluster)")
        if self.cluster is not None:
            self._check_cluster()
        if any(self.tls_files):
            self._check_tls()

    @property
    def has_factory(self) -> bool:
        return isinstance(self.cluster, str) or callable(self.cluster)

    @property
    def is_open(self) -> bool:
        """Whether nothing says where the work is to run."""
        is_chosen = self.workers is not None or self.scheduler or self.cluster is not None
        return not is_chosen and active_client() is None

    @property
    def has_local_workers(self) -> bool:
        """Whether they were asked for."""
        return bool(self.workers) and self.cluster is None

    @property
    def tls_files(self) -> tuple[str, ...]:
        return tuple(os.fspath(file or "") for file in (self.tls_ca, self.tls_cert, self.tls_key))

    def _check_cluster(self) -> None:
        if self.scheduler:
            raise ClusterError("give a cluster or a scheduler, not both")
        if self.workers == 0:
            raise ClusterError("a cluster needs at least one worker")
        if self.workers and not self.has_factory:
            raise ClusterError("a running cluster keeps its own size; leave out the workers")
        if isinstance(self.cluster, str):
            named = re.fullmatch(r"(\w+)[\w.]*:[\w.]+", self.cluster)
            if not named:
                raise ClusterError(
                    "name the cluster as module:callable, such as dask_jobqueue:SLURMCluster"
                )
            if not find_spec(named[1]):
                raise ClusterError(f"{named[1]} is neither installed nor on the PYTHONPATH")

    def _check_tls(self) -> None:
        if not all(self.tls_files):
            raise ClusterError("TLS needs all of --tls-ca, --tls-cert and --tls-key")
        if not (self.has_factory or (self.scheduler or "").startswith("tls://")):
            raise ClusterError("TLS files need a scheduler at tls://HOST:PORT or a cluster factory")
        for role, file in zip(("CA", "certificate", "key"), self.tls_files, strict=True):
            # Not named, since a key's text may have been given in place of its path.
            if "\n" in file or not Path(file).is_file():
                raise ClusterError(f"the TLS {role} file does not exist")


def active_client() -> "Client | None":
    if "distributed" not in sys.modules:
        return None
    from distributed import default_client

    try:
        client: Client = default_client()
    except ValueError:
        return None
    return client


PLACEMENT_OPTIONS = tuple(option.name for option in fields(Placement))
