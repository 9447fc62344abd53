"""Stored datasets as lazy xarray datasets."""

import xarray as xr
from zarr.abc.store import ByteRequest, Store
from zarr.core.buffer import Buffer, BufferPrototype
from zarr.storage import FsspecStore, LocalStore, WrapperStore

from splicery.storage import files, schema
from splicery.storage.dataset import Dataset
from splicery.storage.errors import SpliceryError

_LABELS = {"samples": schema.sample_id, "genes": schema.gene_name, "contigs": schema.contig_name}


def open_labelled(dataset: Dataset) -> xr.Dataset:
    """With names as coordinates, so that `.sel(samples="patient")` works."""
    url = dataset.folder.url
    store = (
        LocalStore(url, read_only=True)
        if dataset.folder.is_local
        else FsspecStore.from_url(url, read_only=True)
    )
    data: xr.Dataset = xr.open_zarr(_EveryChunk(store), consolidated=True, zarr_format=3)
    labels = {axis: dataset.read(names) for axis, names in _LABELS.items() if names in dataset}
    return data.assign_coords(labels)


class _EveryChunk(WrapperStore[Store]):
    """Zarr reads a missing chunk as zeros. Here every chunk is written, so none may be missing."""

    async def get(
        self, key: str, prototype: BufferPrototype, byte_range: ByteRequest | None = None
    ) -> Buffer | None:
        content = await super().get(key, prototype, byte_range)
        if content is None and key.rpartition("/")[2].startswith("c."):
            where = files.redacted(str(self._store))
            raise SpliceryError(f"the store is damaged: {key} is missing from {where}")
        return content
