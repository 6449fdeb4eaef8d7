"""`Outcome`: all that the rest of FARM asks of what rules conclude."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from math import erfc
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from farm.fuzzy.condition import Condition
from farm.fuzzy.vocabulary import Vocabulary
from farm.mining.candidates import Candidates
from farm.mining.rule_arrays import RuleArrays
from farm.outcomes.covers import Adjustment, Groups, Tiles, adjustments
from farm.outcomes.intervals import ENDS, LOG, Scale, log_odds, with_ends
from farm.schema.census import Census
from farm.schema.schema import Schema
from farm.schema.table import Table
from farm.stats.regression import Derivatives, Family, newton, newton_step
from farm.study import Study
from farm.wording import (
    Z_95,
    measure_text,
    percent,
    rate_text,
    ratio_text,
    short_ratio,
    with_limits,
)

ADJUSTED = ("adjusted_ratio", "adjusted_ratio_low", "adjusted_ratio_high", "adjusted_ratio_p")

CORRECTED = tuple(f"corrected_{name}{end}" for name in ("rate", "ratio") for end in ENDS)
ADJUSTING_RIDGE = 0.01  # keeps terms finite that others imply, or that hold no case
NEAR_TOP = 1e-3  # from where one more step of Newton's method lands on it
MOST_SPREAD = 4  # a standard error of a log ratio beyond which the rows do not bound it
Figures = dict[str, np.ndarray]  # by name, a value for each rule
Row = Mapping[str, Any]  # of a frame of rules
CountPieces = Callable[[Callable[..., Census]], Census]  # adds up over a table's pieces


class Predicted(NamedTuple):
    """A model's answer for some rows, in terms of its outcome's `classes`."""

    codes: np.ndarray
    probabilities: np.ndarray  # (row, class)
    scores: np.ndarray  # likewise, for ranking only


class Observed(NamedTuple):
    """The truth against which predictions are scored."""

    codes: np.ndarray
    weights: np.ndarray  # above 1 for a row that also stands for others whose truth is unknown
    records: Any = None  # whatever else this outcome's scores need of each row


class HeldOutRate(NamedTuple):
    """A figure by which `compare` judges rules on rows that took no part in mining them."""

    description: str
    sign: int  # 1 if more of it is better, and -1 if less
    conclusion: str | None  # of the rules that it pools, or None for all


class Shown(NamedTuple):
    """A measure that has a column in the page's table of rules."""

    name: str
    heading: str
    kind: str  # one of the `FORMATS` of the page's script
    either_way: bool = False  # whether low values are sought as well as high ones


@dataclass(frozen=True, eq=False)
class Outcome(ABC):
    """An outcome in the rows where it is known. Rules and plans keep it `without_rows`."""

    table: Table  # of its own columns

    # Conclusions that are no condition on a column, and so have no degree in a row. Where they
    # bear the target's name, this is a property, and `conclusions_about` gives them.
    fixed_conclusions: ClassVar[Sequence[Condition]] = ()
    n_row_values: ClassVar[int] = 0
    # Whether only a whole rule is corrected for all rules, and its parts for single conditions.
    judges_conditions_singly: ClassVar[bool] = False
    # Whether a group's variance can differ where its mean does not, which a test must allow for.
    has_free_spread: ClassVar[bool] = False
    family: ClassVar[Family]  # of the regression in which findings must add to one another
    subject: ClassVar[str]  # what it is, for a message

    measures: ClassVar[tuple[str, ...]]  # of the table of measures, those that apply to its rules
    leading_measures: ClassVar[tuple[str, ...]]  # the first columns of their frame
    leading_model_measures: ClassVar[tuple[str, ...]] = ()  # likewise, for a model's rules

    figure_names: ClassVar[tuple[str, ...]]  # of all that `measured` and `of_covered` add
    by_degree: ClassVar[Mapping[str, str]]  # measures in place of those, for rules that lack them
    ratio_name: ClassVar[str]  # of what a regression gives
    adjusted_names: ClassVar[tuple[str, ...]] = ADJUSTED  # that, given the adjusting columns
    corrected_names: ClassVar[tuple[str, ...]] = CORRECTED  # `rate` and that, less the optimism
    validated_measures: ClassVar[tuple[str, ...]]

    # Plots. Each function is named as "module:name", since plots come later in the flow of data.
    rate: ClassVar[str]  # the share of the covered who have it, with `_low`, `_high` and `_rest`
    effect: ClassVar[str]  # the measure that forest plots draw, with `_low` and `_high`
    effect_axis: ClassVar[str]  # as `farm.plot.forest_plot:rate_axis`
    rule_panels: ClassVar[str]  # under the forest plot, as `farm.plot.rules:rule_panels`

    conclusion_colours: ClassVar[Mapping[Condition, int]] = {}  # where no term gives one

    # The report's page
    page_macros: ClassVar[str]  # the Jinja file in this folder that has its words and its script
    page_measures: ClassVar[tuple[Shown, ...]]
    further_measures: ClassVar[tuple[str, ...]]  # for a rule's card, and the download

    # Where it comes from

    @classmethod
    @abstractmethod
    def of(cls, table: Table, study: Study) -> Self:
        """That which a table's schema names. It refuses options that do not apply to it."""

    @classmethod
    @abstractmethod
    def from_json(cls, schema: Schema, study: Study, totals: Mapping[str, Any]) -> Self:
        """Without rows, from what `totals` gave."""

    @classmethod
    def conclusions_about(cls, schema: Schema) -> Sequence[Condition]:
        """Its `fixed_conclusions`, for a saved file that is still being read."""
        return cls.fixed_conclusions

    @staticmethod
    def unasked_columns(schema: Schema) -> list[str]:
        """Its columns about which no condition asks, so that a file must describe them."""
        return []

    @abstractmethod
    def totals(self) -> dict[str, Any]:
        """The figures of all rows that `summarised` found, for a saved file."""

    @abstractmethod
    def summarised(self, tiles: Tiles) -> Self:
        """With the figures of all these rows, beside which a rule's are read."""

    def fitted(self) -> Self:
        """With whatever baseline it takes from its own rows."""
        return self

    def fitted_to_census(self, census: Census) -> Self:
        """Likewise, where the table is never whole, and its columns' own counts are enough."""
        return self

    def fitted_in_pieces(self, count: CountPieces) -> Self:
        """Likewise, where that takes another pass."""
        return self

    @property
    def covariates(self) -> Sequence[str]:
        """Other columns that `on` uses, where a table has them."""
        return ()

    def on(self, table: Table) -> Self:
        """The same outcome in other rows."""
        return replace(self, table=table.only(table.schema.outcome)).fitted()

    def check_cohort(self, table: Table, fewest: int = 1) -> None:  # noqa: B027
        """Refuse rows of which fewer than `fewest` could tell its figures."""

    # Its rows

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return replace(self, table=self.table[rows])

    @property
    def schema(self) -> Schema:
        return self.table.schema

    @property
    def name(self) -> str:
        return str(self.schema.target)

    @property
    def weights(self) -> np.ndarray:
        return self.table.row_weights

    def without_rows(self) -> Self:
        return replace(self, table=no_rows(self.schema))

    # The search for rules

    def has_degree(self, condition: Condition) -> bool:
        return condition not in self.fixed_conclusions

    def row_values(self, table: Table) -> np.ndarray:
        """What it sums beside the conclusions' degrees, weighted and shaped (value, row)."""
        return np.empty((0, len(table)), np.float32)

    @abstractmethod
    def antecedent_sums(
        self, tiles: Tiles, concluded: list[int], study: Study, candidates: Candidates, n_jobs: int
    ) -> np.ndarray:
        """Of antecedents alone, and then with each conclusion."""

    @abstractmethod
    def search_total(self, tiles: Tiles) -> float:
        """The whole of which those sums are parts."""

    @abstractmethod
    def search_support(self, share_of_rows: np.ndarray) -> np.ndarray:
        """A threshold on those sums that loses no rule with this support."""

    def as_searched(self, rules: RuleArrays, figures: Figures, is_first: np.ndarray) -> RuleArrays:
        """Measured rules with the sums by which the search ranked them.

        `is_first` says of each whether it has the first of the `fixed_conclusions`.
        """
        return rules

    # Tests of chance

    @abstractmethod
    def tested_against(
        self, tiles: Tiles, consequents: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, int]:
        """Each test's direction, the columns whose product it is about, and that of rows' mass."""

    @abstractmethod
    def log_p_values(
        self, moments: np.ndarray, signs: np.ndarray, exact: bool, z: np.ndarray | None = None
    ) -> np.ndarray:
        """One-sided, from the `moments` of those columns, and any `z` against another baseline."""

    @abstractmethod
    def regressed(
        self, tiles: Tiles, conclusion: Sequence[int], known: Sequence[int]
    ) -> tuple[list[int], list[int]]:
        """The columns whose products are a regression's response, and its mass or exposure."""

    def additive_column(self, tiles: Tiles) -> int | None:
        """Where that response is not on the scale on which effects should add: one that is."""
        return None

    def risk_sets(self, tiles: Tiles) -> tuple[int, np.ndarray] | None:
        """Where that exposure is a cumulative hazard: a column of codes, and its value for each."""
        return None

    @abstractmethod
    def event_conclusion(self, tiles: Tiles, conclusions: Sequence[Condition]) -> int:
        """Of two conclusions, the place of the one that a tie goes to."""

    # The figures of rules

    def measured(self, rules: RuleArrays, tiles: Tiles, t_norm: str) -> tuple[RuleArrays, Figures]:
        """The rules with sums over rows, and the figures that do not follow from those."""
        return rules, {}

    @abstractmethod
    def of_covered(self, groups: Groups, tiles: Tiles) -> Figures:
        """`covered`, `cases`, `rest`, and estimates. A group with no condition holds everyone."""

    def derivatives(self, model: Adjustment, tiles: Tiles, coefficients: np.ndarray) -> Derivatives:
        """Of the regression that gives its `ratio_name`, unless it is `adjusted` in another way."""
        raise NotImplementedError

    @abstractmethod
    def ratios(self, figures: Figures, design_effect: float) -> np.ndarray:
        """Its `ratio_name` of the covered against the rest, and that interval, shaped (3, rule)."""

    def smallest_groups(self, figures: Figures) -> np.ndarray:
        """For each rule, the fewest patients of whom it tells something."""
        return np.asarray(np.minimum(figures["covered"], figures["rest"]))

    def scale_of(self, name: str, figures: Figures) -> Scale:
        """That on which a figure's interval is symmetric."""
        return log_odds(figures["covered"]) if name == self.rate else LOG

    def widened(self, figures: Figures, design_effect: float) -> Figures:
        """For rows that belong together, and so have that many times the variance."""
        wider = dict(figures)
        for name in (name for name in figures if f"{name}_low" in figures):
            ends = self.scale_of(name, figures).widened(with_ends(figures, name), design_effect)
            wider |= zip((name + end for end in ENDS), ends, strict=True)
        return wider

    def corrected(self, figures: Figures, optimism: np.ndarray, design_effect: float) -> Figures:
        """Its figures, from each rule's optimism in standard errors, with its effect's sign."""
        covered, rest = figures["covered"], figures["rest"]
        rates = with_ends(figures, self.rate)
        ratios = self.ratios(figures, design_effect)
        if (adjusted := self.adjusted_names[0]) in figures:
            ratios = with_ends(figures, adjusted)
        # The rest have their part in a lucky contrast, the more so the fewer they are.
        of_covered = optimism * np.sqrt(rest / np.maximum(rest + covered, 1e-300))
        rates = self.scale_of(self.rate, figures).less_optimism(rates, of_covered)
        ratios = self.scale_of(adjusted, figures).less_optimism(ratios, optimism)
        return dict(zip(self.corrected_names, [*rates, *ratios], strict=True))

    def adjusted(self, groups: Groups, adjusting: np.ndarray, tiles: Tiles) -> np.ndarray:
        """Each group's `ADJUSTED`: Wald's interval, and a one-sided score test."""
        penalties, found = np.r_[np.full(len(adjusting) + 1, ADJUSTING_RIDGE), 1e-6], []
        held, null = np.r_[penalties[:-1], 1e12], np.zeros(len(penalties))
        for model, concluded in zip(adjustments(groups, adjusting), groups.concluded, strict=True):
            derivatives = _remembered(partial(self.derivatives, model, tiles))
            null = newton(derivatives, null, held, NEAR_TOP).coefficients  # with a ratio of 1
            first = newton_step(derivatives(null), null, penalties)
            top = newton(derivatives, null, penalties, NEAR_TOP)
            (step, error), (beta, spread) = (
                ((fit.coefficients + fit.step)[-1], fit.covariance[-1, -1] ** 0.5)
                for fit in (first, top)
            )
            logs = beta + Z_95 * spread * np.array([0, -1, 1])
            if spread > MOST_SPREAD:  # one side has no case, so the first step gives the one limit
                limit = step - np.sign(step) * Z_95 * error
                logs = np.array([np.inf, limit, np.inf] if step > 0 else [-np.inf, -np.inf, limit])
            z = self.tested_against(tiles, concluded[np.newaxis])[0][0] * step / error
            found.append(
                [*np.exp(logs), erfc(z / 2**0.5) / 2] if error < MOST_SPREAD else [np.nan] * 4
            )
        return np.reshape(found, (-1, len(ADJUSTED))).T

    def held_out_rates(self, conclusions: Sequence[Condition]) -> dict[str, HeldOutRate]:
        """Hits over chances, given the target's terms. With none, there is no comparison."""
        return {}

    def hits_and_chances(
        self, table: Table, fired: np.ndarray, confirmed: Callable[[], np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Shaped (row, rule), from the degrees of antecedents and of whole rules."""
        return confirmed(), fired

    def can_be_modelled(self, vocabulary: Vocabulary) -> bool:
        """Only a `Predictable` can."""
        return False

    # Words

    @property
    def roles(self) -> dict[str | None, str]:
        """Of its columns."""
        return {self.schema.target: "target"}

    @property
    def event(self) -> str | None:
        """The value that is the event, where results rest on that choice."""
        return None

    def about_event(self) -> list[str]:
        """Lines that say which it is."""
        return []

    def overview(self) -> list[str]:
        """The same with its `totals`, above mined rules."""
        return self.about_event()

    def without_findings(self) -> list[str]:
        """What is left to say where no rule stands out."""
        return []

    def about_rates(self) -> list[str]:
        """Sentences without which a rule's `rate` cannot be read."""
        return []

    @abstractmethod
    def about_thresholds(self, study: Study, support: Any) -> list[str]:
        """Those of a search, whose `support` is one number or one for each conclusion."""
        return [f"support {support:.3g}{' (chosen)' if study.min_support is None else ''}"]

    @abstractmethod
    def conclusions(self) -> Mapping[str, float | None]:
        """Under which findings are listed, each with its rows unless it has no degree."""

    def conclusion_name(self, condition: Condition) -> str:
        """As it stands in a legend, under `legend_title`."""
        return condition.term or condition.column

    @property
    def legend_title(self) -> str | None:
        return self.schema.target

    def counts_text(self, rule: Row) -> str:
        return f"{rule['cases']:,.0f} of {rule['covered']:,.0f}"

    def level_text(self, value: float) -> str:
        """One value of its `rate`."""
        return percent(value)

    def figure_text(self, name: str, value: float) -> str:
        """Any measure, in a table."""
        return measure_text(name, value)

    def interval_text(self, rule: Row, name: str) -> str:
        """Any estimate, with its interval."""
        return (rate_text if name == self.rate else ratio_text)(*with_limits(rule, name))

    def rate_text(self, rule: Row) -> str:
        return self.interval_text(rule, self.rate)

    def in_patients(self, rule: Row) -> str:
        """Such as "41 of 61, 67% (55 to 78)"."""
        return f"{self.counts_text(rule)}, {self.rate_text(rule)}"

    def against_rest(self, rule: Row) -> str:
        rest = rule.get(f"{self.rate}_rest", np.nan)
        return "" if np.isnan(rest) else f", against {self.level_text(rest)} in the rest"

    def ratio_texts(self, rule: Row) -> list[str]:
        """How the covered compare with the rest."""
        if np.isnan(rule.get("adjusted_ratio", np.nan)):
            return []
        return [f"adjusted {self.ratio_name} {ratio_text(*with_limits(rule, 'adjusted_ratio'))}"]

    def expected_text(self, rule: Row) -> str:
        """What is left of its first ratio, or else of its rate, without the luck of the search."""
        has_ratio = bool(self.ratio_texts(rule))
        if not np.isfinite(value := rule.get(self.corrected_names[3 * has_ratio], np.nan)):
            return ""
        return short_ratio(value) if has_ratio else self.level_text(value)

    def remarks(self, rule: Row) -> list[str]:
        """What a reader must know beside a rule's figures."""
        difference = rule[self.rate] - rule.get(f"{self.rate}_rest", np.nan)
        is_reversed = difference * (rule.get("adjusted_ratio", np.nan) - 1) < 0
        reversal = (
            f"the {self.rate}s are unadjusted; the effect reverses once like is compared with like"
        )
        return [reversal] if is_reversed else []

    def table_cells(self, rule: Row) -> dict[str, str]:
        """A rule's figures in a table for a paper, by their headings."""
        cells = {
            "cases / patients": f"{rule['cases']:,.0f} / {rule['covered']:,.0f}",
            f"{self.rate} (95% CI)": self.rate_text(rule),
            "in the rest": percent(rule.get(f"{self.rate}_rest", np.nan)),
        }
        if np.isnan(rule.get("adjusted_ratio", np.nan)):
            return cells
        adjusted = ratio_text(*with_limits(rule, "adjusted_ratio"))
        return cells | {f"adjusted {self.ratio_name} (95% CI)": adjusted}

    def effect_drawn(self, rules: Sequence[Row]) -> str:
        """The estimate that a forest plot draws of these rules."""
        return self.effect

    def effect_text(self, rule: Row) -> str:
        """Beside its line in a forest plot."""
        return "\n".join([self.in_patients(rule), *self.ratio_texts(rule)])

    # Plots and the page

    @abstractmethod
    def scatter_axes(self) -> dict[str, str]:
        """The two measures by which rules are points, with their axes' labels."""

    @abstractmethod
    def page_plots(self, rules: Any, table: Table, evaluation: Any, fewest: int) -> dict[str, Any]:
        """By the names that its macros use, functions that each draw one more figure."""


def _remembered(work: Callable[[np.ndarray], Derivatives]) -> Callable[[np.ndarray], Derivatives]:
    """So that the same coefficients take one pass."""
    by_bytes = lru_cache(2)(lambda key: work(np.frombuffer(key)))
    return lambda coefficients: by_bytes(coefficients.tobytes())


_NO_CELLS = pd.DataFrame()


def no_rows(schema: Schema) -> Table:
    """A table of the outcome's columns that says what they mean, and holds no patient."""
    schema = schema.only(schema.outcome)
    return Table(schema, dict.fromkeys(schema.columns, np.empty(0)), _NO_CELLS)
