"""The same study on several tables, and which methods are ahead across them."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from logging import LogRecord
from os import PathLike
from pathlib import Path
from typing import Any, Self

import pandas as pd

from farm.errors import FarmError, check_choice
from farm.evaluation.result import Evaluation, Measure, gain_grid, score_text
from farm.notices import logger, notice, progress_listener
from farm.render import Bold, Document, Faint, Grid, Presented, Section
from farm.saving.atomic import FilePath
from farm.saving.tables import Sheets, save_result
from farm.schema.table import Declarations
from farm.stats.ranks import LEVEL, RankTest
from farm.wording import listing, measure_text, with_noun

WIDEST = 78  # characters of a grid of scores


def are_several(data: Any) -> bool:
    """A list or dict of tables, and not one table's rows or columns."""
    entries = list(data.values()) if isinstance(data, Mapping) else data
    return isinstance(entries, list | tuple) and all(
        isinstance(entry, str | PathLike) or len(getattr(entry, "shape", ())) == 2
        for entry in entries
    )


def _source(table: Any) -> str | None:
    return str(table) if isinstance(table, str | PathLike) else Declarations.of(table).source


def _named(tables: Any) -> dict[str, Any]:
    """By their files' stems or, where two share one, by their paths or places."""
    if not len(tables):
        raise FarmError("Give at least one table.")
    if isinstance(tables, Mapping):
        return {str(name): table for name, table in tables.items()}
    stems = [Path(_source(table) or "").stem for table in tables]
    named: dict[str, Any] = {}
    for at, (name, table) in enumerate(zip(stems, tables, strict=True), 1):
        if not name or stems.count(name) > 1:
            name = str(table) if isinstance(table, str | PathLike) else f"table {at}"
        if name in named:
            raise FarmError(f"{name} is given twice, and would count twice; give each table once.")
        named[name] = table
    return named


@contextmanager
def _speaking_of(name: str) -> Iterator[None]:
    """Notices and progress say which table they are about."""

    def with_name(record: LogRecord) -> bool:
        record.msg, record.args = f"{name}: {record.getMessage()}", ()
        return True

    told = progress_listener.get()
    token = progress_listener.set(told and (lambda task, *steps: told(f"{name}: {task}", *steps)))
    logger.addFilter(with_name)
    try:
        yield
    finally:
        logger.removeFilter(with_name)
        progress_listener.reset(token)


@dataclass(frozen=True, eq=False, repr=False)
class AcrossTables(Presented):
    """Each result gives its `measures`. Where a method takes one, the default is `leading`."""

    results: dict[str, Any]  # by table
    failures: dict[str, str]  # table -> why it has no result
    inputs: Sequence[str | None] = ()  # which no output may replace
    _tests: dict[str, RankTest] = field(default_factory=dict, init=False)

    @property
    def leading(self) -> str:
        return "leading"

    @classmethod
    def of_each(cls, tables: Any, study_one: Callable[[Any], Any]) -> Self:
        results, failures, named = {}, {}, _named(tables)
        for name, table in named.items():
            with _speaking_of(name):
                try:
                    results[name] = study_one(table)
                except Exception as error:  # a user's estimator may raise anything
                    is_ours = isinstance(error, FarmError)
                    failures[name] = str(error) if is_ours else f"{type(error).__name__}: {error}"
                    notice(f"left out. {failures[name]}")
        if not results:
            reasons = (f"{name}: {why}" for name, why in failures.items())
            raise FarmError("\n".join(["No table gives a result.", *reasons]))
        files = Counter(result.input_path for result in results.values())
        for path in (path for path, times in files.items() if path and times > 1):
            notice(f"Several tables come from {path}, but the tests take tables to be independent.")
        return cls(results, failures, [*files, *map(_source, named.values())])

    def stacked(self, part: Callable[[Any], pd.DataFrame]) -> pd.DataFrame:
        """A frame of each result, one under another, with `table` in front."""
        frames = {name: part(result) for name, result in self.results.items()}
        return pd.concat(frames, names=["table"]).reset_index(0).reset_index(drop=True)

    def to_frame(self) -> pd.DataFrame:
        """Each table's own frame, with `table` in front."""
        return self.stacked(lambda result: result.to_frame())

    def measured(self, measure: str | None = None) -> dict[str, Measure]:
        """By table, in those that have it."""
        every = {name: result.measures for name, result in self.results.items()}
        known = dict.fromkeys(key for measures in every.values() for key in measures)
        check_choice("The measure", measure := measure or self.leading, known)
        return {name: found[measure] for name, found in every.items() if measure in found}

    @property
    def headlines(self) -> list[str]:
        """The measures that its screen and its figure show."""
        return [self.leading]

    def description(self, measure: str | None = None) -> str:
        return " or ".join(dict.fromkeys(m.description for m in self.measured(measure).values()))

    def scores(self, measure: str | None = None) -> pd.DataFrame:
        """A row a table, and a column a method."""
        rows = {name: found.scores for name, found in self.measured(measure).items()}
        return pd.DataFrame.from_dict(rows, "index").reindex(list(rows)).rename_axis("table")

    def test(self, measure: str | None = None) -> RankTest:
        """Its `p`, `statistic` and `critical_difference`, for the methods that most tables have."""
        if (measure := measure or self.leading) not in self._tests:
            found = list(self.measured(measure).values())
            sets = [tuple(one.scores) for one in found]
            usual = found[sets.index(max(sets, key=sets.count))]
            scores = self.scores(measure)[list(usual.scores)].dropna() * usual.sign
            self._tests[measure] = RankTest(scores, usual.planned)
        return self._tests[measure]

    def ranks(self, measure: str | None = None) -> pd.DataFrame:
        """A row a `model`, best first: its `mean` score and `mean_rank` over the `tables`."""
        test = self.test(measure)
        means = self.scores(measure).loc[test.scores.index, test.scores.columns].mean()
        frame = pd.DataFrame({"mean": means, "mean_rank": test.mean_ranks})
        frame = frame.assign(tables=len(test.scores)).sort_values("mean_rank", kind="stable")
        return frame.reset_index(names="model")

    def comparisons(self, measure: str | None = None) -> pd.DataFrame:
        """A row a pair: `wins`, `ties`, `losses`, `p`, `p_adjusted`, and which is `better`."""
        return self.test(measure).pairs.copy()

    def verdict(self, measure: str | None = None) -> str:
        """What the tests across the tables say, in words."""
        test = self.test(measure)
        (n_tables, n_methods), pairs = test.scores.shape, test.pairs
        absent = [name for name in self.results if name not in test.scores.index]
        without = f" Without {listing(absent, len(absent))}, for lack of a score." if absent else ""
        if n_methods < 2:
            return "There is one method, so there is nothing to rank."
        if not n_tables:
            return "No table has a score for every method."
        if not test.n_telling:
            return f"The methods tie in every table.{without}"
        if test.n_telling < test.fewest_tables:
            differ = "" if test.n_telling == n_tables else " in which they differ"
            return (
                f"Too few tables to tell: with {test.n_telling}{differ}, not even the same order "
                f"in each would show a winner. That takes {test.fewest_tables}.{without}"
            )
        text = f"{test.name} over {n_tables} tables gives {test.p_text}"
        shown = pairs["better"][pairs["better"] != ""]
        if test.is_of_two:
            found = f"{shown.iloc[0]} is ahead" if len(shown) else "neither is shown to be ahead"
            return f"{text}: {found}.{without}"
        without = f" The critical difference is {test.critical_difference:.2f} ranks.{without}"
        if test.p >= LEVEL:
            return f"{text}: no method is shown to be ahead.{without}"
        follow_up = "Holm's test of the planned contrasts" if test.planned else "Nemenyi's test"
        return f"{text}. {follow_up} tells {len(shown)} of {len(pairs)} pairs apart.{without}"

    def sheets(self) -> Sheets:
        """Its figures in full, for a workbook. The first is the one table of results."""
        raise NotImplementedError

    def save(self, path: FilePath) -> None:
        """Write the results as .csv, .tsv or .parquet; with the tests, as .xlsx, .md or .tex."""
        save_result(path, self.sheets(), self.presented, self.inputs)

    def _failure_section(self) -> Section:
        return [f"No result for {name}. {why}" for name, why in self.failures.items()]


@dataclass(frozen=True, eq=False, repr=False)
class Evaluations(AcrossTables):
    """An `Evaluation` for each table. The `leading` measure is AUC or its like, or `metric`."""

    def gains(self, metric: str | None = None) -> pd.DataFrame:
        """Each table's, with `table` in front."""
        return self.stacked(lambda result: result.gains(metric))

    def sheets(self) -> Sheets:
        frames: Sheets = {"scores": self.to_frame, "ranks": self.ranks, "tests": self.comparisons}
        return {**frames, "gains": self.gains} if self._have_known else frames

    @property
    def _have_known(self) -> bool:
        return any(result.known for result in self.results.values())

    def presented(self) -> Document:
        """The scores in each table, the mean ranks, and the tests."""
        designs = dict.fromkeys(result.plain_design for result in self.results.values())
        title = f"Held-out {self.description()} in {with_noun(len(self.results), 'table')}"
        heading: Section = [f"{title}, by {' or '.join(designs)}.", *self._failure_section()]
        grids: Document = [[grid] for grid in self._score_grids()]
        grids[-1].append(Faint("The best in each table is bold."))
        return [heading, *grids, self._rank_section(), self._pair_section(), self._gain_section()]

    @property
    def _metric(self) -> str:
        first: Evaluation = next(iter(self.results.values()))
        return first.leading_metric

    def _score_grids(self) -> list[Grid]:
        """Tables down and methods across, or the reverse if that takes fewer grids."""
        scores = self.scores()
        best = (ranks := self.test().ranks).eq(ranks.min(axis=1), axis=0)
        cells = scores.map(lambda value: score_text(value, self._metric), na_action="ignore")
        cells = cells.astype(object).fillna("-")
        for table, method in best.stack().loc[lambda is_best: is_best].index:
            cells.loc[table, method] = Bold(cells.loc[table, method])
        return min(_side_by_side(cells, "table"), _side_by_side(cells.T, "model"), key=len)

    def _rank_section(self) -> Section:
        rows = [
            [model, score_text(mean, self._metric), f"{rank:.2f}"]
            for model, mean, rank, _ in self.ranks().dropna().itertuples(index=False)
        ]
        grid = Grid(["model"], ["mean", "mean rank"], rows)
        return [Bold(f"Ranks by {self.description()}, from 1 for the best"), grid, self.verdict()]

    def _pair_section(self) -> Section:
        """Those that were planned, or else those that differ."""
        test = self.test()
        pairs = test.pairs if test.planned else test.pairs[test.pairs["better"] != ""]
        if pairs.empty:
            return []
        rows = [
            [
                *(Bold(name) if name == pair.better else name for name in pair[1:3]),
                f"{pair.wins}-{pair.ties}-{pair.losses}",
                f"{pair.ranks_ahead:+.2f}",
                measure_text("p_adjusted", pair.p_adjusted),
            ]
            for pair in pairs.itertuples()
        ]
        headers = ["won-tied-lost", "ranks", "p adj"]
        title = "The planned contrasts" if test.planned else "The pairs that differ"
        note = "Under ranks is its lead in mean rank."
        return [Bold(title), Grid(["model", "against"], headers, rows), Faint(note)]

    def _gain_section(self) -> Section:
        if not self._have_known:
            return []
        title = f"Gain in {self.description()} over the known factors alone"
        return [Bold(title), gain_grid(self.gains(), self._metric)]


def _side_by_side(cells: pd.DataFrame, corner: str) -> list[Grid]:
    """As many grids as it takes to show every column on a screen."""
    room = WIDEST - max(map(len, cells.index))
    parts, used = list[list[str]](), room
    for name in cells.columns:
        if (used := used + (width := max(len(name), 6) + 2)) > room:
            parts.append([])
            used = width
        parts[-1].append(name)
    return [Grid([corner], names, list(map(list, cells[names].itertuples()))) for names in parts]
