"""Selection by a genetic search, with a bit for each column."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neural_network import MLPClassifier
from sklearn.utils import check_random_state

from farm.errors import FarmError, check_count
from farm.fuzzy.vocabulary import Vocabulary
from farm.notices import progress
from farm.outcomes.classes import Classes
from farm.schema.table import Table, sample_rows
from farm.selection.base import TableSelector, Verdict
from farm.selection.filters import numeric_blocks
from farm.study import documented

MOST_ROWS, MOST_AT_FIRST = 3_000, 20
FEATURE_COST = 0.001  # of accuracy
ELITE, TOURNAMENT = 2, 3


@documented()
@dataclass(eq=False, repr=False, kw_only=True)
class GeneticSelector(TableSelector):
    """Evolve sets of columns, with accuracy on held-out training rows as their fitness.

    A `score` is the share of the fittest tenth of all sets tried that hold the column.

    Parameters
    ----------
    n_features : int, optional
        The most that a set may hold.
    estimator : classifier, optional
        Its accuracy in three inner folds is the fitness. By default, that of a ridge classifier
        with each row left out in turn, which takes a single fit.
    population : int, default=30
        Sets in each generation.
    generations : int, default=20
    random_state : int or RandomState, default=0
    {options}

    Attributes
    ----------
    selected_ : list of str
        The columns that are kept, best first.
    ranking_ : DataFrame
        Every `feature`, whether it is `selected`, its `score` and the `reason`.

    References
    ----------
    W. Siedlecki and J. Sklansky, "A note on genetic algorithms for large-scale feature selection",
    Pattern Recognition Letters 10, 1989.

    Examples
    --------
    >>> import farm
    >>> X = farm.load_dataset("wdbc")
    >>> y = X.pop("diagnosis")
    >>> len(farm.GeneticSelector(3, generations=5).fit(X, y).selected_) <= 3
    True
    """

    estimator: Any = None
    population: int = 30
    generations: int = 20
    random_state: Any = 0

    def _rank(
        self, table: Table, outcome: Classes, terms: Vocabulary, known: list[int]
    ) -> list[Verdict]:
        check_count("population", self.population, least=ELITE + 2)
        check_count("generations", self.generations)
        random = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        rows = sample_rows(len(table), MOST_ROWS, random)
        blocks, codes = numeric_blocks(table, terms, rows), outcome.codes[rows]
        others = np.setdiff1d(range(len(blocks)), known)
        tried: dict[tuple[int, ...], float] = {}

        def fitness(bits: np.ndarray) -> float:
            if (chosen := tuple(np.flatnonzero(bits).tolist())) not in tried:
                X = np.vstack([blocks[at] for at in (*known, *others[list(chosen)])], dtype=float).T
                tried[chosen] = self._accuracy(X, codes) - FEATURE_COST * len(chosen)
            return tried[chosen]

        self._evolve(fitness, len(others), random)
        fittest = sorted(tried, key=tried.__getitem__, reverse=True)[: max(1, len(tried) // 10)]
        shares = np.bincount(np.concatenate(fittest), minlength=len(others)) / len(fittest)
        return [
            Verdict(
                terms.columns[others[at]],
                at in fittest[0],
                shares[at],
                f"{'in' if at in fittest[0] else 'not in'} the fittest of {len(tried):,} sets, and "
                f"in {shares[at]:.0%} of the best {len(fittest)}",
            )
            for at in np.argsort(-shares, kind="stable").tolist()
        ]

    def _evolve(
        self, fitness: Callable[[np.ndarray], float], size: int, random: np.random.Generator
    ) -> None:
        """Tournaments, uniform crossover and bit flips; the fittest pass on unchanged."""
        most = self.n_features or size
        sets = random.random((self.population, size)) < min(most, MOST_AT_FIRST, size / 2) / size
        for generation in range(self.generations):
            for bits in sets:
                bits[random.permutation(np.flatnonzero(bits))[most:]] = False
                bits[random.integers(size)] |= not bits.any()
            sets = sets[np.argsort([-fitness(bits) for bits in sets], kind="stable")]
            entrants = random.integers(len(sets), size=(2, len(sets) - ELITE, TOURNAMENT))
            mothers, fathers = sets[entrants.min(axis=2)]
            children = np.where(random.random(mothers.shape) < 0.5, mothers, fathers)
            flips = random.random(children.shape) < 1.5 / size
            sets = np.vstack([sets[:ELITE], children ^ flips])
            progress("Evolving sets of columns", generation + 1, self.generations)

    def _accuracy(self, X: np.ndarray, codes: np.ndarray) -> float:
        if self.estimator is None:
            return left_out_accuracy(X, codes)
        if np.bincount(codes).max() < 3:
            raise FarmError("Three inner folds need at least three rows of a class.")
        folds = StratifiedKFold(3, shuffle=True, random_state=0)
        scores = cross_val_score(self.estimator, X, codes, cv=folds, error_score="raise")
        return float(scores.mean())


def left_out_accuracy(X: np.ndarray, codes: np.ndarray) -> float:
    """Of ridge regression on the classes, with each row left out in turn."""
    truth = np.eye(codes.max() + 1)[codes]
    X = X - X.mean(axis=0)
    spread = X @ np.linalg.inv(X.T @ X + np.eye(X.shape[1]))
    leverage = (spread * X).sum(axis=1) + 1 / len(X)
    errors = truth - truth.mean(axis=0) - spread @ (X.T @ truth)
    errors /= np.maximum(1 - leverage, 1e-9)[:, np.newaxis]
    tie_break = 0.01 * min(1.0, float((errors**2).mean()))
    return float(((truth - errors).argmax(axis=1) == codes).mean()) - tie_break


def with_network() -> GeneticSelector:
    """The search with a small neural network's accuracy as fitness."""
    network = MLPClassifier((5,), solver="lbfgs", alpha=1.0, max_iter=30, random_state=0)
    return GeneticSelector(estimator=network, population=12, generations=8)
