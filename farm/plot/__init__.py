"""Pictures. Each function gives a matplotlib `Figure`, and `save_figure` writes one."""

from farm.plot.clusters import cluster_pairs
from farm.plot.style import save_figure

__all__ = ["cluster_pairs", "save_figure"]
