"""FARM: fuzzy association rule mining."""

from importlib import import_module
from typing import Any

from farm.errors import FarmError

__version__ = "0.3.0"

# Names load on first use, so that `farm --help` imports no numpy and `farm mine` no scikit-learn.
_HOMES = {
    "read_table": "farm.data.reading",
    "read_baskets": "farm.data.baskets",
    "load_dataset": "farm.data.bundled",
    "Fuzzifier": "farm.fuzzy.encoding",
    "NumericEncoder": "farm.fuzzy.encoding",
    "Vocabulary": "farm.fuzzy.vocabulary",
    "Itemsets": "farm.mining.itemsets",
    "frequent_itemsets": "farm.mining.apriori",
    "Rules": "farm.rules.ruleset",
    "association_rules": "farm.discovery.generation",
    "mine": "farm.discovery.mine",
    "compare": "farm.comparison.compare",
    "RuleSelector": "farm.selection.by_rules",
    "RedundancySelector": "farm.selection.filters",
    "CorrelationSelector": "farm.selection.filters",
    "GeneticSelector": "farm.selection.genetic",
    "EntropySelector": "farm.selection.filters",
    "FuzzyRuleClassifier": "farm.models.additive",
    "FuzzyRuleSurvival": "farm.models.additive",
    "FuzzyRuleRegressor": "farm.models.additive",
    "MamdaniClassifier": "farm.models.mamdani",
    "EvolvedNetworkClassifier": "farm.models.evolved_network",
    "load_model": "farm.models.model_file",
    "save_model": "farm.models.model_file",
    "simulate_patients": "farm.data.bundled",
    "evaluate": "farm.evaluation.cross_validation",
    "validate": "farm.validation.validate",
    "RuleFeatures": "farm.selection.by_rules",
    "risk_groups": "farm.evaluation.risk",
    "FuzzyCMeans": "farm.cluster.clusterers",
    "FuzzyKMeans": "farm.cluster.clusterers",
    "cluster_table": "farm.cluster.clustering",
    "write_report": "farm.report.page",
}
__all__ = ["FarmError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name == "plot":
        return import_module("farm.plot")
    if name not in _HOMES:
        raise AttributeError(f"module 'farm' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
