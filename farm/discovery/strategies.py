"""What a search covers: the items on each side, the support, and two ways to go about it."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from farm.discovery.generation import conclude, split_itemsets
from farm.errors import FarmError, suggestion
from farm.mining.candidates import Candidates, across
from farm.mining.measures import Counts, compute
from farm.mining.rule_arrays import RuleArrays
from farm.mining.search import Search
from farm.notices import notice
from farm.preparing.items import Items
from farm.rules.multiple_testing import possible_itemsets
from farm.schema.cells import MARKS, are_flags
from farm.schema.names import find_column
from farm.study import Names, Study


def usual_items(items: Items, study: Study) -> np.ndarray:
    """A mask of those that rules may hold unless the user says which."""
    every, s = np.ones(len(items.labels), bool), study
    steered = s.antecedent or s.consequent or s.require_antecedent or s.require_consequent
    if not items.plan or s.target is not None or steered:
        return every
    columns = items.plan.schema.columns.values()
    if not all(c.is_categorical and are_flags(c.categories) for c in columns):
        return every
    present = np.array([c.term.casefold() in MARKS for c in items.plan.conditions])
    if present.sum() < 2 or items.sums[present].sum() >= items.sums[~present].sum():
        return every
    notice(
        "Every column is yes or no, so the rules are about what is present. For absences too, "
        "name the columns in --antecedent."
    )
    return present


@dataclass(frozen=True)
class Side:
    allowed: np.ndarray  # a mask over items
    required: list[np.ndarray]  # masks; a side holds one item of each
    shortest: int
    longest: float

    def accepts(self, sides: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        fits = (self.shortest <= lengths) & (lengths <= self.longest)
        for mask in self.required:
            fits &= across(np.logical_or, np.append(mask, False).take(sides))
        return np.asarray(fits)

    def permits(self, sides: np.ndarray) -> np.ndarray:
        return across(np.logical_and, np.append(self.allowed, True).take(sides))


@dataclass(frozen=True)
class Constraints:
    antecedent: Side
    consequent: Side
    groups: np.ndarray

    @classmethod
    def of(cls, items: Items, study: Study) -> "Constraints":
        def side(allowed: Names, required: Names, shortest: int, longest: int | None) -> Side:
            needed = [_items_named(items, name) for name in required]
            listed = [_items_named(items, name) for name in allowed]
            mask = np.any(listed + needed, axis=0) if listed else usual.copy()
            if len(needed) == longest:  # the required items fill the side
                mask &= np.any(needed, axis=0)
            return Side(mask, needed, shortest, longest or np.inf)

        s, usual = study, usual_items(items, study)
        left = side(s.antecedent, s.require_antecedent, s.min_antecedent, s.max_antecedent)
        right = side(s.consequent, s.require_consequent, s.min_consequent, s.max_consequent)
        if not (s.consequent or s.require_consequent or s.target is not None):
            right.allowed[~items.is_plain] = False
        if s.target is not None:
            if "max_consequent" in s.typed():
                raise FarmError("With a target, THEN has one item, so give no max_consequent.")
            right.allowed[~_items_named(items, s.target)] = False
            if not right.allowed.any():
                raise FarmError(f"With the target {s.target!r}, consequent must name its terms.")
        concluded = np.unique(items.groups[right.allowed])
        if len(concluded) == 1:
            left.allowed[items.groups == concluded[0]] = False
        if not left.allowed.any():
            raise FarmError(
                "No column is left for the antecedent: a rule needs two usable columns."
            )
        return cls(left, right, items.groups)

    def permit(self, rules: RuleArrays) -> np.ndarray:
        """Whether each rule holds only allowed items. Its simpler rules then do so too."""
        left, right = self.antecedent.permits(rules.sides), self.consequent.permits(rules.sides)
        return _on_both_sides(left, right, rules)

    def accept(self, rules: RuleArrays) -> np.ndarray:
        """Whether each rule has the required items and lengths."""
        left = self.antecedent.accepts(rules.sides, rules.side_lengths)
        right = self.consequent.accepts(rules.sides, rules.side_lengths)
        return _on_both_sides(left, right, rules)


def _on_both_sides(left: np.ndarray, right: np.ndarray, rules: RuleArrays) -> np.ndarray:
    return np.asarray(left.take(rules.antecedents) & right.take(rules.consequents))


def has_room(candidates: Candidates, required: Sequence[np.ndarray], longest: int) -> np.ndarray:
    """Whether a candidate could still gain the required items that it lacks.

    Those that lack one must stay until then: they are the simpler rules that pruning needs.
    """
    lacking = np.zeros(len(candidates.items), int)
    for mask in required:
        in_prefix = mask[candidates.prefixes].any(axis=1).repeat(np.diff(candidates.offsets))
        lacking += ~(in_prefix | mask[candidates.items])
    if np.sum(required, axis=0).max() > 1:  # one item may meet several requirements
        lacking = np.minimum(lacking, 1)
    return candidates.length + lacking <= longest


def was_screened(candidates: Candidates, groups: np.ndarray, passed: np.ndarray) -> np.ndarray:
    """Whether a candidate is one item, or two of columns that `passed` the screening together."""
    if candidates.length == 1:
        return np.ones(len(candidates.items), bool)
    firsts = (len(passed) * groups[candidates.prefixes[:, 0]]).repeat(np.diff(candidates.offsets))
    return np.asarray(passed.ravel().take(firsts + groups.take(candidates.items)))


def _items_named(items: Items, name: Hashable) -> np.ndarray:
    """A mask of the items of a column, or of the one item, that a user names."""
    columns = items.group_names
    try:
        label = find_column([*columns, *items.labels], name)
    except FarmError as error:
        if items.plan and (why := items.plan.schema.left_out.get(str(name))):
            raise FarmError(f"Column {name!r} is left out of the rules ({why}).") from error
        hint = suggestion(name, [*columns, *items.labels])
        raise FarmError(f"There is no column or item {name!r}. {hint}") from error
    if label in columns:
        return np.asarray(items.groups == columns.index(label))
    return np.arange(len(items.labels)) == items.labels.index(label)


CLASS_SHARE, FEWEST_CLASS_ROWS = 0.05, 3
ITEM_SHARE, FEWEST_ROWS = 0.1, 5
# What a level may cost when FARM chooses: a few seconds, and a few hundred megabytes.
MOST_SUMS, MOST_WORK = 5_000_000, 4e9
FEW_CANDIDATES = 100_000  # this many are always counted, however long the table


def support_by_class(class_sums: np.ndarray, n_rows: float) -> np.ndarray:
    """A share of each class, so that a rare class gets rules too."""
    few = np.minimum(FEWEST_CLASS_ROWS, 0.3 * class_sums)
    return np.asarray(np.maximum(np.maximum(CLASS_SHARE * class_sums, few), 1e-3) / n_rows)


def support_for_items(item_sums: np.ndarray, n_rows: float) -> float:
    """A share of a typical item's support, which suits dense tables and sparse baskets alike."""
    typical = (item_sums**2).sum() / max(item_sums.sum(), 1e-300)
    return float(f"{max(ITEM_SHARE * typical, min(FEWEST_ROWS, 0.2 * n_rows)) / n_rows:.1g}")


def too_costly(search: Search) -> bool:
    """Whether the next level is beyond what a search without thresholds should spend."""
    return beyond_budget(
        search.next_pairs(), search.sums_each, search.rows.n_rows, search.rows.crisp
    )


def beyond_budget(n_candidates: int, sums_each: int, n_rows: float, in_bits: bool) -> bool:
    chunks = n_rows / (512 if in_bits else 16)
    budget = max(MOST_WORK, FEW_CANDIDATES * chunks)
    return n_candidates * sums_each > MOST_SUMS or n_candidates * chunks > budget


def raise_until_affordable(search: Search) -> None:
    """Never so far that nothing is left: the search's own limit then speaks."""
    while too_costly(search):
        support = search.min_support
        best = search.levels[-1].sums[-np.size(support) :].max(axis=1) / search.rows.n_rows
        raised = np.where(1.25 * support < best, 1.25 * support, support)
        if (raised == support).all():
            return
        search.raise_support(raised.reshape(np.shape(support)))


def support_to_reach(
    measure: str, value: float, consequent_sums: np.ndarray, n_rows: float
) -> np.ndarray:
    """For each consequent, a support below which not even a perfect rule reaches `value`."""
    low, high = np.zeros(len(consequent_sums)), consequent_sums
    for _ in range(24):
        middle = (low + high) / 2
        falls_short = compute(measure, Counts(middle, middle, consequent_sums, n_rows)) < value
        low, high = np.where(falls_short, middle, low), np.where(falls_short, high, middle)
    return low / n_rows


FEW_CONSEQUENTS = 8  # beyond this, one search of all items is cheaper than a sum for each


class Strategy:
    """Holds the search, and knows how its itemsets become rules."""

    outside = 0  # items of a rule that are not in the searched itemset
    search: Search

    def __init__(self, items: Items, constraints: Constraints, study: Study) -> None:
        self.items, self.constraints, self.study = items, constraints, study
        self.concluded = np.flatnonzero(constraints.consequent.allowed)
        self.n_rows = items.outcome.search_total(items)

    def _start(
        self,
        allowed: np.ndarray,
        required: list[np.ndarray],
        support: float | np.ndarray,
        summing: Callable[[Candidates, int], np.ndarray] | None = None,
    ) -> None:
        study, longest = self.study, self.study.longest()
        admit = None
        if required and longest:
            admit = partial(has_room, required=required, longest=longest - self.outside)
        elif (passed := self.items.screened_pairs) is not None:
            admit = partial(was_screened, groups=self.items.groups, passed=passed)
        self.shortest = max(study.min_antecedent, len(required)) + study.min_consequent
        self.search = Search(
            self.items.rows,
            self.items.groups,
            min_support=support,
            t_norm=study.t_norm,
            items=np.flatnonzero(allowed),
            summing=summing,
            admit=admit,
            limit=study.limit,
            n_jobs=study.n_jobs,
        )

    @property
    def _sizes(self) -> np.ndarray:
        """The items that are searched, in each column."""
        return np.bincount(self.items.groups[self.search.items])

    def rules(self) -> RuleArrays:
        """Those of the levels so far that are frequent and confident."""
        raise NotImplementedError

    def possible_rules(self, longest: int) -> np.ndarray:
        """How many rules of 0, 1, ... `longest` items the search could have found."""
        raise NotImplementedError

    def aim_at(self, needed: np.ndarray) -> None:
        """Look no further for rules with less support than their consequent needs."""
        raise NotImplementedError


class ByAntecedent(Strategy):
    outside = 1

    def __init__(self, items: Items, constraints: Constraints, study: Study) -> None:
        super().__init__(items, constraints, study)
        given, left = study.min_support, constraints.antecedent
        support = support_by_class(items.sums[self.concluded], items.rows.n_rows)
        if given is not None:
            support = items.outcome.search_support(np.full(len(support), given, float))
        # No method of this object: a cycle would keep the tiles until Python next collects.
        summing = partial(items.outcome.antecedent_sums, items, self.concluded.tolist(), study)
        self._start(left.allowed, left.required, support, summing)

    def rules(self) -> RuleArrays:
        search, concluded = self.search, self.concluded
        common = search.floor, self.n_rows, search.precision, self.study
        rules = conclude(search.levels, concluded, self.items.sums[concluded], *common)
        groups = np.append(self.items.groups, -1).take(rules.sides)
        left, right = groups.take(rules.antecedents, 0), groups[:, :1].take(rules.consequents, 0)
        return rules.take(across(np.logical_and, left != right))

    def possible_rules(self, longest: int) -> np.ndarray:
        items, searched = self.items, self.search.items
        ways = possible_itemsets(np.r_[self._sizes, list(map(len, items.screened_out))], longest)
        if len(self.concluded) == 2 and items.are_classes(self.concluded.tolist()):
            # A condition for one class is the same test as its opposite for the other.
            ways[1] -= items.n_opposites(searched)
        return np.asarray(np.r_[0, ways[:-1]] * len(self.concluded))

    def aim_at(self, needed: np.ndarray) -> None:
        self.search.raise_support(self.items.outcome.search_support(needed))


class BySplitting(Strategy):
    def __init__(self, items: Items, constraints: Constraints, study: Study) -> None:
        super().__init__(items, constraints, study)
        left, right = constraints.antecedent, constraints.consequent
        support = study.min_support or support_for_items(
            items.sums[items.is_plain & (left.allowed | right.allowed)], self.n_rows
        )
        allowed = left.allowed | right.allowed
        if study.wide_terms is None and allowed.sum() ** 2 / 2 > MOST_SUMS:
            allowed &= items.is_plain  # or a support that is affordable would leave only wide ones
        self._start(allowed, left.required + right.required, support)

    def rules(self) -> RuleArrays:
        search, n_items = self.search, len(self.items.groups)
        searched = search.levels, n_items, self.n_rows, search.precision
        rules = split_itemsets(*searched, self.study, concluded=self.concluded)
        return rules.take(self.constraints.permit(rules) & (rules.both >= search.floor))

    def possible_rules(self, longest: int) -> np.ndarray:
        ways = possible_itemsets(self._sizes, longest)
        most = self.study.max_consequent or len(ways)
        splits = [
            sum(math.comb(k, m) for m in range(1, min(most + 1, k))) for k in range(len(ways))
        ]
        return np.asarray(ways * np.array(splits, float))

    def aim_at(self, needed: np.ndarray) -> None:
        # An item that cannot reach the top as a consequent sets no bound.
        reaches = needed * self.n_rows < self.items.sums[self.concluded] * (1 - 1e-6)
        if reaches.any() and self.study.max_consequent == 1:
            self.search.raise_support(needed[reaches].min())


def strategy_for(items: Items, constraints: Constraints, study: Study) -> Strategy:
    allowed = constraints.consequent.allowed
    by_antecedent = len(np.unique(items.groups[allowed])) == 1 or (
        allowed.sum() <= FEW_CONSEQUENTS
        and not allowed[items.is_plain].all()
        and study.max_consequent == 1
    )
    return (ByAntecedent if by_antecedent else BySplitting)(items, constraints, study)
