"""A treatment's two arms, and the kinds of patient in whom they cannot be compared."""

import shlex
from collections.abc import Iterator, Mapping
from math import floor, log
from typing import Any, NamedTuple

import numpy as np

from farm.errors import FarmError
from farm.notices import notice
from farm.schema.column import Column
from farm.schema.names import made_of, mentions
from farm.schema.status import find_label
from farm.study import Study
from farm.wording import listing

FALSE_ALARMS = 0.001  # the share of randomised trials in which some kind of patient is left out
MOST_KINDS = 20
LEAST_KEPT = 0.1  # of an arm. A column that leaves less tells the arms apart.


class Kind(NamedTuple):
    """Patients of whom none is in one arm."""

    column: str
    relation: str  # "=", "<=", ">=" or "is missing"
    value: str | float  # a category or a limit
    lacks: str  # that arm

    def holds(self, column: Column, values: np.ndarray) -> np.ndarray:
        if self.relation == "is missing":
            return np.asarray(np.isnan(values))
        if isinstance(self.value, str):
            return np.isin(values, np.flatnonzero(np.equal(column.categories, self.value)))
        compare = {"=": np.equal, "<=": np.less_equal, ">=": np.greater_equal}[self.relation]
        return np.asarray(compare(values, self.value))

    def __str__(self) -> str:
        value = f"{self.value:.12g}" if isinstance(self.value, float) else self.value
        return f"{self.column} {self.relation} {value}".rstrip()


class Arms(NamedTuple):
    column: str
    control: str
    treated: str
    incomparable: tuple[Kind, ...] = ()

    def is_treated(self, column: Column, values: np.ndarray) -> np.ndarray:
        return np.asarray(values == column.categories.index(self.treated))

    def named(self, arm: str) -> str:
        return f"{self.column} is {arm}"

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {"incomparable": [kind._asdict() for kind in self.incomparable]}

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> "Arms":
        kinds = tuple(Kind(**kind) for kind in content["incomparable"])
        if not {kind.relation for kind in kinds} <= {"=", "<=", ">=", "is missing"}:
            raise ValueError("its arms are damaged")
        return cls(content["column"], content["control"], content["treated"], kinds)


def decide_arms(name: str, column: Column | str, study: Study) -> tuple[Arms, list[str]]:
    """From the treatment's column, or why that is none; with the question of which is control."""
    if isinstance(column, str):
        why = "has only one value" if column == "constant" else f"is {column}"
        raise FarmError(f"{name!r} cannot be the treatment, which needs two arms: it {why}.")
    if len(labels := column.categories) != 2 or not column.is_categorical:
        shown = f"{len(labels)} arms, {listing(map(repr, labels), len(labels))}"
        raise FarmError(
            f"The treatment {name!r} has {shown if labels else 'more than two values'}, and FARM "
            "compares two. Keep the rows of two arms, or merge them into two in a new column."
        )
    if study.control is not None:
        controls = [find_label(study.control, labels, f"{name!r} is never {study.control!r}")]
    else:
        ranks = list(map(_likeness_to_control, labels))
        controls = [label for label, rank in zip(labels, ranks, strict=True) if rank == max(ranks)]
    question = (
        f"It is unclear which of {labels[0]!r} and {labels[1]!r} in {name!r} is the control arm. "
        "Name it with --control VALUE."
    )
    treated = labels[1 - labels.index(controls[0])]
    return Arms(name, controls[0], treated), [question] if len(controls) > 1 else []


def _likeness_to_control(label: str) -> int:
    if label == "0" or mentions(label, "no untreated"):
        return 2
    return 1 if mentions(label, "standard") else -bool(made_of(label, "yes treated"))


def comparable(
    arms: Arms,
    columns: Mapping[str, Column],
    values: Mapping[str, np.ndarray],
    weights: np.ndarray,
) -> tuple[Arms, np.ndarray]:
    """The arms with the kinds of patient that one of them lacks, and the rows of no such kind.

    `columns` are the treatment and the predictors. It is the check of positivity, column by column.
    """
    treated, kept = arms.is_treated(columns[arms.column], values[arms.column]), weights > 0
    for _ in range(MOST_KINDS):
        sides = {arms.treated: kept & treated, arms.control: kept & ~treated}
        sizes = {arm: weights @ side for arm, side in sides.items()}
        if not all(sizes.values()):
            break
        places = {arm: np.flatnonzero(side) for arm, side in sides.items()}
        # The log of the chance that a row is not in an arm.
        misses = {arm: log(1 - size / sum(sizes.values())) for arm, size in sizes.items()}
        chances = {
            kind: size * misses[kind.lacks]
            for name, column in columns.items()
            if name != arms.column
            for kind, size in _one_armed(column, values[name], weights, places)
        }
        level = log(FALSE_ALARMS / 4 / len(columns))
        kinds = sorted(
            (kind for kind in chances if chances[kind] <= level), key=chances.__getitem__
        )
        if not kinds:
            break
        left: dict[str, np.ndarray] = {}  # by each column's kinds together
        telling: dict[str, Kind] = {}
        for kind in kinds:
            name = kind.column
            left[name] = left.get(name, kept) & ~kind.holds(columns[name], values[name])
            if any(weights @ (left[name] & sides[arm]) < LEAST_KEPT * sizes[arm] for arm in sides):
                telling.setdefault(name, kind)
        if telling:
            raise FarmError(_told_apart(arms, telling))
        kind = kinds[0]
        gone = kept & kind.holds(columns[kind.column], values[kind.column])
        kept, ignore = kept & ~gone, f"--ignore {shlex.quote(kind.column)}"
        notice(
            f"Left out {weights @ gone:,.0f} patients in whom {kind}: in none of them "
            f"{arms.named(kind.lacks)}, so the answer is not about them. If {kind.column!r} is "
            f"known only once treatment has begun, add {ignore}."
        )
        arms = arms._replace(incomparable=(*arms.incomparable, kind))
    return arms, kept


def _told_apart(arms: Arms, telling: Mapping[str, Kind]) -> str:
    """All such columns are named at once, since a trial often records its treatment in several."""
    first, *others = telling.values()
    names = listing((repr(kind.column) for kind in others), len(others))
    also = f" So {'do' if others[1:] else 'does'} {names}." if others else ""
    ignore = shlex.join(word for name in telling for word in ("--ignore", name))
    return (
        f"{first.column!r} tells the arms apart: where {first}, {arms.column!r} is never "
        f"{first.lacks!r}.{also} Add {ignore} if that is part of the treatment, or follows from "
        "it. If it decided the treatment, these rows cannot compare the arms."
    )


def _one_armed(
    column: Column, values: np.ndarray, weights: np.ndarray, places: Mapping[str, np.ndarray]
) -> Iterator[tuple[Kind, float]]:
    """Each category, tail or gap of a column that one arm lacks, with its size in the other."""
    by_arm = {arm: values[rows] for arm, rows in places.items()}
    for lacks, other in zip(places, reversed(list(places)), strict=True):
        ours, theirs = by_arm[lacks], by_arm[other]
        kinds = [] if np.isnan(ours).any() else [Kind(column.name, "is missing", "", lacks)]
        if column.is_categorical:
            seen = np.bincount(ours[ours == ours].astype(int), minlength=len(column.categories))
            kinds += (
                Kind(column.name, "=", column.categories[at], lacks)
                for at in np.flatnonzero(seen == 0)
            )
        else:
            for relation, extreme, is_beyond in (
                ("<=", np.fmin, np.less),
                (">=", np.fmax, np.greater),
            ):
                edge = extreme.reduce(ours)
                if len(tail := theirs[is_beyond(theirs, edge)]):
                    kinds.append(Kind(column.name, *_limit(edge, tail, relation), lacks))
        for kind in kinds:
            yield kind, weights[places[other][kind.holds(column, theirs)]].sum()


def _limit(edge: float, tail: np.ndarray, relation: str) -> tuple[str, float]:
    """The shortest number that parts a tail from the edge, and so seldom a patient's own value."""
    if not np.ptp(tail):
        return "=", float(tail[0])
    sign = 1 if relation == ">=" else -1
    nearest = float((sign * tail).min())
    rounded = (float(f"{floor(nearest / 10.0**power)}e{power}") for power in range(15, -16, -1))
    return relation, sign * next(
        (limit for limit in rounded if sign * edge < limit <= nearest), nearest
    ) + 0.0
