"""What every stage works with."""

import logging
from dataclasses import dataclass

from splicery.cluster.runner import Runner
from splicery.storage.store import Store

log = logging.getLogger("splicery")


@dataclass(frozen=True)
class Job:
    store: Store
    runner: Runner
