"""Find the conjunctions that best fit what a model still gets wrong, by the miner's counting.

Residuals are laid out as items, so a rule's slope and variance are sums with those as consequents.
"""

import numpy as np

from farm.mining.candidates import Candidates
from farm.mining.counting import PRODUCT, SQUARES
from farm.mining.rows import Rows
from farm.mining.search import Search
from farm.mining.tiling import lay_out
from farm.models.additive.candidates import Pool
from farm.models.additive.offers import RAMPS, is_broad
from farm.models.logistic import ScoreTest

MOST_PAIRED, PAIR_SUPPORT = 100, 0.02


def _laid_out(degrees: np.ndarray, extra: np.ndarray, n_jobs: int) -> Rows:
    def piece(rows: slice) -> np.ndarray:
        return np.vstack([degrees[:, rows], extra[:, rows]], dtype=np.float32)

    return lay_out(piece, degrees.shape[1], len(degrees) + len(extra), crisp=False, n_jobs=n_jobs)


def frequent_pairs(pool: Pool, n_jobs: int) -> Candidates | None:
    """Pairs of broad conditions, tried in every round: two columns may matter only together."""
    broad = np.flatnonzero([is_broad(condition) for condition in pool.conditions])
    if len(broad) > MOST_PAIRED:
        plain = (pool.conditions[item] for item in broad)
        broad = broad[[c.term in RAMPS or not c.variable.centres for c in plain]]
    items = broad[np.argsort(-pool.evidence[pool.groups[broad]], kind="stable")[:MOST_PAIRED]]
    rows = _laid_out(pool.degrees, pool.degrees[:0], n_jobs)
    search = Search(
        rows, pool.groups, min_support=PAIR_SUPPORT, t_norm="product", items=items, n_jobs=n_jobs
    )
    levels = search.run(2)
    return levels[1].candidates if len(levels) == 2 else None


def extensions(antecedents: np.ndarray, groups: np.ndarray) -> Candidates:
    """Each antecedent with each condition on a column that it does not have yet."""
    free = (groups[antecedents][:, :, np.newaxis] != groups).all(axis=1)
    offsets = np.r_[0, np.cumsum(sizes := free.sum(axis=1))]
    return Candidates(
        np.ascontiguousarray(antecedents[sizes > 0], np.int32),
        np.unique(offsets),
        np.nonzero(free)[1].astype(np.int32),
    )


class Proposer:
    """Ranks conjunctions by a score test that allows for the base scores, but not for rules."""

    def __init__(self, pool: Pool, test: ScoreTest, n_jobs: int) -> None:
        residuals, variances = test.residuals, test.variances
        extra = np.array([np.maximum(residuals, 0), np.maximum(-residuals, 0), variances])
        self.scale = max(float(extra.max()), 1e-30)  # items lie between 0 and 1
        extra /= self.scale
        self.rows = _laid_out(pool.degrees, np.vstack([extra, np.sqrt(extra[2])]), n_jobs)
        self.extra = tuple(range(len(pool.degrees), self.rows.n_items))
        self.total, self.ridge, self.n_jobs = variances.sum() + 1e-30, test.model.ridge, n_jobs

    def best(self, candidates: Candidates, costs: np.ndarray, count: int) -> np.ndarray:
        """The conditions of the `count` best, shaped (conjunction, condition)."""
        prefixes, offsets, items = candidates
        if not len(items):
            return np.empty((0, candidates.length), np.int32)
        sums = self.rows.count(candidates, PRODUCT, self.extra[:3], self.n_jobs) * self.scale
        squares = self.rows.count(candidates, SQUARES, self.extra[3:], self.n_jobs)[0] * self.scale
        variances = np.maximum(squares - sums[2] ** 2 / self.total, 0) + self.ridge
        owners = np.repeat(np.arange(len(prefixes)), np.diff(offsets))
        merit = (sums[0] - sums[1]) ** 2 / variances / 2
        merit -= costs[prefixes].sum(axis=1)[owners] + costs[items]
        top = np.argpartition(-merit, min(count, len(merit)) - 1)[:count]
        return np.sort(np.column_stack([prefixes[owners[top]], items[top]]), axis=1)
