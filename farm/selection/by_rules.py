"""`RuleSelector` and `RuleFeatures`: features for a classifier, through rules."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from farm.discovery.rule_search import Discovery
from farm.discovery.screening import ROOM_TO_SPARE, screen_pairs, screened_items
from farm.errors import FarmError
from farm.fuzzy.estimators import TermEstimator
from farm.fuzzy.vocabulary import Vocabulary
from farm.mining.rule_arrays import first_of_each
from farm.models.additive import learnt_model, search_start
from farm.models.estimator import Supervised
from farm.models.learning import MOST_PAIRED, Learner
from farm.models.shortlist import SCREEN_TO, Shortlist, promising_columns, ramps_of
from farm.notices import progress
from farm.outcomes.predictable import Predictable
from farm.rules.ruleset import Rules
from farm.schema.names import find_column
from farm.schema.table import Table
from farm.selection.base import USUAL_FEATURES, TableSelector, Verdict
from farm.selection.filters import best_first
from farm.selection.stepwise import Stepwise, moments
from farm.stats.regression import RidgeFit
from farm.study import documented

MOST_PICKED = 60  # past this, the other columns are ranked all at once
MOST_PAIRS = 10


@documented()
@dataclass(eq=False, repr=False, kw_only=True)
class RuleSelector(TableSelector):
    """Choose columns in turn, each for what its rules together add to those before.

    A copy of a column adds nothing, so others go first. A `score` is the log-likelihood that the
    column gained, beyond chance. `y` may be classes, numbers, or that of `FuzzyRuleSurvival`.

    Parameters
    ----------
    n_features : int, optional
        By default, those that are likely to improve a prediction, up to ten.
    with_rules : bool, default=True
        False gives the same picks sooner, but no `rules_`. That suits a cross-validation's folds.
    {options}

    Attributes
    ----------
    selected_ : list of str
        The columns that are kept, best first.
    ranking_ : DataFrame
        Every `feature`, whether it is `selected`, its `score` and the `reason`.
    rules_ : Rules
        Those behind the picks. `rules_for(feature)` gives one column's.

    References
    ----------
    J. H. Friedman and B. E. Popescu, "Predictive learning via rule ensembles", Annals of Applied
    Statistics 2, 2008.

    Examples
    --------
    >>> import farm
    >>> X = farm.load_dataset("wdbc")
    >>> y = X.pop("diagnosis")
    >>> farm.RuleSelector(3).fit_transform(X, y).shape
    (569, 3)
    """

    max_conditions: int = 2
    with_rules: bool = True
    crisp: bool = False
    horizon: float | None = None
    positive: Any = None
    censored: Sequence[Any] = ()

    outcome_kinds = (Predictable,)

    def rules_for(self, feature: str) -> pd.DataFrame:
        """The rules behind a pick."""
        if not self.with_rules:
            raise FarmError("This selector learnt no rules; fit it with with_rules=True.")
        name = find_column(self._column_names(), feature)
        asked = (self.rules_.conditions_of(rule)[0] for rule in range(len(self.rules_)))
        return self.rules_.to_frame().loc[[any(c.column == name for c in side) for side in asked]]

    def _data(self, X: Any, y: Any, sample_weight: Any) -> tuple[Table, Predictable]:
        return self._training_data(X, y, sample_weight)

    def _rank(
        self, table: Table, outcome: Predictable, terms: Vocabulary, known: list[int]
    ) -> list[Verdict]:
        sample, base, kept = search_start(table, outcome, self._study())
        paired = self._screened_pairs(sample, base, terms) if self.max_conditions > 1 else None
        promising = promising_columns(sample, base, SCREEN_TO + (self.n_features or 0))
        spared = paired or set()
        shortlist = Shortlist.of(
            sample, base, terms, self.crisp, True, {*promising, *spared}, spared
        )
        places = None if paired is None else list(map(terms.columns.index, paired))
        picked = self._picked(search := Stepwise(shortlist, base, known, places))
        reasons: dict[str, str] = {}
        if self.with_rules:
            shortlist = shortlist.on(list(picked)) if picked else shortlist
            learner = Learner(shortlist, base, self.max_conditions, self.n_jobs, True, kept)
            _learn_rules_on(set(picked), learner)
            self.rules_ = learnt_model(learner, table, outcome).rules
            reasons = _first_rules(self.rules_)
        names, gains = terms.columns, search.gains()
        verdicts = [
            Verdict(names[at], True, max(gain, 0), reasons.get(names[at], "added most"))
            for at, gain in picked.items()
        ]
        rest = best_first(gains, [*known, *picked])[len(known) + len(picked) :]
        reason = "in no rule; would add this much next"
        return verdicts + [
            Verdict(names[at], rank < (self.n_features or 0), max(gains[at], 0), reason)
            for rank, at in enumerate(rest, len(picked))
        ]

    def _picked(self, search: Stepwise) -> dict[int, float]:
        """What each column gained, in the order in which they came."""
        wanted, picked = min(self.n_features or USUAL_FEATURES, MOST_PICKED), dict[int, float]()
        while len(picked) < wanted and (step := search.best_step(wanted - len(picked))):
            if picked and not self.n_features and not search.is_worthwhile(step):
                break
            search.take(step)
            picked |= dict.fromkeys(step.columns, step.gain / len(step.columns))
            progress("Picking features", len(picked), wanted)
        return picked

    def _screened_pairs(self, table: Table, base: RidgeFit, terms: Vocabulary) -> set[str]:
        """In a wide table, the columns of the few pairs that stand out among all."""
        if (size := len(terms.columns)) <= MOST_PAIRED:
            return set()
        # One ramp takes a quarter of the work of three terms.
        trends = {v.name: ramps_of(v) if v.centres else v.conditions for v in terms.variables}
        screening = screen_pairs(
            table,
            trends,
            *moments(base),
            least_z=2 * np.log(size) ** 0.5 - ROOM_TO_SPARE,
            most=MOST_PAIRS,
            crisp=self.crisp,
            n_jobs=self.n_jobs,
        )
        return set(chain(*screening.pairs))


def _first_rules(rules: Rules) -> dict[str, str]:
    """For each column, the first that names it."""
    found: dict[str, str] = {}
    for at, (antecedent, consequent) in enumerate(rules.to_frame([]).to_numpy()):
        for condition in rules.conditions_of(at)[0]:
            found.setdefault(condition.column, f"IF {antecedent} THEN {consequent}")
    return found


def _learn_rules_on(columns: set[int], learner: Learner) -> None:
    """Until each of these columns is in a rule."""
    groups, unused = learner.shortlist.groups, columns
    for choice in learner.choices(len(columns)):
        if not (unused := unused - set(groups[list(choice.places)])):
            break
    while unused:
        choice = learner.take(learner.best_single(np.isin(groups, list(unused))))
        unused -= set(groups[list(choice.places)])


@documented()
@dataclass(eq=False, repr=False)
class RuleFeatures(TransformerMixin, Supervised, TermEstimator):
    """Mine rules for `y` as `farm.mine` does, and give a column of degrees for each antecedent.

    `y` may be classes, or that of `FuzzyRuleSurvival`.

    Parameters
    ----------
    max_rules : int, default=30
        The findings come first, and then each conclusion's best rules in turn.
    {options}

    Attributes
    ----------
    rules_ : Rules
        One for each output.

    References
    ----------
    J. H. Friedman and B. E. Popescu, "Predictive learning via rule ensembles", Annals of Applied
    Statistics 2, 2008.

    Examples
    --------
    >>> import farm
    >>> X = farm.load_dataset("wdbc")
    >>> y = X.pop("diagnosis")
    >>> farm.RuleFeatures(max_rules=5).fit_transform(X, y).shape
    (569, 5)
    """

    max_rules: int = 30
    _: KW_ONLY
    max_conditions: int = 2
    min_support: float | None = None
    min_confidence: float | None = None
    wide_terms: bool | None = None
    t_norm: str = "product"
    crisp: bool = False
    horizon: float | None = None
    positive: Any = None
    censored: Sequence[Any] = ()

    outcome_kinds = (Predictable,)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []  # the result is a frame
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "RuleFeatures":
        predictors, outcome = self._training_data(X, y, sample_weight)
        table = outcome.beside(predictors)
        study = replace(self._study().about(table.schema), max_length=self.max_conditions + 1)
        self.vocabulary_ = Vocabulary.of_table(table, study)
        items = screened_items(table, self.vocabulary_, study)
        if not len(rules := Discovery(items, study).run()):
            raise FarmError("No rule meets the thresholds, so there would be no feature.")
        rules = rules[first_of_each(rules.antecedent_numbers, 1)]
        turns = pd.Series(rules.concluded).groupby(rules.concluded).cumcount()
        rules = rules[np.lexsort([turns, ~rules.is_finding])[: self.max_rules]]
        self.rules_ = replace(rules, input_path=self.input_path_)
        return self

    def transform(self, X: Any) -> pd.DataFrame:
        table = self._new_table(X)
        return pd.DataFrame(self.rules_.firing(table), table.index, self.get_feature_names_out())

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        sides = [self.rules_.conditions_of(at)[0] for at in range(len(self.rules_))]
        items = iter(self._names_out((c[:2] for side in sides for c in side), input_features))
        return np.array([" AND ".join(next(items) for _ in side) for side in sides], object)
