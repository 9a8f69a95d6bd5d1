"""Studies: their files, Dask, storage, reports and the command line."""
