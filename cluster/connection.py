"""Getting a Dask client: a scheduler's, a factory's, the active one, or a local cluster's."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import dask
from distributed import Client, Security

from splicery.cluster.cores import spread
from splicery.cluster.errors import ClusterError, explained
from splicery.cluster.factory import Sizer, started
from splicery.cluster.local import local_cluster, worker_ids
from splicery.cluster.placement import Placement, active_client

CONNECT_SECONDS = 15


@dataclass(frozen=True)
class Connection:
    client: Client
    resize: Callable[[int], None] = lambda _: None
    """Told every few seconds how many tasks are unfinished."""


@contextmanager
def connect(placement: Placement, start_method: str) -> Iterator[Connection]:
    security = mutual_tls(*placement.tls_files) if placement.tls_ca else None
    with ExitStack() as stack:
        if placement.has_factory:
            cluster = stack.enter_context(started(placement, security))
            client = stack.enter_context(_client_of(cluster))
            yield Connection(client, Sizer(cluster, placement.workers))
        elif existing := _existing_client(placement, security, stack):
            if not existing.nthreads():
                logging.getLogger("splicery").warning("The cluster has no workers yet; waiting.")
            yield Connection(existing)
        else:
            local = stack.enter_context(local_cluster(placement.workers, start_method))
            client = stack.enter_context(_client_of(local))
            yield Connection(client, lambda tasks: spread(worker_ids(local), tasks))


def mutual_tls(authority: str, certificate: str, key: str) -> Security:
    """One identity for every role, from paths or PEM text."""
    identity = {
        f"tls_{role}_{part}": value
        for role in ("client", "scheduler", "worker")
        for part, value in (("cert", certificate), ("key", key))
    }
    security = Security(require_encryption=True, tls_ca_file=authority, **identity)
    with explained("the TLS files are not a CA, a certificate and its key in PEM format"):
        security.get_connection_args("client")
    return security


def _existing_client(
    placement: Placement, security: Security | None, stack: ExitStack
) -> Client | None:
    client: Client
    if placement.scheduler:
        client = stack.enter_context(_join(placement.scheduler, security))
    elif isinstance(placement.cluster, Client):
        client = placement.cluster
    elif placement.cluster is not None:
        client = stack.enter_context(_client_of(placement.cluster))
    elif placement.workers is None:
        return active_client()
    else:
        return None
    return client


def _join(address: str, security: Security | None) -> Client:
    is_tls = address.startswith("tls://")
    if is_tls and not (security or dask.config.get("distributed.comm.tls.client.cert")):
        raise ClusterError(f"{address} needs --tls-ca, --tls-cert and --tls-key")
    refusal = ", or it and this client do not trust each other's certificates" if is_tls else ""
    with explained(f"no Dask scheduler answers at {address}{refusal}"):
        return Client(address, security=security, timeout=CONNECT_SECONDS, set_as_default=False)


def _client_of(cluster: object) -> Client:
    with explained("the cluster cannot be reached"):
        return Client(cluster, set_as_default=False)
