"""Saved results. Nothing here loads numba or Dask."""
