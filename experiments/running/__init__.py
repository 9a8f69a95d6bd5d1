"""Running a study on Dask, with checkpoints, to its dataset."""
