"""Stored datasets as lazy xarray datasets."""

import xarray as xr

from splicery.storage import schema
from splicery.storage.dataset import Dataset

_LABELS = {"samples": schema.sample_id, "genes": schema.gene_name, "contigs": schema.contig_name}


def open_labelled(dataset: Dataset) -> xr.Dataset:
    """With names as coordinates, so that `.sel(samples="patient")` works."""
    data: xr.Dataset = xr.open_zarr(dataset.zarr_store(), consolidated=True, zarr_format=3)
    labels = {
        axis: dataset.read(variable) for axis, variable in _LABELS.items() if variable in dataset
    }
    return data.assign_coords(labels)
