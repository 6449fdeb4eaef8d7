"""`Outcome`: all that the rest of FARM asks of what is concluded or predicted."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import erfc
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from farm.errors import FarmError
from farm.fuzzy.condition import Condition
from farm.fuzzy.vocabulary import Vocabulary
from farm.mining.candidates import Candidates, padded
from farm.mining.rule_arrays import RuleArrays
from farm.outcomes.covers import Adjustment as Adjustment
from farm.outcomes.covers import Cover as Cover
from farm.outcomes.covers import Groups as Groups
from farm.outcomes.covers import Tiles as Tiles
from farm.outcomes.covers import marked as marked
from farm.outcomes.covers import weights_of as weights_of
from farm.outcomes.intervals import ENDS as ENDS
from farm.outcomes.intervals import LOG, Scale, log_odds, with_ends
from farm.registry import Entry
from farm.render import Document
from farm.schema.census import Census
from farm.schema.schema import Schema
from farm.schema.table import Table, sample_rows
from farm.stats.regression import Derivatives, Family, RidgeFit, newton, newton_step
from farm.study import Study
from farm.wording import Z_95, percent, rate_text, ratio_text, with_limits

ADJUSTED = ("adjusted_ratio", "adjusted_ratio_low", "adjusted_ratio_high", "adjusted_ratio_p")

CORRECTED = tuple(f"corrected_{name}{end}" for name in ("rate", "ratio") for end in ENDS)
ADJUSTING_RIDGE = 0.01  # keeps terms finite that others imply, or that hold no case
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

    # Conclusions that are no condition on a column, and so have no degree in a row.
    fixed_conclusions: ClassVar[Sequence[Condition]] = ()
    n_row_values: ClassVar[int] = 0
    family: ClassVar[Family]  # of the regression in which findings must add to one another
    subject: ClassVar[str]  # what it is, for a message
    y_wanted: ClassVar[str]  # what `fit` takes for it, likewise

    measures: ClassVar[tuple[str, ...]]  # of the table of measures, those that apply to its rules
    leading_measures: ClassVar[tuple[str, ...]]  # the first columns of their frame
    leading_model_measures: ClassVar[tuple[str, ...]]  # likewise, for a model's rules
    figure_names: ClassVar[tuple[str, ...]]  # of all that `measured` and `of_covered` add
    by_degree: ClassVar[Mapping[str, str]]  # measures in place of those, for rules that lack them
    ratio_name: ClassVar[str]  # of what a regression gives
    validated_measures: ClassVar[tuple[str, ...]]

    models: ClassVar[Mapping[str, Entry]]
    usual_models: ClassVar[tuple[str, ...]]
    risk_model: ClassVar[str]  # for risk groups
    model_noun: ClassVar[str]
    additive_model: ClassVar[str]  # "module:class" of the model whose weighted rules add up
    raising_conclusion: ClassVar[int]  # of two, the one for which a model's single score is high
    metrics: ClassVar[tuple[str, ...]]
    ranking_metric: ClassVar[str]  # of those, the one that is 0.5 by chance
    leading_answer: ClassVar[str]  # the first of a model's `answers`
    unbounded_answers: ClassVar[tuple[str, ...]] = ()  # the numbers among them that are no shares
    model_columns: ClassVar[Mapping[str, str]]  # measures beside a model's weights, with formats

    # Plots. Each function is named as "module:name", since plots come later in the flow of data.
    rate: ClassVar[str]  # the share of the covered who have it, with `_low`, `_high` and `_rest`
    effect: ClassVar[str]  # the measure that forest plots draw, with `_low` and `_high`
    effect_axis: ClassVar[str]  # as `farm.plot.forest_plot:rate_axis`
    rule_panels: ClassVar[str]  # under the forest plot, as `farm.plot.rules:rule_panels`
    evaluation_plot: ClassVar[str]  # the fourth of an evaluation's figure
    conclusion_colours: ClassVar[Mapping[Condition, int]] = {}  # where no term gives one

    # The report's page
    page_macros: ClassVar[str]  # the Jinja file in this folder that has its words and its script
    page_measures: ClassVar[tuple[Shown, ...]]
    further_measures: ClassVar[tuple[str, ...]]  # for a rule's card, and the download
    page_rivals: ClassVar[Mapping[str, str]]  # of `models`, by their titles; a regression first

    # Where it comes from

    @classmethod
    @abstractmethod
    def of(cls, table: Table, study: Study) -> Self:
        """That which a table's schema names. It refuses options that do not apply to it."""

    @classmethod
    def to_predict(cls, table: Table, study: Study) -> Self:
        """The same, as models are given it."""
        return cls.of(table, study).fitted()

    @classmethod
    @abstractmethod
    def of_y(cls, y: Any, study: Study) -> tuple[Self, np.ndarray]:
        """From what `fit` takes; and whether it is known in each row."""

    @classmethod
    @abstractmethod
    def from_json(cls, schema: Schema, study: Study, totals: Mapping[str, Any]) -> Self:
        """Without rows, from what `totals` gave."""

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

    def fitted_in_pieces(self, count: CountPieces) -> Self:
        """Likewise, from a table that is never whole."""
        return self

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

    def among(self, rows: np.ndarray) -> Self:
        """As if the other rows had never been given."""
        return self[rows]

    def to_fit(self, predictors: Table) -> Self:
        """With the weights and the source of the same rows' predictors."""
        table = replace(self.table, weights=predictors.weights, declared=predictors.declared)
        return replace(self, table=table).fitted()

    def beside(self, predictors: Table) -> Table:
        """One table of both."""
        columns, theirs = {**predictors.schema.columns, **self.schema.columns}, predictors.schema
        schema = replace(
            self.schema, columns=columns, left_out=theirs.left_out, weight=theirs.weight
        )
        return replace(predictors, schema=schema, values={**predictors.values, **self.table.values})

    def sample(self, most: int) -> np.ndarray:
        return sample_rows(len(self), most)

    # The search for rules

    @property
    @abstractmethod
    def conditions(self) -> Sequence[Condition]:
        """Those that a model's rule may conclude."""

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

    @abstractmethod
    def derivatives(self, model: Adjustment, tiles: Tiles, coefficients: np.ndarray) -> Derivatives:
        """Of the regression that gives its `ratio_name`."""

    @abstractmethod
    def ratios(self, figures: Figures, design_effect: float) -> np.ndarray:
        """Its `ratio_name` of the covered against the rest, and that interval, shaped (3, rule)."""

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
        """`CORRECTED`, from each rule's optimism in standard errors, with its effect's sign."""
        covered, rest = figures["covered"], figures["rest"]
        rates = with_ends(figures, self.rate)
        ratios = self.ratios(figures, design_effect)
        if ADJUSTED[0] in figures:
            ratios = np.array([figures[name] for name in ADJUSTED[:3]])
        # The rest have their part in a lucky contrast, the more so the fewer they are.
        of_covered = optimism * np.sqrt(rest / np.maximum(rest + covered, 1e-300))
        rates = self.scale_of(self.rate, figures).less_optimism(rates, of_covered)
        ratios = self.scale_of(ADJUSTED[0], figures).less_optimism(ratios, optimism)
        return dict(zip(CORRECTED, [*rates, *ratios], strict=True))

    def adjusted(self, groups: Groups, adjusting: np.ndarray, tiles: Tiles) -> np.ndarray:
        """Each group's `ADJUSTED`: Wald's interval, and a one-sided score test."""
        penalties, found = np.r_[np.full(len(adjusting) + 1, ADJUSTING_RIDGE), 1e-6], []
        held, null = np.r_[penalties[:-1], 1e12], np.zeros(len(penalties))
        for covered, known, concluded in zip(*groups[:3], strict=True):
            members = padded([side[side >= 0].tolist() for side in (covered, known, concluded)])
            places, covers, read = groups.marking(members)
            model = Adjustment(
                covers, places, adjusting, groups.weight, np.union1d(read, adjusting)
            )
            derivatives = partial(self.derivatives, model, tiles)
            null = newton(derivatives, null, held, 1e-6).coefficients  # which holds the ratio at 1
            first = newton_step(derivatives(null), null, penalties)
            top = newton(derivatives, null, penalties, 1e-6)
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

    @abstractmethod
    def hits_and_chances(
        self, table: Table, fired: np.ndarray, confirmed: Callable[[], np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Shaped (row, rule), from the degrees of antecedents and of whole rules."""

    @abstractmethod
    def held_out_rates(self, conclusions: Sequence[Condition]) -> dict[str, HeldOutRate]:
        """Those hits over those chances, given the target's terms."""

    # Models and their scores

    @property
    @abstractmethod
    def classes(self) -> np.ndarray:
        """By which folds are stratified, and of which models give probabilities."""

    @property
    @abstractmethod
    def codes(self) -> np.ndarray:
        """Each row's place in `classes`."""

    @abstractmethod
    def needed_sizes(self) -> np.ndarray:
        """The rows of each class; infinite for one that a training fold can do without."""

    @abstractmethod
    def positive(self, given: object = None) -> int | None:
        """The event's place in `classes`, unless there is none."""

    @abstractmethod
    def null_model(self, rows: np.ndarray, ridge: float = 0.0, as_whole: bool = False) -> RidgeFit:
        """A fit with no rule. `as_whole` makes up for the classes that a sample has thinned."""

    @abstractmethod
    def as_y(self, native: bool) -> Any:
        """As `fit` takes it: that of FARM's `native` estimators, or of any other."""

    @property
    def parameters(self) -> dict[str, Any]:
        """What an estimator must be told beside `y`."""
        return {}

    @abstractmethod
    def predicted(self, model: Any, X: Any) -> Predicted:
        """By any fitted model that follows scikit-learn's or scikit-survival's conventions."""

    @abstractmethod
    def observed(self) -> Observed: ...

    @abstractmethod
    def prediction_columns(self, observed: Observed, predicted: Predicted) -> dict[str, Any]:
        """Held-out predictions beside the truth, for a frame."""

    @staticmethod
    @abstractmethod
    def answers(model: Any, table: Table) -> dict[str, Any]:
        """What one of FARM's models says of new rows, for a frame."""

    @staticmethod
    @abstractmethod
    def risk_events(classes: np.ndarray) -> list[Any]:
        """For each class, what risk groups cut: its probability or, for None, a model's score."""

    def can_be_modelled(self, vocabulary: Vocabulary) -> bool:
        return True

    def confusion(self, actual: np.ndarray, predicted: np.ndarray) -> pd.DataFrame:
        raise FarmError(
            f"With {self.subject}, no class is predicted: there is no confusion matrix."
        )

    # Words

    @property
    def roles(self) -> dict[str | None, str]:
        """Of its columns."""
        return {self.schema.target: "target"}

    def about_event(self) -> list[str]:
        """Lines that say which value is the event, where results rest on that choice."""
        return []

    def overview(self) -> list[str]:
        """The same with its `totals`, above mined rules."""
        return self.about_event()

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

    def rate_text(self, rule: Row) -> str:
        return rate_text(*with_limits(rule, self.rate))

    def in_patients(self, rule: Row) -> str:
        """Such as "41 of 61, 67% (55 to 78)"."""
        return f"{self.counts_text(rule)}, {self.rate_text(rule)}"

    def against_rest(self, rule: Row) -> str:
        rest = rule.get(f"{self.rate}_rest", np.nan)
        return "" if np.isnan(rest) else f", against {percent(rest)} in the rest"

    def ratio_texts(self, rule: Row) -> list[str]:
        """How the covered compare with the rest."""
        if np.isnan(rule.get("adjusted_ratio", np.nan)):
            return []
        return [f"adjusted {self.ratio_name} {ratio_text(*with_limits(rule, 'adjusted_ratio'))}"]

    def remarks(self, rule: Row) -> list[str]:
        """What a reader must know beside a rule's figures."""
        difference = rule[self.rate] - rule.get(f"{self.rate}_rest", np.nan)
        is_reversed = difference * (rule.get("adjusted_ratio", np.nan) - 1) < 0
        reversal = (
            f"the {self.rate}s are unadjusted; the effect reverses once like is compared with like"
        )
        return [reversal] if is_reversed else []

    def effect_drawn(self, rules: Sequence[Row]) -> str:
        """The estimate that a forest plot draws of these rules."""
        return self.effect

    def effect_text(self, rule: Row) -> str:
        """Beside its line in a forest plot."""
        return "\n".join([self.in_patients(rule), *self.ratio_texts(rule)])

    def held_out_sections(self, held_out: Mapping[str, Any]) -> Document:
        """What follows the scores, from each model's `Predictions`."""
        return []

    @abstractmethod
    def short_event(self, positive: int) -> str:
        """For a plot's title."""

    @abstractmethod
    def event_text(self, positive: int) -> str:
        """What the target is, where the event has come."""

    @abstractmethod
    def about_scores(self, positive: int | None) -> str:
        """A sentence that says what a model's scores are of."""

    # Plots and the page

    @abstractmethod
    def scatter_axes(self) -> dict[str, str]:
        """The two measures by which rules are points, with their axes' labels."""

    @abstractmethod
    def page_plots(self, rules: Any, table: Table, evaluation: Any, fewest: int) -> dict[str, Any]:
        """By the names that its macros use, functions that each draw one more figure."""

    @abstractmethod
    def page_model(self, model: Any, table: Table, evaluation: Any, fewest: int) -> dict[str, Any]:
        """What its script needs of a model, beside the rules, to answer for a typed patient."""


_NO_CELLS = pd.DataFrame()


def no_rows(schema: Schema) -> Table:
    """A table of the outcome's columns that says what they mean, and holds no patient."""
    schema = schema.only(schema.outcome)
    return Table(schema, dict.fromkeys(schema.columns, np.empty(0)), _NO_CELLS)
