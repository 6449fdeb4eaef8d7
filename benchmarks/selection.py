"""Selectors by the AUC of what they keep. Run: python -m benchmarks.selection FOLDER

FOLDER holds tables as CSV, each with its class in the last column. Of each, at most 1,500 rows are
split by StratifiedKFold(5, shuffle=True, random_state=0), and every selector keeps 3, 5 and 10
columns inside each training fold. With more than two classes, AUC is the mean over the classes.
"""

import argparse
import shelve
import time
import warnings
from collections.abc import Callable, Iterator, MutableMapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import f_classif
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold

import farm
from farm.models.task import Task
from farm.notices import muted
from farm.registry import SELECTORS, make
from farm.schema.table import Table, sample_rows
from farm.study import Study

MOST_ROWS, FOLDS, SIZES = 1_500, 5, (3, 5, 10)
JUDGES = {
    "logistic": LogisticRegression(max_iter=1000),
    "forest": RandomForestClassifier(min_samples_leaf=2, random_state=0),
}


@dataclass
class Fold:
    key: str
    X: Table
    y: np.ndarray
    X_test: Table
    y_test: np.ndarray
    fits: dict = field(default_factory=dict)  # that serve every size

    @cached_property
    def encoder(self) -> farm.NumericEncoder:
        return farm.NumericEncoder().fit(self.X)

    @cached_property
    def numbers(self) -> tuple[np.ndarray, np.ndarray]:
        return self.encoder.transform(self.X), self.encoder.transform(self.X_test)

    @cached_property
    def names(self) -> np.ndarray:
        """The column that each of the numbers comes from."""
        return np.array([column.name for column in self.encoder.columns_])[self.encoder.groups_]

    def auc(self, judge, columns: list[str]) -> float:
        training, test = (numbers[:, np.isin(self.names, columns)] for numbers in self.numbers)
        model = clone(judge).fit(training, self.y)
        truth = self.y_test[:, np.newaxis] == model.classes_
        tested = truth.any(axis=0)
        return roc_auc_score(truth[:, tested], model.predict_proba(test)[:, tested])


def folds_of(path: Path) -> Iterator[Fold]:
    frame = pd.read_csv(path)
    frame, target = frame.iloc[sample_rows(len(frame), MOST_ROWS)], frame.columns[-1]
    task = Task.of(frame, Study(target=target, categorical=[target]))
    splits = StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(task.codes, task.codes)
    for number, (training, test) in enumerate(splits):
        parts = task.X[training], task.codes[training], task.X[test], task.codes[test]
        yield Fold(f"{path.stem} {number}", *parts)


def f_values(fold: Fold) -> np.ndarray:
    return np.nan_to_num(f_classif(fold.numbers[0], fold.y)[0])


def highest(fold: Fold, merits: np.ndarray, size: int, joined: str) -> list[str]:
    return list(pd.Series(merits).groupby(fold.names).agg(joined).nlargest(size).index)


def f_test(fold: Fold, size: int) -> list[str]:
    return highest(fold, f_values(fold), size, "max")


def forest_importance(fold: Fold, size: int) -> list[str]:
    if "forest" not in fold.fits:
        fold.fits["forest"] = clone(JUDGES["forest"]).fit(fold.numbers[0], fold.y)
    return highest(fold, fold.fits["forest"].feature_importances_, size, "sum")


def mrmr(fold: Fold, size: int) -> list[str]:
    """Ding and Peng's quotient: F over the mean correlation with those already taken."""
    relevance, z = f_values(fold), np.nan_to_num(stats.zscore(fold.numbers[0]))
    redundancy, taken = np.full(len(relevance), 1e-3), []
    for _ in range(min(size, len(set(fold.names)))):
        best = np.where(np.isin(fold.names, taken), -1, relevance / redundancy).argmax()
        taken.append(str(fold.names[best]))
        redundancy += np.abs(z[:, best] @ z) / len(z)
    return taken


def by_name(name: str, fold: Fold, size: int) -> list[str]:
    selector = make(name, SELECTORS, "The selector", Study()).set_params(n_jobs=1)
    most = max(SIZES) if selector.is_nested else size
    if (name, most) not in fold.fits:
        labels = pd.Series(fold.y, dtype="category")
        fold.fits[name, most] = selector.set_params(n_features=most).fit(fold.X, labels)
    return fold.fits[name, most].selected_[:size]


PICKERS: dict[str, Callable[[Fold, int], list[str]]] = {
    **{name: partial(by_name, name) for name in SELECTORS},
    **{"f-test": f_test, "mrmr": mrmr, "forest": forest_importance},
}
USUAL = ["rules", "crisp-rules", "lasso", "rfe", "forest", "mrmr", "f-test"]


def scores(folds: Iterator[Fold], selectors: list[str], cache: MutableMapping) -> Iterator[dict]:
    for fold in folds:
        for name in selectors:
            for size in SIZES:
                if (picking := f"{fold.key} {name} {size}") not in cache:
                    start = time.process_time()
                    cache[picking] = sorted(PICKERS[name](fold, size)), time.process_time() - start
                columns, seconds = cache[picking]
                for judged_by, judge in JUDGES.items():
                    if (judging := f"{fold.key} {judged_by} {columns}") not in cache:
                        cache[judging] = fold.auc(judge, columns)
                    row = {"selector": name, "size": size, "judge": judged_by, "seconds": seconds}
                    yield {"table": fold.key.rpartition(" ")[0], **row, "auc": cache[judging]}


def report(found: pd.DataFrame) -> None:
    def means(by: str) -> pd.DataFrame:
        return found.pivot_table("auc", "selector", by, sort=False)

    tables = means("table")
    leads = tables.iloc[0] - tables
    summary = pd.concat([means("size"), means("judge")], axis=1).assign(
        mean=tables.mean(axis=1),
        lead=leads.mean(axis=1),
        margin=leads.sem(axis=1) * stats.t.ppf(0.975, tables.shape[1] - 1),
        tables_led=(leads > 0).sum(axis=1),
        seconds=found.groupby("selector")[
            "seconds"
        ].mean(),  # a fit that serves all sizes counts once
    )
    print(tables.T.round(3).to_string(), summary.round(4).to_string(), sep="\n\n")
    print(f"\nlead: {tables.index[0]} less that selector, with its 95% margin over the tables")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--selectors", nargs="+", choices=PICKERS, default=USUAL)
    parser.add_argument("--cache", help="a file that keeps picks and scores between runs")
    options = parser.parse_args()
    folds = (fold for path in sorted(options.folder.glob("*.csv")) for fold in folds_of(path))
    kept = shelve.open(options.cache) if options.cache else nullcontext({})  # noqa: SIM115
    with muted(), warnings.catch_warnings(action="ignore"), kept as cache:
        report(pd.DataFrame(scores(folds, options.selectors, cache)))


if __name__ == "__main__":
    main()
