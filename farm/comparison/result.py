"""`Comparison`: crisp beside fuzzy, with the intervals of their differences; and `Comparisons`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from farm.comparison.costs import COSTS, FEWEST_RUNS, MOST_RUNS
from farm.evaluation.across_tables import AcrossTables
from farm.evaluation.metrics import IN_UNITS
from farm.evaluation.result import COMPARED, Evaluation, Measure
from farm.render import Bold, Document, Faint, Grid, Presented, Section
from farm.rules.ruleset import Rules
from farm.saving.atomic import FilePath
from farm.saving.tables import Sheets, save_result
from farm.stats.estimates import Estimate, paired_differences
from farm.stats.ranks import FEWEST_FOR_WILCOXON
from farm.wording import Z_95, measure_text, with_noun

TIE = 0.0005  # a limit nearer to 0 would print as 0
DIFFERENCES_SHOWN = 2
ROUNDS_THAT_DECIDE = 20  # further ones only make the means more precise
FIGURE_HEADERS = ["crisp", "fuzzy", "95% interval", "better"]
ABOUT_TIMES = f"A time is the median of {FEWEST_RUNS} to {MOST_RUNS} runs, with their range."
_LACKS = {
    "support": "too little support",
    "confidence": "too little confidence",
    "improvement": "no better than a simpler rule",
    "rank": "not among its best",
}
STAGES = {
    "confidence": "Mining: confidence on held-out rows",
    "resampling": "Mining: rules in common after resampling",
    "noise": "Mining: rules in common after noise",
    "selection": "Selection: score of the features",
    "prediction": "Prediction: score of the rule model",
    "brier": "Prediction: Brier score, less is better",
}


class Figure(NamedTuple):
    description: str
    sign: int  # 1 if more of it is better, -1 if less, 0 if neither
    crisp: float
    fuzzy: float
    low: float = np.nan  # of fuzzy less crisp, at 95%
    high: float = np.nan
    stage: str = ""  # if it is one of the few that are shown across tables

    @classmethod
    def of_rounds(cls, description: str, sign: int, pairs: np.ndarray) -> "Figure":
        """From independent rounds, each of which tried both. `pairs` is shaped (round, mode).

        The interval is that of one round's difference. The mean's would shrink to nothing with
        more rounds, though they bring no new patient; it is the wider only in two or three.
        """
        frame = pd.DataFrame(pairs)
        gaps = (frame[1] - frame[0])[:ROUNDS_THAT_DECIDE].dropna()
        reach = np.fmax(Z_95 * gaps.std(), stdtrit(len(gaps) - 1, 0.975) * gaps.sem())
        crisp, fuzzy = (frame.dropna() if len(gaps) else frame).mean()
        return cls(description, sign, crisp, fuzzy, gaps.mean() - reach, gaps.mean() + reach)

    @classmethod
    def of_folds(
        cls,
        description: str,
        sign: int,
        both: list[Estimate],
        by_fold: np.ndarray,
        units: np.ndarray,
    ) -> "Figure":
        """From the same held-out rows. `by_fold` is shaped (mode, fold)."""
        crisp, fuzzy = both
        folds = {"fuzzy": by_fold[1], "crisp": by_fold[0]}
        pair = paired_differences(
            {"fuzzy": fuzzy, "crisp": crisp}, folds, units, 1 / len(by_fold[0])
        )
        return cls(description, sign, crisp.value, fuzzy.value, pair["low"][0], pair["high"][0])

    @property
    def better(self) -> str:
        """A mode is ahead only if the whole interval says so."""
        low, high = sorted([self.low * self.sign, self.high * self.sign])
        return "fuzzy" if low > TIE else "crisp" if high < -TIE else ""


Figures = dict[str, Figure]


def figure_frame(figures: Figures) -> pd.DataFrame:
    rows = [
        (
            f.description,
            f.crisp,
            f.fuzzy,
            f.fuzzy - f.crisp,
            f.low,
            f.high,
            f.better,
            f.sign,
            f.stage,
        )
        for f in figures.values()
    ]
    names = [
        "description",
        "crisp",
        "fuzzy",
        "difference",
        "low",
        "high",
        "better",
        "sign",
        "stage",
    ]
    return pd.DataFrame(rows, pd.Index(figures, name="figure"), names)


def figure_texts(row: Any) -> list[str]:
    """Under `FIGURE_HEADERS`, from a row of `Comparison.figures`."""
    shape = ",.0f" if row.Index.startswith("rules") else ".3f"
    both = ("" if np.isnan(value) else format(value, shape) for value in (row.crisp, row.fuzzy))
    return [*both, "" if np.isnan(row.low) else f"{row.low:+z.3f} to {row.high:+z.3f}", row.better]


def time_text(row: Any) -> str:
    """In milliseconds, from a row of `Comparison.sweep`."""
    shape = ",.0f" if row.seconds > 0.1 else ".1f"
    times = (
        format(1000 * time, shape) for time in (row.seconds, row.seconds_low, row.seconds_high)
    )
    return "{} ({} to {})".format(*times)


def of_models(evaluation: Evaluation, crisp: str, fuzzy: str) -> Figures:
    """The scores of two of its models."""
    kind, figures = evaluation.task.outcome.model_noun, {}
    stages = {evaluation.leading_metric: "prediction", "brier": "brier"}
    for metric in (m for m in COMPARED if m in evaluation.metrics and m not in IN_UNITS):
        figure = _of_pair(evaluation, crisp, fuzzy, metric, f"{kind} {{}}")
        figures[f"{kind}_{metric}"] = figure._replace(stage=stages.get(metric, ""))
    return figures


def of_selectors(evaluation: Evaluation, models: list[str], kept: int) -> Figures:
    """The leading score of one regression on the crisp selector's picks, and on the fuzzy one's."""
    metric, text = evaluation.leading_metric, f"{{}} of {with_noun(kept, 'selected feature')}"
    figure = _of_pair(evaluation, models[0], models[1], metric, text)
    return {f"selection_{metric}": figure._replace(stage="selection")}


def _of_pair(evaluation: Evaluation, crisp: str, fuzzy: str, metric: str, text: str) -> Figure:
    name, sign, scores, _ = evaluation.measures[metric]
    ends = evaluation.differences(metric, [(fuzzy, crisp)]).loc[0, ["low", "high"]]
    return Figure(text.format(name), sign, scores[crisp], scores[fuzzy], *ends)


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Presented):
    crisp: Rules
    fuzzy: Rules
    differences: pd.DataFrame  # a row for each rule that only one finds
    figures: pd.DataFrame  # `to_frame`, indexed by figure, with its `sign` and `stage`
    sweep: pd.DataFrame  # a row for each support and miner: counts, seconds and megabytes
    design: Mapping[str, Any]  # folds, rounds, noise, seed, and what was timed
    input_path: str | None = None

    def to_frame(self) -> pd.DataFrame:
        """A row a `figure`: `crisp`, `fuzzy`, their `difference`, its interval, who is `better`."""
        return self.figures.drop(columns=["sign", "stage"]).reset_index()

    @property
    def stages(self) -> dict[str, str]:
        """The figures that lead, by names that tables with other kinds of outcome share."""
        return {stage: name for name, stage in self.figures["stage"].items() if stage}

    @property
    def measures(self) -> dict[str, Measure]:
        """By figure, and once more by stage."""
        found = {
            row.Index: Measure(row.description, row.sign, {"fuzzy": row.fuzzy, "crisp": row.crisp})
            for row in self.figures[self.figures["sign"] != 0].itertuples()
        }
        return {stage: found[name] for stage, name in self.stages.items()} | found

    def with_models(self, evaluation: Evaluation, crisp: str, fuzzy: str) -> "Comparison":
        """With the scores of a crisp and a fuzzy model that are already cross-validated."""
        more = figure_frame(of_models(evaluation, crisp, fuzzy))
        return replace(self, figures=pd.concat([self.figures, more]))

    @property
    def costs(self) -> pd.DataFrame:
        """The rows of `sweep` at the support of the comparison itself."""
        return self.sweep[self.sweep["min_support"] == self.design["timed_support"]]

    def summary(self) -> str:
        settings, wins = self.fuzzy.settings, self.to_frame()["better"].value_counts()
        length = f"up to {settings.max_length} items" if settings.max_length else "any length"
        given = {"support": settings.min_support, "confidence": settings.min_confidence}
        thresholds = ", ".join(f"{k} {v:g}" for k, v in given.items() if v is not None)
        return (
            f"Crisp against fuzzy ({settings.t_norm}) on {self.fuzzy.n_rows:,} rows: "
            f"{thresholds or 'the best rules'}, {length}. Fuzzy is ahead on "
            f"{wins.get('fuzzy', 0)} of the figures and crisp on {wins.get('crisp', 0)}, where the "
            "95% interval of fuzzy less crisp excludes 0."
        )

    def save(self, path: FilePath) -> None:
        """Write `with_costs` as .csv, .tsv, .xlsx or .parquet; or to print, as .md or .tex."""
        save_result(path, {"figures": self.with_costs}, self._for_a_paper, [self.input_path])

    def _for_a_paper(self) -> Document:
        return [[self.summary()], [self.figure_grid()], self._cost_section()]

    def with_costs(self) -> pd.DataFrame:
        """One table: the figures, then what each miner found and cost at each support."""
        long = self.sweep.melt(["min_support", "miner"], COSTS, "figure")
        costs = long.pivot(index=["min_support", "figure"], columns="miner", values="value")
        costs = costs.reset_index().replace({"figure": {"rules": "rules_before_pruning"}})
        figures = self.to_frame().drop(columns="description")
        figures.insert(0, "min_support", self.fuzzy.settings.min_support or np.nan)
        return pd.concat([figures, costs], ignore_index=True) if len(costs) else figures

    def figure_grid(self) -> Grid:
        """`to_frame`, formatted."""
        rows = [[row.description, *figure_texts(row)] for row in self.figures.itertuples()]
        return Grid([""], FIGURE_HEADERS, rows)

    def presented(self) -> Document:
        """The figures, each miner's costs, and the best rules that only one mode finds."""
        heading: Section = [self.summary(), *self.fuzzy.outcome.about_event()]
        return [heading, [self.figure_grid()], self._cost_section(), *self._only_sections()]

    def _cost_section(self) -> Section:
        if self.sweep.empty:
            return []
        rows = []
        for support, miners in self.sweep.groupby("min_support", sort=False):
            for at, row in enumerate(miners.itertuples()):
                costs = time_text(row), f"{row.megabytes:.1f}".replace("nan", "")
                found = f"{row.itemsets:,}", f"{row.rules:,}"
                rows.append(["" if at else f"{support:g}", row.miner, *found, *costs])
            shared = f"{row.shared_itemsets:,}", f"{row.shared_rules:,}"
            rows.append(["", "crisp and fuzzy share", *shared])
        what = "every rule of {timed_columns:,} columns, at confidence {timed_confidence:g}"
        return [
            Bold(f"From degrees to {what.format_map(self.design)}, with no pruning"),
            Grid(["support", "miner"], ["itemsets", "rules", "ms", "peak MB"], rows),
            Faint(ABOUT_TIMES),
        ]

    def _only_sections(self) -> Iterator[Section]:
        for mode, rules in self.differences.groupby("found_by"):
            other = "fuzzy" if mode == "crisp" else "crisp"
            section: Section = [Bold(f"The best that only {mode} finds")]
            for rule in rules.head(DIFFERENCES_SHOWN).to_dict("records"):
                measures = "; ".join(
                    f"{name} {rule[f'crisp_{name}']:.3f} crisp, {rule[f'fuzzy_{name}']:.3f} fuzzy"
                    for name in ("support", "confidence")
                )
                nearest = f", above all rows {rule['nearest_rows']}" if rule["nearest_rows"] else ""
                section += [
                    f"IF {rule['antecedent']} THEN {rule['consequent']}",
                    Faint(f"  {measures}"),
                    Faint(f"  {other}: {_LACKS[rule['other_lacks']]}"),
                    Faint(f"  {rule['boundary_rows']:,} rows near a boundary{nearest}"),
                ]
            yield section


@dataclass(frozen=True, eq=False, repr=False)
class Comparisons(AcrossTables):
    """A `Comparison` for each table. A measure is one of its figures, or one of the `STAGES`."""

    @property
    def headlines(self) -> list[str]:
        return [s for s in STAGES if any(s in result.stages for result in self.results.values())]

    @property
    def leading(self) -> str:
        return "prediction" if "prediction" in self.headlines else self.headlines[0]

    def description(self, measure: str | None = None) -> str:
        return STAGES.get(measure or self.leading) or super().description(measure)

    @property
    def differences(self) -> pd.DataFrame:
        """The rules that only one mode finds, with `table` in front."""
        return self.stacked(lambda result: result.differences)

    def tests(self) -> pd.DataFrame:
        """A row a stage: means, mean ranks, fuzzy's wins, Wilcoxon's `p`, who is `better`."""
        rows = []
        for stage in self.headlines:
            ranks = self.ranks(stage).set_index("model")
            [pair] = self.test(stage).pairs.itertuples()
            both = ranks.loc[["crisp", "fuzzy"], ["mean", "mean_rank"]].to_numpy().T.ravel()
            rows.append((stage, *both, pair.wins, pair.ties, pair.losses, pair.p, pair.better))
        names = ["crisp", "fuzzy", "crisp_rank", "fuzzy_rank", "wins", "ties", "losses", "p"]
        return pd.DataFrame(rows, columns=["measure", *names, "better"])

    def sheets(self) -> Sheets:
        return {"figures": lambda: self.stacked(Comparison.with_costs), "tests": self.tests}

    def presented(self) -> Document:
        """The tests across the tables, then each stage in each table, then the times."""
        designs = (
            "folds {folds}, rounds {rounds}, noise {noise:g} and seed {seed}".format_map(r.design)
            for r in self.results.values()
        )
        heading: Section = [
            Bold(f"Crisp against fuzzy in {with_noun(len(self.results), 'table')}"),
            f"With {'; or '.join(dict.fromkeys(designs))}. A score is an AUC; with a time, a "
            "concordance; for a quantity, R². An interval is of fuzzy less crisp, and speaks of "
            "its table alone.",
            *self._failure_section(),
        ]
        if len(self.results) < FEWEST_FOR_WILCOXON:
            heading.append(
                f"These are too few tables to tell: a winner takes {FEWEST_FOR_WILCOXON}."
            )
        stages = map(self._stage_section, self.headlines)
        return [heading, self._test_section(), *stages, self._time_section()]

    def _test_section(self) -> Section:
        rows = [
            [
                STAGES[test.measure],
                f"{test.wins}-{test.ties}-{test.losses}",
                *(f"{rank:.2f}" for rank in (test.crisp_rank, test.fuzzy_rank)),
                measure_text("p_adjusted", test.p),
                test.better,
            ]
            for test in self.tests().dropna().itertuples()
        ]
        note = (
            "W-T-L counts the tables that fuzzy wins, ties and loses. Under crisp and fuzzy are "
            "mean ranks. Each p is Wilcoxon's, and is not corrected for the other lines."
        )
        return [Grid([""], ["W-T-L", "crisp", "fuzzy", "p", "better"], rows), Faint(note)]

    def _stage_section(self, stage: str) -> Section:
        rows = [
            [name, *figure_texts(row)]
            for name, result in self.results.items()
            if stage in result.stages
            for row in result.figures.loc[[result.stages[stage]]].itertuples()
        ]
        verdict = [self.verdict(stage)] if len(self.results) >= FEWEST_FOR_WILCOXON else []
        return [Bold(STAGES[stage]), Grid(["table"], FIGURE_HEADERS, rows), *verdict]

    def _time_section(self) -> Section:
        if (costs := self.stacked(lambda result: result.costs)).empty:
            return []
        times = costs.assign(time=list(map(time_text, costs.itertuples())))
        times = times.pivot(index="table", columns="miner", values="time").fillna("")
        rows = list(map(list, times.loc[costs["table"].unique()].itertuples()))
        title = "Milliseconds from degrees to every rule"
        return [Bold(title), Grid(["table"], list(times.columns), rows), Faint(ABOUT_TIMES)]
