"""`Comparisons`: crisp against fuzzy in several tables."""

from dataclasses import dataclass

import pandas as pd

from farm.comparison.result import ABOUT_TIMES, FIGURE_HEADERS, Comparison, figure_texts, time_text
from farm.evaluation.across_tables import AcrossTables
from farm.render import Bold, Document, Faint, Grid, Section
from farm.saving.tables import Sheets
from farm.stats.ranks import FEWEST_FOR_WILCOXON
from farm.wording import measure_text, with_noun

STAGES = {
    "confidence": "Mining: confidence on held-out rows",
    "resampling": "Mining: rules in common after resampling",
    "noise": "Mining: rules in common after noise",
    "selection": "Selection: score of the features",
    "prediction": "Prediction: score of the rule model",
    "brier": "Prediction: Brier score, less is better",
}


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
        return [Bold(STAGES[stage]), Grid(["table"], FIGURE_HEADERS, rows), self.verdict(stage)]

    def _time_section(self) -> Section:
        if (costs := self.stacked(lambda result: result.costs)).empty:
            return []
        times = costs.assign(time=list(map(time_text, costs.itertuples())))
        times = times.pivot(index="table", columns="miner", values="time").fillna("")
        rows = list(map(list, times.loc[costs["table"].unique()].itertuples()))
        title = "Milliseconds from degrees to every rule"
        return [Bold(title), Grid(["table"], list(times.columns), rows), Faint(ABOUT_TIMES)]
