"""Who benefits: rules conclude that a treatment's odds or hazard ratio is higher or lower.

A row's score is (treated - its chance of that) x (its outcome - that expected under one ratio for
all), and its information is the variance of that. In any group, the sum of the first over the sum
of the second is about how far the group's log ratio lies from the overall one. The search takes
2 x information + score, and 2 x information - score, as two classes of equal size.
"""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pkgutil import resolve_name
from statistics import NormalDist
from types import MappingProxyType
from typing import Any, ClassVar, Self

import numpy as np

from farm.errors import FarmError
from farm.fuzzy.condition import Condition, Variable
from farm.mining.backends.rows import TiledRows, count_members
from farm.mining.counting import T_NORMS
from farm.mining.measures import Counts, Precision, compute
from farm.mining.rule_arrays import RuleArrays
from farm.notices import progress
from farm.outcomes.base import Figures, Row, Shown, no_rows
from farm.outcomes.classes import Classes
from farm.outcomes.covers import Cover, Groups, Tiles, marked, weights_of
from farm.outcomes.higher_or_lower import DIRECTIONS, HigherOrLower
from farm.outcomes.intervals import ENDS, LOG, Scale, log_odds, with_ends
from farm.outcomes.time_to_event import MARKED_AT_ONCE, MOST_SUMS, TimeToEvent
from farm.schema.arms import Arms
from farm.schema.schema import Schema
from farm.schema.status import EVENT
from farm.schema.table import Table
from farm.stats.fisher import log_fisher
from farm.stats.hazard_ratios import compared, rest_of, risk_by
from farm.stats.regression import Cox, Family, Logistic, RidgeFit
from farm.stats.treatment import Cells, add_rows, allow_for_columns, hazard_ratios, odds_ratios
from farm.study import Study
from farm.threads import even_slices, serial_algebra
from farm.wording import listing, rate_text, short_ratio, with_limits, with_noun

HIGHER, LOWER = EFFECTS = Variable("effect", "categorical", DIRECTIONS).conditions
# Its `row_values`. A cell is a row's arm, level and status in one number.
FOR_HIGHER, FOR_LOWER, SCORE, INFORMATION, RATIO, CELL, BALANCING, WEIGHING, TILT = range(9)
ARMS = "control", "treated"
FEWEST_PATIENTS, FEWEST_EVENTS = 20, 5  # in an arm
BANDS = 64  # of prognosis, for two classes
Z_POWER = 0.84  # for a difference to show in four runs of five
_OF_A_SIDE = (
    *ARMS,
    *(f"cases_{arm}" for arm in ARMS),
    *(f"{name}{{}}{end}" for name in ("effect", "crude_effect") for end in ENDS),
    *(f"risk_{arm}{{}}{end}" for arm in ARMS for end in ENDS),
)


def _names(side: str) -> list[str]:
    return [name.format(side) if "{}" in name else name + side for name in _OF_A_SIDE]


@dataclass(frozen=True, eq=False)
class TreatmentEffect(HigherOrLower):
    """Until it is `fitted`, its table has the predictors too."""

    values: np.ndarray | None = None  # the unweighted `row_values`, by each row's place as given
    skew: float = 0.0  # the scores' third moment over their variance
    design_effect: float = 1.0
    allowed_for: Sequence[str] = ()
    unequal: Sequence[str] = ()  # the columns in which the arms differ by more than chance
    overall: Mapping[str, float] = field(default_factory=dict)  # once `summarised`

    fixed_conclusions, n_row_values = EFFECTS, TILT + 1
    family, subject = Family.GAUSSIAN, "a treatment's effect"
    measures, leading_measures, validated_measures = ("n", "coverage"), ("n",), ("n",)
    corrected_names = tuple(f"corrected_{n}{end}" for n in ("effect", "ratio") for end in ENDS)
    figure_names = (
        "covered", "rest", *_names(""), *_names("_rest"),
        *(f"effect_ratio{end}" for end in ENDS), "excess", "information", *corrected_names,
    )  # fmt: skip
    # A difference in effect is so hard to see that few tables could pass each part of a pair
    # at the level of the whole.
    judges_conditions_singly = True
    by_degree = MappingProxyType({})
    rate = effect = "effect"
    effect_axis, rule_panels = "farm.plot.arms:effect_axis", "farm.plot.arms:subgroup_panels"
    conclusion_colours = MappingProxyType({LOWER: 0, HIGHER: 1})
    page_macros = "treatment_effect.html"
    page_measures = (
        Shown("covered", "Covered", "count"),
        Shown("effect", "Effect", "ratio", either_way=True),
        Shown("effect_rest", "In the rest", "ratio", either_way=True),
    )
    further_measures = ("effect_low", "effect_high", "effect_rest_low", "effect_rest_high", "n")
    measured_on: ClassVar[str]  # what a ratio below 1 says is lower

    # What the two kinds supply

    @property
    @abstractmethod
    def event(self) -> str: ...

    @property
    @abstractmethod
    def n_levels(self) -> int: ...

    @abstractmethod
    def had_event(self) -> np.ndarray: ...

    @abstractmethod
    def null_model(self, rows: np.ndarray, weights: np.ndarray) -> RidgeFit: ...

    @abstractmethod
    def with_levels(self, prognosis: np.ndarray) -> tuple[Self, np.ndarray, np.ndarray]:
        """Itself; each row's level times 3, plus its status; and its relative hazard."""

    @abstractmethod
    def estimates(self, cells: Cells) -> Sequence[np.ndarray]:
        """The adjusted ratio, the crude one, and each arm's risk, all shaped (3, group)."""

    # Where it comes from

    @classmethod
    def check_study(cls, study: Study) -> None:
        super().check_study(study)
        if study.adjust:
            raise FarmError(
                "With a treatment, every column is allowed for already, so give no adjust "
                "(--adjust). --antecedent limits the columns that subgroups may name."
            )

    @staticmethod
    def _saved(totals: Mapping[str, Any]) -> dict[str, Any]:
        return {
            "overall": {name: float(value) for name, value in dict(totals["overall"]).items()},
            **{key: list(map(str, totals[key])) for key in ("allowed_for", "unequal")},
        }

    @staticmethod
    def unasked_columns(schema: Schema) -> list[str]:
        assert schema.arms is not None
        return [*filter(None, [schema.target, schema.time]), schema.arms.column]

    def totals(self) -> dict[str, Any]:
        overall = {name: v if np.isfinite(v) else str(v) for name, v in self.overall.items()}
        lists = {"allowed_for": list(self.allowed_for), "unequal": list(self.unequal)}
        return {"event": self.event, "overall": overall, **lists}

    @property
    def arms(self) -> Arms:
        assert self.schema.arms is not None
        return self.schema.arms

    @property
    def covariates(self) -> Sequence[str]:
        return list(dict.fromkeys([*self.allowed_for, *(k.column for k in self.arms.incomparable)]))

    def is_treated(self) -> np.ndarray:
        column = self.arms.column
        return self.arms.is_treated(self.schema[column], self.table.values[column])

    def balancing(self) -> np.ndarray:
        """The overlap weights, under which the arms are alike: each row's chance of the other."""
        return np.asarray(self.row_values(self.table)[BALANCING], float)

    def on(self, table: Table) -> Self:
        return replace(self, table=table).fitted()

    def fitted(self) -> Self:
        table, weights, treated = self.table, self.weights, self.is_treated()
        self._check_arms(treated, events := self.had_event())
        design_effect = table.design_effect
        with serial_algebra():
            allowed = allow_for_columns(table, treated, events, self.null_model, design_effect)
        information, total = allowed.information, weights @ allowed.information
        score = allowed.score - information * (weights @ allowed.score) / total
        levelled, levels, tilts = self.with_levels(allowed.prognosis)
        by_row = (
            2 * information + score,
            2 * information - score,
            score,
            information,
            score / np.maximum(information, 1e-30),
            treated * 3 * levelled.n_levels + levels,
            np.abs(treated - allowed.propensity),
            np.abs(allowed.contrast),
            tilts,
        )
        values = np.zeros((len(by_row), len(table.given)), np.float32)
        for some, each in zip(values, by_row, strict=True):
            some[table.places] = each
        return replace(
            levelled,
            values=values,
            skew=float(weights @ allowed.third_moment / total),
            design_effect=design_effect,
            allowed_for=allowed.used,
            unequal=allowed.unequal,
        )

    def _check_arms(self, treated: np.ndarray, events: np.ndarray) -> None:
        for label, side in (self.arms.control, ~treated), (self.arms.treated, treated):
            size, cases = self.weights @ side, self.weights @ (side & events)
            if size < FEWEST_PATIENTS or cases < FEWEST_EVENTS:
                raise FarmError(
                    f"Where {self.arms.named(label)} there are {size:,.0f} patients, and "
                    f"{cases:,.0f} with the event ({self.name} is {self.event}). To compare the "
                    f"arms, each needs at least {FEWEST_PATIENTS} patients and {FEWEST_EVENTS} "
                    "events."
                )

    def summarised(self, tiles: Tiles) -> Self:
        everyone = self.widened(self.of_everyone(tiles), self.design_effect)
        overall = {name: float(everyone[name][0]) for name in ("covered", *_names(""))}
        information = self.search_total(tiles) / 4
        needed = -NormalDist().inv_cdf(0.025 / max(tiles.first_conclusion, 1)) + Z_POWER
        visible = np.exp(min(2 * needed * (self.design_effect / information) ** 0.5, 50))
        overall |= {"information": information, "visible": float(visible)}
        return replace(self, values=None, overall=overall)

    # The search, and tests of chance

    def row_values(self, table: Table) -> np.ndarray:
        assert self.values is not None
        values = self.values.take(table.places, axis=1)
        if table.weights is not None:
            values[:RATIO] *= table.weights
        return values

    def as_searched(self, rules: RuleArrays, figures: Figures, is_first: np.ndarray) -> RuleArrays:
        sizes, whole = 4 * figures["information"], 4 * self.overall["information"]
        side_sums = np.full(len(rules.sides), whole / 2)
        side_sums[rules.antecedents] = sizes
        both = (sizes / 2 + np.where(is_first, 1, -1) * figures["excess"]).clip(0, sizes)
        return replace(rules, side_sums=side_sums, both=both, n_rows=whole)

    def tested_against(
        self, tiles: Tiles, consequents: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, int]:
        mass = tiles.first_conclusion + INFORMATION
        return *self.signs_and_columns(tiles, consequents, RATIO), mass

    def log_p_values(
        self, moments: np.ndarray, signs: np.ndarray, exact: bool, z: np.ndarray | None = None
    ) -> np.ndarray:
        """The scores are taken for tosses of a coin that has their variance and their skew."""
        share = float(np.clip((1 - self.skew) / 2, 0.02, 0.98))
        coin = 1.0, share, 1 / (share * (1 - share))
        return log_fisher(moments, signs, False, lambda *_: coin, z)

    def regressed(
        self, tiles: Tiles, conclusion: Sequence[int], known: Sequence[int]
    ) -> tuple[list[int], list[int]]:
        first = tiles.first_conclusion
        return [first + SCORE, *known], [first + INFORMATION, *known]

    # The figures of rules

    def measured(self, rules: RuleArrays, tiles: Tiles, t_norm: str) -> tuple[RuleArrays, Figures]:
        """No row bears a conclusion out or refutes it, so in sums over rows it holds in all."""
        first, n_rows = tiles.first_conclusion, tiles.rows.n_rows
        values = tiles.weight, first + SCORE, first + INFORMATION
        fired, excess, information = count_members(
            tiles.unweighted, rules.sides[rules.antecedents], T_NORMS[t_norm], tiles.n_jobs, values
        )
        side_sums = np.full(len(rules.sides), float(n_rows))
        side_sums[rules.antecedents] = fired
        precision = Precision.of(n_rows, t_norm, crisp=False)
        rules = replace(rules, side_sums=side_sums, both=fired, n_rows=n_rows, precision=precision)
        return rules, {"excess": excess, "information": information}

    def of_covered(self, groups: Groups, tiles: Tiles) -> Figures:
        shape = 2, self.n_levels, 3, len(Cells._fields)
        parts = [np.empty((2, len(_OF_A_SIDE), 0))]
        columns = tiles.first_conclusion + np.arange(CELL, TILT + 1)
        is_sampled = self.schema.weight_scale is not None
        for batch in even_slices(len(groups.covered), max(1, MOST_SUMS // int(np.prod(shape)))):
            progress("Comparing the arms", batch.start, len(groups.covered))
            known, numbers = (some := groups.take(batch)).distinct_known()
            places, covers, read = some.marking(np.vstack([some.covered, known]))
            work = partial(_cell_sums, covers, places, columns, groups.weight, is_sampled, shape)
            sums = tiles.rows.total(work, np.append(read, columns), tiles.n_jobs)
            covered, everyone = sums[: len(numbers)], sums[len(numbers) :][numbers]
            rest = rest_of(everyone, covered)
            parts.append(np.array([self._of_side(covered), self._of_side(rest)]))
        inside, outside = np.concatenate(parts, axis=2)
        figures = {
            "covered": inside[:2].sum(axis=0),
            "rest": outside[:2].sum(axis=0),
            **dict(zip([*_names(""), *_names("_rest")], [*inside, *outside], strict=True)),
        }
        ratios = self.ratios(figures, 1.0)
        return figures | {f"effect_ratio{e}": r for e, r in zip(ENDS, ratios, strict=True)}

    def _of_side(self, sums: np.ndarray) -> np.ndarray:
        cells = Cells(*np.ascontiguousarray(np.moveaxis(sums, -1, 0)))
        counts = cells.patients.sum(axis=(2, 3)).T, cells.patients[..., EVENT].sum(axis=2).T
        return np.vstack([*counts, *self.estimates(cells)])

    def ratios(self, figures: Figures, design_effect: float) -> np.ndarray:
        """The effect in the covered over that in the rest. Both are `widened` already."""
        inside, outside = (np.log(with_ends(figures, name)) for name in ("effect", "effect_rest"))
        reach = np.hypot(inside[2] - inside[0], outside[2] - outside[0])
        return np.asarray(np.exp(inside[0] - outside[0] + np.multiply.outer([0, -1, 1], reach)))

    def corrected(self, figures: Figures, optimism: np.ndarray, design_effect: float) -> Figures:
        """Of the two sides, that with the looser estimate has more part in a lucky contrast."""
        effects, ratios = with_ends(figures, "effect"), with_ends(figures, "effect_ratio")
        share = np.log(effects[2] / effects[0]) / np.log(ratios[2] / ratios[0])
        both = *LOG.less_optimism(effects, optimism * share), *LOG.less_optimism(ratios, optimism)
        return dict(zip(self.corrected_names, both, strict=True))

    def scale_of(self, name: str, figures: Figures) -> Scale:
        is_risk = name.startswith("risk_")
        return log_odds(figures[name.removeprefix("risk_")]) if is_risk else LOG

    def smallest_groups(self, figures: Figures) -> np.ndarray:
        return np.asarray(np.min([figures[a + s] for a in ARMS for s in ("", "_rest")], axis=0))

    # Words

    @property
    def roles(self) -> dict[str | None, str]:
        return {**super().roles, self.schema.time: "time", self.arms.column: "treatment"}

    def about_event(self) -> list[str]:
        arms = self.arms
        return [
            *self.about_overall(),
            f"The event: {self.name} is {self.event}. Treated: {arms.named(arms.treated)}. "
            f"Control: {arms.named(arms.control)}.",
        ]

    def about_overall(self) -> list[str]:
        if not (overall := self.overall):
            return []
        verdict = f"the {self.measured_on} is {self.verdict(overall)} with treatment"
        return [f"In all {self.counts_text(overall)}, {verdict}: {self.in_patients(overall)}."]

    @staticmethod
    def verdict(rule: Row, name: str = "effect") -> str:
        """What an effect's interval says, in words."""
        _, low, high = with_limits(rule, name)
        return "lower" if high < 1 else "higher" if low > 1 else "not clearly different"

    def overview(self) -> list[str]:
        overall, named = self.about_event()
        meaning = (
            f"The effect is the {self.ratio_name} of treated to control: "
            "the lower, the fewer events with treatment."
        )
        arms = (f"  {text}" for text in self.ratio_texts(self.overall))
        return [overall, *arms, f"{named} {meaning}", " ".join(self.about_rates())]

    def about_rates(self) -> list[str]:
        """What was done about confounding."""
        names, kinds = self.allowed_for, self.arms.incomparable
        said = [f"Ratios allow for {listing(names, len(names), 8)}."] if names else []
        if self.unequal:
            said.append(
                "The arms differ by more than chance in "
                f"{listing(self.unequal, len(self.unequal))}, so risks are weighted to compare "
                "like with like. Causes that were not measured may still bias the answer."
            )
        elif names:
            said.append("The arms differ in no column by more than chance.")
        else:
            said.append("No other column was allowed for.")
        if kinds:
            said.append(f"Left out, as all in one arm: those with {'; '.join(map(str, kinds))}.")
        return said

    def without_findings(self) -> list[str]:
        return [
            f"No subgroup stands out, so the overall {self.ratio_name} is the best estimate for "
            "all. That does not show that all respond alike: between two halves of these "
            f"patients, the {self.ratio_name}s would have to differ about "
            f"{self.overall['visible']:.2g}-fold to stand out four times in five."
        ]

    def about_thresholds(self, study: Study, support: Any) -> list[str]:
        if isinstance(support, dict):
            return ["a support chosen by how much the rows tell of the effect"]
        return super().about_thresholds(study, support)

    def conclusion_name(self, condition: Condition) -> str:
        return str(condition)

    @property
    def legend_title(self) -> str:
        return self.ratio_name

    def level_text(self, value: float) -> str:
        return "-" if np.isnan(value) else short_ratio(value)

    def interval_text(self, rule: Row, name: str) -> str:
        value, low, high = with_limits(rule, name)
        if np.isnan(value):
            return "unknown"
        if name.startswith("risk_"):
            return rate_text(value, low, high)
        return f"{self.level_text(value)} ({self.level_text(low)} to {self.level_text(high)})"

    def in_patients(self, rule: Row) -> str:
        return f"{self.ratio_name} {self.rate_text(rule)}"

    def against_rest(self, rule: Row) -> str:
        return f", against {self.interval_text(rule, 'effect_rest')} in the rest"

    def arm_text(self, rule: Row, arm: str) -> str:
        events, size = (round(rule[name]) for name in (f"cases_{arm}", arm))
        risk = self.interval_text(rule, f"risk_{arm}")
        counts = f"{with_noun(events, 'event')} in {with_noun(size, 'patient')}"
        return f"{counts}; {'weighted risk' if self.unequal else 'risk'} {risk}"

    def ratio_texts(self, rule: Row) -> list[str]:
        expected = (
            f"expect about {self.interval_text(rule, 'corrected_effect')} in new patients"
            if _is_corrected(rule)
            else ""
        )
        return [
            *filter(None, [expected]),
            *(f"{arm}: {self.arm_text(rule, arm)}" for arm in reversed(ARMS)),
            f"unadjusted {self.ratio_name} {self.interval_text(rule, 'crude_effect')}",
        ]

    def expected_text(self, rule: Row) -> str:
        return ""  # it leads the `ratio_texts`, to stand next to the effect

    def remarks(self, rule: Row) -> list[str]:
        here = self.verdict(rule, "corrected_effect" if _is_corrected(rule) else "effect")
        rest = self.verdict(rule, "effect_rest")
        way = f"in these patients the {self.measured_on} is {here} with treatment"
        return [
            f"{way}, as it is in the rest" if here == rest else f"{way}; in the rest it is {rest}"
        ]

    def figure_text(self, name: str, value: float) -> str:
        return self.level_text(value) if "effect" in name else super().figure_text(name, value)

    def table_cells(self, rule: Row) -> dict[str, str]:
        counts, risk = "{:,.0f} / {:,.0f}".format, "weighted risk" if self.unequal else "risk"
        return {
            **{f"events / {a}": counts(rule[f"cases_{a}"], rule[a]) for a in ARMS[::-1]},
            **{f"{risk}, {a}": self.interval_text(rule, f"risk_{a}") for a in ARMS[::-1]},
            f"{self.ratio_name} (95% CI)": self.rate_text(rule),
            "in the rest": self.interval_text(rule, "effect_rest"),
        }

    def effect_text(self, rule: Row) -> str:
        return f"{self.rate_text(rule)}\n{self.counts_text(rule)}"

    def scatter_axes(self) -> dict[str, str]:
        return {"coverage": "coverage (share of all rows)", "effect": self.ratio_name}

    def page_plots(self, rules: Any, table: Table, evaluation: Any, fewest: int) -> dict[str, Any]:
        return dict(resolve_name("farm.plot.arms:page_plots")(rules, table, fewest))


@dataclass(frozen=True, eq=False)
class EffectOnOdds(TreatmentEffect):
    event_class: str = ""
    offsets: np.ndarray = field(default_factory=lambda: np.empty(0))  # of the bands, once `fitted`

    ratio_name, measured_on, n_levels = "odds ratio", "risk", BANDS

    @classmethod
    def of(cls, table: Table, study: Study) -> Self:
        cls.check_study(study)
        name = str(table.schema.target)
        column = table.schema.columns.get(name)
        if not (column and column.is_categorical and len(column.categories) == 2):
            raise FarmError(
                f"With a treatment, the target needs two classes, and {name!r} has more values. "
                "Make a column of two classes from it, or give a time with --time."
            )
        event = Classes(table, np.array(column.categories, object)).positive(study.positive)
        return cls(table, event_class=column.categories[event or 0])

    @classmethod
    def from_json(cls, schema: Schema, study: Study, totals: Mapping[str, Any]) -> Self:
        return cls(no_rows(schema), event_class=str(totals["event"]), **cls._saved(totals))

    @property
    def event(self) -> str:
        return self.event_class

    def had_event(self) -> np.ndarray:
        code = self.schema[self.name].categories.index(self.event)
        return np.asarray(self.table.values[self.name] == code)

    def null_model(self, rows: np.ndarray, weights: np.ndarray) -> RidgeFit:
        return Logistic.start(self.had_event()[rows].astype(int), 2, weights)

    def with_levels(self, prognosis: np.ndarray) -> tuple[Self, np.ndarray, np.ndarray]:
        least, width = prognosis.min(), max(np.ptp(prognosis) / (BANDS - 1), 1e-9)
        cells = 3 * np.rint((prognosis - least) / width) + EVENT * self.had_event()
        return replace(self, offsets=least + width * np.arange(BANDS)), cells, np.ones(len(cells))

    def estimates(self, cells: Cells) -> Sequence[np.ndarray]:
        counts, sizes = cells.patients.sum(axis=2, keepdims=True), cells.effective.sum(axis=2)
        cases, total = sizes[..., EVENT].T.ravel(), sizes.sum(axis=2).T.ravel()
        risks = np.array([compute(f"confidence{e}", Counts(cases, total, cases, 1)) for e in ENDS])
        return [
            odds_ratios(cells.weighted, cells.tilted_squares, self.offsets),
            odds_ratios(counts, counts, np.zeros(1)),
            *np.hsplit(np.where(total > 0, risks, np.nan), 2),
        ]


@dataclass(frozen=True, eq=False)
class EffectOnHazard(TreatmentEffect):
    course: TimeToEvent = field(kw_only=True)  # of the same rows, whatever their arm

    ratio_name, measured_on = "hazard ratio", "hazard"

    @classmethod
    def of(cls, table: Table, study: Study) -> Self:
        cls.check_study(study)
        return cls(table, course=TimeToEvent.of(table, study))

    @classmethod
    def from_json(cls, schema: Schema, study: Study, totals: Mapping[str, Any]) -> Self:
        course = TimeToEvent.from_json(schema, study, totals)
        return cls(no_rows(schema), course=course, **cls._saved(totals))

    def totals(self) -> dict[str, Any]:
        return super().totals() | {"horizon": self.course.horizon}

    def fitted(self) -> Self:
        return TreatmentEffect.fitted(replace(self, course=self.course.on(self.table)))

    def summarised(self, tiles: Tiles) -> Self:
        return replace(super().summarised(tiles), course=replace(self.course, shared_hazard=None))

    def without_rows(self) -> Self:
        return replace(super().without_rows(), course=self.course.without_rows())

    def check_cohort(self, table: Table, fewest: int = 1) -> None:
        self.course.check_cohort(table, fewest)

    @property
    def event(self) -> str:
        return self.course.event

    @property
    def n_levels(self) -> int:
        return len(self.course.baseline.hazard)

    @cached_property
    def _steps(self) -> tuple[np.ndarray, np.ndarray]:
        return self.course.baseline.steps(self.course.times, self.course.status)

    def had_event(self) -> np.ndarray:
        return np.asarray(self._steps[1] == EVENT)

    def null_model(self, rows: np.ndarray, weights: np.ndarray) -> RidgeFit:
        return Cox.start(self._steps[0][rows], self._steps[1][rows], weights)

    def with_levels(self, prognosis: np.ndarray) -> tuple[Self, np.ndarray, np.ndarray]:
        return self, 3 * self._steps[0] + self._steps[1], np.exp(prognosis - prognosis.mean())

    def estimates(self, cells: Cells) -> Sequence[np.ndarray]:
        step = self.course.baseline.horizon_step
        crude = compared(cells.patients[:, 1], cells.patients[:, 0])[:3]
        risks = (risk_by(arm, step) for arm in cells.effective.swapaxes(0, 1))
        return [hazard_ratios(cells), crude, *risks]

    def about_rates(self) -> list[str]:
        competing = self.course.competing
        return [
            f"Risks are by {self.course.horizon:g} of {self.schema.time!r}.",
            *([f"Competing: {', '.join(sorted(competing))}."] if competing else []),
            *super().about_rates(),
        ]


def _is_corrected(rule: Row) -> bool:
    return bool(np.isfinite(rule.get("corrected_effect", np.nan)))


def _cell_sums(
    covers: list[Cover],
    places: np.ndarray,
    columns: np.ndarray,
    weight: int,
    is_sampled: bool,
    shape: tuple[int, ...],
    rows: TiledRows,
) -> np.ndarray:
    """The `Cells` of those in all the covers of each row of `places`, along the last axis."""
    cells, balancing, weighing, tilt = rows.degrees(columns).astype(float)
    weights = weights_of(rows, weight).astype(float)
    unit, tilted = weights if is_sampled else 1, weighing * tilt
    each = Cells(
        np.ones(len(cells)),
        balancing,
        unit * balancing**2,
        weighing,
        tilted,
        unit * weighing * tilted,
    )
    values, cells = np.column_stack(each) * weights[:, np.newaxis], cells.astype(np.int64)
    marks, sums = marked(covers, rows), np.zeros((len(places), *shape))
    for some in even_slices(len(places), MARKED_AT_ONCE):
        flat = sums[some].reshape(some.stop - some.start, -1, shape[-1])
        add_rows(flat, marks[places[some]].all(axis=1), cells, values, np.empty_like(cells))
    return sums
