"""Time to an event: rules conclude that the risk is higher or lower.

The search takes a row's events, and the events that a common hazard expects of it, as two classes
of equal size. Their difference is the martingale residual, and its sum the log-rank statistic.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pkgutil import resolve_name
from statistics import NormalDist
from types import MappingProxyType
from typing import Any, Self

import numpy as np
import pandas as pd

from farm.errors import FarmError
from farm.frames import outcome_frame
from farm.fuzzy.condition import Condition, Variable
from farm.mining.backends.rows import TiledRows, count_members
from farm.mining.counting import T_NORMS
from farm.mining.measures import Precision
from farm.mining.rule_arrays import RuleArrays
from farm.notices import muted, progress
from farm.outcomes.base import (
    ADJUSTED,
    CORRECTED,
    CountPieces,
    Figures,
    HeldOutRate,
    Observed,
    Predicted,
    Row,
    Shown,
    no_rows,
)
from farm.outcomes.covers import Adjustment, Cover, Groups, Tiles, marked, weights_of
from farm.outcomes.higher_or_lower import DIRECTIONS, HigherOrLower
from farm.outcomes.intervals import with_ends
from farm.outcomes.predictable import Predictable
from farm.registry import SURVIVAL_MODELS, USUAL_SURVIVAL_MODELS
from farm.schema.census import MOST_VALUES, Census, NumberCensus
from farm.schema.inference import typed
from farm.schema.schema import Schema
from farm.schema.status import CENSORED, EVENT
from farm.schema.table import Table
from farm.stats.fisher import as_rare_events, log_fisher
from farm.stats.hazard_ratios import FIGURES, add_to_cells, prognoses, risk_sets
from farm.stats.kaplan_meier import Baseline, leaving, still_followed
from farm.stats.regression import Cox, Derivatives, Family, RidgeFit
from farm.study import Study
from farm.threads import even_slices, in_threads
from farm.wording import percent, ratio_text, with_limits, with_noun

HIGHER, LOWER = RISKS = Variable("risk", "categorical", DIRECTIONS).conditions
EVENTS, EXPECTED, RATIO, STEP = range(4)  # its `row_values`
MOST_SUMS, FITTED_SUMS = 1 << 21, 1 << 16  # cells in one pass; and in one fit, to stay in cache
MARKED_AT_ONCE = 32  # groups
LONGER = 6  # a cohort that is followed so many times as long is likelier to be in another unit
PLAIN_DRIFT = 2.81  # z for p = 0.005, so that ten findings raise a false alarm once in twenty


@dataclass(frozen=True, eq=False)
class TimeToEvent(HigherOrLower, Predictable):
    limit: float | None = None  # the user's horizon, after which no event counts
    horizon: float | None = None  # at which risks are given: the limit, or else one that is chosen
    shared_hazard: Baseline | None = None  # once `fitted`
    events: float = np.nan  # in all rows, once `summarised`
    risk: float = np.nan  # likewise, by the horizon

    fixed_conclusions, n_row_values = RISKS, STEP + 1
    family = Family.POISSON
    subject = "a time to an event"
    y_wanted = "needs y as a frame or a structured array of two columns: event and time"
    measures, leading_measures = ("n", "coverage"), ("n",)
    figure_names = ("events", "expected", *FIGURES, *ADJUSTED, *CORRECTED)
    ratio_name = "hazard ratio"
    by_degree = MappingProxyType({"cases": "events"})
    validated_measures = ("n",)
    models, usual_models = SURVIVAL_MODELS, USUAL_SURVIVAL_MODELS
    risk_model, model_noun = "fuzzy", "model"
    additive_model, raising_conclusion = "farm.models.score_model:SurvivalModel", 0
    metrics = ("concordance", "brier", "calibration_slope", "calibration_intercept")
    ranking_metric, leading_answer, unbounded_answers = "concordance", "risk group", ("score",)
    leading_model_measures = leading_measures
    model_columns = MappingProxyType({"n": ",.0f", "events": ",.0f"})
    rate, effect, effect_axis = "risk", "hazard_ratio", "farm.plot.forest_plot:hazard_ratio_axis"
    rule_panels, evaluation_plot = "farm.plot.curves:curve_panels", "farm.plot:risk_thirds"
    conclusion_colours = MappingProxyType({LOWER: 0, HIGHER: 1})  # the second is warm
    page_macros, page_rivals = "time_to_event.html", MappingProxyType({"Cox regression": "cox"})
    page_measures = (
        Shown("covered", "Covered", "count"),
        Shown("risk", "Risk", "share", either_way=True),
        Shown("hazard_ratio", "Hazard ratio", "ratio", either_way=True),
    )
    further_measures = (
        "cases",
        "n",
        "risk_low",
        "risk_high",
        "hazard_ratio_low",
        "hazard_ratio_high",
    )

    @classmethod
    def of(cls, table: Table, study: Study) -> Self:
        cls.check_study(study)
        return cls(table.only(table.schema.outcome), study.horizon)

    @classmethod
    def of_y(cls, y: Any, study: Study) -> tuple[Self, np.ndarray]:
        if isinstance(y, Table):
            return cls.of(y, study), np.ones(len(y), bool)
        if (frame := outcome_frame(y)) is None:
            raise FarmError(f"This {cls.y_wanted}.")
        event, time = frame.columns
        if study.positive is None and frame[event].dtype == bool and isinstance(y, np.ndarray):
            study = replace(study, positive=True)  # as in scikit-survival, whatever its name
        table = typed(frame, replace(study.only(["positive", "censored"]), target=event, time=time))
        return cls.of(table, study), np.isin(np.arange(len(frame)), table.places)

    @classmethod
    def from_json(cls, schema: Schema, study: Study, totals: Mapping[str, Any]) -> Self:
        figures = {
            key: float(totals[key]) for key in ("horizon", "events", "risk") if key in totals
        }
        return cls(no_rows(schema), study.horizon, shared_hazard=None, **figures)

    @staticmethod
    def unasked_columns(schema: Schema) -> list[str]:
        if schema.status is None:
            raise ValueError("it does not say which value is the event")
        return [str(schema.target), str(schema.time)]

    def totals(self) -> dict[str, Any]:
        figures = {"horizon": self.horizon, "events": self.events, "risk": self.risk}
        return {name: value for name, value in figures.items() if not pd.isna(value)}

    def summarised(self, tiles: Tiles) -> Self:
        everyone = self.of_everyone(tiles)
        events, risk = (float(everyone[name][0]) for name in ("cases", "risk"))
        # The baseline's steps are the times of single events, which rules have no need to keep.
        return replace(self, shared_hazard=None, events=events, risk=risk)

    def fitted(self) -> Self:
        return self._with_baseline(self.times, self.status, self.table.weights)

    def fitted_in_pieces(self, count: CountPieces) -> Self:
        by_status: Any = count(self._times_by_status).columns.values()
        times, weights = zip(*(census.tally() for census in by_status), strict=True)
        status = np.repeat(np.arange(3), list(map(len, times)))
        return self._with_baseline(np.concatenate(times), status, np.concatenate(weights))

    def _times_by_status(self, piece: pd.DataFrame, n_jobs: int = 1) -> Census:
        with muted():
            table = Table.read(piece, self.schema, training=True) if len(piece) else None
        if not table:
            return Census()
        rows = replace(self, table=table)
        columns: dict[str, Any] = {
            str(status): NumberCensus.of(rows.times[chosen], rows.weights[chosen]).bounded(
                MOST_VALUES
            )
            for status, chosen in enumerate(rows.status == np.arange(3)[:, np.newaxis])
        }
        return Census(table.total, columns=columns)

    def _with_baseline(
        self, times: np.ndarray, status: np.ndarray, weights: np.ndarray | None
    ) -> Self:
        name = str(self.schema.time)
        baseline = Baseline.of(times, status, weights, self.limit, name, self.horizon)
        return replace(self, shared_hazard=baseline, horizon=baseline.horizon)

    def check_cohort(self, table: Table, fewest: int = 1) -> None:
        times, horizon = table.values[str(self.schema.time)], self.horizon or 0
        if fewest > 1 and table[times >= horizon].total < fewest:
            raise FarmError(f"Fewer than {fewest} cases were followed to the horizon.")
        if times.max() < horizon:
            raise FarmError(
                f"Risks are by {horizon:g}, but the cohort's longest {self.schema.time!r} is "
                f"{times.max():g}. Give both in one unit, or discover again with a shorter "
                "--horizon."
            )
        if (mean := self.schema[self.schema.time].profile[:1]) and times.mean() > LONGER * mean[0]:
            raise FarmError(
                f"In the cohort {self.schema.time!r} averages {times.mean():.4g}, and in discovery "
                f"{mean[0]:.4g}. Give both in one unit. If they are, censor the cohort's follow-up "
                "at the longest in discovery."
            )

    def to_fit(self, predictors: Table) -> Self:
        if clash := set(self.schema.columns) & set(predictors.schema.columns):
            raise FarmError(f"{clash.pop()!r} is part of y, so it cannot be a column of X too.")
        return super().to_fit(predictors)

    @property
    def baseline(self) -> Baseline:
        assert self.shared_hazard is not None
        return self.shared_hazard

    @property
    def times(self) -> np.ndarray:
        return self.table.values[str(self.schema.time)]

    @cached_property
    def status(self) -> np.ndarray:
        assert self.schema.status is not None
        codes = np.array(self.schema.status.codes(self.schema[self.name]))
        return np.asarray(codes[self.table.values[self.name].astype(int)])

    @property
    def conditions(self) -> list[Condition]:
        return RISKS

    def row_values(self, table: Table) -> np.ndarray:
        """Its events, those expected, their ratio, and 3 times its step plus its status."""
        rows = replace(self, table=table)
        steps, status = self.baseline.steps(rows.times, rows.status)
        events, expected = status == EVENT, self.baseline.hazard[steps]
        ratio = events / np.maximum(expected, 1e-30)
        values = [events * rows.weights, expected * rows.weights, ratio, 3 * steps + status]
        return np.array(values, np.float32)

    def as_searched(self, rules: RuleArrays, figures: Figures, is_first: np.ndarray) -> RuleArrays:
        if "expected" not in figures:
            return rules
        side_sums = np.full(len(rules.sides), self.events)
        side_sums[rules.antecedents] = figures["events"] + figures["expected"]
        both = np.where(is_first, figures["events"], figures["expected"])
        return replace(rules, side_sums=side_sums, both=both, n_rows=2 * self.events)

    def tested_against(
        self, tiles: Tiles, consequents: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, int]:
        mass = tiles.first_conclusion + EXPECTED
        return *self.signs_and_columns(tiles, consequents, RATIO), mass

    def log_p_values(
        self, moments: np.ndarray, signs: np.ndarray, exact: bool, z: np.ndarray | None = None
    ) -> np.ndarray:
        return log_fisher(moments, signs, exact, as_rare_events, z)

    def regressed(
        self, tiles: Tiles, conclusion: Sequence[int], known: Sequence[int]
    ) -> tuple[list[int], list[int]]:
        first = tiles.first_conclusion
        return [first + EVENTS, *known], [first + EXPECTED, *known]

    def risk_sets(self, tiles: Tiles) -> tuple[int, np.ndarray]:
        return tiles.first_conclusion + STEP, self.baseline.hazard.repeat(3)

    def measured(self, rules: RuleArrays, tiles: Tiles, t_norm: str) -> tuple[RuleArrays, Figures]:
        """In the sums over rows, `risk is higher` holds in those who had the event."""
        first, n_rows = tiles.first_conclusion, tiles.rows.n_rows
        values = tiles.weight, first + EVENTS, first + EXPECTED
        fired, events, expected = count_members(
            tiles.unweighted, rules.sides[rules.antecedents], T_NORMS[t_norm], tiles.n_jobs, values
        )
        higher, side_sums = rules.sides[rules.consequents, 0] == first, np.zeros(len(rules.sides))
        side_sums[rules.antecedents] = fired
        side_sums[rules.consequents] = np.where(
            higher, tiles.sums[first], n_rows - tiles.sums[first]
        )
        both = np.clip(np.where(higher, events, fired - events), 0, fired)
        precision = Precision.of(n_rows, t_norm, crisp=False)
        rules = replace(rules, side_sums=side_sums, both=both, n_rows=n_rows, precision=precision)
        return rules, {"events": events, "expected": expected}

    def of_covered(self, groups: Groups, tiles: Tiles) -> Figures:
        n_steps, parts = len(self.baseline.hazard), [np.empty((len(FIGURES), 0))]
        for batch in even_slices(len(groups.covered), max(1, MOST_SUMS // (3 * n_steps))):
            progress("Fitting hazard ratios", batch.start, len(groups.covered))
            known, numbers = (some := groups.take(batch)).distinct_known()
            places, covers, read = some.marking(np.vstack([some.covered, known]))
            step = tiles.first_conclusion + STEP
            work = partial(_leaving, covers, places, step, groups.weight, n_steps)
            sums = tiles.rows.total(work, np.append(read, step), tiles.n_jobs)
            runs = even_slices(len(numbers), max(1, FITTED_SUMS // (3 * n_steps)))
            pairs = [(run, len(numbers) + numbers[run]) for run in runs]
            parts += in_threads(partial(self._prognoses, sums), pairs, tiles.n_jobs)
        return dict(zip(FIGURES, np.hstack(parts), strict=True))

    def _prognoses(self, sums: np.ndarray, pair: tuple[slice, np.ndarray]) -> np.ndarray:
        return prognoses(sums[pair[0]], sums[pair[1]], self.baseline.horizon_step)

    def ratios(self, figures: Figures, design_effect: float) -> np.ndarray:
        return with_ends(figures, self.effect)  # `widened` already

    def widened(self, figures: Figures, design_effect: float) -> Figures:
        normal, shrunk = NormalDist(), design_effect**-0.5
        p = [
            2 * normal.cdf(shrunk * normal.inv_cdf(max(p / 2, 1e-300)))
            for p in figures["p_log_rank"]
        ]
        tests = {"drift": shrunk * figures["drift"], "p_log_rank": np.array(p)}
        return super().widened(figures, design_effect) | tests

    def derivatives(self, model: Adjustment, tiles: Tiles, coefficients: np.ndarray) -> Derivatives:
        """One pass finds the baseline hazard, and another needs it."""
        step, n_cells = tiles.first_conclusion + STEP, 3 * len(self.baseline.hazard)
        total = partial(tiles.rows.total, columns=np.append(model.read, step), n_jobs=tiles.n_jobs)
        sums = total(partial(_cell_sums, model, coefficients, step, n_cells))
        cost, hazards, shared = risk_sets(sums[0, EVENT::3], sums[1:])
        sums = total(partial(_hazard_sums, model, coefficients, step, hazards))
        return Derivatives(coefficients @ sums[0] - cost, sums[0] - sums[1], sums[1:] - shared)

    def hits_and_chances(
        self, table: Table, fired: np.ndarray, confirmed: Callable[[], np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        values = self.row_values(table)[:, :, np.newaxis]
        return fired * values[EVENTS], fired * values[EXPECTED]

    def held_out_rates(self, conclusions: Sequence[Condition]) -> dict[str, HeldOutRate]:
        return {
            f"held_out_events_{risk.term}": HeldOutRate(
                f"held-out events / expected, {risk.term} risk", sign, str(risk)
            )
            for risk, sign in ((HIGHER, 1), (LOWER, -1))
        }

    @property
    def classes(self) -> np.ndarray:
        return np.array(["no event", "event"])

    @cached_property
    def codes(self) -> np.ndarray:
        return np.asarray(self.as_y(native=False)["event"].astype(int))

    def needed_sizes(self) -> np.ndarray:
        if self.codes.sum() < 2:
            raise FarmError("There is one event, which cannot both train and test.")
        return np.array([np.inf, self.codes.sum()])

    def positive(self, given: object = None) -> int:
        return 1

    def null_model(self, rows: np.ndarray, ridge: float = 0.0, as_whole: bool = False) -> RidgeFit:
        steps = self.baseline.steps(self.times[rows], self.status[rows])
        return Cox.start(*steps, self.weights[rows], ridge)

    def as_y(self, native: bool) -> Any:
        """For others, scikit-survival's records, with competing and later events censored."""
        if native:
            return self.table
        limit = self.limit or np.inf
        fields = (self.status == EVENT) & (self.times <= limit), np.minimum(self.times, limit)
        return np.array(np.rec.fromarrays(fields, dtype=[("event", bool), ("time", float)]))

    @property
    def parameters(self) -> dict[str, Any]:
        return {"horizon": self.limit}

    def predicted(self, model: Any, X: Any) -> Predicted:
        model, X = _last_step(model, X)
        scores, risks = model.predict(X), 1 - _event_free(model, X, self.baseline.horizon)
        if not getattr(model, "_predict_risk_score", True):  # scikit-survival's mark of a time
            scores = -scores
        return Predicted(1 * (risks > 0.5), np.c_[1 - risks, risks], np.c_[-scores, scores])

    def observed(self) -> Observed:
        """Whether each row had the event by the horizon, weighted to make up for censoring.

        A row lost before then weighs 0, and another the inverse of its chance of being followed.
        """
        baseline = self.baseline
        (steps, status), last = baseline.steps(self.times, self.status), baseline.horizon_step
        left = leaving(steps, status, self.table.weights, len(baseline.hazard))
        followed = np.maximum(still_followed(left)[np.minimum(steps, last)], 1e-300)
        known = (steps >= last) | (status != CENSORED)
        happened = (status == EVENT) & (steps <= last)
        return Observed(1 * happened, known / followed, self.as_y(native=False))

    def prediction_columns(self, observed: Observed, predicted: Predicted) -> dict[str, Any]:
        truth = {name: observed.records[name] for name in ("time", "event")}
        return {**truth, "score": predicted.scores[:, 1], "risk": predicted.probabilities[:, 1]}

    @staticmethod
    def answers(model: Any, table: Table) -> dict[str, Any]:
        return dict(model.prognosis(table).items())

    @staticmethod
    def risk_events(classes: np.ndarray) -> list[Any]:
        return [None] * len(classes)

    @property
    def event(self) -> str:
        assert self.schema.status is not None
        return self.schema.status.event

    @property
    def competing(self) -> list[str]:
        assert self.schema.status is not None
        return self.schema.status.competing(self.schema[self.name])

    @property
    def roles(self) -> dict[str | None, str]:
        return {**super().roles, self.schema.time: "time"}

    def about_event(self) -> list[str]:
        event = f"The event: {self.name} is {self.event}, timed by {self.schema.time!r}."
        return [event + self._about_competing()]

    def overview(self) -> list[str]:
        cut = "" if self.limit is None else f" by {self.horizon:g}"
        return [
            f"{self.events:,.0f} events ({self.name} is {self.event}){cut}. Risks are by "
            f"{self.horizon:g} of {self.schema.time!r}; for all rows, {percent(self.risk)}."
            + self._about_competing()
        ]

    def _about_competing(self) -> str:
        return f" Competing: {', '.join(sorted(self.competing))}." if self.competing else ""

    def about_rates(self) -> list[str]:
        return [f"Risks are by {self.horizon:g}."]

    def about_thresholds(self, study: Study, support: Any) -> list[str]:
        if isinstance(support, dict):
            return ["a support chosen by the number of events"]
        return super().about_thresholds(study, support)

    def conclusion_name(self, condition: Condition) -> str:
        return str(condition)

    @property
    def legend_title(self) -> str:
        return f"risk of {self.event!r}"

    def counts_text(self, rule: Row) -> str:
        events, covered = (round(rule[name]) for name in ("cases", "covered"))
        return f"{with_noun(events, 'event')} in {with_noun(covered, 'patient')}"

    def in_patients(self, rule: Row) -> str:
        return f"{self.counts_text(rule)}; risk {self.rate_text(rule)}"

    def ratio_texts(self, rule: Row) -> list[str]:
        name = "unadjusted hazard ratio" if "adjusted_ratio" in rule else "hazard ratio"
        return [*super().ratio_texts(rule), f"{name} {ratio_text(*with_limits(rule, self.effect))}"]

    def remarks(self, rule: Row) -> list[str]:
        remarks, is_higher = super().remarks(rule), rule["hazard_ratio"] > 1
        if (rule["risk"] - rule.get("risk_rest", np.nan)) * (rule["hazard_ratio"] - 1) < 0:
            way, other, many = (
                ("higher", "lower", "more") if is_higher else ("lower", "higher", "fewer")
            )
            why = f", as {many} of them meet a competing event first" if self.competing else ""
            remarks.append(
                f"it is the hazard that is {way}: the risk by {self.horizon:g} is {other}{why}"
            )
        if abs(rule["drift"]) > PLAIN_DRIFT:
            change = "fades" if (rule["drift"] < 0) == is_higher else "grows"
            remarks.append(f"the effect {change} with time, so the hazard ratio is an average")
        return remarks

    def table_cells(self, rule: Row) -> dict[str, str]:
        cells = {
            name.replace("cases", "events"): t for name, t in super().table_cells(rule).items()
        }
        name = "unadjusted hazard ratio" if "adjusted_ratio" in rule else "hazard ratio"
        return cells | {f"{name} (95% CI)": self.interval_text(rule, self.effect)}

    def effect_text(self, rule: Row) -> str:
        ratios = [text.replace("hazard ratio ", "") for text in self.ratio_texts(rule)]
        varies = ", not constant" if abs(rule["drift"]) > PLAIN_DRIFT else ""
        return f"{'; '.join(ratios)}{varies}\n{self.in_patients(rule)}"

    def short_event(self, positive: int) -> str:
        return f"event by {self.horizon:g}"

    def event_text(self, positive: int) -> str:
        return f"{self.event!r} by {self.horizon:g}"

    def about_scores(self, positive: int | None) -> str:
        return (
            f"There are {self.codes.sum():,} events ({self.event!r}). The Brier score and the "
            f"calibration are of the risk by {self.horizon:g} of {self.schema.time!r}."
        )

    def scatter_axes(self) -> dict[str, str]:
        return {"coverage": "coverage (share of all rows)", "risk": f"risk by {self.horizon:g}"}

    def page_plots(self, rules: Any, table: Table, evaluation: Any, fewest: int) -> dict[str, Any]:
        """Not `risk_thirds`, which would show the time of each event."""
        return dict(resolve_name("farm.plot.curves:finding_plots")(rules, table, fewest))

    def page_model(self, model: Any, table: Table, evaluation: Any, fewest: int) -> dict[str, Any]:
        curves = resolve_name("farm.plot.curves:traced_curves")(model, TimeToEvent(table), fewest)
        lead = curves["times"].index(model.horizon)
        return {"curves": curves, "lead": lead, "time": self.schema.time, "event": self.event}


def _cells(rows: TiledRows, step: int) -> np.ndarray:
    return np.asarray(rows.degrees(np.array([step]))[0].astype(np.int64))


def _leaving(
    covers: list[Cover], places: np.ndarray, step: int, weight: int, n_steps: int, rows: TiledRows
) -> np.ndarray:
    """Of those in all the covers of each row of `places`, shaped (group, step, status)."""
    marks, sums = marked(covers, rows), np.zeros((len(places), 3 * n_steps))
    cells, weights = _cells(rows, step), weights_of(rows, weight).astype(float)
    for some in even_slices(len(places), MARKED_AT_ONCE):
        add_to_cells(sums[some], marks[places[some]].all(axis=1), cells, weights)
    return sums.reshape(len(places), n_steps, 3)


def _cell_sums(
    model: Adjustment, coefficients: np.ndarray, step: int, n_cells: int, rows: TiledRows
) -> np.ndarray:
    """Of the weights, and of each feature times the relative hazard."""
    (features, weights, _), cells = model.design(rows), _cells(rows, step)
    sums = np.zeros((1 + len(features), n_cells))
    sums[0] = np.bincount(cells, weights, n_cells)
    add_to_cells(sums[1:], features, cells, weights * np.exp(coefficients @ features))
    return sums


def _hazard_sums(
    model: Adjustment, coefficients: np.ndarray, step: int, hazards: np.ndarray, rows: TiledRows
) -> np.ndarray:
    """Of the features over the events, and of their products over the events expected."""
    (features, weights, _), cells = model.design(rows), _cells(rows, step)
    of_events = features @ (weights * (cells % 3 == EVENT))
    features *= np.sqrt(weights * np.exp(coefficients @ features) * hazards[cells])
    return np.vstack([of_events, features @ features.T])


def _last_step(model: Any, X: Any) -> tuple[Any, Any]:
    """The estimator inside any pipelines and searches, and the rows as it is given them."""
    if hasattr(model, "steps"):
        return _last_step(model[-1], model[:-1].transform(X) if len(model) > 1 else X)
    return _last_step(model.best_estimator_, X) if hasattr(model, "best_estimator_") else (model, X)


def _event_free(model: Any, X: Any, horizon: float) -> np.ndarray:
    """Unknown from a model that has no curves."""
    if hasattr(model, "predict_survival"):
        return np.asarray(model.predict_survival(X, [horizon])[:, 0])
    try:
        curves = model.predict_survival_function(X)  # scikit-survival's
    except (AttributeError, ValueError):  # the latter where it was fitted with no baseline
        return np.full(len(X), np.nan)
    return np.array(
        [np.r_[1, curve.y][np.searchsorted(curve.x, horizon, "right")] for curve in curves]
    )
