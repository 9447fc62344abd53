"""Getting a Dask cluster and running tasks on it."""
