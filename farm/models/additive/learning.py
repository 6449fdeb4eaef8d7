"""Choose rules one at a time, each for what it adds to those before it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from farm.mining.members import fire
from farm.models.additive.candidates import Shortlist
from farm.models.additive.conjunctions import Conjunctions, extensions
from farm.models.additive.offers import Breadth
from farm.models.logistic import LEAST_TRUST, Logistic, ScoreTest, lucky_gain

# A rule must gain more log-likelihood than it costs.
RULE_COST, NARROW_COST = 0.3, 0.5
FIRST_RIDGE = 0.5
FIRST_BEAM, LATER_BEAM, SHORTLIST = 20, 4, 40


class Choice(NamedTuple):
    conditions: tuple[int, ...]  # places in the shortlist
    concluded: int
    gain: float  # in log-likelihood
    merit: float  # the gain less the cost


class Learner:
    """Grows `chosen`, and refits `model` after each choice.

    `by_column` shares a rule's merit among its conditions, for when columns are what is scarce.
    """

    def __init__(
        self,
        shortlist: Shortlist,
        class_weights: np.ndarray,
        max_conditions: int,
        n_jobs: int,
        *,
        by_column: bool = False,
    ) -> None:
        self.shortlist, self.max_conditions = shortlist, max_conditions
        self.by_column = by_column
        n_classes, row_weights = len(class_weights), class_weights[shortlist.outcome.codes]
        self.model = Logistic.start(
            shortlist.outcome.codes, n_classes, row_weights / row_weights.mean(), FIRST_RIDGE
        )
        self.first_likelihood = self.model.log_likelihood()
        self.chosen: list[Choice] = []
        self.classes = [1] if n_classes == 2 else list(range(n_classes))
        self.squares = shortlist.degrees * shortlist.degrees
        self.conjunctions = Conjunctions(shortlist, n_jobs) if max_conditions > 1 else None
        # The best of m columns of noise gains about log m. A column that does no better by itself
        # pays the difference, and so does each further condition, which is one more such choice.
        by_chance = np.log(len(shortlist.evidence) + 1)
        self.joining_cost = by_chance / len(self.classes)
        narrow = shortlist.breadths == Breadth.NARROW
        doubt = np.maximum(by_chance - shortlist.evidence, 0)
        self.costs = NARROW_COST * narrow + doubt[shortlist.groups]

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
        return np.array([test.gains(self.shortlist.degrees, self.squares) for test in tests])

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
            fire(self.shortlist.degrees, np.array([choice.conditions]), "product"), choice.concluded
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
        luck = lucky_gain(
            [choice.conditions for choice in self.chosen], len(self.shortlist.evidence)
        )
        already = self.model.determined() / len(self.chosen)
        return float(np.clip((1 - luck / gained) / max(already, 1e-9), LEAST_TRUST, 1))

    def _best(self, concluded: int) -> Choice:
        shortlist, test = self.shortlist, ScoreTest(self.model, concluded)
        taken = {choice.conditions for choice in self.chosen if choice.concluded == concluded}
        members = np.arange(len(shortlist.degrees))[:, np.newaxis]
        gains = test.gains(shortlist.degrees, self.squares)
        best, longer = Choice((), concluded, 0.0, 0.0), self.conjunctions
        if longer:
            longer.aim(test)
        for length in range(1, self.max_conditions + 1):
            merits = gains - self.costs[members].sum(axis=1)
            merits -= RULE_COST + self.joining_cost * (length - 1)
            merits /= length if self.by_column else 1
            order = np.argsort(-merits, kind="stable")
            new = next((at for at in order if tuple(members[at]) not in taken), None)
            if new is not None and merits[new] > best.merit:
                best = Choice(tuple(members[new].tolist()), concluded, gains[new], merits[new])
            if length == self.max_conditions or not longer:
                break
            beam = members[order[: FIRST_BEAM if length == 1 else LATER_BEAM]]
            members = longer.best(extensions(beam, shortlist.groups), self.costs, SHORTLIST)
            if length == 1 and longer.pairs:
                members = np.vstack(
                    [members, longer.best(longer.pairs, self.costs, SHORTLIST // 2)]
                )
            if not len(members):
                break
            members = np.unique(members, axis=0)
            gains = test.gains(fire(shortlist.degrees, members, "product"))
        return best
