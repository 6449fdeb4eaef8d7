"""Which rows train and which test, and every selector and model fitted to one such split."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby, permutations
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold
from sklearn.pipeline import Pipeline, make_pipeline

from farm.errors import FarmError, check_choice
from farm.fuzzy.encoding import NumericEncoder
from farm.fuzzy.estimators import TableEstimator
from farm.models.task import Task
from farm.notices import notice
from farm.outcomes.base import Predicted
from farm.outcomes.predictable import Predictable
from farm.registry import NO_SELECTOR, SELECTORS, Entry, configured, make
from farm.schema.table import Table
from farm.study import Study, both_ways

FOLDS, MOST_SPLITS = 10, 10_000
MOST_GROUPS_BALANCED = 2_000  # scikit-learn takes a millisecond a group; more balance themselves
INNER_FOLDS = 5
KNOWN = "known"  # in a model's name, in place of a selector's
INTERRUPTED = "Training interrupted by user"


class Split(NamedTuple):
    repeat: int
    fold: int
    test: np.ndarray  # every other row trains


def make_splits(task: Task, study: Study) -> list[Split]:
    """Repeat `r` has the folds of `StratifiedKFold(folds, shuffle=True, random_state=seed + r)`."""
    folds, repeats, holdout, seed = study.folds or FOLDS, study.repeats, study.holdout, study.seed
    if holdout is not None and "folds" in study.typed():
        raise FarmError("A holdout takes the place of folds, so give only one of them.")
    if repeats * (folds if holdout is None else 1) > MOST_SPLITS:
        raise FarmError(f"The limit is {MOST_SPLITS:,} splits; lower folds or repeats.")
    sizes = task.outcome.needed_sizes()
    rare = task.classes[sizes.argmin()]
    if sizes.min() < 2:
        raise FarmError(f"Class '{rare}' has one row, which cannot both train and test; drop it.")
    if holdout is None and sizes.min() < folds:
        notice(f"Class '{rare}' has only {sizes.min():.0f} rows, so some folds test none.")
    splits = []
    for repeat in range(repeats):
        state = (seed + repeat) % 2**32
        tests = _folds(task, folds, state) if holdout is None else [_held_out(task, holdout, state)]
        splits += [Split(repeat, fold, test) for fold, test in enumerate(tests) if len(test)]
    for split in splits:
        if (left := sizes - np.bincount(task.codes[split.test], minlength=len(sizes))).min() == 0:
            raise FarmError(
                f"A split leaves no training row of class '{task.classes[left.argmin()]}', which "
                "has too few rows or lies in too few groups; merge or drop that class."
            )
    return splits


def _folds(task: Task, folds: int, seed: int) -> list[np.ndarray]:
    groups = task.groups
    most = np.bincount(task.codes).max()
    if groups is not None and 1 < groups.max() + 1 <= folds:
        return [np.flatnonzero(groups == group) for group in range(groups.max() + 1)]
    if folds > (most := most if groups is None else min(most, groups.max() + 1)):
        raise FarmError(f"These rows are too few for {folds} folds; set folds to at most {most}.")
    if groups is not None and groups.max() >= MOST_GROUPS_BALANCED:
        dealt = np.empty(groups.max() + 1, int)
        dealt[np.concatenate(_units_by_class(task, groups, seed))] = np.arange(len(dealt)) % folds
        return [np.flatnonzero(dealt[groups] == fold) for fold in range(folds)]
    kind = StratifiedKFold if groups is None else StratifiedGroupKFold
    with warnings.catch_warnings(action="ignore"):  # of a rare class, which has had its notice
        splitter = kind(folds, shuffle=True, random_state=seed)
        return [test for _, test in splitter.split(task.codes, task.codes, groups)]


def _held_out(task: Task, share: float, seed: int) -> np.ndarray:
    """That share of each class's rows, or of its groups."""
    if share == 1:
        raise FarmError("holdout is the share of rows to test on, so it must be below 1.")
    units = np.arange(len(task.codes)) if task.groups is None else task.groups
    tested = [
        alike[: max(1, round(share * len(alike)))] for alike in _units_by_class(task, units, seed)
    ]
    return np.flatnonzero(np.isin(units, np.concatenate(tested)))


def _units_by_class(task: Task, units: np.ndarray, seed: int) -> list[np.ndarray]:
    """Shuffled. A group goes with the class of its first row."""
    classes = task.codes[np.unique(units, return_index=True)[1]]
    random = np.random.default_rng(seed)
    return [random.permutation(np.flatnonzero(classes == code)) for code in np.unique(classes)]


def named_estimators(
    given: Any, registry: Mapping[str, Entry], what: str, study: Study
) -> dict[str, Any]:
    """From a name, an estimator, a list of either, or a dict of them by name. None stays None."""
    estimators = {}
    for name, entry in _by_name(given, what).items():
        if what == "selector" and _name_of(entry) == NO_SELECTOR:
            entry = None
        elif isinstance(entry, str):
            entry = make(entry, registry, f"The {what}", study)
        elif not hasattr(entry, "get_support" if what == "selector" else "predict"):
            raise FarmError(f"{name} is no scikit-learn {what}, nor the name of one.")
        estimators[name] = entry
    return estimators


def _by_name(given: Any, what: str) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        listed, given = given if isinstance(given, list | tuple) else [given], {}
        for entry in listed:
            name = _name_of(entry)
            if name in given and not isinstance(entry, str):
                raise FarmError(f"Two are called {name}; name them in a dict.")
            given[name] = entry
    if not given:
        raise FarmError(f"Name at least one {what}.")
    return {str(name): entry for name, entry in given.items()}


def regression_of(outcome: Predictable) -> str:
    """The name of its usual model, such as logistic or Cox regression."""
    return next(iter(outcome.page_rivals.values()))


def _takes_known(estimator: Any) -> bool:
    return hasattr(_first_step(estimator), "adjust")


def _adjusted(estimator: Any, known: Sequence[str]) -> Any:
    """A copy that is told of the known factors, if it can be."""
    if _takes_known(estimator):
        _first_step(estimator := clone(estimator)).set_params(adjust=known)
    return estimator


def _name_of(entry: Any) -> str:
    if entry is None:
        return NO_SELECTOR
    return entry if isinstance(entry, str) else type(entry).__name__


@contextmanager
def interruptible() -> Iterator[None]:
    """Fit inside this, so that Ctrl-C stops the work and slow convergence goes unremarked."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        # scikit-learn's network takes Ctrl-C for the end of its training, and only warns.
        warnings.filterwarnings("error", INTERRUPTED)
        try:
            yield
        except UserWarning as warning:
            raise KeyboardInterrupt if INTERRUPTED in str(warning) else warning from None


def needs_numbers(model: Any) -> bool:
    return not isinstance(_first_step(model), TableEstimator | ColumnTransformer)


def fitted(estimator: Any, X: Table, outcome: Predictable, n_jobs: int) -> Any:
    """A fitted copy. One that cannot take a raw table gets a `NumericEncoder` in front."""
    model = clone(estimator)
    if needs_numbers(model):
        model = make_pipeline(NumericEncoder(), model)
    configured(_first_step(model), {"n_jobs": n_jobs, **outcome.parameters})
    return model.fit(_as_input(X, model), outcome.as_y(isinstance(model, TableEstimator)))


def _as_input(X: Table, model: Any) -> Table | pd.DataFrame:
    """FARM's estimators take rows that are already read, so every fold has the one schema."""
    return X if isinstance(_first_step(model), TableEstimator) else X.frame[list(X.schema.columns)]


def _first_step(model: Any) -> Any:
    """Which sees the table: a pipeline's first step, or that of the model being tuned."""
    if isinstance(model, Pipeline):
        return _first_step(model[0])
    return _first_step(model.estimator) if hasattr(model, "refit") else model


def selected_columns(selector: Any) -> list[str]:
    """A category is kept whole if any of its 0/1 columns is."""
    if isinstance(selector, TableEstimator):
        return list(selector.get_feature_names_out())
    encoder, chooser = selector
    return [encoder.columns_[at].name for at in np.unique(encoder.groups_[chooser.get_support()])]


def predicted(model: Any, X: Any, outcome: Predictable) -> Predicted:
    return outcome.predicted(model, _as_input(X, model) if isinstance(X, Table) else X)


@dataclass(frozen=True)
class OperatingPoint:
    """From which probability a row is called positive."""

    positive: int
    threshold: float | None = None
    sensitivity: float | None = None

    @classmethod
    def of(cls, task: Task, study: Study) -> "OperatingPoint | None":
        positive = task.outcome.positive(study.positive)
        given = (study.threshold, study.sensitivity)
        if given == (None, None):
            return None
        if None not in given or "sensitivity" not in task.outcome.metrics or positive is None:
            raise FarmError("Give a threshold or a sensitivity, and only for one positive class.")
        return cls(positive, *given)

    def __str__(self) -> str:
        if self.threshold is not None:
            return f"A row is called positive from a probability of {self.threshold:g}."
        return f"Each fit chose its threshold for a sensitivity of {self.sensitivity:.0%}."

    def applied(self, answers: Predicted, threshold: Real | None = None) -> Predicted:
        """A `threshold` that was chosen is one on the scores."""
        values = answers.probabilities if threshold is None else answers.scores
        called = values[:, self.positive] >= (self.threshold if threshold is None else threshold)
        others = np.where(np.arange(values.shape[1]) == self.positive, -np.inf, answers.scores)
        return answers._replace(codes=np.where(called, self.positive, others.argmax(axis=1)))


class Method(NamedTuple):
    """A selector, the number that it keeps where several are tried, and a classifier."""

    selector: str  # NO_SELECTOR keeps every column, and KNOWN only the known factors
    n_features: int | None
    classifier: str

    @property
    def selection(self) -> str:
        return self.selector if self.n_features is None else f"{self.selector} ({self.n_features})"

    @property
    def name(self) -> str:
        is_plain = self.selector == NO_SELECTOR
        return self.classifier if is_plain else f"{self.selection} + {self.classifier}"


def contrasts(methods: Sequence[Method], against: str) -> list[tuple[str, str]]:
    """Each method with its like that has this classifier or selector; or else with this model."""

    def by_classifier(method: Method, other: Method) -> bool:
        return other.classifier == against and method.selection == other.selection

    def by_selector(method: Method, other: Method) -> bool:
        counts = {method.n_features, other.n_features} - {None}
        alike = method.classifier == other.classifier and len(counts) < 2
        return alike and other.selector == against != method.selector

    for is_contrast in by_classifier, by_selector, lambda _, other: other.name == against:
        pairs = [(a.name, b.name) for a, b in permutations(methods, 2) if is_contrast(a, b)]
        if pairs:
            return pairs
    names = dict.fromkeys(name for m in methods for name in (m.selector, m.classifier, m.name))
    check_choice(both_ways("against"), against, names)
    raise FarmError(f"There is nothing to set against {against}; name another beside it.")


@dataclass(frozen=True)
class Contestants:
    """Unfitted selectors and models by name, each to be crossed with each."""

    task: Task
    study: Study
    selectors: dict[str, Any]
    models: dict[str, Any]
    methods: list[Method]
    point: OperatingPoint | None = None
    known: Sequence[str] = ()  # the columns that every method keeps

    @classmethod
    def of(cls, task: Task, study: Study, models: Any, selectors: Any = None) -> "Contestants":
        """The selector or classifier that the others are set `against` need not be listed."""
        registry, usual = task.outcome.models, task.outcome.usual_models
        models = usual if models is None else list(registry) if models == "all" else models
        models = named_estimators(models, registry, task.outcome.model_noun, study)
        given = _by_name(selectors, "selector")
        if (against := study.against or "") in (NO_SELECTOR, *SELECTORS):
            given.setdefault(against, against)
        elif against in registry and against not in models:
            models[against] = make(against, registry, "The model", study)
        selectors = named_estimators(given, SELECTORS, "selector", study)
        several = study.feature_counts if len(study.feature_counts) > 1 else [None]
        methods = [
            Method(NO_SELECTOR if selector is None else name, count, model)
            for name, selector in selectors.items()
            for count in (
                several if selector is not None and isinstance(given[name], str) else [None]
            )
            for model in models
        ]
        return cls(task, study, selectors, models, methods, OperatingPoint.of(task, study))

    def beside_known(self) -> "Contestants":
        """With each model, and the outcome's plain regression, on the known factors alone."""
        task, known = self.task, self.task.table.schema.adjusting(self.study.adjust)
        if set(known) == set(task.X.schema.columns):
            raise FarmError("Every predictor is a known factor, so none is left to add to them.")
        if KNOWN in self.selectors:
            raise FarmError(f"{KNOWN!r} stands for the known factors; rename that selector.")
        regression = regression_of(task.outcome)
        plain = make(regression, task.outcome.models, "The model", self.study)
        selectors, models = (
            {name: _adjusted(estimator, known) for name, estimator in estimators.items()}
            for estimators in (self.selectors, {regression: plain} | self.models)
        )
        methods = [*self.methods, *(Method(KNOWN, None, model) for model in models)]
        return replace(self, selectors=selectors, models=models, methods=methods, known=known)

    def run(
        self, training: np.ndarray, test: np.ndarray
    ) -> tuple[dict[str, Predicted], dict[str, list[str]]]:
        """Each model's predictions, and each selector's columns."""
        task = self.task
        X, y, tested = replace(task.X[training], fitted={}), task.outcome[training], task.X[test]
        found: dict[str, Predicted] = {}
        picked = self._picked(X, y)
        for selection, group in groupby(self.methods, lambda method: method.selection):
            columns = self.known if selection == KNOWN and self.known else picked.get(selection)
            kept = X if columns is None else X.only(columns)
            found |= self._predicted(group, kept, y, tested.only(kept.schema.columns))
        if self.point:
            cuts = self._thresholds(training) if self.point.sensitivity else {}
            found = {
                name: self.point.applied(answers, cuts.get(name)) for name, answers in found.items()
            }
        return found, picked

    def _picked(self, X: Table, y: Predictable) -> dict[str, list[str]]:
        @cache
        def fit(name: str, count: int | None) -> Any:
            options = {"n_features": count, "with_rules": False}
            selector = configured(clone(self.selectors[name]), options)
            offered = X
            if self.known and not _takes_known(selector):
                offered = X.only(name for name in X.schema.columns if name not in self.known)
            return fitted(selector, offered, y, self.study.n_jobs)

        picked = {}
        for method in {m.selection: m for m in self.methods}.values():
            if (selector := self.selectors.get(method.selector)) is None:
                continue
            if method.n_features and getattr(selector, "is_nested", False):
                ranked = fit(method.selector, self.study.feature_counts[-1]).selected_
                columns = [name for name in ranked if name not in self.known][: method.n_features]
            else:
                columns = selected_columns(fit(method.selector, method.n_features))
            kept = {*self.known, *columns}
            picked[method.selection] = [name for name in X.schema.columns if name in kept]
        return picked

    def _predicted(
        self, methods: Iterable[Method], X: Table, y: Predictable, tested: Table
    ) -> dict[str, Predicted]:
        @cache
        def as_numbers() -> tuple[Any, Any]:
            encoder = NumericEncoder().fit(X)
            return encoder.transform(X), encoder.transform(tested)

        found = {}
        for method in methods:
            if needs_numbers(unfitted := self.models[method.classifier]):
                numbers, rows = as_numbers()
                model = clone(unfitted).fit(numbers, y.as_y(native=False))
            else:
                model, rows = fitted(unfitted, X, y, self.study.n_jobs), tested
            found[method.name] = predicted(model, rows, self.task.outcome)
        return found

    def _thresholds(self, training: np.ndarray) -> dict[str, Any]:
        """From inner folds, since a model is surer of the rows that it was fitted to."""
        assert self.point and self.point.sensitivity
        positive, codes = self.point.positive, self.task.codes[training]
        if (codes == positive).sum() < INNER_FOLDS or np.bincount(codes).min() < 2:
            raise FarmError(f"To choose a threshold, a fold needs {INNER_FOLDS} positive rows.")
        folds = np.argsort(np.argsort(codes, kind="stable")) % INNER_FOLDS
        if self.task.groups is not None:
            folds = np.unique(self.task.groups[training], return_inverse=True)[1] % INNER_FOLDS
        inner = [
            replace(self, point=None).run(training[folds != k], training[held])[0]
            for k in range(INNER_FOLDS)
            if (held := (folds == k) & (codes == positive)).any() and (folds != k).any()
        ]
        scores = {
            n: np.sort(np.concatenate([fold[n].scores[:, positive] for fold in inner]))
            for n in inner[0]
        }
        # A new positive row falls below the k-th lowest of n with chance k / (n + 1).
        missed = int((1 - self.point.sensitivity) * ((codes == positive).sum() + 1) + 1e-9)
        return {name: ranked[max(missed - 1, 0)] for name, ranked in scores.items()}
