"""Classes: rules conclude a term of the target or, where there is none, of any column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pkgutil import resolve_name
from types import MappingProxyType
from typing import Any, Self

import numpy as np
import pandas as pd
from numba import types
from numba.extending import intrinsic

from farm.compiling import in_place
from farm.errors import FarmError, suggestion
from farm.fuzzy.condition import Condition, Variable
from farm.fuzzy.vocabulary import Vocabulary
from farm.mining.backends.rows import TiledRows
from farm.mining.candidates import Candidates
from farm.mining.counting import EVERY_ROW, T_NORMS
from farm.mining.measures import BASIC, MEASURES, Counts, compute
from farm.outcomes.base import (
    ADJUSTED,
    CORRECTED,
    Figures,
    HeldOutRate,
    Observed,
    Predicted,
    Shown,
    no_rows,
)
from farm.outcomes.covers import Adjustment, Cover, Groups, Tiles, as_words, marked, weights_of
from farm.outcomes.predictable import Predictable
from farm.registry import CLASSIFIERS, USUAL_CLASSIFIERS
from farm.render import Bold, Document, Grid
from farm.schema import cells
from farm.schema.cells import label_of
from farm.schema.column import Column
from farm.schema.leakage import likeliest_event
from farm.schema.schema import Schema
from farm.schema.table import Table, sample_rows, tell_unknown
from farm.stats.fisher import as_shares, log_fisher
from farm.stats.regression import Derivatives, Family, Logistic, RidgeFit
from farm.study import Study
from farm.wording import Z_95

FIGURES = ("covered", "cases", "rate", "rate_low", "rate_high", "rest", "rate_rest")
MAX_CLASSES = 100
WEIGHT_DIGITS = 52  # binary ones, below the greatest weight
MOST_RATES = 10  # conclusions that get a held-out figure of their own
MOST_CLASSES_SHOWN = 10  # in a confusion matrix on the screen


@dataclass(frozen=True, eq=False)
class Classes(Predictable):
    labels: np.ndarray = field(default_factory=lambda: np.empty(0))  # as the user's own values
    order: Any = None  # the dtype of an ordered target
    class_weights: np.ndarray | None = None
    conclusion_sizes: Mapping[str, float] = field(default_factory=dict)  # once `summarised`

    family = Family.BINOMIAL
    subject = "classes"
    y_wanted = "needs classes, and takes no quantity or time to an event"
    measures = tuple(MEASURES)
    leading_measures = BASIC
    figure_names, ratio_name = (*FIGURES, *ADJUSTED, *CORRECTED), "odds ratio"
    by_degree = MappingProxyType(
        {f"rate{end}": f"confidence{end}" for end in ("", "_low", "_high")}
    )
    validated_measures = ("n", "confidence", "confidence_low", "confidence_high", "lift")
    models, usual_models = CLASSIFIERS, USUAL_CLASSIFIERS
    risk_model, model_noun = "mamdani", "classifier"
    additive_model, raising_conclusion = "farm.models.rule_model:AdditiveModel", 1
    metrics = ("accuracy", "sensitivity", "specificity", "precision", "f1", "auc", "brier")
    ranking_metric, leading_answer = "auc", "predicted"
    leading_model_measures = ("weight", "support", "confidence", "length")
    model_columns = MappingProxyType({"support": ".2f", "confidence": ".2f"})
    rate = effect = "rate"
    effect_axis, rule_panels = "farm.plot.forest_plot:rate_axis", "farm.plot.rules:rule_panels"
    evaluation_plot, page_macros = "farm.plot:confusion", "classes.html"
    page_measures = (
        Shown("rate", "Rate", "share"),
        Shown("covered", "Covered", "count"),
        Shown("lift", "Lift", "decimal"),
    )
    further_measures = ("cases", "rate_low", "rate_high", "n", "support", "confidence")
    page_rivals = MappingProxyType(
        {"logistic regression": "logistic", "decision tree": "tree", "commonest class": "majority"}
    )

    @classmethod
    def of(cls, table: Table, study: Study) -> Self:
        return cls(table.only(table.schema.outcome))

    @classmethod
    def of_codes(cls, name: str, labels: np.ndarray, codes: np.ndarray) -> Self:
        column = Column(name, "categorical", tuple(map(label_of, labels)))
        schema, cells = Schema({name: column}, target=name), pd.DataFrame(index=range(len(codes)))
        return cls(Table(schema, {name: codes.astype(float)}, cells), labels)

    @classmethod
    def to_predict(cls, table: Table, study: Study) -> Self:
        """Whole numbers and truth values stay so, though gaps changed their type."""
        column = table.schema[table.schema.target]
        if not column.is_categorical:
            raise FarmError(f"{column.name!r} holds degrees, and a model needs classes or values.")
        labels, dtype = np.array(column.categories, object), table.given[column.name].dtype
        kind = dtype.categories.dtype.kind if isinstance(dtype, pd.CategoricalDtype) else dtype.kind
        if kind == "b":
            labels = labels == "True"
        elif kind in "fiu" and all(label.lstrip("-").isdigit() for label in labels):
            labels = labels.astype(np.int64)
        y = labels[table.values[column.name].astype(int)]
        order = pd.CategoricalDtype(labels, ordered=True) if column.ordered else None
        return replace(cls.of_codes(column.name, *class_codes(y)), order=order).to_fit(table)

    @classmethod
    def of_y(cls, y: Any, study: Study) -> tuple[Self, np.ndarray]:
        name = "class" if getattr(y, "name", None) is None else str(y.name)
        labels, codes = class_codes(y)
        tell_unknown(int((codes < 0).sum()), name)
        return cls.of_codes(name, labels, codes[codes >= 0]), codes >= 0

    @classmethod
    def from_json(cls, schema: Schema, study: Study, totals: Mapping[str, Any]) -> Self:
        sizes = {label: float(size) for label, size in dict(totals.get("classes", {})).items()}
        return cls(no_rows(schema), conclusion_sizes=sizes)

    def totals(self) -> dict[str, Any]:
        return {"classes": dict(self.conclusion_sizes)} if self.conclusion_sizes else {}

    def summarised(self, tiles: Tiles) -> Self:
        items = np.arange(tiles.first_conclusion, len(tiles.labels))
        sizes = tiles.sums[items]
        if len(items) and not tiles.are_classes(items.tolist()):  # the terms of a quantity
            sizes = self.of_covered(tiles.groups_of(items[:, None], items[:, None]), tiles)[
                "covered"
            ]
        labels = (str(tiles.labels[item]) for item in items.tolist())
        return replace(self, conclusion_sizes=dict(zip(labels, sizes.tolist(), strict=True)))

    def among(self, rows: np.ndarray) -> Self:
        return self.of_codes(self.name, *class_codes(self.labels[self.codes[rows]]))

    def renamed(self, name: str) -> Self:
        return self.of_codes(name, self.labels, self.codes)

    def sample(self, most: int) -> np.ndarray:
        return sample_rows(len(self), most, strata=self.codes)

    @property
    def conditions(self) -> list[Condition]:
        return Variable(self.name, "categorical", self.schema[self.name].categories).conditions

    def antecedent_sums(
        self, tiles: Tiles, concluded: list[int], study: Study, candidates: Candidates, n_jobs: int
    ) -> np.ndarray:
        count = partial(tiles.rows.count, kind=T_NORMS[study.t_norm], n_jobs=n_jobs)
        if tiles.are_classes(concluded):
            by_class = count(candidates, values=tuple(concluded))
            return np.vstack([by_class.sum(axis=0), by_class])
        if study.t_norm == "product" or tiles.rows.crisp:
            return count(candidates, values=(EVERY_ROW, *concluded))
        joined = [candidates, *map(candidates.each_with, concluded)]  # a value would multiply
        return np.vstack([count(each, values=(EVERY_ROW,)) for each in joined])

    def search_total(self, tiles: Tiles) -> float:
        return tiles.rows.n_rows

    def search_support(self, share_of_rows: np.ndarray) -> np.ndarray:
        return share_of_rows

    def tested_against(
        self, tiles: Tiles, consequents: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, int]:
        return np.ones(len(consequents)), consequents, tiles.weight

    def log_p_values(
        self, moments: np.ndarray, signs: np.ndarray, exact: bool, z: np.ndarray | None = None
    ) -> np.ndarray:
        return log_fisher(moments, signs, exact, as_shares, z)

    def regressed(
        self, tiles: Tiles, conclusion: Sequence[int], known: Sequence[int]
    ) -> tuple[list[int], list[int]]:
        return list(conclusion), [tiles.weight, *known]

    def event_conclusion(self, tiles: Tiles, conclusions: Sequence[Condition]) -> int:
        terms = [condition.term for condition in conclusions]
        return likeliest_event(terms, tiles.sums[tiles.first_conclusion :])

    def of_covered(self, groups: Groups, tiles: Tiles) -> Figures:
        sides = groups.covered, groups.known, groups.concluded
        places, covers, read = groups.marking(np.hstack(sides))
        work = partial(_patients, covers, places, groups.covered.shape[1], groups.weight)
        covered, cases, known, known_cases = tiles.rows.total(work, read, tiles.n_jobs)
        rest, counts = np.maximum(known - covered, 0), Counts(cases, covered, cases, 1)
        rates = [compute(f"confidence{end}", counts) for end in ("", "_low", "_high")]
        rest_rate = compute("confidence", Counts(known_cases - cases, rest, cases, 1))
        return dict(zip(FIGURES, [covered, cases, *rates, rest, rest_rate.clip(0, 1)], strict=True))

    def ratios(self, figures: Figures, design_effect: float) -> np.ndarray:
        """Woolf's, with half a row added to each cell."""
        cases, others = figures["cases"], np.nan_to_num(figures["rest"] * figures["rate_rest"])
        cells = np.array([cases, figures["rest"] - others, figures["covered"] - cases, others])
        cells = cells / design_effect + 0.5
        reach = np.multiply.outer([0, -Z_95, Z_95], np.sqrt((1 / cells).sum(axis=0)))
        return np.asarray(cells[:2].prod(axis=0) / cells[2:].prod(axis=0) * np.exp(reach))

    def derivatives(self, model: Adjustment, tiles: Tiles, coefficients: np.ndarray) -> Derivatives:
        sums = tiles.rows.total(
            partial(_logistic_sums, model, coefficients), model.read, tiles.n_jobs
        )
        return Derivatives(sums[0, 0], sums[1], sums[2:])

    def held_out_rates(self, conclusions: Sequence[Condition]) -> dict[str, HeldOutRate]:
        texts = list(map(str, conclusions)) if len(conclusions) <= MOST_RATES else []
        return {
            "held_out_confidence": HeldOutRate("confidence on held-out rows", 1, None),
            **{f"held_out_confidence: {text}": HeldOutRate(f"  {text}", 1, text) for text in texts},
        }

    @property
    def classes(self) -> np.ndarray:
        return self.labels

    @cached_property
    def codes(self) -> np.ndarray:
        return self.table.values[self.name].astype(int)

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.codes, self.table.weights, minlength=len(self.labels))

    def needed_sizes(self) -> np.ndarray:
        return np.bincount(self.codes).astype(float)

    def positive(self, given: object = None) -> int | None:
        """As given, as the table declares, or of two classes the likelier."""
        texts, declared = [label_of(c).casefold() for c in self.labels], self.table.declared
        if given is None and declared.target == self.name:
            given = declared.positive if declared.positive in self.labels.tolist() else None
        if given is None:
            return likeliest_event(texts, np.bincount(self.codes)) if len(texts) == 2 else None
        if (wanted := label_of(given).casefold()) not in texts:
            raise FarmError(f"There is no class {given!r}. {suggestion(given, self.labels)}")
        return texts.index(wanted)

    def null_model(self, rows: np.ndarray, ridge: float = 0.0, as_whole: bool = False) -> RidgeFit:
        codes, weights, size = self.codes[rows], self.weights[rows], len(self.labels)
        factors = np.ones(size) if self.class_weights is None else self.class_weights
        if as_whole:
            factors = factors * self.sizes / np.bincount(codes, weights)
        factors = factors[codes] / np.average(factors[codes], weights=weights)
        return Logistic.start(codes, size, weights * factors, ridge)

    def as_y(self, native: bool) -> pd.Series:
        y = pd.Series(self.labels[self.codes], dtype=self.labels.dtype, name=self.name)
        if self.order is not None:
            return y.astype(self.order)
        # Or many numbered classes would be taken for a quantity.
        return y.astype("category") if native and y.dtype.kind == "i" else y

    def predicted(self, model: Any, X: Any) -> Predicted:
        """Probabilities are all or nothing from a classifier that has none."""
        codes = _places(model.predict(X), self.labels)
        order = _places(self.labels, getattr(model, "classes_", self.labels))
        if hasattr(model, "predict_proba"):
            probabilities = model.predict_proba(X)[:, order]
            return Predicted(codes, probabilities, probabilities)
        scores = sure = np.eye(len(self.labels))[codes]
        if hasattr(model, "decision_function"):
            scores = model.decision_function(X)
            scores = (np.c_[-scores, scores] if scores.ndim == 1 else scores)[:, order]
        return Predicted(codes, sure, scores)

    def observed(self) -> Observed:
        return Observed(self.codes, np.ones(len(self)))

    def prediction_columns(self, observed: Observed, predicted: Predicted) -> dict[str, Any]:
        return {
            "actual": self.labels[observed.codes],
            **_with_probabilities(self.labels, predicted.codes, predicted.probabilities),
        }

    @staticmethod
    def answers(model: Any, table: Table) -> dict[str, Any]:
        probabilities = model.predict_proba(table)
        return _with_probabilities(model.classes_, probabilities.argmax(axis=1), probabilities)

    @staticmethod
    def risk_events(classes: np.ndarray) -> list[Any]:
        return list(classes.tolist())

    def can_be_modelled(self, vocabulary: Vocabulary) -> bool:
        return self.schema.target is not None and not vocabulary[self.name].centres

    def confusion(self, actual: np.ndarray, predicted: np.ndarray) -> pd.DataFrame:
        size = len(self.labels)
        counts = np.bincount(actual * size + predicted, minlength=size**2).reshape(size, size)
        return pd.DataFrame(
            counts, *(pd.Index(self.labels, name=n) for n in ("actual", "predicted"))
        )

    def about_thresholds(self, study: Study, support: Any) -> list[str]:
        least = (
            "above the base rate" if study.min_confidence is None else f"{study.min_confidence:g}"
        )
        if not isinstance(support, dict):
            return [*super().about_thresholds(study, support), f"confidence {least}"]
        ends = dict.fromkeys(f"{end(support.values()):.2g}" for end in (min, max))
        return [f"support {' to '.join(ends)} (chosen by class)", f"confidence {least}"]

    def conclusions(self) -> Mapping[str, float]:
        return self.conclusion_sizes

    def held_out_sections(self, held_out: Mapping[str, Any]) -> Document:
        if len(labels := list(map(str, self.labels))) > MOST_CLASSES_SHOWN:
            return []
        rows = [
            ["" if at else model, labels[at], *(f"{count:,}" for count in counts)]
            for model, found in list(held_out.items())[: None if len(labels) <= 3 else 1]
            for at, counts in enumerate(self.confusion(found.actual, found.predicted).to_numpy())
        ]
        grid = Grid(["model", "actual"], [label[:14] for label in labels], rows)
        return [[Bold("Held-out rows, by the class predicted"), grid]]

    def about_scores(self, positive: int | None) -> str:
        if positive is None:
            return f"Scores are means over the {len(self.labels)} classes, each against the rest."
        share = np.mean(self.codes == positive)
        return f"The positive class is {self.event_text(positive)} ({share:.1%} of rows)."

    def scatter_axes(self) -> dict[str, str]:
        return {"support": "support (share of all rows)", "confidence": "confidence"}

    def page_plots(self, rules: Any, table: Table, evaluation: Any, fewest: int) -> dict[str, Any]:
        draw = partial(resolve_name(self.evaluation_plot), evaluation)
        return {"confusion": draw} if evaluation else {}

    def page_model(self, model: Any, table: Table, evaluation: Any, fewest: int) -> dict[str, Any]:
        sizes, classes = np.bincount(evaluation.task.codes), list(map(str, model.classes_))
        observed = (sizes / sizes.sum()).tolist()
        return {"classes": classes, "observed": observed, "lead": evaluation.positive_code}


NO_TARGET = Classes(no_rows(Schema({})))


def _patients(
    covers: list[Cover], places: np.ndarray, width: int, weight: int, rows: TiledRows
) -> np.ndarray:
    """Sums of weights over the covered, their cases, the known, and their cases.

    Rows are bits, and so is each binary digit that some weight has.
    """
    weights, sums = weights_of(rows, weight).astype(float), np.zeros((4, len(places)))
    unit = 2.0 ** (np.frexp(weights.max())[1] - WEIGHT_DIGITS)
    whole = (weights / unit).astype(np.int64)
    digits = np.flatnonzero(np.bitwise_or.reduce(whole) >> np.arange(WEIGHT_DIGITS) & 1)
    marks, planes = as_words(marked(covers, rows)), as_words([whole >> d & 1 for d in digits])
    masks = np.empty((3, marks.shape[1]), np.uint64)
    _add_patients(sums, marks, places, width, planes, unit * 2.0**digits, masks)
    return sums


@in_place
def _add_patients(
    sums: Any, marks: Any, places: Any, width: int, planes: Any, values: Any, masks: Any
) -> None:
    """A rule's `places` are `width` of its antecedent, as many of the known, and its conclusion."""
    n_words = marks.shape[1]
    for rule in range(len(places)):
        for side in range(3):
            for word in range(n_words):
                masks[side, word] = marks[-1, word]
        for at in range(places.shape[1]):
            side, place = min(at // width, 2), places[rule, at]
            for word in range(n_words if place >= 0 else 0):
                masks[side, word] &= marks[place, word]
        for side in range(2):
            for digit in range(len(planes)):
                n_rows = n_cases = 0
                for word in range(n_words):
                    held = masks[side, word] & planes[digit, word]
                    n_rows += _bit_count(held)
                    n_cases += _bit_count(held & masks[2, word])
                sums[2 * side, rule] += n_rows * values[digit]
                sums[2 * side + 1, rule] += n_cases * values[digit]


_bit_count: Any = intrinsic(
    lambda _, word: (types.int64(word), lambda _, builder, __, words: builder.ctpop(words[0]))
)


def _logistic_sums(model: Adjustment, coefficients: np.ndarray, rows: TiledRows) -> np.ndarray:
    """A row that holds the log-likelihood, one for its gradient, and then the Hessian."""
    features, weights, concluded = model.design(rows)
    costs = np.logaddexp(0, scores := coefficients @ features)
    expected, likelihood = np.exp(scores - costs), weights @ (concluded * scores - costs)
    root = features * np.sqrt(weights * expected * (1 - expected))
    hessian = root @ root.T  # BLAS works out only half of such a product
    gradient = features @ (weights * (concluded - expected))
    return np.vstack([np.full(len(features), likelihood), gradient, hessian])


def repeated(table: Table, outcome: Classes) -> tuple[Table, Classes]:
    """For a method that takes no weights: each row as often as it weighs."""
    if table.weights is None:
        return table, outcome
    rows = table.repeated()
    table = replace(table[rows], weights=None)
    return table, outcome[rows].to_fit(table)


def _with_probabilities(
    labels: np.ndarray, codes: np.ndarray, probabilities: np.ndarray
) -> dict[str, Any]:
    by_class = {f"p({label})": probabilities[:, at] for at, label in enumerate(labels)}
    return {"predicted": labels[codes], **by_class}


def class_codes(y: Any, fewest: int = 2) -> tuple[np.ndarray, np.ndarray]:
    """The classes in order, and each row's place among them, or -1 where it is unknown."""
    from sklearn.utils.multiclass import type_of_target  # which `farm mine` must not wait for
    from sklearn.utils.validation import column_or_1d

    if y is None:
        raise FarmError("This estimator requires y to be passed, but the target y is None.")
    try:
        if isinstance(getattr(getattr(y, "dtype", None), "categories", None), pd.IntervalIndex):
            y = pd.Series(y).map(str, na_action="ignore")  # as pd.cut gives them
        labels = column_or_1d(y, warn=True)
        if labels.dtype.kind == "f" and np.isinf(labels).any():
            raise FarmError("Input y contains infinity, which is no class.")
        codes, classes = pd.factorize(labels, sort=True)
        known = np.array(
            [label_of(label).casefold() not in cells.MISSING for label in classes], bool
        )
        classes = np.asarray(classes, labels.dtype)[known]
        codes = np.r_[np.where(known, np.cumsum(known) - 1, -1), -1][codes]
        if not len(classes):
            raise FarmError("Input y contains NaN in every row, so no row has a class.")
        is_text = all(isinstance(label, str) for label in classes)  # which spares a slow check
        kind = "multiclass" if is_text else type_of_target(classes[:20], "y")
        if kind not in ("binary", "multiclass") or (
            labels.dtype.kind == "f" and (classes % 1).any()
        ):
            raise FarmError(
                "Unknown label type: the target is continuous, or mixes kinds of value. "
                "Give classes as text or whole numbers."
            )
    except (ValueError, TypeError) as error:
        raise FarmError(str(error)) from error
    if len(classes) < fewest:
        raise FarmError("The target has only one class, and at least two are needed.")
    if len(classes) > MAX_CLASSES:
        raise FarmError(f"The target has {len(classes):,} classes; the limit is {MAX_CLASSES}.")
    return classes, codes


def _places(labels: Any, among: Any) -> np.ndarray:
    place = {label: at for at, label in enumerate(np.asarray(among).tolist())}
    return np.array([place.get(label, -1) for label in np.asarray(labels).tolist()])
