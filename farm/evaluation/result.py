"""`Evaluation`: held-out predictions, and all that can be read from them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import roc_curve

from farm.errors import FarmError, check_choice, check_count
from farm.evaluation.folds import KNOWN, Method, OperatingPoint, Split, regression_of
from farm.evaluation.metrics import CALIBRATION, COUNTED, IN_UNITS, Predictions, estimate
from farm.models.task import Task
from farm.outcomes.base import Observed, Predicted, Row
from farm.render import Bold, Document, Faint, Grid, Lines, Presented, Section, Text
from farm.saving.atomic import FilePath
from farm.saving.tables import save_result
from farm.schema.leakage import giveaway_warning
from farm.stats.estimates import paired_differences
from farm.wording import amount_text, listing, measure_text, with_limits, with_noun

# Other training rows would give another model. By simulation, this much more variance covers that.
REFITTING = 1.5
MOST_PICKS = 10
# On the screen, with -1 where less is better.
COMPARED = {"accuracy": 1, "auc": 1, "concordance": 1, "brier": -1, "r2": 1, "mae": -1}
SHARES = (*COUNTED, "auc", "concordance", "brier")  # which cannot be negative
METRIC_NAMES = {"auc": "AUC", "brier": "Brier score", "f1": "F1"}
METRIC_NAMES |= {"r2": "R²", "rmse": "RMSE", "mae": "MAE"}
METRIC_NAMES |= {name: name.replace("_", " ") for name in CALIBRATION}
_NARROW_NAMES = {
    "accuracy": "acc %", "sensitivity": "sens %", "specificity": "spec %", "precision": "prec %",
    "f1": "F1 %", "auc": "AUC", "brier": "Brier", "calibration_slope": "slope",
    "calibration_intercept": "intercept",
}  # fmt: skip


class Measure(NamedTuple):
    """One table's part in a test across tables."""

    description: str
    sign: int  # 1 if more is better, and -1 if less
    scores: dict[str, float]  # by method
    planned: Sequence[tuple[str, str]] | None = None


def signs_of(metrics: Sequence[str]) -> dict[str, int]:
    """For those by which models can be ranked: 1 if more is better, and -1 if less."""
    ranked = (metric for metric in metrics if metric not in CALIBRATION)
    return {metric: -1 if metric in IN_UNITS else COMPARED.get(metric, 1) for metric in ranked}


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Presented):
    """A model is named "classifier", "selector + classifier" or "selector (5) + classifier".

    Where a method takes a `model`, the default is the first.
    """

    task: Task
    splits: list[Split]
    design: str
    held_out: dict[str, Predictions]
    selections: dict[str, list[list[str]]]  # selector -> its columns in each split
    positive_code: int | None  # None where there are more than two classes and none was named
    input_path: str | None = None
    point: OperatingPoint | None = None
    _: KW_ONLY
    methods: Sequence[Method] = ()
    planned: Sequence[tuple[str, str]] | None = None  # the pairs to test, unless all are
    known: Sequence[str] = ()  # the factors to which the models should add
    chosen_metric: str | None = None

    @property
    def leading_metric(self) -> str:
        return self.chosen_metric or self.task.outcome.ranking_metric

    @property
    def plain_design(self) -> str:
        """Without what is peculiar to this table."""
        return self.design.partition(", keeping")[0]

    @property
    def has_several_counts(self) -> bool:
        return any(method.n_features for method in self.methods)

    @cached_property
    def measures(self) -> dict[str, Measure]:
        """By metric, and once more as "leading"."""
        scores = self._scores.set_index("model")
        found = {
            metric: Measure(metric_name(metric), sign, scores[metric].to_dict(), self.planned)
            for metric, sign in signs_of(self.metrics).items()
        }
        return found | {"leading": found[self.leading_metric]}

    @property
    def metrics(self) -> tuple[str, ...]:
        """The chosen one, if any, comes first."""
        return tuple(sorted(self.task.outcome.metrics, key=lambda m: m != self.chosen_metric))

    @property
    def models(self) -> list[str]:
        return list(self.held_out)

    @property
    def positive(self) -> Any:
        code = self.positive_code
        return None if code is None else self.task.classes.tolist()[code]

    @property
    def giveaways(self) -> list[str]:
        return list(self.task.giveaways)

    def to_frame(self) -> pd.DataFrame:
        """One row a model: each metric, and its 95% interval as `<metric>_low` and `_high`.

        Where several numbers of features were tried, also `selector`, `n_features`, `classifier`.
        """
        if not self.has_several_counts:
            return self._scores.copy()
        parts = pd.DataFrame(self.methods).astype({"n_features": "Int64"})
        return pd.concat([self._scores[["model"]], parts, self._scores.iloc[:, 1:]], axis=1)

    @cached_property
    def _scores(self) -> pd.DataFrame:
        rows = []
        for model, tested in self.held_out.items():
            row: dict[str, Any] = {"model": model}
            for metric in self.metrics:
                found = estimate(metric, tested, self.positive_code)
                row[metric] = found.value
                row[f"{metric}_low"], row[f"{metric}_high"] = found.interval(
                    tested.units, REFITTING if tested.splits.any() else 1
                )
            rows.append(row)
        return pd.DataFrame(rows)

    def fold_scores(self) -> pd.DataFrame:
        """One row for each model in each split."""
        frames, (repeat, fold) = [], self._split_numbers()
        for model in self.models:
            scores = {metric: self._by_split(model, metric) for metric in self.metrics}
            frames.append(pd.DataFrame({"model": model, "repeat": repeat, "fold": fold, **scores}))
        return pd.concat(frames, ignore_index=True)

    def comparisons(self, metric: str | None = None) -> pd.DataFrame:
        """One row a pair of models: `difference`, its interval, `p` and `p_adjusted`.

        The pairs are those of `against`, or all. Unless `evaluate` had a `metric`, the default is
        accuracy or, with a time, concordance.
        """
        return self.differences(metric or self.metrics[0], self.planned)

    def gains(self, metric: str | None = None) -> pd.DataFrame:
        """As `comparisons`, of each model against the known factors alone, by default in AUC.

        Those are fitted by the same model and by the plain regression, and the better of the two
        counts: a forest on one column does so badly that noise would seem to add to it.
        """
        if not self.known:
            raise FarmError("A gain is over known factors; name them with adjust (--adjust).")
        check_choice("The metric", metric := metric or self.leading_metric, signs_of(self.metrics))
        _, sign, scores, _ = self.measures[metric]
        plain, pairs = regression_of(self.task.outcome), []
        for method in (method for method in self.methods if method.selector != KNOWN):
            alone = (Method(KNOWN, None, model).name for model in (plain, method.classifier))
            pairs.append((method.name, max(alone, key=lambda name: sign * scores[name])))
        return self.differences(metric, pairs)

    def differences(self, metric: str, pairs: Sequence[tuple[str, str]] | None) -> pd.DataFrame:
        """As `comparisons`, of these pairs of models."""
        check_choice("The metric", metric, self.metrics)
        return paired_differences(
            {
                name: estimate(metric, tested, self.positive_code)
                for name, tested in self.held_out.items()
            },
            {name: self._by_split(name, metric) for name in self.held_out},
            self._tested(None).units,
            float(np.mean([len(split.test) for split in self.splits])) / len(self.task.codes),
            metric in COUNTED,
            pairs,
        )

    def predictions(self, model: str | None = None) -> pd.DataFrame:
        """A row each time that it was tested, with `p(class)` for each class."""
        tested = self._tested(model)
        rows = self.task.X.index[np.concatenate([split.test for split in self.splits])]
        repeat, fold = self._split_numbers()[:, tested.splits]
        columns = {"row": rows, "repeat": repeat, "fold": fold}
        truth = Observed(tested.actual, tested.weights, tested.records)
        answers = Predicted(tested.predicted, tested.probabilities, tested.scores)
        return pd.DataFrame(columns | self.task.outcome.prediction_columns(truth, answers))

    def confusion(self, model: str | None = None) -> pd.DataFrame:
        """Counts of actual (rows) by predicted (columns), summed over repeats."""
        held = self._tested(model)
        return self.task.outcome.confusion(held.actual, held.predicted)

    def roc(self, model: str | None = None, label: Any = None) -> pd.DataFrame:
        """The curve of all held-out rows for one class, by default the positive."""
        tested, code = self._tested(model), self._code(label)
        curve = roc_curve(
            tested.actual == code, tested.scores[:, code], sample_weight=tested.weights
        )
        names = "false_positive_rate", "true_positive_rate", "threshold"
        return pd.DataFrame(dict(zip(names, curve, strict=True)))

    def calibration(
        self, model: str | None = None, label: Any = None, *, bins: int = 10
    ) -> pd.DataFrame:
        """By steps of probability: the mean `predicted`, the rate `observed`, its interval."""
        check_count("bins", bins)
        tested, code, rows = self._tested(model), self._code(label), []
        risks = tested.probabilities[:, code]
        places = np.minimum(risks * bins // 1, bins - 1)
        for inside in (places == place for place in np.unique(places[places >= 0])):
            rows.append((risks[inside].mean(), *tested.rate(code, inside), inside.sum()))
        return pd.DataFrame(rows, columns=["predicted", "observed", "low", "high", "rows"])

    def picks(self) -> pd.DataFrame:
        """The `share` of splits in which each `selector` kept each `feature`, highest first."""
        rows = [
            (selector, feature, count / len(splits))
            for selector, splits in self.selections.items()
            for feature, count in Counter(name for kept in splits for name in kept).most_common()
            if feature not in self.known
        ]
        return pd.DataFrame(rows, columns=["selector", "feature", "share"])

    def save(self, path: FilePath) -> None:
        """Write `to_frame` as .csv, .tsv or .parquet; or with the tests, as .xlsx, .md or .tex."""
        sheets = {"scores": self.to_frame}
        if len(self.models) > 1:
            sheets["tests"] = lambda: self.comparisons(self.leading_metric)
        if self.known:
            sheets["gains"] = self.gains
        save_result(path, sheets, self._for_a_paper, [self.input_path])

    def _for_a_paper(self) -> Document:
        grid = score_grid(self._scores.to_dict("records"), self.metrics)
        scores: Section = [self.summary(), grid, Faint("Each score has its 95% interval.")]
        return [scores, self._gain_section(), self._paired_section()]

    def summary(self) -> str:
        task = self.task
        sentences = [
            f"{task.name!r} from {with_noun(task.X.shape[1], 'column')} in {len(task.X):,} rows,",
            f"by {self.design}.",
            task.outcome.about_scores(self.positive_code),
            *map(str, filter(None, [self.point])),
        ]
        if task.giveaways:
            sentences.append(giveaway_warning(self.giveaways, task.name))
        return " ".join(sentences)

    def _tested(self, model: str | None) -> Predictions:
        check_choice("The model", model := model or self.models[0], self.held_out)
        return self.held_out[model]

    def _split_numbers(self) -> np.ndarray:
        """Each split's repeat and fold, counted from 1."""
        return np.array([(split.repeat, split.fold) for split in self.splits]).T + 1

    def _by_split(self, model: str, metric: str) -> np.ndarray:
        tested = self.held_out[model]
        parts = map(tested.take, tested.entries_by_split())
        return np.array([estimate(metric, part, self.positive_code).value for part in parts])

    def _code(self, label: Any) -> int:
        if (code := self.task.outcome.positive(self.positive if label is None else label)) is None:
            raise FarmError(self.task.outcome.no_event)
        return code

    def presented(self) -> Document:
        """The scores, the first model against the others, and what the selectors picked."""
        extra = self.task.outcome.held_out_sections(self.held_out)
        scores = self._score_section(self.metrics)
        tests = self._gain_section(), self._paired_section()
        return [[self.summary()], scores, *tests, *extra, *self._pick_sections()]

    def _score_section(self, metrics: Sequence[str]) -> Section:
        note = "Under each score is its 95% interval."
        if CALIBRATION[0] in metrics:
            note += " The ideal calibration has slope 1 and intercept 0."
        return [score_grid(self._scores.to_dict("records"), metrics, narrow=True), Faint(note)]

    def _gain_section(self) -> Section:
        if not self.known:
            return []
        metric, known = self.leading_metric, listing(self.known, len(self.known))
        note = (
            f"'{KNOWN}' is fitted to that alone, on the same folds. Each model is set against the "
            "better of itself and the plain regression there."
        )
        title = f"Gain in {metric_name(metric)} over {known}"
        return [Bold(title), gain_grid(self.gains(), metric), Faint(note)]

    def _paired_section(self) -> Section:
        """The planned contrasts, or else the first model against each other."""
        alone = {method.name for method in self.methods if self.known and method.selector == KNOWN}
        first, *others = (model for model in self.models if model not in alone)
        if self.planned:
            metric = self.leading_metric
            title = f"The planned contrasts in {metric_name(metric)}, on the same folds"
            return [Bold(title), gain_grid(self.comparisons(metric), metric)]
        if not others:
            return []
        rows, usual = [], [metric for metric in self.metrics if metric in COMPARED]
        for metric in (shown := [self.chosen_metric] if self.chosen_metric else usual):
            pairs = self.comparisons(metric).dropna()
            pairs = pairs[(pairs["model"] == first) & pairs["against"].isin(others)]
            for at, pair in enumerate(pairs.itertuples()):
                name = "" if at else metric_name(metric).removesuffix(" score")
                chances = (measure_text("p_adjusted", p) for p in (pair.p, pair.p_adjusted))
                rows.append([name, pair.against, *_difference_texts(pair, metric), *chances])
        title = f"{first} less each other model, on the same folds."
        for metric in (metric for metric in shown if self.measures[metric].sign < 0):
            title += f" A lower {metric_name(metric)} is better."
        headers = ["difference", "95% interval", "p", "p adj"]
        return [Bold(title), Grid(["in", "against"], headers, rows)]

    def _pick_sections(self) -> Iterator[Section]:
        for selector, picks in self.picks().groupby("selector", sort=False):
            rows = [[str(p.feature), f"{p.share:.0%}"] for p in picks[:MOST_PICKS].itertuples()]
            title = f"Picked by {selector}: {picks['share'].sum():.3g} features a split"
            more = [Faint(f"and {len(picks) - len(rows):,} more")] if len(picks) > len(rows) else []
            yield [Bold(title), Grid(["feature"], ["splits"], rows), *more]


def metric_name(metric: str) -> str:
    return METRIC_NAMES.get(metric, metric)


def _difference_texts(pair: Any, metric: str) -> tuple[str, str]:
    value, low, high = _with_ends(metric, pair.difference, pair.low, pair.high, sign="+")
    return value, f"{low} to {high}"


def _with_ends(metric: str, *figures: float, sign: str = "") -> list[str]:
    """A score and its limits, each to the same place."""
    return [score_text(figure, metric, max(map(abs, figures)), sign) for figure in figures]


def gain_grid(pairs: pd.DataFrame, metric: str) -> Grid:
    """Paired differences, under whichever columns name the pairs."""
    names = list(pairs.columns[: pairs.columns.get_loc("difference")])
    rows = [
        [
            *pair[: len(names)],
            *_difference_texts(pair, metric),
            measure_text("p_adjusted", pair.p_adjusted),
        ]
        for pair in pairs.dropna().itertuples(index=False)
    ]
    return Grid(names, ["difference", "95% interval", "p adj"], rows)


def score_text(value: float, metric: str, like: float | None = None, sign: str = "") -> str:
    if metric in IN_UNITS:
        return amount_text(value, like, sign)
    shape = ".1%" if metric in COUNTED else ".2f" if metric in CALIBRATION else ".3f"
    return format(value, f"{sign}z{shape}")


def score_grid(rows: Sequence[Row], metrics: Sequence[str], narrow: bool = False) -> Grid:
    """A row a model, with each score over its interval. A `narrow` one fits 80 columns."""
    names, cell = (METRIC_NAMES | _NARROW_NAMES, _narrow_cell) if narrow else (METRIC_NAMES, _cell)
    cells = [
        [row["model"], *(cell(m, *with_limits(row, m)) if m in row else "-" for m in metrics)]
        for row in rows
    ]
    return Grid(["model"], [names.get(metric, metric) for metric in metrics], cells)


def _cell(metric: str, value: float, low: float, high: float) -> Text:
    figure, *ends = _with_ends(metric, value, low, high)
    interval = " to ".join(end.removesuffix("%") for end in ends)
    return "-" if np.isnan(value) else Lines([figure, Faint(interval)])


def _narrow_cell(metric: str, value: float, low: float, high: float) -> Text:
    """Limits are rounded outwards."""
    if metric not in (*SHARES, *CALIBRATION):
        return _cell(metric, value, low, high)
    digits = 3 if high < 0.0995 and metric not in COUNTED else 2
    ends = np.floor(low * 10**digits + 1e-9), np.ceil(high * 10**digits - 1e-9)
    if metric in COUNTED:
        figure, interval = f"{100 * value:.1f}", "{:.0f}-{:.0f}".format(*ends)
    elif metric in CALIBRATION:
        figure, interval = f"{value:z.3f}", f"{low:z.2f} to {high:z.2f}"
    else:
        texts = (f"{end / 10**digits:.{digits}f}".lstrip("0") for end in ends)
        figure, interval = f"{value:.3f}", "-".join("1" if t == "1.00" else t for t in texts)
    return Lines(["-" if np.isnan(value) else figure, Faint("" if np.isnan(low) else interval)])
