"""Choose rules one at a time, each for what it adds to those before it."""

from collections.abc import Iterator, Sequence, Sized
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from farm.mining.members import fire
from farm.models.additive.candidates import Pool
from farm.models.additive.conjunctions import Proposer, extensions, frequent_pairs
from farm.models.additive.offers import is_broad
from farm.models.logistic import Logistic, ScoreTest

# A rule must gain more log-likelihood than it costs.
RULE_COST, NARROW_COST = 0.3, 0.5
FIRST_RIDGE = 0.5
LEAST_TRUST = 0.1  # rules that may be all luck still rank the rows
FIRST_BEAM, LATER_BEAM, SHORTLIST = 20, 4, 40


class Choice(NamedTuple):
    conditions: tuple[int, ...]  # places in the pool
    concluded: int
    gain: float  # in log-likelihood
    merit: float  # the gain less the cost


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def serial_algebra() -> AbstractContextManager[Any]:
    """The matrices are small: threads would slow them, and make sums depend on the machine."""
    return _thread_pools().limit(limits=1, user_api="blas")


def lucky_gain(antecedents: Sequence[Sized], n_columns: int) -> float:
    """The log-likelihood that as many rules would gain if chosen among columns of noise."""
    rivals = n_columns / (1 + np.arange(len(antecedents)))
    return float(np.log(1 + rivals) @ np.array([len(own) for own in antecedents]))


class Learner:
    """Grows `chosen`, and refits `model` after each choice.

    `by_column` shares a rule's merit among its conditions, for when columns are what is scarce.
    """

    def __init__(
        self,
        pool: Pool,
        class_weights: np.ndarray,
        max_conditions: int,
        n_jobs: int,
        *,
        by_column: bool = False,
    ) -> None:
        self.pool, self.max_conditions, self.n_jobs = pool, max_conditions, n_jobs
        self.by_column = by_column
        n_classes, row_weights = len(class_weights), class_weights[pool.codes]
        self.model = Logistic.start(
            pool.codes, n_classes, row_weights / row_weights.mean(), FIRST_RIDGE
        )
        self.first_likelihood = self.model.log_likelihood()
        self.chosen: list[Choice] = []
        self.classes = [1] if n_classes == 2 else list(range(n_classes))
        self.squares = pool.degrees * pool.degrees
        self.pairs = frequent_pairs(pool, n_jobs) if max_conditions > 1 else None
        # The best of m columns of noise gains about log m. A column that does no better by itself
        # pays the difference, and so does each further condition, which is one more such choice.
        by_chance = np.log(len(pool.evidence) + 1)
        self.joining_cost = by_chance / len(self.classes)
        narrow = np.array([not is_broad(condition) for condition in pool.conditions])
        doubt = np.maximum(by_chance - pool.evidence, 0)
        self.costs = NARROW_COST * narrow + doubt[pool.groups]

    def choices(self) -> Iterator[Choice]:
        """Add and yield rules while any pays its way. A class is searched only when it leads."""
        merits = dict.fromkeys(self.classes, np.inf)
        fresh: dict[int, Choice] = {}
        while True:
            leader = max(merits, key=merits.__getitem__)
            if merits[leader] <= 0:
                if len(fresh) == len(merits):
                    return
                leader = next(code for code in merits if code not in fresh)
            if leader in fresh:
                yield self.take(fresh[leader])
                fresh.clear()
            else:
                fresh[leader] = self._best(leader)
                merits[leader] = fresh[leader].merit

    def single_gains(self) -> np.ndarray:
        """What each condition would add as a rule by itself, shaped (class searched, condition)."""
        tests = (ScoreTest(self.model, concluded) for concluded in self.classes)
        return np.array([test.gains(self.pool.degrees, self.squares) for test in tests])

    def best_single(self, allowed: np.ndarray) -> Choice:
        """The best rule of one of the `allowed` conditions, whether it pays its way or not."""
        gains = self.single_gains()
        merits = np.where(allowed, gains - self.costs - RULE_COST, -np.inf)
        at = row, best = divmod(int(merits.argmax()), len(allowed))
        return Choice((best,), self.classes[row], gains[at], merits[at])

    def take(self, choice: Choice) -> Choice:
        model = self.model
        self.chosen.append(choice)
        model.add(
            fire(self.pool.degrees, np.array([choice.conditions]), "product"), choice.concluded
        )
        model.fit()
        # MacKay's update: strong evidence earns large weights, and weak evidence small ones.
        sizes = (model.weights[model.n_classes :] ** 2).sum()
        caution = 2 if model.n_classes == 2 else 1  # chosen by cross-validation
        model.ridge = caution * (model.determined() + 1) / (sizes + caution / FIRST_RIDGE)
        model.fit()
        return choice

    def trusted_share(self) -> float:
        """How much of the weights would hold on new rows, since the best of many is partly luck."""
        gained = self.model.log_likelihood() - self.first_likelihood
        if not self.chosen or gained <= 0:
            return 1.0
        luck = lucky_gain([choice.conditions for choice in self.chosen], len(self.pool.evidence))
        already = self.model.determined() / len(self.chosen)
        return float(np.clip((1 - luck / gained) / max(already, 1e-9), LEAST_TRUST, 1))

    def _best(self, concluded: int) -> Choice:
        pool, test = self.pool, ScoreTest(self.model, concluded)
        taken = {choice.conditions for choice in self.chosen if choice.concluded == concluded}
        members = np.arange(len(pool.degrees))[:, np.newaxis]
        gains = test.gains(pool.degrees, self.squares)
        best, proposer = Choice((), concluded, 0.0, 0.0), None
        for length in range(1, self.max_conditions + 1):
            merits = gains - self.costs[members].sum(axis=1)
            merits -= RULE_COST + self.joining_cost * (length - 1)
            merits /= length if self.by_column else 1
            order = np.argsort(-merits, kind="stable")
            new = next((at for at in order if tuple(members[at]) not in taken), None)
            if new is not None and merits[new] > best.merit:
                best = Choice(tuple(members[new].tolist()), concluded, gains[new], merits[new])
            if length == self.max_conditions:
                break
            proposer = proposer or Proposer(pool, test, self.n_jobs)
            beam = members[order[: FIRST_BEAM if length == 1 else LATER_BEAM]]
            members = proposer.best(extensions(beam, pool.groups), self.costs, SHORTLIST)
            if length == 1 and self.pairs:
                members = np.vstack(
                    [members, proposer.best(self.pairs, self.costs, SHORTLIST // 2)]
                )
            if not len(members):
                break
            members = np.unique(members, axis=0)
            gains = test.gains(fire(pool.degrees, members, "product"))
        return best
