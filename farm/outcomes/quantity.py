"""A quantity: rules conclude that its value is higher or lower.

The search takes a row's rank, from 0 to 1, and 1 less that as two classes. The tests are thus
Wilcoxon's, and hold however skewed the values are. They allow for a group's greater spread, as
Welch's does. The figures are in the quantity's own units.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import erfc
from pkgutil import resolve_name
from types import MappingProxyType
from typing import Any, Self

import numpy as np
import pandas as pd

from farm.errors import FarmError
from farm.fuzzy.condition import Condition, Variable
from farm.mining.backends.rows import TiledRows, count_members
from farm.mining.counting import T_NORMS
from farm.mining.measures import Precision
from farm.mining.rule_arrays import RuleArrays
from farm.outcomes.base import Figures, HeldOutRate, Observed, Predicted, Row, Shown, no_rows
from farm.outcomes.covers import Adjustment, Groups, Tiles, adjustments
from farm.outcomes.distribution import FIGURES, N_COLUMNS, Cumulants, Distribution
from farm.outcomes.higher_or_lower import DIRECTIONS, HigherOrLower
from farm.outcomes.intervals import ENDS, PLAIN, Scale, with_ends
from farm.outcomes.predictable import Predictable
from farm.registry import REGRESSORS, USUAL_REGRESSORS
from farm.schema.census import Census, tally
from farm.schema.column import Column
from farm.schema.schema import Schema
from farm.schema.table import Table, tell_unknown
from farm.stats.fisher import as_shares, log_fisher
from farm.stats.regression import Family, LeastSquares, RidgeFit
from farm.study import Study
from farm.wording import amount_text, measure_text, percent, with_limits

# Its `row_values`: the rank and 1 less it, both weighted; the rank; the value, standardised; and
# then those of its distribution.
ABOVE, BELOW, RANK, STANDARD, FIRST_KEPT = range(5)
ADJUSTED = tuple(f"adjusted_difference{end}" for end in (*ENDS, "_p"))
CORRECTED = tuple(f"corrected_{name}{end}" for name in ("mean", "difference") for end in ENDS)
FARTHEST_SEARCHED = 3.0  # standard deviations of the residuals
TOTALS = "mean", "median", "precision"


@dataclass(frozen=True, eq=False)
class Quantity(HigherOrLower, Predictable):
    fitted_to: Distribution | None = None  # once `fitted`
    mean: float = np.nan  # of all rows
    median: float = np.nan
    precision: float = np.nan  # figures are written to the place of its third digit

    n_row_values, family, has_free_spread = FIRST_KEPT + N_COLUMNS, Family.BINOMIAL, True
    subject, y_wanted = "a quantity", "needs y as one number for each row"
    measures, leading_measures = ("n", "coverage"), ("n",)
    figure_names, ratio_name = (*FIGURES, *ADJUSTED, *CORRECTED), "difference"
    adjusted_names, corrected_names = ADJUSTED, CORRECTED
    by_degree, validated_measures = MappingProxyType({}), ("n",)
    models, usual_models = REGRESSORS, USUAL_REGRESSORS
    risk_model, model_noun = "fuzzy", "model"
    additive_model, raising_conclusion = "farm.models.score_model:RegressionModel", 0
    metrics, calibration_metrics = ("r2", "rmse", "mae"), ("slope", "bias")
    ranking_metric, chance_score = "r2", 0.0
    no_event = "That is for classes or a time to an event, and the target is a quantity."
    leading_answer = "predicted"
    leading_model_measures = leading_measures
    model_columns = MappingProxyType({"n": ",.0f"})
    rate, effect, effect_axis = "mean", "difference", "farm.plot.forest_plot:difference_axis"
    rule_panels = "farm.plot.rules:rule_panels"
    evaluation_curves = MappingProxyType({"calibration": "farm.plot.evaluation:mean_calibration"})
    evaluation_plot = "farm.plot.evaluation:actual_by_predicted"
    page_macros = "quantity.html"
    page_rivals = MappingProxyType({"ridge regression": "ridge", "decision tree": "tree"})
    page_measures = (
        Shown("covered", "Covered", "count"),
        Shown("mean", "Mean", "amount", either_way=True),
        Shown("difference", "Difference", "amount", either_way=True),
    )
    further_measures = ("n", "mean_low", "mean_high", "median", "difference_low", "difference_high")

    @classmethod
    def of(cls, table: Table, study: Study) -> Self:
        return cls(table.only(table.schema.outcome))

    @classmethod
    def of_values(cls, name: str, values: np.ndarray) -> Self:
        schema = Schema({name: Column(name, "numeric")}, target=name)
        return cls(Table(schema, {name: values}, pd.DataFrame(index=range(len(values)))))

    @classmethod
    def of_y(cls, y: Any, study: Study) -> tuple[Self, np.ndarray]:
        if isinstance(y, Table):
            return cls.of(y, study), np.ones(len(y), bool)
        name = "target" if getattr(y, "name", None) is None else str(y.name)
        known = ~np.isnan(values := numbers_of(y))
        tell_unknown(int((~known).sum()), name)
        return cls.of_values(name, values[known]), known

    @classmethod
    def from_json(cls, schema: Schema, study: Study, totals: Mapping[str, Any]) -> Self:
        return cls(no_rows(schema), None, *(float(totals[name]) for name in TOTALS))

    @classmethod
    def conclusions_about(cls, schema: Schema) -> list[Condition]:
        return Variable(str(schema.target), "categorical", DIRECTIONS).conditions

    @staticmethod
    def unasked_columns(schema: Schema) -> list[str]:
        return [str(schema.target)]

    @staticmethod
    def is_cut_in_terms(schema: Schema, study: Study) -> bool:
        """Whether the study asks for what only terms have: a confidence, cuts, or one of them."""
        target = str(schema.target).casefold()
        items = {target, *(str(c).casefold() for c in Quantity.conclusions_about(schema))}
        concluded = {str(n).casefold() for n in (*study.consequent, *study.require_consequent)}
        return (
            not study.finds_the_best
            or study.sort not in ("score", "p_adjusted")
            or target in {str(name).casefold() for name in study.cuts}
            or not concluded <= items
        )

    def totals(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in TOTALS}

    def summarised(self, tiles: Tiles) -> Self:
        everyone = self.of_everyone(tiles)
        mean, median = (float(everyone[name][0]) for name in TOTALS[:2])
        kept = self.without_values()
        return kept if np.isnan(mean) else replace(kept, mean=mean, median=median)

    def without_values(self) -> Self:
        """Its distribution has those of single patients, which rules have no need to keep."""
        return replace(self.without_rows(), fitted_to=None)

    def fitted(self) -> Self:
        return self._with_tally(*tally(self.values, self.table.weights))

    def fitted_to_census(self, census: Census) -> Self:
        return self._with_tally(*census.tally(self.schema[self.name]))

    def _with_tally(self, values: np.ndarray, counts: np.ndarray) -> Self:
        fit = Distribution.of(values, counts)
        # A long table's intervals are narrow, and need more digits.
        precision = float(f"{fit.spread * min(1, 100 / np.sqrt(counts.sum())):.1g}")
        return replace(self, fitted_to=fit, mean=fit.mean, median=fit.centre, precision=precision)

    def renamed(self, name: str) -> Self:
        return self.of_values(name, self.values)

    @property
    def distribution(self) -> Distribution:
        assert self.fitted_to is not None
        return self.fitted_to

    @property
    def values(self) -> np.ndarray:
        return self.table.values[self.name]

    @cached_property
    def conditions(self) -> list[Condition]:
        return self.conclusions_about(self.schema)

    @property
    def fixed_conclusions(self) -> list[Condition]:  # type: ignore[override]
        return self.conditions

    @property
    def conclusion_colours(self) -> dict[Condition, int]:  # type: ignore[override]
        return dict(zip(self.conditions, (1, 0), strict=True))  # the first is warm

    def row_values(self, table: Table) -> np.ndarray:
        ranks, kept = self.distribution.laid_out(values := table.values[self.name])
        weights = 1 if table.weights is None else table.weights
        both = ranks * weights, (1 - ranks) * weights
        return np.array([*both, ranks, self.distribution.standardised(values), *kept], np.float32)

    def tested_against(
        self, tiles: Tiles, consequents: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, int]:
        return *self.signs_and_columns(tiles, consequents, RANK), tiles.weight

    def log_p_values(
        self, moments: np.ndarray, signs: np.ndarray, exact: bool, z: np.ndarray | None = None
    ) -> np.ndarray:
        return log_fisher(moments, signs, exact, as_shares, z)

    def regressed(
        self, tiles: Tiles, conclusion: Sequence[int], known: Sequence[int]
    ) -> tuple[list[int], list[int]]:
        return [tiles.first_conclusion + RANK], [tiles.weight, *known]

    def additive_column(self, tiles: Tiles) -> int:
        return tiles.first_conclusion + STANDARD

    def measured(self, rules: RuleArrays, tiles: Tiles, t_norm: str) -> tuple[RuleArrays, Figures]:
        """In the sums over rows, `is higher` holds in each to the degree of its rank."""
        first, n_rows = tiles.first_conclusion, tiles.rows.n_rows
        members, values = rules.sides[rules.antecedents], (first + ABOVE, first + BELOW)
        sums = count_members(tiles.unweighted, members, T_NORMS[t_norm], tiles.n_jobs, values)
        concluded, side_sums = rules.sides[rules.consequents, 0], np.zeros(len(rules.sides))
        side_sums[rules.antecedents] = sums.sum(axis=0)
        side_sums[rules.consequents] = tiles.sums[concluded]
        both = np.where(concluded == first, *sums)
        precision = Precision.of(n_rows, t_norm, crisp=False)
        rules = replace(rules, side_sums=side_sums, both=both, n_rows=n_rows, precision=precision)
        return rules, {}

    def of_covered(self, groups: Groups, tiles: Tiles) -> Figures:
        return self.distribution.figures(groups, tiles, tiles.first_conclusion + FIRST_KEPT)

    def ratios(self, figures: Figures, design_effect: float) -> np.ndarray:
        return with_ends(figures, self.effect)

    def scale_of(self, name: str, figures: Figures) -> Scale:
        return PLAIN

    def adjusted(self, groups: Groups, adjusting: np.ndarray, tiles: Tiles) -> np.ndarray:
        """By least squares, with White's errors. The one-sided test is of the ranks."""
        first, found = tiles.first_conclusion, []
        signs = self.tested_against(tiles, groups.concluded)[0]
        for model, sign in zip(adjustments(groups, adjusting), signs.tolist(), strict=True):
            design = partial(_design, model, self.distribution, first)
            read = np.union1d(model.read, first + np.arange(RANK, self.n_row_values))
            ranks, values = _last_coefficients(
                design, partial(tiles.rows.total, columns=read, n_jobs=tiles.n_jobs)
            )
            z = sign * ranks.value / np.sqrt(np.maximum(ranks.variance, 1e-300))
            found.append([*values.with_interval() * self.distribution.unit, erfc(z / 2**0.5) / 2])
        return np.reshape(found, (-1, len(ADJUSTED))).T

    def hits_and_chances(
        self, table: Table, fired: np.ndarray, confirmed: Callable[[], np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        return fired * self.row_values(table)[RANK, :, np.newaxis], fired

    def held_out_rates(self, conclusions: Sequence[Condition]) -> dict[str, HeldOutRate]:
        return {
            f"held_out_rank_{c.term}": HeldOutRate(f"held-out rank, {c.term} values", sign, str(c))
            for c, sign in zip(self.conditions, (1, -1), strict=True)
        }

    @property
    def classes(self) -> np.ndarray:
        return np.array(["lowest third", "middle third", "highest third"])

    @cached_property
    def codes(self) -> np.ndarray:
        return np.asarray(3 * self.distribution.laid_out(self.values)[0]).astype(int).clip(0, 2)

    def needed_sizes(self) -> np.ndarray:
        return np.full(len(self.classes), np.inf)

    def positive(self, given: object = None) -> None:
        if given is not None:
            raise FarmError(f"{self.name!r} is a quantity, so it has no positive class.")

    def null_model(self, rows: np.ndarray, ridge: float = 0.0, as_whole: bool = False) -> RidgeFit:
        """Only the fit `as_whole` takes extreme values in full. A search would chase them."""
        values, reach = self.distribution.standardised(self.values[rows]), FARTHEST_SEARCHED
        return LeastSquares.start(values, self.weights[rows], ridge, None if as_whole else reach)

    def as_y(self, native: bool) -> Any:
        return self.table if native else pd.Series(self.values, name=self.name)

    def predicted(self, model: Any, X: Any) -> Predicted:
        values = np.asarray(model.predict(X), float).reshape(-1, 1)
        return Predicted(np.zeros(len(values), int), values[:, :0], values)

    def observed(self) -> Observed:
        return Observed(self.codes, np.ones(len(self)), self.values)

    def prediction_columns(self, observed: Observed, predicted: Predicted) -> dict[str, Any]:
        return {"actual": observed.records, "predicted": predicted.scores[:, 0]}

    @staticmethod
    def answers(model: Any, table: Table) -> dict[str, Any]:
        return {"predicted": model.predict(table)}

    @staticmethod
    def risk_events(classes: np.ndarray) -> list[Any]:
        return []

    def answer_texts(self, answers: pd.DataFrame) -> pd.DataFrame:
        return answers.assign(predicted=answers["predicted"].map(self.level_text))

    def about_answers(self, answers: pd.Series) -> str:
        low, mean, high = map(self.level_text, answers.agg(["min", "mean", "max"]))
        return f"{self.name} from {low} to {high}, with a mean of {mean}"

    def overview(self) -> list[str]:
        unit = f" in {unit}" if (unit := self.schema[self.name].unit) else ""
        return [
            f"For all rows, {self.name!r}{unit} has mean {self.level_text(self.mean)} and median "
            f"{self.level_text(self.median)}. Higher and lower go by rank, which a few extreme "
            "values cannot sway, though they can turn a mean."
        ]

    def about_thresholds(self, study: Study, support: Any) -> list[str]:
        return ["a support chosen by rank"]

    def level_text(self, value: float) -> str:
        return amount_text(value, self.precision)

    def figure_text(self, name: str, value: float) -> str:
        if name.endswith(("difference", "weight")):
            return amount_text(value, self.precision, "+")
        return self.level_text(value) if name in TOTALS else measure_text(name, value)

    def interval_text(self, rule: Row, name: str) -> str:
        value, low, high = with_limits(rule, name)
        ends = "" if np.isnan(low) else f" ({self.level_text(low)} to {self.level_text(high)})"
        return self.figure_text(name, value) + ends

    def in_patients(self, rule: Row) -> str:
        return f"{self.counts_text(rule)}; mean {self.rate_text(rule)}"

    def ratio_texts(self, rule: Row) -> list[str]:
        return [*self._differences(rule), f"median {self.interval_text(rule, 'median')}"]

    def _differences(self, rule: Row) -> list[str]:
        name = "unadjusted difference" if ADJUSTED[0] in rule else "difference"
        texts = [f"{name} {self.interval_text(rule, self.effect)}"]
        if np.isnan(rule.get(ADJUSTED[0], np.nan)):
            return texts
        return [f"adjusted difference {self.interval_text(rule, ADJUSTED[0])}", *texts]

    def expected_text(self, rule: Row) -> str:
        value = rule.get("corrected_difference", np.nan)
        return "" if np.isnan(value) else self.figure_text(self.effect, value)

    def remarks(self, rule: Row) -> list[str]:
        is_higher, effect = rule["consequent"] == str(self.conditions[0]), self.effect_drawn([rule])
        way, sign = ("higher", 1) if is_higher else ("lower", -1)
        value, *ends = sign * np.array(with_limits(rule, effect))
        if value > 0 and sign * rule[self.effect] < 0:
            return ["the means are unadjusted; the effect reverses once like is compared with like"]
        if not min(ends) <= 0:
            return []
        pairs = rule["superiority"] if is_higher else 1 - rule["superiority"]
        ranks = f" in {percent(pairs)} of pairs with the rest" if effect == self.effect else ""
        means = "do not clearly differ" if value > 0 else "differ the other way"
        return [f"it is the ranks that are {way}{ranks}: with extreme values, the means {means}"]

    def table_cells(self, rule: Row) -> dict[str, str]:
        names = {"median": "median", "mean": "mean", "difference": "difference"}
        if not np.isnan(rule.get(ADJUSTED[0], np.nan)):
            names["adjusted difference"] = ADJUSTED[0]
        cells = {f"{text} (95% CI)": self.interval_text(rule, name) for text, name in names.items()}
        return {"patients": f"{rule['covered']:,.0f}", **cells}

    def effect_text(self, rule: Row) -> str:
        differences = [text.replace("difference ", "") for text in self._differences(rule)]
        return f"{'; '.join(differences)}\n{self.in_patients(rule)}"

    def about_scores(self, positive: int | None) -> str:
        return (
            f"Errors are in its units: its mean is {self.level_text(self.mean)}, and its standard "
            f"deviation {self.level_text(self.distribution.deviation)}."
        )

    def scatter_axes(self) -> dict[str, str]:
        return {"coverage": "coverage (share of all rows)", "mean": "mean"}

    def page_plots(self, rules: Any, table: Table, evaluation: Any, fewest: int) -> dict[str, Any]:
        draw = partial(resolve_name("farm.plot:forest"), rules, narrow=True)
        return {"forest": draw} if rules.is_finding.any() else {}

    def page_model(self, model: Any, table: Table, evaluation: Any, fewest: int) -> dict[str, Any]:
        return {"target": self.name, "error": float(evaluation.to_frame()["mae"][0])}


def numbers_of(y: Any) -> np.ndarray:
    """What `fit` takes, with NaN where it is unknown."""
    from sklearn.utils.validation import column_or_1d  # which `farm mine` must not wait for

    if y is None:
        raise FarmError("This estimator requires y to be passed, but the target y is None.")
    try:
        values = pd.to_numeric(pd.Series(column_or_1d(y, warn=True))).to_numpy(
            float, na_value=np.nan
        )
    except (ValueError, TypeError) as error:
        raise FarmError(f"The target must be one number for each row. {error}") from error
    if np.isinf(values).any():
        raise FarmError("Input y contains infinity; give NaN where the target is unknown.")
    if np.isnan(values).all():
        raise FarmError("Input y contains NaN in every row, so no row has a value.")
    return values


Design = Callable[[TiledRows], tuple[np.ndarray, np.ndarray, np.ndarray]]


def _design(
    model: Adjustment, distribution: Distribution, first: int, rows: TiledRows
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Features, weights, and two responses: the ranks and the values."""
    features, weights, _ = model.design(rows)
    values = distribution.deviations(rows, first + FIRST_KEPT)
    return features, weights, np.vstack([rows.degrees(np.array([first + RANK])), values])


def _last_coefficients(design: Design, total: Callable[..., np.ndarray]) -> list[Cumulants]:
    """For each response. They are NaN where the other features imply the last."""
    products = total(partial(_products, design))
    gram, size = products[:, :-2], products[0, 0]
    inverse = np.linalg.pinv(gram, 1e-10, hermitian=True)
    if not (inverse @ gram)[-1, -1] > 1 - 1e-4:
        return [Cumulants(*np.full(4, np.nan))] * 2
    coefficients, left = products[:, -2:].T @ inverse, size - np.trace(inverse @ gram)
    squares, cubes, fourths = total(partial(_influences, design, coefficients, inverse[-1]))
    variances, freedom = squares * size / max(left, 1), squares**2 / (fourths + 1e-300)
    columns = coefficients[:, -1], variances, cubes, np.maximum(3 * freedom, 1)
    return list(map(Cumulants._make, zip(*columns, strict=True)))


def _products(design: Design, rows: TiledRows) -> np.ndarray:
    features, weights, responses = design(rows)
    root = np.vstack([features, responses]) * np.sqrt(weights)
    return np.asarray((root @ root.T)[: len(features)])


def _influences(
    design: Design, coefficients: np.ndarray, last: np.ndarray, rows: TiledRows
) -> np.ndarray:
    """Sums of the second to fourth powers of the rows' influences on the last coefficients."""
    features, weights, responses = design(rows)
    influences = (responses - coefficients @ features) * (last @ features)
    squares = influences**2
    return np.array([squares, squares * influences, squares**2]) @ weights
