"""Classifiers and selectors by name. Each is imported only when it is asked for."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any, NamedTuple

from farm.errors import check_choice
from farm.study import Study


class Entry(NamedTuple):
    home: str  # "module:name" of a class or function that makes the estimator
    options: Mapping[str, Any] = {}
    saved_as: str | None = None  # the class that a model file of this name loads into


OWN_CLASSIFIERS = {
    "fuzzy": Entry("farm:FuzzyRuleClassifier", saved_as="farm.models.rule_model:AdditiveModel"),
    "crisp": Entry("farm:FuzzyRuleClassifier", {"crisp": True}),
    "mamdani": Entry("farm:MamdaniClassifier", saved_as="farm.models.rule_model:MamdaniModel"),
    "evolved": Entry("farm:EvolvedNetworkClassifier", saved_as="farm:EvolvedNetworkClassifier"),
    "evolved-plain": Entry("farm:EvolvedNetworkClassifier", {"operators": "plain"}),
}
CLASSIFIERS = {
    **OWN_CLASSIFIERS,
    "network": Entry("sklearn.neural_network:MLPClassifier"),
    "svm": Entry("farm.models.baselines:CalibratedSVM"),
    "tree": Entry("farm.models.baselines:DecisionTree"),
    "forest": Entry("sklearn.ensemble:RandomForestClassifier", {"min_samples_leaf": 2}),
    "boosting": Entry("sklearn.ensemble:HistGradientBoostingClassifier"),
    "logistic": Entry("sklearn.linear_model:LogisticRegression", {"max_iter": 1000}),
    "majority": Entry("sklearn.dummy:DummyClassifier"),
}
USUAL_CLASSIFIERS = ("fuzzy", "logistic", "tree", "majority")
SURVIVAL = Entry("farm:FuzzyRuleSurvival", saved_as="farm.models.score_model:SurvivalModel")
SURVIVAL_MODELS = {
    "fuzzy": SURVIVAL,
    "crisp": Entry(SURVIVAL.home, {"crisp": True}),
    "cox": Entry("farm.models.baselines:PlainCox"),
}
USUAL_SURVIVAL_MODELS = ("fuzzy", "cox")
REGRESSION = Entry("farm:FuzzyRuleRegressor", saved_as="farm.models.score_model:RegressionModel")
REGRESSORS = {
    "fuzzy": REGRESSION,
    "crisp": Entry(REGRESSION.home, {"crisp": True}),
    "ridge": Entry("sklearn.linear_model:RidgeCV", {"alphas": [10.0**n for n in range(-2, 6)]}),
    "tree": Entry("sklearn.tree:DecisionTreeRegressor", {"min_samples_leaf": 10}),
    "forest": Entry("sklearn.ensemble:RandomForestRegressor", {"min_samples_leaf": 2}),
    "boosting": Entry("sklearn.ensemble:HistGradientBoostingRegressor"),
    "mean": Entry("sklearn.dummy:DummyRegressor"),
}
USUAL_REGRESSORS = ("fuzzy", "ridge", "tree", "mean")
NO_SELECTOR = "none"
SELECTORS = {
    "rules": Entry("farm:RuleSelector"),
    "crisp-rules": Entry("farm:RuleSelector", {"crisp": True}),
    "lasso": Entry("farm.selection.baselines:LassoSelector"),
    "rfe": Entry("farm.selection.baselines:RFESelector"),
    "redundancy": Entry("farm:RedundancySelector"),
    "correlation": Entry("farm:CorrelationSelector"),
    "entropy": Entry("farm:EntropySelector"),
    "genetic": Entry("farm:GeneticSelector"),
    "genetic-network": Entry("farm.selection.genetic:with_network"),
}


def make(name: str, registry: Mapping[str, Entry], what: str, study: Study) -> Any:
    """A new estimator, given those of the study's options that its entry does not fix."""
    check_choice(what, name, registry)
    entry = registry[name]
    return configured(resolve_name(entry.home)(), {**study.parameters, **entry.options})


def configured(estimator: Any, options: Mapping[str, Any]) -> Any:
    """Set the options that the estimator has. None leaves its own default."""
    known = estimator.get_params(deep=False)
    return estimator.set_params(
        **{k: v for k, v in options.items() if k in known and v is not None}
    )
