"""Forward selection of rules: a beam search proposes them, and a score test says what each adds.

Gains and costs are in log-likelihood. `python -m benchmarks.ablation` measures what each step buys.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from farm.fuzzy.condition import Condition
from farm.mining.backends.rows import lay_out, row_order
from farm.mining.candidates import Candidates, fire
from farm.mining.counting import PRODUCT, SQUARES
from farm.models.shortlist import Shortlist, tuned
from farm.stats.regression import LEAST_TRUST, RidgeFit, ScoreTest, lucky_gain

RULE_COST = 0.3
NARROW_COST = 1.0  # for a condition whose place in its column had to be chosen too
TIE_BREAK = 1e-4
RIDGE_FACTOR = 2.0  # times the evidence's ridge, since rules were chosen for their large weights
BEAM_WIDTH = 10
RESCORED = 40  # the best conjunctions by the approximate score test get the exact one
MOST_PAIRED = 100  # conditions


class Choice(NamedTuple):
    """A rule, as the search found it."""

    places: tuple[int, ...]  # of its conditions, in the shortlist
    concluded: int  # the score that it adds to
    gain: float  # with the sign of its weight
    merit: float  # the size of its gain, less its costs
    antecedent: tuple[Condition, ...] = ()  # once it is taken, and tuned


def weak_column_costs(shortlist: Shortlist, share: float) -> np.ndarray:
    """For each condition, a share of what its column falls short of the best column of noise."""
    return share * np.maximum(shortlist.chance_gain - shortlist.evidence, 0)[shortlist.groups]


def reversal_costs(shortlist: Shortlist) -> np.ndarray:
    """For each condition, the cost of lowering and of raising the risk against its column."""
    return np.asarray(np.minimum(shortlist.counter_evidence, shortlist.chance_gain))


def scores_concluded(model: RidgeFit) -> list[int]:
    """Those to which rules add. Of two, the last is enough."""
    return [model.n_scores - 1] if model.n_scores <= 2 else list(range(model.n_scores))


def mackay_ridge(model: RidgeFit) -> float:
    """MacKay's evidence update, which starts from 1. Strong evidence earns large weights."""
    return float((model.determined() + 1) / ((model.rule_weights**2).sum() / RIDGE_FACTOR + 1))


@dataclass
class Learner:
    """Grows `chosen`, and refits `model` after each choice.

    `by_column` divides a rule's merit by its length, for selecting few columns.
    """

    shortlist: Shortlist
    model: RidgeFit
    max_conditions: int
    n_jobs: int
    by_column: bool = False
    kept: Sequence[Choice] = ()  # rules that the model holds already

    def __post_init__(self) -> None:
        shortlist, model = self.shortlist, self.model
        model.ridge = mackay_ridge(model)
        self.null_likelihood = model.log_likelihood()
        self.chosen: list[Choice] = []
        self.taken: set[tuple[tuple[int, ...], int]] = set()  # places, and the score concluded
        self.single_risk = model.n_scores <= 2  # so rules need only raise or lower the last score
        self.classes = scores_concluded(model)
        self.conjunctions = Conjunctions(shortlist, self.n_jobs)
        costs = weak_column_costs(shortlist, model.weak_column_share)
        costs = costs + NARROW_COST * shortlist.narrow
        # Shaped (2, condition): in a rule that lowers its score, and in one that raises it.
        self.costs = np.tile(costs, (2, 1))
        if self.single_risk:
            self.costs += reversal_costs(shortlist)

    @property
    def length_cost(self) -> float:
        """For each condition after the first, which is one more choice among all the columns."""
        return self.shortlist.chance_gain / len(self.classes)

    def choices(self, most: int) -> Iterator[Choice]:
        """Add and yield rules while any gains more than it costs.

        The search is lazy: a class is searched again only when its last merit is the highest.
        """
        merits = dict.fromkeys(self.classes, np.inf)
        current: dict[int, Choice] = {}  # each class's best rule, if sought since the last refit
        while len(self.chosen) < most:
            leader = max(merits, key=merits.__getitem__)
            if merits[leader] <= 0:
                if len(current) == len(merits):
                    return
                leader = next(code for code in merits if code not in current)
            if leader in current:
                yield self.take(current[leader])
                current.clear()
            else:
                current[leader] = self._beam_search(leader)
                merits[leader] = current[leader].merit

    def single_gains(self) -> np.ndarray:
        """What each condition would add as a rule by itself, shaped (class searched, condition)."""
        tests = (ScoreTest(self.model, concluded) for concluded in self.classes)
        return np.array([self.conjunctions.use_test(test) for test in tests])

    def best_single(self, allowed: np.ndarray) -> Choice:
        """The best rule of one of the `allowed` conditions, even if it costs more than it gains."""
        gains, members = self.single_gains(), np.arange(len(allowed))[:, np.newaxis]
        merits = np.where(allowed, [self._merits(row, members) for row in gains], -np.inf)
        at = row, best = divmod(int(merits.argmax()), len(allowed))
        return Choice((best,), self.classes[row], gains[at], merits[at])

    def take(self, choice: Choice) -> Choice:
        """Tune a rule, add it to the model, and refit the weights and the ridge."""
        model = self.model
        antecedent, fired = tuned(choice.places, self.shortlist, ScoreTest(model, choice.concluded))
        self.chosen.append(choice := choice._replace(antecedent=tuple(antecedent)))
        # If tuning changed the rule, its untuned form may still be chosen later.
        if antecedent == [self.shortlist.conditions[place] for place in choice.places]:
            self.taken |= {(same, choice.concluded) for same in self._equivalents(choice.places)}
        model.add(fired, choice.concluded)
        model.fit()
        model.ridge = mackay_ridge(model)
        model.fit()
        return choice

    def shrinkage_factor(self) -> float:
        """The share of the weights that should hold in new rows, beyond what the ridge took.

        It is van Houwelingen and le Cessie's heuristic, with the gain that a search among columns
        of noise would give in place of their degrees of freedom.
        """
        gained = self.model.log_likelihood() - self.null_likelihood
        if not self.chosen or gained <= 0:
            return 1.0
        luck = lucky_gain([choice.places for choice in self.chosen], self.shortlist.table.shape[1])
        return float(np.clip((1 - luck / gained) / self._ridge_shrinkage(), LEAST_TRUST, 1))

    def _ridge_shrinkage(self) -> float:
        return max(self.model.determined() / len(self.chosen), 1e-9)

    def _equivalents(self, places: tuple[int, ...]) -> list[tuple[int, ...]]:
        """An antecedent, and a lone condition's negation, which would state the rule twice."""
        degrees, groups = self.shortlist.degrees, self.shortlist.groups
        near = np.flatnonzero(groups == groups[places[0]]) if len(places) == 1 else groups[:0]
        negations = np.abs(degrees[near] + degrees[places[0]] - 1).max(axis=1) < 1e-6
        return [places, *((place,) for place in near[negations].tolist())]

    def _merits(self, gains: np.ndarray, members: np.ndarray) -> np.ndarray:
        length, raises = members.shape[1], (gains > 0).astype(int)[:, np.newaxis]
        costs = self.costs[raises, members].sum(axis=1) + self.length_cost * (length - 1)
        # A condition ties with its negation. That which raises the score wins, however it rounds.
        merits = np.abs(gains) + TIE_BREAK * gains - costs - RULE_COST
        return np.asarray(merits / (length if self.by_column else 1))

    def _beam_search(self, concluded: int) -> Choice:
        """The best new rule for one score. Its merit is 0 if none is worth its costs."""
        shortlist, conjunctions = self.shortlist, self.conjunctions
        test, best = ScoreTest(self.model, concluded), Choice((), concluded, 0.0, 0.0)
        members = np.arange(len(shortlist.degrees))[:, np.newaxis]
        gains = conjunctions.use_test(test)
        for length in range(1, self.max_conditions + 1):
            merits = self._merits(gains, members)
            order = np.argsort(-merits, kind="stable")
            new = next(
                (at for at in order if (tuple(members[at]), concluded) not in self.taken), None
            )
            if new is not None and merits[new] > best.merit:
                best = Choice(tuple(members[new].tolist()), concluded, gains[new], merits[new])
            if length == self.max_conditions:
                break
            longer = [extensions(members[order[:BEAM_WIDTH]], shortlist.groups)]
            if length == 1:
                longer.append(conjunctions.pairs)
            members = np.vstack([conjunctions.best(c, self.costs, RESCORED) for c in longer])
            if not len(members):
                break
            members = np.array(sorted(set(map(tuple, members.tolist()))))
            gains = test.gains(fire(shortlist.degrees, members, "product"))
        return best


def extensions(
    antecedents: np.ndarray, groups: np.ndarray, allowed: np.ndarray | bool = True
) -> Candidates:
    """Each antecedent with each condition on a column that it does not have yet.

    `allowed` narrows that, and is shaped (antecedent, condition).
    """
    free = (groups[antecedents][:, :, np.newaxis] != groups).all(axis=1) & allowed
    sizes, every = free.sum(axis=1), np.arange(len(groups), dtype=np.int32)
    return Candidates(
        np.ascontiguousarray(antecedents[sizes > 0], np.int32),
        np.append(0, sizes[sizes > 0].cumsum()),
        np.broadcast_to(every, free.shape)[free],
    )


class Conjunctions:
    """Ranks many conjunctions at once, with the miner's counting kernels.

    Its score test is approximate: it allows for the base scores, but not for the rules so far.
    """

    def __init__(self, shortlist: Shortlist, n_jobs: int) -> None:
        degrees, self.shortlist = shortlist.degrees, shortlist
        self.order = order = row_order(degrees, ())
        self.rows = lay_out(
            lambda rows: degrees.take(order[rows], axis=1, mode="wrap"),
            *degrees.shape[::-1],
            crisp=False,
            first=None,
            n_jobs=n_jobs,
        )

    @cached_property
    def pairs(self) -> Candidates:
        """All pairs of the best wide conditions, since two columns may matter only together."""
        shortlist = self.shortlist
        wide, groups = np.flatnonzero(~shortlist.narrow), shortlist.groups
        best = wide[np.argsort(-shortlist.evidence[groups[wide]], kind="stable")[:MOST_PAIRED]]
        firsts, every = np.sort(best)[:, np.newaxis], np.arange(len(groups))
        return extensions(firsts, groups, np.isin(every, best) & (every > firsts))

    def use_test(self, test: ScoreTest) -> np.ndarray:
        """Rank by this test from now on, and give each condition's exact gain in it."""
        self.values = self.rows.beside(test.values.take(self.order, axis=1, mode="wrap"))
        self.total, self.ridge = test.variances.sum() + 1e-30, test.model.ridge
        each, columns = Candidates.of_single(np.arange(self.rows.n_items)), range(len(test.values))
        self.moments = tuple(columns[-2:])  # the places of the residuals and the variances
        [squares] = self.rows.count_against(each, SQUARES, self.values, self.moments[1:])
        products = self.rows.count_against(each, PRODUCT, self.values, tuple(columns[:-1]))
        return test.of_sums(products, squares)

    def best(self, candidates: Candidates, costs: np.ndarray, count: int) -> np.ndarray:
        """The `count` best, shaped (conjunction, condition). `costs` is `Learner.costs`."""
        prefixes, offsets, items = candidates
        if not len(items):
            return np.empty((0, candidates.length), np.int32)
        slopes, spreads = self.rows.count_against(candidates, PRODUCT, self.values, self.moments)
        [squares] = self.rows.count_against(candidates, SQUARES, self.values, self.moments[1:])
        variances = np.maximum(squares - spreads**2 / self.total, 0) + self.ridge
        costs = costs[:, prefixes].sum(axis=2).repeat(np.diff(offsets), 1) + costs.take(items, 1)
        merit = slopes**2 / variances / 2 - np.where(slopes > 0, costs[1], costs[0])
        top = np.argpartition(-merit, min(count, len(merit)) - 1)[:count]
        return np.sort(candidates.members(top), axis=1)
