"""The selectors that a paper sets beside its own: the lasso, and recursive feature elimination."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

from farm.fuzzy.vocabulary import Vocabulary
from farm.notices import progress
from farm.outcomes.classes import Classes
from farm.schema.table import Table
from farm.selection.base import USUAL_FEATURES, TableSelector, Verdict
from farm.selection.filters import MOST_ROWS, best_first, numeric_blocks
from farm.study import documented

PATH = np.geomspace(1.05, 1_000, 50)  # values of C, in units of the one at which a column enters
UNPENALISED = 100.0  # a column on this scale pays a hundredth of the lasso's penalty
ONE_AT_A_TIME = 60  # columns; while more are left, a fifth go at each step


def _numbers(
    table: Table, outcome: Classes, terms: Vocabulary
) -> tuple[list[np.ndarray], np.ndarray]:
    """Each column's block of numbers, and the classes, in a sample of the rows."""
    rows = outcome.sample(MOST_ROWS)
    return numeric_blocks(table, terms, rows), outcome.codes[rows]


def _effects(weights: np.ndarray, blocks: list[np.ndarray]) -> np.ndarray:
    """The spread of each column's part in the scores: for a z-score, the size of its weights."""
    by_column = np.split(weights, np.cumsum([len(block) for block in blocks[:-1]], dtype=int), 1)
    parts = (part @ block for part, block in zip(by_column, blocks, strict=True))
    return np.sqrt([part.var(axis=1).sum() for part in parts])


@documented()
@dataclass(eq=False, repr=False, kw_only=True)
class LassoSelector(TableSelector):
    """Weaken the L1 penalty of scikit-learn's logistic regression until enough columns enter.

    A `score` is the standard deviation of the column's part in the log-odds, at that penalty.
    Each of more than two classes is set against the rest.

    Parameters
    ----------
    n_features : int, optional
        By default ten.
    {options}

    Attributes
    ----------
    selected_ : list of str
        The columns that are kept, best first.
    ranking_ : DataFrame
        Every `feature`, whether it is `selected`, its `score` and the `reason`.

    References
    ----------
    R. Tibshirani, "Regression shrinkage and selection via the lasso", Journal of the Royal
    Statistical Society B 58, 1996.

    Examples
    --------
    >>> import farm
    >>> X = farm.load_dataset("wdbc")
    >>> y = X.pop("diagnosis")
    >>> LassoSelector(3).fit_transform(X, y).shape
    (569, 3)
    """

    def _rank(
        self, table: Table, outcome: Classes, terms: Vocabulary, known: list[int]
    ) -> list[Verdict]:
        blocks, codes = _numbers(table, outcome, terms)
        # As in glmnet, a category's 0/1 column is standardised too, or it would pay more.
        centred = (block - block.mean(axis=1, keepdims=True) for block in blocks)
        blocks = [block / np.maximum(block.std(axis=1, keepdims=True), 1e-9) for block in centred]
        for at in known:
            blocks[at] *= UNPENALISED
        others = np.setdiff1d(range(len(blocks)), known)
        wanted, X = min(self.n_features or USUAL_FEATURES, len(others)), np.vstack(blocks).T
        truth = np.eye(codes.max() + 1)[codes]
        slopes = np.vstack([blocks[at] for at in others]) @ (truth - truth.mean(axis=0))
        lasso = LogisticRegression(
            l1_ratio=1, solver="liblinear", intercept_scaling=UNPENALISED, random_state=0
        )
        for strength in PATH / max(np.abs(slopes).max(), 1e-9):
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                fits = OneVsRestClassifier(lasso.set_params(C=strength)).fit(X, codes).estimators_
            effects = _effects(np.vstack([fit.coef_ for fit in fits]), blocks)
            progress("Picking features", entered := int((effects[others] > 0).sum()), wanted)
            if entered >= wanted:
                break
        verdicts = []
        for rank, at in enumerate(others[best_first(effects[others])]):
            reason = f"has {'a' if effects[at] else 'no'} weight at C = {strength:.3g}"
            verdicts.append(Verdict(terms.columns[at], rank < wanted, effects[at], reason))
        return verdicts


@documented()
@dataclass(eq=False, repr=False, kw_only=True)
class RFESelector(TableSelector):
    """Fit scikit-learn's logistic regression, drop the column that moves it least, and repeat.

    It is `sklearn.feature_selection.RFE`, except that a column's categories go together. A `score`
    is the standard deviation of the column's part in the log-odds, in the last fit that held it.

    Parameters
    ----------
    n_features : int, optional
        By default ten.
    {options}

    Attributes
    ----------
    selected_ : list of str
        The columns that are kept, best first.
    ranking_ : DataFrame
        Every `feature`, whether it is `selected`, its `score` and the `reason`.

    References
    ----------
    I. Guyon, J. Weston, S. Barnhill and V. Vapnik, "Gene selection for cancer classification using
    support vector machines", Machine Learning 46, 2002.

    Examples
    --------
    >>> import farm
    >>> X = farm.load_dataset("wdbc")
    >>> y = X.pop("diagnosis")
    >>> RFESelector(3).fit_transform(X, y).shape
    (569, 3)
    """

    is_nested = True

    def _rank(
        self, table: Table, outcome: Classes, terms: Vocabulary, known: list[int]
    ) -> list[Verdict]:
        blocks, codes = _numbers(table, outcome, terms)
        left, verdicts = np.setdiff1d(range(len(blocks)), known), list[Verdict]()
        while size := len(left):
            held = [blocks[at] for at in (*left, *known)]
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                model = LogisticRegression(max_iter=1000).fit(np.vstack(held).T, codes)
            effects = _effects(model.coef_, held)[:size]
            order, n_kept = best_first(effects), size - (size // 5 if size > ONE_AT_A_TIME else 1)
            reason = f"went when {size:,} were left" if n_kept else "stayed to the last"
            verdicts[:0] = [
                Verdict(
                    terms.columns[left[at]],
                    rank < (self.n_features or USUAL_FEATURES),
                    effects[at],
                    reason,
                )
                for rank, at in enumerate(order[n_kept:], n_kept)
            ]
            left = np.sort(left[order[:n_kept]])
            progress("Dropping features", len(verdicts), len(verdicts) + n_kept)
        return verdicts
