"""A few weighted rules whose contributions add up: to a class's score, a log hazard or a value."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from pkgutil import resolve_name
from typing import Any, cast

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.class_weight import compute_class_weight

from farm.errors import FarmError
from farm.fuzzy.estimators import checked_weights
from farm.mining.candidates import fire, padded
from farm.models.estimator import RuleClassifier, RuleEstimator, check_lengths
from farm.models.learning import Choice, Learner, scores_concluded
from farm.models.rule_model import RuleModel, WeightedRule, model_rules
from farm.models.shortlist import Shortlist, kept_conditions, promising_columns, usual_degrees
from farm.notices import progress, showing_progress
from farm.outcomes.classes import Classes
from farm.outcomes.predictable import Predictable
from farm.outcomes.quantity import Quantity, numbers_of
from farm.outcomes.time_to_event import TimeToEvent
from farm.schema.table import Table
from farm.stats.concordance import concordance
from farm.stats.regression import RidgeFit, class_scores
from farm.study import Study, documented
from farm.threads import serial_algebra

SEARCH_ROWS = 16_000  # for two classes; more classes mean more rules, each dearer to fit
MOST_FITTED_CELLS = 6_000_000  # rows times weights


def search_start(
    table: Table, outcome: Predictable, study: Study
) -> tuple[Table, RidgeFit, list[Choice]]:
    """The rows to search, which are a sample of a long table; their base fit; and its rules."""
    rows = outcome.sample(int(SEARCH_ROWS * np.sqrt(2 / len(outcome.conditions))))
    sample = table if len(rows) == len(table) else table[rows]
    base, crisp = outcome.null_model(rows), bool(study.crisp)
    scores = scores_concluded(base)
    known = [
        c
        for name in table.schema.adjusting(study.adjust)
        for c in kept_conditions(name, table, crisp)
    ]
    kept = [Choice((), score, 0.0, 0.0, (condition,)) for condition in known for score in scores]
    if kept:
        degrees = usual_degrees(known, sample, crisp)[0].repeat(len(scores), axis=0)
        base.keep(degrees, np.tile(scores, len(known)))
        base.fit()
    return sample, base, kept


def learnt_model(learner: Learner, table: Table, outcome: Predictable) -> RuleModel:
    """The learner's rules, with weights for the whole table."""
    chosen, crisp = [*learner.kept, *learner.chosen], learner.shortlist.crisp
    used = list(dict.fromkeys(c for choice in chosen for c in choice.antecedent))
    members = padded([list(map(used.index, choice.antecedent)) for choice in chosen])
    degrees, usual = usual_degrees(used, table, crisp)
    used = [c._replace(if_missing=u) for c, u in zip(used, usual.tolist(), strict=True)]
    fired = fire(degrees, members, "product")
    concluded = np.array([choice.concluded for choice in chosen], int)

    rows = outcome.sample(MOST_FITTED_CELLS // (len(chosen) + learner.model.n_scores))
    base, n_kept = outcome.null_model(rows, learner.model.ridge, as_whole=True), len(learner.kept)
    base.keep(fired[:n_kept, rows], concluded[:n_kept])
    fit = replace(base)
    fit.add(fired[n_kept:, rows], concluded[n_kept:])
    if len(learner.shortlist.table) == len(outcome):
        fit.weights = learner.model.weights
    fit.fit()
    weights = fit.rule_weights * learner.shrinkage_factor()
    if n_kept:  # they take back what the shrunken rules give up
        base.offset = class_scores(fired[n_kept:, rows], concluded[n_kept:], weights, fit.n_scores)
        base.fit()
        weights = np.r_[base.weights[fit.n_scores :], weights]
    scores = class_scores(fired, concluded, weights, fit.n_scores)

    if learner.single_risk:  # a rule against one conclusion is a rule for the other
        concluded = np.where(weights >= 0, raising := outcome.raising_conclusion, 1 - raising)
        weights = np.abs(weights)
    antecedents = ([used[place] for place in row if place >= 0] for row in members)
    weighted = list(map(WeightedRule, antecedents, concluded.tolist(), weights.tolist()))
    settings = Study(crisp=crisp, n_jobs=learner.n_jobs)
    rules = model_rules(weighted, outcome, table.schema, settings)
    model_class = resolve_name(outcome.additive_model)
    return cast(RuleModel, model_class.of(rules, table, outcome, fired, scores, rows))


class AdditiveEstimator(RuleEstimator):
    """Learns its rules in one way, whatever the kind of outcome."""

    wide_terms: bool

    def _learn(self, table: Table, outcome: Predictable, most: int) -> None:
        with serial_algebra():
            sample, base, kept = search_start(table, outcome, self._study())
            terms = self._fit_terms(table.only(promising_columns(sample, base)))
            shortlist = Shortlist.of(sample, base, terms, self.crisp, self.wide_terms)
            learner = Learner(shortlist, base, self.max_conditions, self.n_jobs, kept=kept)
            for _ in learner.choices(most):
                progress("Choosing rules", len(learner.chosen), most)
            self.model_: Any = learnt_model(learner, table, outcome)


@documented()
@dataclass(eq=False, repr=False, kw_only=True)
class FuzzyRuleClassifier(RuleClassifier, AdditiveEstimator):
    """Each rule adds its degree times its weight to a class's score; softmax gives probabilities.

    Rules are chosen one at a time by a score test, and their weights are fitted with a ridge.

    Parameters
    ----------
    max_rules : int, optional
        By default five for each class, so ten for two.
    wide_terms : bool, default=True
        False keeps to the vocabulary's own terms, without those such as "at least Medium".
    adjust : list of str, optional
        Known factors. Rules that keep them in the model come first, beyond `max_rules`, and the
        others are chosen on top of those.
    class_weight : "balanced" or dict, optional
        A weight for each class.
    {options}

    Attributes
    ----------
    rules_ : Rules
        With their weights. `explain(X)` gives each one's part in each prediction.
    classes_ : ndarray of shape (n_classes,)
    vocabulary_ : Vocabulary

    References
    ----------
    J. H. Friedman and B. E. Popescu, "Predictive learning via rule ensembles", Annals of Applied
    Statistics 2, 2008.

    D. J. C. MacKay, "Bayesian interpolation", Neural Computation 4, 1992.

    Examples
    --------
    >>> import farm
    >>> X = farm.load_dataset("wdbc")
    >>> y = X.pop("diagnosis")
    >>> model = farm.FuzzyRuleClassifier(max_rules=4).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.9
    True
    """

    max_conditions: int = 3
    wide_terms: bool = True
    adjust: Sequence[Hashable] = ()
    class_weight: str | Mapping[Any, float] | None = None

    @showing_progress()
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "FuzzyRuleClassifier":
        table, outcome = self._training_data(X, y, sample_weight)
        outcome = replace(outcome, class_weights=self._class_weights(outcome))
        self._learn(table, outcome, self._most_rules())
        return self

    def _class_weights(self, outcome: Classes) -> np.ndarray | None:
        if (wanted := self.class_weight) is None:
            return None
        if wanted == "balanced":
            return np.asarray(1 / outcome.sizes)
        try:
            weights = compute_class_weight(wanted, classes=self.classes_, y=self.classes_)
        except (ValueError, TypeError) as error:
            raise FarmError(
                f'class_weight must be "balanced" or weights by class: {error}'
            ) from error
        if not ((weights > 0) & np.isfinite(weights)).all():
            raise FarmError("Each class_weight must be a number above 0.")
        return np.asarray(weights)


@documented()
@dataclass(eq=False, repr=False)
class FuzzyRuleSurvival(AdditiveEstimator):
    """Each rule adds its degree times its weight to the log of a row's hazard.

    `y` is a frame or a structured array of an event and a time, which may be a duration.

    Parameters
    ----------
    wide_terms : bool, default=True
        False keeps to the vocabulary's own terms, without those such as "at least Medium".
    adjust : list of str, optional
        Known factors. Rules that keep them in the model come first, beyond `max_rules`, and the
        others are chosen on top of those.
    {options}

    Attributes
    ----------
    rules_ : Rules
        With their weights. `explain(X)` gives each one's part in each prediction.
    vocabulary_ : Vocabulary

    References
    ----------
    D. R. Cox, "Regression models and life-tables", Journal of the Royal Statistical Society B 34,
    1972.

    J. H. Friedman and B. E. Popescu, "Predictive learning via rule ensembles", Annals of Applied
    Statistics 2, 2008.

    Examples
    --------
    >>> import farm
    >>> table = farm.load_dataset("gbsg2")
    >>> X, y = table.drop(columns=["status", "days"]), table[["status", "days"]]
    >>> farm.FuzzyRuleSurvival().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.6
    True
    """

    max_rules: int = 10
    _: KW_ONLY
    max_conditions: int = 2
    wide_terms: bool = True
    adjust: Sequence[Hashable] = ()
    horizon: float | None = None
    positive: Any = None
    censored: Sequence[Any] = ()

    outcome_kinds = (TimeToEvent,)

    @showing_progress()
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "FuzzyRuleSurvival":
        self._learn(*self._training_data(X, y, sample_weight), self.max_rules)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """A risk score, higher for worse: the log of the hazard ratio against an average row."""
        frame = self._new_frame(X)
        return np.asarray(self.model_.predict(frame))

    def predict_survival(self, X: Any, times: Any) -> np.ndarray:
        """The chance of not having had the event by each time, shaped (row, time)."""
        frame = self._new_frame(X)
        return np.asarray(self.model_.predict_survival(frame, times))

    def prognosis(self, X: Any) -> pd.DataFrame:
        """Each row's `risk group`, its risk by the horizon, and its `score`."""
        frame = self._new_frame(X)
        return self.model_.prognosis(frame)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Harrell's concordance, in the rows whose outcome is known."""
        outcome, known = TimeToEvent.of_y(y, self._study())
        check_lengths(X, len(known))
        records, weights = outcome.as_y(native=False), checked_weights(sample_weight, len(known))
        weights = None if weights is None else weights[known]
        return concordance(records["time"], records["event"], self.predict(X)[known], weights)


@documented()
@dataclass(eq=False, repr=False)
class FuzzyRuleRegressor(RegressorMixin, AdditiveEstimator):
    """Each rule adds its degree times its weight to the prediction, in the target's own units.

    Rules are chosen one at a time, with the farthest residuals drawn in. Their weights are then
    fitted to the values themselves, by least squares with a ridge.

    Parameters
    ----------
    max_rules : int, default=10
    wide_terms : bool, default=True
        False keeps to the vocabulary's own terms, without those such as "at least Medium".
    adjust : list of str, optional
        Known factors. Rules that keep them in the model come first, beyond `max_rules`, and the
        others are chosen on top of those.
    {options}

    Attributes
    ----------
    rules_ : Rules
        With their weights. `explain(X)` gives parts that add up to each prediction.
    vocabulary_ : Vocabulary

    References
    ----------
    J. H. Friedman and B. E. Popescu, "Predictive learning via rule ensembles", Annals of Applied
    Statistics 2, 2008.

    Examples
    --------
    >>> import farm
    >>> X = farm.load_dataset("wdbc").filter(like="mean")
    >>> y = X.pop("mean compactness")
    >>> farm.FuzzyRuleRegressor().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.85
    True
    """

    max_rules: int = 10
    _: KW_ONLY
    max_conditions: int = 2
    wide_terms: bool = True
    adjust: Sequence[Hashable] = ()

    outcome_kinds = (Quantity,)

    @showing_progress()
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "FuzzyRuleRegressor":
        self._learn(*self._training_data(X, y, sample_weight), self.max_rules)
        return self

    def predict(self, X: Any) -> np.ndarray:
        frame = self._new_frame(X)
        return np.asarray(self.model_.predict(frame))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², in the rows whose target is known."""
        predicted, known = self.predict(X), ~np.isnan(values := numbers_of(y))
        check_lengths(X, len(values))
        weights = checked_weights(sample_weight, len(values))
        weights = None if weights is None else weights[known]
        return float(r2_score(values[known], predicted[known], sample_weight=weights))
