"""Pictures. Each function gives a matplotlib `Figure`, and `save_figure` writes one.

A single plot takes `ax`. Those named `*_figure`, and `cluster_pairs`, lay out several.
"""

from farm.plot.arms import by_arm, subgroups
from farm.plot.canvas import save_figure
from farm.plot.clusters import cluster_pairs
from farm.plot.comparison import (
    comparison_figure,
    crisp_against_fuzzy,
    critical_difference,
    scores_by_count,
    scores_by_table,
    support_sweep,
    tables_figure,
)
from farm.plot.curves import risk_thirds, survival
from farm.plot.evaluation import calibration, confusion, decision_curve, evaluation_figure, roc
from farm.plot.features import contributions, feature_ranking
from farm.plot.forest_plot import forest, replication, validation_figure
from farm.plot.rules import rule_graph, rule_matrix, rules_figure, support_confidence
from farm.plot.terms import column_terms, terms_figure

__all__ = [
    "by_arm",
    "calibration",
    "cluster_pairs",
    "column_terms",
    "comparison_figure",
    "confusion",
    "contributions",
    "crisp_against_fuzzy",
    "critical_difference",
    "decision_curve",
    "evaluation_figure",
    "feature_ranking",
    "forest",
    "replication",
    "risk_thirds",
    "roc",
    "rule_graph",
    "rule_matrix",
    "rules_figure",
    "save_figure",
    "scores_by_count",
    "scores_by_table",
    "subgroups",
    "support_confidence",
    "support_sweep",
    "survival",
    "tables_figure",
    "terms_figure",
    "validation_figure",
]
