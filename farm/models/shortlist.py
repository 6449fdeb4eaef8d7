"""The conditions that rules are made of: proposed, screened, and tuned once a rule is chosen."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from itertools import combinations, groupby, pairwise
from typing import Any, NamedTuple

import numpy as np

from farm.compiling import in_place
from farm.fuzzy.condition import Condition, Variable, brief, degrees_of
from farm.fuzzy.vocabulary import Vocabulary
from farm.notices import progress
from farm.privacy import inner_shares
from farm.schema.census import quantiles, tally
from farm.schema.table import Table, at_shares, blocks, mean_and_spread
from farm.stats.regression import RidgeFit, ScoreTest

RAMPS = ("Lower", "Higher")
BY_RANK = ("Lower in rank", "Higher in rank")
RANKED_SHARES = (0.02, 0.25, 0.5, 0.75, 0.98)
RAMP_SHARES = (
    0.002, 0.01, 0.03, 0.07, 0.15, 0.3, 0.4, 0.5, 0.6, 0.7, 0.85, 0.93, 0.97, 0.99, 0.998,
)  # fmt: skip
KEPT_SHARES = (0.002, 0.5, 0.998)  # the corners of a known factor's line
TUNING_COST = 3.0  # the log-likelihood that moving a ramp's ends to two of RAMP_SHARES must gain

# Limits on time and memory.
SCREEN_ABOVE, SCREEN_TO = 400, 150  # columns
MOST_CONDITIONS, BATCH = 1_500, 1_000


class Proposal(NamedTuple):
    condition: Condition
    narrow: bool  # it is one of several fitted terms of a quantity, and no trend over its range


def proposals(variable: Variable, table: Table, crisp: bool, wide: bool) -> list[Proposal]:
    """A column's conditions. Terms that the user gave are the only ones for their column."""
    terms = [*variable.conditions, *(variable.wide_conditions if wide else ())]
    fitted = bool(variable.centres) and not variable.given
    if not (fitted and wide):
        return [Proposal(term, fitted) for term in terms]
    trends = [*ramps_of(variable), *_by_rank(variable.name, table, crisp)]
    narrow = terms if len(variable.centres) > 2 else []  # two terms are the ramps themselves
    return [Proposal(c, False) for c in trends] + [Proposal(c, True) for c in narrow]


def ramps_of(variable: Variable) -> list[Condition]:
    """The two that fall and rise over all of a quantity's terms."""
    name, ends = variable.name, (variable.centres[0], variable.centres[-1])
    return [
        Condition(name, RAMPS[0], (1.0, 0.0), ends),
        Condition(name, RAMPS[1], (0.0, 1.0), ends),
    ]


def _knots(values: np.ndarray, counts: np.ndarray, shares: Sequence[float]) -> list[float]:
    return sorted(set(quantiles(values, counts, inner_shares(shares, counts))))


def kept_conditions(name: str, table: Table, crisp: bool) -> list[Condition]:
    """Enough to hold a column in a model: each category but the commonest, or a broken line."""
    (values, counts), column = tally(table.values[name], table.weights), table.schema[name]
    if not len(values):
        return []
    if column.is_categorical:
        each = Variable(name, "categorical", column.categories).conditions
        return [each[int(code)] for code in np.delete(values, counts.argmax())]
    ends = _knots(values, counts, RANKED_SHARES if crisp else KEPT_SHARES)
    return [_ramp(name, *span, True, ends) for span in pairwise(ends)]


def _ramp(name: str, low: float, high: float, rises: bool, ends: list[float]) -> Condition:
    term = f"{RAMPS[rises]} ({brief(low, ends)} to {brief(high, ends)})"
    return Condition(name, term, (1.0 - rises, 1.0 * rises), (low, high))


def _by_rank(name: str, table: Table, crisp: bool) -> list[Condition]:
    """A degree that follows a value's rank, which tells rows apart however they are spread."""
    values, counts = tally(table.values[name], table.weights)
    if len(values) < 3 or len(at := _knots(values, counts, RANKED_SHARES)) < 3:
        return []
    ranks = (counts.cumsum() - counts / 2)[values.searchsorted(at)].tolist()
    degrees = tuple((rank - ranks[0]) / (ranks[-1] - ranks[0]) for rank in ranks)
    rising = Condition(name, BY_RANK[1], degrees, tuple(at))
    if crisp:  # it hands over where the degree would be a half
        middle, reach = rising.bounds()[0], min(b - a for a, b in pairwise(at))
        rising = rising._replace(degrees=(0.0, 1.0), at=(middle - reach, middle + reach))
    return [rising.negated()._replace(term=BY_RANK[0]), rising]


@dataclass(frozen=True)
class Shortlist:
    """The conditions that the search draws on, and the rows in which it tries them."""

    conditions: list[Condition]
    narrow: np.ndarray  # see `Proposal`
    degrees: np.ndarray  # float32 (condition, row)
    groups: np.ndarray  # each condition's column, as its place in the vocabulary
    evidence: np.ndarray  # for each column, the most that one of its conditions gains alone
    # Shaped (2, condition): the evidence, from its column alone, against the condition's lowering
    # the last score, and against its raising it.
    counter_evidence: np.ndarray
    table: Table
    crisp: bool
    tunable: set[str]  # the columns whose conditions `tuned` may move

    @property
    def chance_gain(self) -> float:
        """About what the best of as many columns of noise would gain in log-likelihood."""
        return float(np.log(self.table.shape[1] + 1))

    def on(self, columns: Sequence[int]) -> "Shortlist":
        """With only these columns' conditions."""
        places = np.flatnonzero(np.isin(self.groups, columns))
        return replace(
            self,
            conditions=[self.conditions[at] for at in places],
            narrow=self.narrow[places],
            degrees=self.degrees[places],
            groups=self.groups[places],
            counter_evidence=self.counter_evidence[:, places],
        )

    @cached_property
    def ramps(self) -> Callable[[str], "Ramps | None"]:
        return cache(partial(Ramps.of, table=self.table, crisp=self.crisp))

    @classmethod
    def of(
        cls,
        table: Table,
        base: RidgeFit,
        vocabulary: Vocabulary,
        crisp: bool,
        wide: bool,
        among: Collection[str] | None = None,
        spared: Collection[str] = (),
    ) -> "Shortlist":
        """The conditions of every column, or of those `among` some.

        Of too many, those stay that add most to the `base` fit, and those of the `spared` columns.
        """
        variables = [v for v in vocabulary.variables if among is None or v.name in among]
        place = {name: at for at, name in enumerate(vocabulary.columns)}
        evidence, rising, falling = np.zeros((3, len(place)))
        proposed: list[Proposal] = []
        degrees, gains = np.empty((0, len(table)), np.float32), np.empty(0)
        for batch in _batches(table, variables, crisp, wide):
            conditions = [condition for condition, _ in batch]
            fresh, _ = usual_degrees(conditions, table, crisp, np.float32)
            alone, groups = gains_alone(fresh, base), [place[c.column] for c in conditions]
            np.maximum.at(evidence, groups, np.abs(alone))
            np.maximum.at(rising, groups, along := alone * [c.trend for c in conditions])
            np.maximum.at(falling, groups, -along)
            proposed, gains = proposed + batch, np.r_[gains, alone]
            degrees = np.vstack([degrees, fresh]) if len(degrees) else fresh
            if len(gains) > MOST_CONDITIONS:
                may_go = [p.condition.column not in spared for p in proposed]
                kept = np.sort(np.lexsort((-np.abs(gains), may_go))[:MOST_CONDITIONS])
                proposed, degrees, gains = [proposed[k] for k in kept], degrees[kept], gains[kept]
        conditions, narrow = [p.condition for p in proposed], np.array([p.narrow for p in proposed])
        columns = np.array([place[condition.column] for condition in conditions])
        in_order = np.array([bool(v.centres or v.ordered) for v in vocabulary.variables])[columns]
        trends, net_trend = np.array([c.trend for c in conditions]), (rising - falling)[columns]
        # In an ordered column, the net trend is evidence against the opposite direction, and
        # against both for a condition with no trend. A category's evidence is its own gain.
        against = np.array([[1], [-1]]) * np.where(in_order, net_trend * trends, gains)
        against = np.where(in_order & (trends == 0), np.abs(net_trend), np.maximum(against, 0))
        tunable = {v.name for v in vocabulary.variables if wide and v.centres and not v.given}
        return cls(conditions, narrow, degrees, columns, evidence, against, table, crisp, tunable)


def usual_degrees(
    conditions: Sequence[Condition], table: Table, crisp: bool, dtype: type = np.float64
) -> tuple[np.ndarray, np.ndarray]:
    """Degrees in which a missing value takes its condition's mean, and those means."""
    degrees = degrees_of(conditions, table, crisp, dtype)
    total = (weights := table.row_weights).sum()
    usual = (degrees @ weights.astype(dtype)).astype(float) / total
    end = 0
    for name, run in groupby(condition.column for condition in conditions):
        some = slice(end, end := end + len(list(run)))
        if len(gaps := np.isnan(table.values[name]).nonzero()[0]) not in (0, len(table)):
            usual[some] = np.minimum(1.0, usual[some] / (1 - weights[gaps].sum() / total))
            degrees[some, gaps] = usual[some, np.newaxis]
    return degrees, usual.clip(0, 1)


def gains_alone(degrees: np.ndarray, base: RidgeFit) -> np.ndarray:
    """Half of each row's score statistic, for the class that it tells best.

    Its sign says whether it raises the last score.
    """
    spreads = [base.sensitivities(score)[score] for score in range(base.n_scores)]
    residuals, variances = (
        (np.array(moment) * base.row_weights).astype(np.float32)
        for moment in (base.truth - base.expected, spreads)
    )
    slopes, totals = residuals @ degrees.T, variances.sum(axis=1, keepdims=True) + 1e-30
    information = variances @ (degrees * degrees).T - (variances @ degrees.T) ** 2 / totals
    gains = (slopes**2 / (np.maximum(information, 0) + 0.1) / 2).max(axis=0)
    return np.copysign(gains, slopes[-1]).astype(float)


def _batches(
    table: Table, variables: Sequence[Variable], crisp: bool, wide: bool
) -> Iterator[list[Proposal]]:
    batch: list[Proposal] = []
    for done, variable in enumerate(variables, 1):
        batch += proposals(variable, table, crisp, wide)
        if len(batch) >= BATCH or done == len(variables):
            progress("Weighing columns", done, len(variables))
            yield batch
            batch = []


def promising_columns(table: Table, base: RidgeFit, count: int = SCREEN_TO) -> list[str]:
    """Screen a wide table: keep the columns whose trend or hump says most about the outcome.

    Neither shape describes more than three categories, so such a column always stays.
    """
    columns = table.schema.columns
    names = [n for n, c in columns.items() if not (c.is_categorical and len(c.categories) > 3)]
    if len(names) <= SCREEN_ABOVE:
        return list(columns)
    gains = []
    for _, block in blocks(table.values, names):
        least, low, high, most = at_shares(block / 2, [0, 0.1, 0.9, 1])
        low, high = np.where(low < high, [low, high], [least, most])
        ramps = np.clip((block / 2 - low) / np.where(low < high, high - low, np.inf), 0, 1)
        if (gaps := np.isnan(ramps)).any():
            ramps = np.where(gaps, mean_and_spread(ramps)[:, :1], ramps)
        gains.append(
            np.abs([gains_alone(shape, base) for shape in _screened_shapes(ramps)]).max(axis=0)
        )
    dropped = {names[at] for at in np.argsort(-np.concatenate(gains), kind="stable")[count:]}
    return [name for name in columns if name not in dropped]


def _screened_shapes(ramps: np.ndarray) -> list[np.ndarray]:
    return [ramps.astype(np.float32), np.abs(2 * ramps - 1, dtype=np.float32)]


def tuned(
    places: tuple[int, ...], shortlist: Shortlist, test: ScoreTest
) -> tuple[list[Condition], np.ndarray]:
    """A rule's conditions, each replaced by its best ramp if that gains enough; and its degrees."""
    conditions, degrees = [shortlist.conditions[p] for p in places], shortlist.degrees[list(places)]
    [gain] = test.gains(degrees.prod(axis=0, keepdims=True))
    for at, condition in enumerate(conditions):
        if condition.column not in shortlist.tunable or not condition.trend:
            continue
        ramps, rises = shortlist.ramps(condition.column), condition.trend > 0
        if not ramps:
            continue
        gains = ramps.gains(rises, np.delete(degrees, at, axis=0).prod(axis=0), test)
        best = int(np.argmax(gains * np.sign(gain)))
        if (gains[best] - gain) * np.sign(gain) > TUNING_COST:
            conditions[at] = _ramp(condition.column, *ramps.spans[best], rises, ramps.ends)
            [degrees[at]], _ = usual_degrees([conditions[at]], shortlist.table, shortlist.crisp)
            gain = gains[best]
    return conditions, degrees.prod(axis=0)


class Ramps(NamedTuple):
    """All that tuning tries on a column. They share their knots, so sums by knot serve them all."""

    ends: list[float]
    spans: list[tuple[float, float]]
    heights: np.ndarray  # (ramp, knot), rising; the last knot is for the missing values
    places: np.ndarray  # of each row among the knots

    @classmethod
    def of(cls, name: str, table: Table, crisp: bool) -> "Ramps | None":
        values = table.values[name]
        if len(ends := _knots(*tally(values, table.weights), RAMP_SHARES)) < 2:
            return None
        spans = list(combinations(ends, 2))
        low, high = np.transpose(spans)[:, :, np.newaxis]
        if crisp:
            knots = np.unique(cuts := low + (0.5 + 1e-9) * (high - low))
            heights, places = 1.0 * (cuts < np.append(knots, np.inf)), knots.searchsorted(values)
        else:
            heights = ((ends - low) / (high - low)).clip(0, 1)
            places = np.interp(values, ends, np.arange(len(ends)))
        known, size = np.isfinite(places + values), heights.shape[1]
        places = np.where(known, places, float(size))
        weights = (known * table.row_weights).astype(np.float32)
        shares = _sums_by_knot(places, weights, np.ones((2, len(places)), np.float32), size + 1)[
            :, 0
        ]
        usual = heights @ shares[:size] / shares.sum()
        return cls(ends, spans, np.column_stack([heights, usual]), places)

    def gains(self, rises: bool, others: np.ndarray, test: ScoreTest) -> np.ndarray:
        """As `test.gains`, of each ramp times the degrees of a rule's `others`."""
        heights = self.heights if rises else 1 - self.heights
        sums = _sums_by_knot(self.places, others, test.values, heights.shape[1])
        squares = heights**2 @ sums[:, -2] + heights[:, :-1] * heights[:, 1:] @ sums[:-1, -1]
        return test.of_sums((heights @ sums[:, :-2]).T, squares)


def _sums_by_knot(places: np.ndarray, degrees: np.ndarray, values: np.ndarray, size: int) -> Any:
    sums = np.zeros((size + 1, len(values) + 1))
    _add_by_knot(sums, places, degrees, values)
    return sums[:size]


@in_place
def _add_by_knot(sums: Any, places: Any, degrees: Any, values: Any) -> None:
    """Share each row's degree between the knots about it, and sum that with each of the `values`.

    The last of those is summed with its square instead, and then with twice the shares' product.
    """
    last = len(values) - 1
    for row in range(len(places)):
        if degrees[row]:
            below, above = sums[np.uint32(places[row])], sums[np.uint32(places[row]) + 1]
            upper = (places[row] - np.uint32(places[row])) * degrees[row]
            lower = degrees[row] - upper
            for value in range(last):
                below[value] += lower * values[value, row]
                above[value] += upper * values[value, row]
            below[last] += lower * lower * values[last, row]
            above[last] += upper * upper * values[last, row]
            below[last + 1] += 2 * lower * upper * values[last, row]
