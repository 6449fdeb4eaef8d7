"""What every selector shares: raw tables in and out, and a ranking with reasons."""

from collections.abc import Hashable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from farm.errors import FarmError, check_count
from farm.fuzzy.estimators import TermEstimator
from farm.fuzzy.vocabulary import Vocabulary
from farm.models.estimator import Supervised
from farm.notices import notice, showing_progress
from farm.outcomes.base import Outcome
from farm.outcomes.classes import Classes, repeated
from farm.render import Document, Faint, Grid
from farm.schema.names import find_column
from farm.schema.table import Table
from farm.threads import serial_algebra
from farm.wording import merit_text

USUAL_FEATURES = 10
ADJUSTED_FOR = "adjusted for, so always kept"


class Verdict(NamedTuple):
    feature: str
    selected: bool
    score: float
    reason: str


@dataclass(eq=False, repr=False)
class TableSelector(SelectorMixin, Supervised, TermEstimator):
    """A selector supplies `_rank`. Fitted, it has `ranking_` and `selected_`, both best first."""

    n_features: int | None = None
    _: KW_ONLY
    adjust: Sequence[Hashable] = ()

    # Whether a smaller `n_features` gives the first of the same `selected_`.
    is_nested: ClassVar[bool] = False

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _rank(
        self, table: Table, outcome: Classes, terms: Vocabulary, known: list[int]
    ) -> list[Verdict]:
        """A verdict on each column of `terms` but the `known`, given those. Best first."""
        raise NotImplementedError

    def _data(self, X: Any, y: Any, sample_weight: Any) -> tuple[Table, Any]:
        return repeated(*self._training_data(X, y, sample_weight))

    @showing_progress()
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        check_count("n_features", self.n_features, optional=True)
        table, outcome = self._data(X, y, sample_weight)
        terms, adjusting = self._fit_terms(table), table.schema.adjusting(self._study().adjust)
        known = [at for at, name in enumerate(terms.columns) if name in adjusting]
        if len(known) == len(terms.columns):
            raise FarmError("Every usable column is adjusted for, so none is left to select.")
        with serial_algebra():
            verdicts = self._within_limit(self._rank(table, outcome, terms, known))
        verdicts.sort(key=lambda verdict: not verdict.selected)
        n_picked = sum(verdict.selected for verdict in verdicts)
        verdicts[:0] = [Verdict(name, True, np.nan, ADJUSTED_FOR) for name in adjusting]
        verdicts += [Verdict(name, False, np.nan, why) for name, why in terms.left_out.items()]
        self.ranking_ = pd.DataFrame(verdicts, pd.RangeIndex(1, len(verdicts) + 1, name="rank"))
        self.selected_ = [verdict.feature for verdict in verdicts if verdict.selected]
        if self.n_features and n_picked < self.n_features:
            notice(f"Only {n_picked} features qualify, of the {self.n_features} asked for.")
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        selected = set(self.selected_)
        return np.array([name in selected for name in self._column_names()])

    def transform(self, X: Any) -> Any:
        """The selected columns as they are, in the training table's order."""
        table, mask = self._new_frame(X), self._get_support_mask()
        table = table.frame if isinstance(table, Table) else table
        if not (isinstance(X, pd.DataFrame | Table) or hasattr(X, "to_pandas")):
            has_text = any(dtype.kind not in "fiub" for dtype in table.dtypes)
            return np.asarray(X, object if isinstance(X, list) and has_text else None)[:, mask]
        names = [name for name, kept in zip(self._column_names(), mask, strict=True) if kept]
        reduced = table[[find_column(table.columns, name) for name in names]]
        return reduced.set_axis(names, axis=1)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        if input_features is None and not hasattr(self, "feature_names_in_"):
            return np.array(self._column_names(), object)[self._get_support_mask()]
        return np.asarray(super().get_feature_names_out(input_features))

    def _within_limit(self, verdicts: list[Verdict]) -> list[Verdict]:
        """Only the first `n_features` of the selected stay so."""
        beyond = [at for at, verdict in enumerate(verdicts) if verdict.selected][self.n_features :]
        for at in beyond if self.n_features else ():
            reason = f"says less about the class than the first {self.n_features}"
            verdicts[at] = verdicts[at]._replace(selected=False, reason=reason)
        return verdicts


MOST_SELECTED, MOST_DROPPED = 60, 10  # on the screen


def _score_text(score: float) -> str:
    return "-" if np.isnan(score) else merit_text(score)


def ranking_document(ranking: pd.DataFrame, outcome: Outcome, selector: str) -> Document:
    """A selector's `ranking_`, as `farm select` shows it."""
    kept, dropped = ranking[ranking["selected"]], ranking[~ranking["selected"]]
    shown = [
        [
            list(map(style, [rank if selected else "-", feature, reason, _score_text(score)]))
            for rank, feature, selected, score, reason in part.itertuples()
        ]
        for part, style in [(kept[:MOST_SELECTED], str), (dropped[:MOST_DROPPED], Faint)]
    ]
    rows = [*shown[0], *([[]] if all(shown) else []), *shown[1]]
    notes = [
        f"To score this choice, run `farm evaluate --selector {selector}` on the whole table: "
        "the reduced table has seen every row's outcome, so its scores would flatter."
    ]
    if (count := sum(map(len, shown))) < len(ranking):
        notes.insert(0, f"Showing {count} of {len(ranking):,}; --ranking FILE saves all.")
    title = f"Selected {len(kept):,} of {len(ranking):,} features for {outcome.name!r}"
    grid = Grid(["", "feature", "why"], ["score"], rows, stretch=2, widths={1: 26})
    return [[f"{title}, by {selector}.", *outcome.about_event()], [grid, *map(Faint, notes)]]
