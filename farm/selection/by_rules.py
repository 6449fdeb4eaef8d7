"""`RuleSelector` and `RuleFeatures`: features for a classifier, through rules."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from farm.discovery.rule_search import Discovery
from farm.errors import FarmError
from farm.fuzzy.estimators import TermEstimator
from farm.fuzzy.vocabulary import Vocabulary
from farm.mining.rule_arrays import first_of_each
from farm.models.additive import learnt_model, new_learner
from farm.models.estimator import Supervised
from farm.models.learning import Choice, Learner
from farm.notices import progress
from farm.outcomes.base import Outcome
from farm.preparing.items import Items
from farm.schema.names import find_column
from farm.schema.table import Table
from farm.selection.base import USUAL_FEATURES, TableSelector, Verdict
from farm.study import documented

MOST_RULES = 60  # past this, the other columns are ranked all at once


@documented()
@dataclass(eq=False, repr=False, kw_only=True)
class RuleSelector(TableSelector):
    """Choose rules in turn, each for what it adds to those before, and keep their columns.

    A copy of a column adds little, so others go first. A `score` is the column's part of the
    log-likelihood that its rules gained. `y` may be classes, or that of `FuzzyRuleSurvival`.

    Parameters
    ----------
    n_features : int, optional
        By default, the columns of the rules that gain more than they cost, up to ten.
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
    crisp: bool = False
    horizon: float | None = None
    positive: Any = None
    censored: Sequence[Any] = ()

    outcome_kinds = (Outcome,)

    def rules_for(self, feature: str) -> pd.DataFrame:
        """The rules behind a pick."""
        name = find_column(self._column_names(), feature)
        asked = (self.rules_.conditions_of(rule)[0] for rule in range(len(self.rules_)))
        return self.rules_.to_frame().loc[[any(c.column == name for c in side) for side in asked]]

    def _data(self, X: Any, y: Any, sample_weight: Any) -> tuple[Table, Outcome]:
        return self._training_data(X, y, sample_weight)

    def _rank(
        self, table: Table, outcome: Outcome, terms: Vocabulary, known: list[int]
    ) -> list[Verdict]:
        learner = new_learner(table, outcome, self._study(), lambda _: terms, wide=True)
        learner.by_column = True
        scores = self._picked(learner, known)
        self.rules_ = learnt_model(learner, table, outcome).rules
        reasons: dict[str, str] = {}
        for at, (antecedent, consequent) in enumerate(self.rules_.to_frame([]).to_numpy()):
            for condition in self.rules_.conditions_of(at)[0]:
                reasons.setdefault(condition.column, f"IF {antecedent} THEN {consequent}")
        verdicts = [
            Verdict(terms.columns[at], True, score, reasons[terms.columns[at]])
            for at, score in scores.items()
            if at not in known
        ]
        return verdicts + self._rest(learner, terms, scores, len(known))

    def _picked(self, learner: Learner, known: list[int]) -> dict[int, float]:
        """The score of each column of a rule, in the order in which they came."""
        groups, scores = learner.shortlist.groups, dict.fromkeys(known, 0.0)
        wanted = min((self.n_features or USUAL_FEATURES) + len(known), len({*groups, *known}))
        while known and (choice := learner.best_single(np.isin(groups, known))).merit > 0:
            learner.take(choice)

        def credit(choice: Choice) -> None:
            columns = groups[list(choice.places)]
            for at in sorted(columns.tolist(), key=lambda at: -learner.shortlist.evidence[at]):
                scores[at] = scores.get(at, 0.0) + abs(choice.gain) / len(columns)
            learner.max_conditions = min(self.max_conditions, wanted - len(scores))
            progress("Picking features", len(scores), wanted)

        learner.max_conditions = min(self.max_conditions, wanted - len(known))
        for choice in learner.choices(MOST_RULES // 2):
            credit(choice)
            if len(scores) == wanted:
                break
        while (
            len(scores) < (wanted if self.n_features else len(known) + 1)
            and len(learner.chosen) < MOST_RULES
        ):
            credit(learner.take(learner.best_single(~np.isin(groups, list(scores)))))
        return scores

    def _rest(
        self, learner: Learner, terms: Vocabulary, picked: dict[int, float], n_known: int
    ) -> list[Verdict]:
        """The other columns, by what their best rule would add next."""
        gains = np.zeros(len(terms.columns))
        np.maximum.at(gains, learner.shortlist.groups, np.abs(learner.single_gains()).max(axis=0))
        rest = [at for at in np.lexsort((-learner.shortlist.evidence, -gains)) if at not in picked]
        room = (self.n_features or 0) + n_known - len(picked)
        reason = "in no rule; would add this much next"
        return [
            Verdict(terms.columns[at], rank < room, gains[at], reason)
            for rank, at in enumerate(rest)
        ]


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

    outcome_kinds = (Outcome,)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []  # the result is a frame
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "RuleFeatures":
        predictors, outcome = self._training_data(X, y, sample_weight)
        table = outcome.beside(predictors)
        study = replace(self._study().about(table.schema), max_length=self.max_conditions + 1)
        self.vocabulary_ = Vocabulary.of_table(table, study)
        items = Items.of_table(table, self.vocabulary_, study)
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
