"""Rules as plain arrays: their sums, their order, and their frame."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from farm.compiling import in_place, inlined
from farm.memory import empty_array
from farm.mining.backends.rows import Rows, count_members
from farm.mining.candidates import lengths, padded
from farm.mining.counting import T_NORMS
from farm.mining.itemsets import TASK_ROWS, as_arrow, as_column, encode, join_texts, label_sets
from farm.mining.measures import BASIC, MEASURES, Counts, Precision, compute, snap
from farm.threads import even_slices, in_threads


@dataclass(frozen=True, eq=False)
class RuleArrays:
    """Rule `r` is `sides[antecedents[r]] => sides[consequents[r]]`."""

    sides: np.ndarray  # int32 (side, longest): items in the table's order, padded with -1
    side_sums: np.ndarray
    antecedents: np.ndarray  # int32 (rule,)
    consequents: np.ndarray  # int32 (rule,)
    both: np.ndarray
    n_rows: float
    precision: Precision

    @classmethod
    def of_lists(
        cls,
        sides: Sequence[Sequence[Sequence[int]]],
        sums: Any,
        n_rows: float,
        precision: Precision,
    ) -> "RuleArrays":
        """From each rule's two sides, and its sums: of both, the antecedent and the consequent."""
        known: dict[tuple[int, ...], int] = {}
        numbers = [[known.setdefault(tuple(side), len(known)) for side in pair] for pair in sides]
        antecedents, consequents = np.array(numbers, np.int32).reshape(-1, 2).T.copy()
        both, left, right = np.array(sums, float).reshape(len(sides), 3).T.copy()
        side_sums = np.zeros(len(known))
        side_sums[antecedents], side_sums[consequents] = left, right
        return cls(
            padded(list(known)), side_sums, antecedents, consequents, both, n_rows, precision
        )

    def renumbered(self) -> tuple["RuleArrays", np.ndarray]:
        """With only the items in use, numbered from 0 in order; and their old numbers."""
        compact = self.compacted()
        used = np.unique(compact.sides[compact.sides >= 0])
        sides = np.where(compact.sides < 0, -1, np.searchsorted(used, compact.sides))
        return replace(compact, sides=sides.astype(np.int32)), used

    def antecedents_renumbered(self) -> tuple[np.ndarray, np.ndarray]:
        """Each rule's antecedent, with only their items numbered from 0; and the old numbers."""
        alone, used = replace(self, consequents=self.antecedents).renumbered()
        return alone.sides[alone.antecedents], used

    def recounted(self, rows: Rows, t_norm: str, n_jobs: int) -> "RuleArrays":
        """The same rules, with their sums in these rows."""
        return replace(
            self,
            side_sums=count_members(rows, self.sides, T_NORMS[t_norm], n_jobs)[0],
            both=count_members(rows, self.items, T_NORMS[t_norm], n_jobs)[0],
            n_rows=rows.n_rows,
            precision=Precision.of(rows.n_rows, t_norm, rows.crisp),
        )

    def __len__(self) -> int:
        return len(self.both)

    @cached_property
    def counts(self) -> Counts:
        """Rounding is undone where it matters: with no counterexample, confidence is exactly 1."""
        antecedent = self.side_sums.take(self.antecedents)
        consequent = self.side_sums.take(self.consequents)
        both = self.precision.snapped(self.both, np.minimum(antecedent, consequent))
        return Counts(both, antecedent, consequent, self.n_rows)

    @cached_property
    def side_lengths(self) -> np.ndarray:
        return lengths(self.sides)

    @property
    def items(self) -> np.ndarray:
        """Each rule's antecedent and then its consequent, each padded with -1."""
        return np.hstack([self.sides[self.antecedents], self.sides[self.consequents]])

    def sides_of(self, rule: int) -> tuple[list[int], list[int]]:
        left, right = self.sides[[self.antecedents[rule], self.consequents[rule]]].tolist()
        return [item for item in left if item >= 0], [item for item in right if item >= 0]

    @cached_property
    def least_confidence(self) -> np.ndarray:
        """That each rule may truly have, given rounding."""
        return self.precision.least_ratio(self.counts.both, self.counts.antecedent)

    def beat_base_rate(self) -> np.ndarray:
        """Whether each rule is more confident than its consequent is common."""
        return np.asarray(self.counts.consequent / self.n_rows < self.least_confidence)

    def take(self, rules: np.ndarray | slice) -> "RuleArrays":
        if isinstance(rules, np.ndarray) and rules.dtype == bool:
            if rules.all():
                return self
            rules = np.flatnonzero(rules)
        return replace(
            self,
            antecedents=self.antecedents[rules],
            consequents=self.consequents[rules],
            both=self.both[rules],
        )

    def compacted(self) -> "RuleArrays":
        """Without the sides that no rule uses."""
        used = np.zeros(len(self.sides), bool)
        used[self.antecedents] = used[self.consequents] = True
        numbers = (np.cumsum(used) - 1).astype(np.int32)
        sides = self.sides.compress(used, axis=0)
        return replace(
            self,
            sides=np.ascontiguousarray(sides[:, : lengths(sides).max(initial=1)]),
            side_sums=self.side_sums[used],
            antecedents=numbers[self.antecedents],
            consequents=numbers[self.consequents],
        )

    def keys(self) -> np.ndarray:
        """A 64-bit number for each rule, equal for equal rules over the same items."""
        left, right = (itemset_codes(self.sides, side) for side in (1, 2))
        return np.asarray(left.take(self.antecedents) + right.take(self.consequents))


def item_codes(items: np.ndarray, side: int) -> np.ndarray:
    """A fixed random number for each item on a rule's side, and 0 for padding."""
    return np.asarray(_codes_for(items, side).take(items))


def _codes_for(items: np.ndarray, side: int) -> np.ndarray:
    return _codes(side, (int(items.max(initial=0)) + 1).bit_length())


@cache
def _codes(side: int, n_bits: int) -> np.ndarray:
    codes = np.random.PCG64(side).random_raw(1 << n_bits)
    codes[-1] = 0
    return codes


def itemset_codes(members: np.ndarray, side: int) -> np.ndarray:
    """A number for each row of items, whatever their order."""
    members, sums = np.ascontiguousarray(members, np.int32), np.zeros(len(members), np.uint64)
    _add_codes(sums, members, _codes_for(members, side))
    return sums


def distinct_itemsets(members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The different rows of items, and each row's place among them."""
    codes = itemset_codes(members, 1)
    _, firsts, numbers = np.unique(codes, return_index=True, return_inverse=True)
    return members[firsts], numbers


@in_place
def _add_codes(sums: np.ndarray, members: np.ndarray, codes: np.ndarray) -> None:
    for row in range(len(sums)):
        for place in range(members.shape[1]):
            sums[row] += codes[members[row, place]]


DIGITS = 6  # beyond these, a difference may be rounding, which would follow the order of the rows


def rounded(values: np.ndarray) -> np.ndarray:
    """To `DIGITS` significant digits or so, with NaN as the worst."""
    fraction, exponent = np.frexp(np.where(np.isnan(values), -np.inf, values))
    return np.asarray(np.ldexp(fraction.round(DIGITS), exponent))


def best_first(rules: RuleArrays, merit: np.ndarray, top: int | None = None) -> np.ndarray:
    """Rule numbers by merit, then support, then brevity, then the order of the table's columns."""
    merit, chosen = rounded(merit), np.arange(len(rules))
    if top is not None and top < len(rules):
        chosen = np.flatnonzero(merit >= np.partition(merit, -top)[-top])
    rules = rules.take(chosen).compacted()
    place = np.empty(len(rules.sides), np.int64)
    place[np.lexsort([*rules.sides.T[::-1], rules.side_lengths])] = np.arange(len(place))
    by_sides = place[rules.antecedents] * len(place) + place[rules.consequents]
    return chosen[np.lexsort([by_sides, -rounded(rules.both), -merit[chosen]])[:top]]


def best_of_each_consequent(rules: RuleArrays, merit: np.ndarray, most: int) -> np.ndarray:
    """As `best_first`, but with only the `most` best for each conclusion."""
    merit, near = np.where(np.isnan(merit), -np.inf, merit), np.ones(len(rules), bool)
    for consequent in np.flatnonzero(np.bincount(rules.consequents) > most):
        rivals = np.flatnonzero(rules.consequents == consequent)
        last = np.partition(merit[rivals], -most)[-most]
        tied = np.isclose(merit[rivals], last, 10.0 ** (1 - DIGITS), 0)
        near[rivals] = tied | (merit[rivals] > last)
    chosen = np.flatnonzero(near)
    order = chosen[best_first(rules.take(chosen), merit[chosen])]
    return np.asarray(order[first_of_each(rules.consequents[order], most)])


def first_of_each(groups: np.ndarray, most: int) -> np.ndarray:
    """Whether each entry is among the first `most` of its group."""
    order = np.argsort(groups, kind="stable")
    places = np.empty(len(groups), int)
    places[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return places < most


MANY_RULES = 50_000
_support, _confidence, _lift, _leverage, _conviction = (
    inlined(MEASURES[name].compute) for name in BASIC
)


def rule_frame(
    arrays: RuleArrays,
    labels: Sequence[Hashable],
    names: Sequence[str],
    ready: Mapping[str, np.ndarray],
    n_jobs: int,
    limits: Sequence[str] = (),
) -> pd.DataFrame:
    """The columns `names`: measures, those that are `ready`, and the items' `limits` joined."""
    sides = join_texts(encode([str(label) for label in labels]), arrays.sides)
    computed = (name for name in names if name not in ready and name != "limits")
    values: dict[str, Any] = {name: empty_array(len(arrays), np.float64) for name in computed}

    # In numpy, the usual measures of many rules take longer than finding them.
    at_once = BASIC if len(arrays) >= MANY_RULES and set(BASIC) <= set(values) else ()

    def write(run: slice) -> list[pa.Array]:
        some = arrays.take(run)
        if at_once:
            sums = some.antecedents, some.consequents, some.both, some.side_sums
            rounding = some.precision.relative, float(some.precision.absolute)
            _fill_basic(
                tuple(values[name][run] for name in BASIC), sums, float(some.n_rows), rounding
            )
        for name in values.keys() - at_once:
            values[name][run] = compute(name, some.counts)
        numbers = some.antecedents, some.consequents
        return [as_arrow(join_texts(sides, side[:, np.newaxis])) for side in numbers]

    parts = list(in_threads(write, even_slices(len(arrays), TASK_ROWS, n_jobs), n_jobs))
    antecedents, consequents = (as_column(part[side] for part in parts) for side in (0, 1))
    if "limits" in names:
        joined = join_texts(encode(limits), arrays.sides[arrays.antecedents])
        values["limits"] = as_column([as_arrow(joined)])
    columns = {name: values[name] if name in values else ready[name].copy() for name in names}
    return pd.DataFrame(
        {"antecedent": antecedents, "consequent": consequents, **columns}, copy=False
    )


@in_place
def _fill_basic(columns: Any, rules: Any, n_rows: float, rounding: tuple[float, float]) -> None:
    """`RuleArrays.counts` and the `BASIC` measures, rule by rule."""
    (antecedents, consequents, sums, side_sums), (relative, absolute) = rules, rounding
    supports, confidences, lifts, leverages, convictions = columns
    for r in range(len(sums)):  # apart, so that the divisions below take whole vectors
        lifts[r], leverages[r] = (
            side_sums[np.uint32(antecedents[r])],
            side_sums[np.uint32(consequents[r])],
        )
    for r in range(len(sums)):
        left, right = lifts[r], leverages[r]
        both = snap(sums[r], left if left < right else right, relative, absolute)
        n: Any = Counts(both, left, right, n_rows)  # type: ignore[arg-type]
        supports[r], confidences[r], lifts[r] = _support(n), _confidence(n), _lift(n)
        leverages[r], convictions[r] = _leverage(n), _conviction(n)


def mlxtend_frame(arrays: RuleArrays, labels: Sequence[Hashable]) -> pd.DataFrame:
    arrays = arrays.compacted()
    sets = pd.Series(label_sets(arrays.sides, labels), dtype=object).to_numpy()
    counts = arrays.counts
    return pd.DataFrame(
        {
            "antecedents": sets[arrays.antecedents],
            "consequents": sets[arrays.consequents],
            "antecedent support": compute("coverage", counts),
            "consequent support": counts.consequent / counts.rows,
            **{name: compute(name, counts) for name in ("support", "confidence", "lift")},
            "representativity": 1.0,
            **{name: compute(name, counts) for name in ("leverage", "conviction")},
            "zhangs_metric": compute("zhang", counts),
            **{name: compute(name, counts) for name in ("jaccard", "certainty", "kulczynski")},
        }
    )
