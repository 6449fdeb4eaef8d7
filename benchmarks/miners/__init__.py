"""FARM beside the other miners: `python -m benchmarks.miners --help`."""
