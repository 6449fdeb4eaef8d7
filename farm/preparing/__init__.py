"""A table becomes items that can be counted: in memory, streamed, or on Dask workers."""
