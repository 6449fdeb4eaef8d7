"""The conditions that rules are made of: proposed, screened, and tuned once a rule is chosen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from farm.fuzzy.condition import Condition, Variable, brief, degrees_of
from farm.fuzzy.kmeans import quantiles
from farm.fuzzy.vocabulary import Vocabulary
from farm.notices import progress
from farm.privacy import inner_shares
from farm.schema.census import tally
from farm.schema.table import Table, at_shares, blocks, mean_and_spread
from farm.stats.regression import RidgeFit, ScoreTest

RAMPS = ("Lower", "Higher")
BY_RANK = ("Lower in rank", "Higher in rank")
RANKED_SHARES = (0.02, 0.25, 0.5, 0.75, 0.98)
RAMP_SHARES = (
    0.002,
    0.01,
    0.03,
    0.07,
    0.15,
    0.3,
    0.4,
    0.5,
    0.6,
    0.7,
    0.85,
    0.93,
    0.97,
    0.99,
    0.998,
)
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
    ramps = Variable(
        variable.name, variable.role, RAMPS, (variable.centres[0], variable.centres[-1])
    )
    trends = [*ramps.conditions, *_by_rank(variable.name, table, crisp)]
    narrow = terms if len(variable.centres) > 2 else []  # two terms are the ramps themselves
    return [Proposal(c, False) for c in trends] + [Proposal(c, True) for c in narrow]


def _knots(values: np.ndarray, counts: np.ndarray, shares: Sequence[float]) -> np.ndarray:
    return np.unique(quantiles(values, counts, inner_shares(shares, counts)))


def kept_conditions(name: str, table: Table, crisp: bool) -> list[Condition]:
    """Enough to hold a column in a model: each category but the commonest, or a broken line."""
    (values, counts), column = tally(table.values[name], table.weights), table.schema[name]
    if not len(values):
        return []
    if column.is_categorical:
        each = Variable(name, "categorical", column.categories).conditions
        return [each[int(code)] for code in np.delete(values, counts.argmax())]
    ends = _knots(values, counts, RANKED_SHARES if crisp else KEPT_SHARES).tolist()
    return [_ramp(name, *span, True, ends) for span in pairwise(ends)]


def _ramp(name: str, low: float, high: float, rises: bool, ends: list[float]) -> Condition:
    term = f"{RAMPS[rises]} ({brief(low, ends)} to {brief(high, ends)})"
    return Condition(name, term, (1.0 - rises, 1.0 * rises), (low, high))


def _by_rank(name: str, table: Table, crisp: bool) -> list[Condition]:
    """A degree that follows a value's rank, which tells rows apart however they are spread."""
    values, counts = tally(table.values[name], table.weights)
    if len(values) < 3 or len(at := _knots(values, counts, RANKED_SHARES)) < 3:
        return []
    ranks = (np.cumsum(counts) - counts / 2)[np.searchsorted(values, at)]
    rising = Condition(
        name, BY_RANK[1], tuple(((ranks - ranks[0]) / np.ptp(ranks)).tolist()), tuple(at.tolist())
    )
    if crisp:  # it hands over where the degree would be a half
        middle, reach = rising.bounds()[0], float(np.diff(at).min())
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

    @classmethod
    def of(
        cls, table: Table, base: RidgeFit, vocabulary: Vocabulary, crisp: bool, wide: bool
    ) -> "Shortlist":
        """Of a wide table, only the conditions that add most to the `base` fit are kept."""
        place = {name: at for at, name in enumerate(vocabulary.columns)}
        evidence, rising, falling = np.zeros((3, len(place)))
        proposed: list[Proposal] = []
        degrees, gains = np.empty((0, len(table)), np.float32), np.empty(0)
        for batch in _batches(table, vocabulary.variables, crisp, wide):
            conditions = [condition for condition, _ in batch]
            fresh, _ = usual_degrees(conditions, table, crisp, np.float32)
            alone, groups = gains_alone(fresh, base), [place[c.column] for c in conditions]
            np.maximum.at(evidence, groups, np.abs(alone))
            np.maximum.at(rising, groups, along := alone * [c.trend for c in conditions])
            np.maximum.at(falling, groups, -along)
            proposed, gains = proposed + batch, np.r_[gains, alone]
            degrees = np.vstack([degrees, fresh]) if len(degrees) else fresh
            if len(gains) > MOST_CONDITIONS:
                kept = np.sort(np.argsort(-np.abs(gains), kind="stable")[:MOST_CONDITIONS])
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
    weights = table.row_weights
    usual = (degrees @ weights.astype(dtype)).astype(float) / weights.sum()
    gaps = {name: np.isnan(table.values[name]) for name in {c.column for c in conditions}}
    gaps = {name: missing for name, missing in gaps.items() if missing.any()}
    known = {name: np.average(~missing, weights=weights) for name, missing in gaps.items()}
    for at, condition in enumerate(conditions):
        if (missing := gaps.get(condition.column)) is not None:
            usual[at] = min(1.0, usual[at] / (known[condition.column] or 1))
            degrees[at, missing] = usual[at]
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


def promising_columns(table: Table, base: RidgeFit) -> list[str]:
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
    dropped = {names[at] for at in np.argsort(-np.concatenate(gains), kind="stable")[SCREEN_TO:]}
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
        values = shortlist.table.values[condition.column]
        ends = _knots(*tally(values, shortlist.table.weights), RAMP_SHARES).tolist()
        if not len(spans := np.array(list(combinations(ends, 2)))):
            continue
        proposed = _ramps(values, spans, condition.trend > 0, shortlist)
        gains = test.gains(proposed * np.delete(degrees, at, axis=0).prod(axis=0))
        best = int(np.argmax(gains * np.sign(gain)))
        if (gains[best] - gain) * np.sign(gain) > TUNING_COST:
            low, high = spans[best].tolist()
            conditions[at] = _ramp(condition.column, low, high, condition.trend > 0, ends)
            degrees[at], gain = proposed[best], gains[best]
    return conditions, degrees.prod(axis=0)


def _ramps(values: np.ndarray, spans: np.ndarray, rises: bool, shortlist: Shortlist) -> np.ndarray:
    """The degrees of a ramp for each (low, high) span: several times quicker than as conditions."""
    widths = np.diff(spans)
    if shortlist.crisp:
        along = (values > spans[:, :1] + (0.5 + 1e-9) * widths).astype(np.float32)
    else:  # the spans share a few starts, so only those distances need float64
        (starts, lows), scale = np.unique(spans[:, 0], return_inverse=True), widths.max()
        along = ((values - starts[:, np.newaxis]) / scale).clip(0, 1).astype(np.float32)[lows]
        along *= np.minimum(scale / widths, 1e30).astype(np.float32)
        np.minimum(along, np.float32(1), out=along)
    if (gaps := np.isnan(values)).any():
        weights = shortlist.table.weights
        usual = np.average(along[:, ~gaps], 1, None if weights is None else weights[~gaps])
        along[:, gaps] = usual[:, np.newaxis]
    return np.asarray(along if rises else np.subtract(1, along, out=along))
