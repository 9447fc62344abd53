"""RNA splicing in cohorts of thousands, on Dask and Zarr."""
