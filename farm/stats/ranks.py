"""Tests of methods across tables, by their ranks.

J. Demšar, "Statistical comparisons of classifiers over multiple data sets", Journal of Machine
Learning Research 7, 2006.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations, count, product

import numpy as np
import pandas as pd
from scipy import stats

from farm.stats.estimates import holm

LEVEL = 0.05
FEWEST_FOR_WILCOXON = 6  # one method wins all of five tables by chance in 1 case of 16
FEWEST_FOR_FRIEDMAN = 3  # whose p is an approximation
MOST_ENUMERATED = 13  # tables for which every pattern of wins is tried
MOST_EXACT = 50  # tables for which p is exact, if no two differences are of one size
DIGITS = 10  # scores that agree so far are tied


@dataclass(frozen=True, eq=False)
class RankTest:
    """Wilcoxon's signed ranks for two methods; for more, Friedman's test and a follow-up.

    The follow-up is Nemenyi's for all pairs, and Holm's for `planned` ones.
    """

    scores: pd.DataFrame  # (table, method), with no gap; more is better
    planned: Sequence[tuple[str, str]] | None = None

    @property
    def is_of_two(self) -> bool:
        return self.scores.shape[1] == 2

    @property
    def name(self) -> str:
        return "Wilcoxon's signed-rank test" if self.is_of_two else "Friedman's test"

    @property
    def p_text(self) -> str:
        return "p < 0.001" if self.p < 0.001 else f"p = {self.p:.3f}"

    @cached_property
    def ranks(self) -> pd.DataFrame:
        """In each table, from 1 for the best. Ties share their mean rank."""
        return self.scores.round(DIGITS).rank(axis=1, ascending=False)

    @cached_property
    def mean_ranks(self) -> pd.Series:
        return self.ranks.mean()

    @cached_property
    def _overall(self) -> tuple[float, float]:
        if not self.n_telling:  # which SciPy leaves undefined
            return np.nan, 1.0
        if not self.is_of_two:
            found = stats.friedmanchisquare(*self.ranks.to_numpy().T)
        elif len(ranks := _signed_ranks(self._gaps(*self.scores.columns))) > MOST_ENUMERATED:
            # SciPy's own choice differs between its versions, and its exact p allows for no ties.
            is_exact = len(np.unique(abs(ranks))) == len(ranks) <= MOST_EXACT
            found = stats.wilcoxon(ranks, method="exact" if is_exact else "approx")
        else:  # SciPy does the same where there are ties, but takes seconds
            sums = np.array(list(product([-1, 1], repeat=len(ranks)))) @ ranks
            return (abs(ranks).sum() - abs(ranks.sum())) / 2, np.mean(abs(sums) >= abs(ranks.sum()))
        return float(found.statistic), float(found.pvalue)

    @property
    def statistic(self) -> float:
        """Wilcoxon's smaller sum of ranks, or Friedman's chi-square."""
        return self._overall[0]

    @property
    def p(self) -> float:
        """Of the hypothesis that all the methods are equally good."""
        return self._overall[1]

    @property
    def n_telling(self) -> int:
        """The tables in which not all methods tie."""
        return int((self.ranks.min(axis=1) < self.ranks.max(axis=1)).sum())

    @property
    def critical_difference(self) -> float:
        """Of mean ranks: Nemenyi's or, for planned pairs, Bonferroni and Dunn's. NaN for two."""
        if self.scores.shape[1] <= 2 or self.scores.empty:
            return np.nan
        return self._critical_z * self._error(len(self.scores))

    @property
    def fewest_tables(self) -> int:
        """With fewer, not even the same order in every table would name a winner."""
        if self.scores.shape[1] <= 2:
            return FEWEST_FOR_WILCOXON
        widest = self.scores.shape[1] - 1
        return next(
            n
            for n in count(FEWEST_FOR_FRIEDMAN)
            if self._critical_z * self._error(n) < widest
            and stats.chi2.sf(n * widest, widest) < LEVEL
        )

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """Each pair's wins, its difference in mean rank, and which is `better`, if either is."""
        rows = []
        for first, second in self.planned or combinations(self.scores.columns, 2):
            gaps = self._gaps(first, second)
            counts = (gaps > 0).sum(), (gaps == 0).sum(), (gaps < 0).sum()
            rows.append((first, second, *counts, self.mean_ranks[second] - self.mean_ranks[first]))
        names = ["model", "against", "wins", "ties", "losses", "ranks_ahead"]
        frame = pd.DataFrame(rows, columns=names)
        if frame.empty or self.scores.empty:
            return frame.assign(p=np.nan, p_adjusted=np.nan, better="")
        lead = frame["ranks_ahead"].to_numpy()
        if self.is_of_two:  # the test weighs each win by its size, and so must the verdict
            lead, p = _signed_ranks(gaps).sum(keepdims=True), self.p
            adjusted = np.array([p])
        else:
            z = np.abs(lead) / self._error(len(self.scores))
            p, k = 2 * stats.norm.sf(z), self.scores.shape[1]
            adjusted = (
                holm(p) if self.planned else stats.studentized_range.sf(z * 2**0.5, k, np.inf)
            )
        is_shown = (adjusted < LEVEL) & (self.p < LEVEL and self.n_telling >= self.fewest_tables)
        better = np.where(is_shown, np.where(lead > 0, frame["model"], frame["against"]), "")
        return frame.assign(p=p, p_adjusted=adjusted, better=better)

    def _gaps(self, first: str, second: str) -> np.ndarray:
        return np.asarray((self.scores[first] - self.scores[second]).round(DIGITS))

    def _error(self, n_tables: int) -> float:
        """Of a difference of two mean ranks."""
        k = self.scores.shape[1]
        return float(np.sqrt(k * (k + 1) / (6 * n_tables)))

    @property
    def _critical_z(self) -> float:
        if self.planned:
            return float(stats.norm.isf(LEVEL / 2 / len(self.planned)))
        return _nemenyi_z(self.scores.shape[1])


def _signed_ranks(gaps: np.ndarray) -> np.ndarray:
    gaps = gaps[gaps != 0]
    return np.asarray(np.sign(gaps) * stats.rankdata(abs(gaps)))


@cache
def _nemenyi_z(n_methods: int) -> float:
    return float(stats.studentized_range.isf(LEVEL, n_methods, np.inf) / 2**0.5)
