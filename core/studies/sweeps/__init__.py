"""What-if sweeps: a plan becomes cells, each one fit, which run on local cores or on Dask and are kept on disk."""
