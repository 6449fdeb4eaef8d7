"""`Rules`: what a search found, and all that a user does with it."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, overload

import numpy as np
import pandas as pd

from farm.errors import FarmError, check_choice
from farm.fuzzy.condition import Condition
from farm.fuzzy.vocabulary import Vocabulary
from farm.mining.measures import BASIC, MEASURES, Counts, Precision, compute
from farm.mining.rule_arrays import RuleArrays, best_first, mlxtend_frame, rule_frame
from farm.notices import muted
from farm.outcomes.base import Outcome
from farm.outcomes.classes import NO_TARGET
from farm.render import Document, Faint, Grid, Presented, Section
from farm.rules import rule_file
from farm.rules.applying import ItemReader
from farm.rules.filtering import matching
from farm.rules.multiple_testing import log_p_values
from farm.rules.paper_table import paper_table
from farm.rules.provenance import (
    USUAL_ALPHA,
    Annotations,
    Provenance,
    about_chance,
    about_origin,
    described,
)
from farm.rules.redundancy import MOST_FOLDED, fold_overlaps, overlap_sample, standing
from farm.saving.atomic import FilePath
from farm.saving.documents import read_document, write_document
from farm.saving.tables import save_result, table_format
from farm.schema.column import Column
from farm.schema.schema import Schema
from farm.schema.table import Declarations, Table
from farm.study import Study

PREVIEW_RULES = 10
OWN_FORMATS = (".json", ".pmml")
MOST_INDENTED = 20_000  # rules; beyond, nobody reads the file and indenting is slow
MOST_FORMATTED = 1_000  # rules in a workbook's sheet for a paper; its first sheet has all
BRIEF = (
    "weight", "cases", "covered", "rate", "risk", "hazard_ratio", "effect", "effect_rest",
    "mean", "difference", "adjusted_difference", "adjusted_ratio", "p_adjusted", "finding",
    "stability",
)  # fmt: skip
BY_DEGREE = "These figures count rows by degree; score or mine again for those of whole patients."
SHARES = ("support", "confidence", "coverage")  # all that a model of format 1 recorded


class Numbered(NamedTuple):
    """Rules over only the items that they use."""

    items: list[int]
    sides: list[list[int]]  # each lists places in `items`
    antecedents: list[int]  # each rule's place in `sides`
    consequents: list[int]


@dataclass(frozen=True, eq=False, repr=False)
class Rules(Presented):
    """Rules in order, mined or of a model, with the settings and the vocabulary that made them.

    `farm.mine` and `Rules.load` make them. Index them as an array: `rules[:10]`, or
    `rules[rules["lift"] > 2]`. A name gives that column.

    Attributes
    ----------
    n_rows : float
        The rows in which they were counted.
    settings : Study
        The options of the search.
    vocabulary : Vocabulary or None
        The terms of a table's columns.
    columns : list of str
        Those that the antecedents ask about.

    References
    ----------
    R. Agrawal, T. Imielinski and A. Swami, "Mining association rules between sets of items in large
    databases", SIGMOD, 1993.

    C. M. Kuok, A. Fu and M. H. Wong, "Mining fuzzy association rules in databases", SIGMOD Record
    27, 1998.

    Examples
    --------
    >>> import farm
    >>> rules = farm.mine([["eggs", "ham"], ["eggs", "ham"], ["ham"], ["tea"]], min_support=0.5)
    >>> rules[rules["confidence"] == 1]["antecedent"].tolist()
    ['eggs']
    """

    arrays: RuleArrays
    labels: Sequence[Hashable]  # of the items
    settings: Study
    vocabulary: Vocabulary | None = None
    conditions: Sequence[Condition] | None = None  # the items, unless they came as baskets
    schema: Schema | None = None  # by which the conditions read a new table
    outcome: Outcome = NO_TARGET  # without its rows
    annotations: Annotations = field(default_factory=Annotations)
    measures: tuple[str, ...] = BASIC  # those that `to_frame` gives unasked
    provenance: Provenance = field(default_factory=Provenance)
    input_path: str | None = None  # never written over

    def __len__(self) -> int:
        return len(self.arrays)

    @overload
    def __getitem__(self, which: str | list[str]) -> Any: ...
    @overload
    def __getitem__(self, which: int | slice | np.ndarray | list[int]) -> "Rules": ...
    def __getitem__(self, which: Any) -> Any:
        if isinstance(which, str) or (
            isinstance(which, list) and any(isinstance(k, str) for k in which)
        ):
            names = [which] if isinstance(which, str) else which
            return self.to_frame([n for n in names if n not in ("antecedent", "consequent")])[which]
        chosen = np.atleast_1d(np.arange(len(self))[which])
        arrays = self.arrays.take(chosen).compacted()
        return replace(self, arrays=arrays, annotations=self.annotations[chosen])

    @property
    def n_rows(self) -> float:
        return self.arrays.n_rows

    @property
    def counts(self) -> Counts:
        return self.arrays.counts

    @property
    def precision(self) -> Precision:
        return self.arrays.precision

    @property
    def antecedents(self) -> np.ndarray:
        """Each rule's items after IF, padded with -1."""
        return np.asarray(self.arrays.sides[self.arrays.antecedents])

    @property
    def antecedent_numbers(self) -> np.ndarray:
        """Equal for rules with equal antecedents."""
        return self.arrays.antecedents

    @property
    def concluded(self) -> np.ndarray:
        """Each rule's first item after THEN."""
        return np.asarray(self.arrays.sides[self.arrays.consequents, 0])

    @property
    def consequents_have_degrees(self) -> bool:
        items = np.unique(self.concluded).tolist()
        return all(self.outcome.has_degree(self.condition(item)) for item in items)

    @property
    def is_tested(self) -> bool:
        """Whether findings were sought among them."""
        return self.annotations.finding is not None

    @property
    def is_finding(self) -> np.ndarray:
        found = self.annotations.finding
        return np.zeros(len(self), bool) if found is None else found

    def identities(self) -> np.ndarray:
        """A number for each rule, equal for equal rules over the same items."""
        return self.arrays.keys()

    def numbered(self) -> Numbered:
        """Their items and sides, each listed once."""
        arrays, used = self.arrays.renumbered()
        sides = [[item for item in side if item >= 0] for side in arrays.sides.tolist()]
        numbers = arrays.antecedents.tolist(), arrays.consequents.tolist()
        return Numbered(used.tolist(), sides, *numbers)

    def sides_of(self, rule: int) -> tuple[list[int], list[int]]:
        """The items of its antecedent, and of its consequent."""
        return self.arrays.sides_of(rule)

    def conditions_of(self, rule: int) -> tuple[list[Condition], list[Condition]]:
        """Its antecedent and its consequent. An item of a basket is a condition with no term."""
        left, right = (
            [self.condition(item) for item in side] for side in self.arrays.sides_of(rule)
        )
        return left, right

    def condition(self, item: int) -> Condition:
        ready_made = self.conditions is None
        return Condition.ready_made(str(self.labels[item])) if ready_made else self.conditions[item]  # type: ignore[index]

    def span(self, item: int, words: bool = True) -> str:
        """An item's limits in words or in symbols; nothing for a category."""
        condition, column = self.condition(item), self._column(item)
        return condition.span(column.bands, condition.is_counted(column), words)

    def limits(self, item: int) -> str:
        """An item's limits as a filter."""
        return self.condition(item).as_filter(self._column(item))

    def _column(self, item: int) -> Column:
        name = self.condition(item).column
        return (self.schema.columns if self.schema else {}).get(name) or Column(name, "degree")

    @property
    def columns(self) -> list[str]:
        """Those that the antecedents ask about."""
        items = pd.unique(self.antecedents.ravel()).tolist()
        return list(dict.fromkeys(self.condition(item).column for item in items if item >= 0))

    def measure(self, name: str) -> np.ndarray:
        """One measure of every rule.

        Parameters
        ----------
        name : str
            Any column of `to_frame("all")` that holds numbers.

        Returns
        -------
        ndarray of shape (n_rules,)

        Examples
        --------
        >>> import farm
        >>> rules = farm.mine([["eggs", "ham"], ["eggs", "ham"], ["ham"], ["tea"]], min_support=0.5)
        >>> rules.measure("support").tolist()
        [0.5, 0.5]
        """
        ready = self._ready([name])
        return ready[name] if name in ready else compute(name, self.arrays.counts)

    def to_frame(self, measures: Sequence[str] | None = None) -> pd.DataFrame:
        """One row a rule: `antecedent`, `consequent`, and measures.

        Parameters
        ----------
        measures : sequence of str or "all", optional
            By default the usual ones for the outcome.

        Returns
        -------
        DataFrame
            A model's rules are numbered from 1, as in its explanations.

        Examples
        --------
        >>> import farm
        >>> rules = farm.mine([["eggs", "ham"], ["eggs", "ham"], ["ham"], ["tea"]], min_support=0.5)
        >>> rules.to_frame(["lift"]).columns.tolist()
        ['antecedent', 'consequent', 'lift']
        """
        of_model = self.annotations.weight is not None
        if measures is None or measures == "all":
            known = self.measures if measures is None or self._has_only_shares else tuple(MEASURES)
            outcome = self.outcome
            first = outcome.leading_model_measures if of_model else outcome.leading_measures
            limits = ["limits"] if self.has_patients else []
            measures = list(dict.fromkeys([*limits, *first, *self.annotations.columns, *known]))
        names = [measures] if isinstance(measures, str) else measures
        texts = [""] * len(self.labels)
        for item in pd.unique(self.antecedents.ravel()).tolist() if "limits" in names else ():
            texts[item] = self.limits(item) if item >= 0 else texts[item]
        ready = self._ready([name for name in names if name != "limits"])
        frame = rule_frame(self.arrays, self.labels, names, ready, self.settings.n_jobs, texts)
        return frame.set_axis(pd.RangeIndex(1, len(self) + 1, name="rule")) if of_model else frame

    @property
    def has_patients(self) -> bool:
        """Whether they have the figures of the covered, which files of 0.2.0 and baskets lack."""
        return "covered" in self.annotations.figures

    def reported(self) -> list[dict[str, Any]]:
        """Each rule's row for its outcome's words. Sums of degrees fill in for whole patients."""
        frame = self.to_frame()
        if not self.has_patients:
            others = {name: self.measure(other) for name, other in self.outcome.by_degree.items()}
            frame = frame.assign(
                **{"covered": self.measure("n"), "cases": self.counts.both} | others
            )
        return [
            {str(name): value for name, value in row.items()} for row in frame.to_dict("records")
        ]

    def about_counts(self) -> list[str]:
        """A warning, where those sums are not whole."""
        if self.has_patients or self.settings.crisp:
            return []
        return [BY_DEGREE] if any(self.condition(i).at for i in self.numbered().items) else []

    @property
    def _has_only_shares(self) -> bool:
        return self.provenance.origin == "shares"

    def _ready(self, names: Sequence[str]) -> Mapping[str, np.ndarray]:
        """Check the names, and give those that are not computed from the counts."""
        for name in names:
            check_choice("The measure", name, [*MEASURES, *self.annotations.columns, "length"])
            if self._has_only_shares and name in MEASURES and name not in SHARES:
                raise FarmError(
                    f"This model was saved without counts; rules.score(table) gives {name}."
                )
        lengths = (
            {"length": self.arrays.side_lengths[self.arrays.antecedents]}
            if "length" in names
            else {}
        )
        score = {"score": compute("score", self._compared.counts)} if "score" in names else {}
        return {**self.annotations.columns, **lengths, **score}

    def findings(self) -> "Rules":
        """Those that stand out from chance in every part, and each add to the ones before.

        Returns
        -------
        Rules

        References
        ----------
        G. I. Webb, "Discovering significant patterns", Machine Learning 68, 2007.

        Examples
        --------
        >>> import farm
        >>> table = farm.load_dataset("wisconsin")
        >>> rules = farm.mine(table, "diagnosis")
        >>> 0 < len(rules.findings()) < len(rules)
        True
        """
        if not self.is_tested:
            raise FarmError("Only rules from farm.mine have findings; mine the table again.")
        return self[self.is_finding]

    def filter(self, **keywords: Any) -> "Rules":
        """Those that meet every keyword, in the same order.

        Parameters
        ----------
        **keywords
            `column` or `item` ("age is High") on either side; a column or item as `antecedent`;
            one of those, or a term alone, as `consequent`. Of a list, any will do. `min_` or
            `max_` before a measure bounds it, as in `min_lift=2` or `max_p_adjusted=0.05`.

        Returns
        -------
        Rules

        Examples
        --------
        >>> import farm
        >>> rules = farm.mine([["eggs", "ham"], ["eggs", "ham"], ["ham"], ["tea"]], min_support=0.5)
        >>> rules.filter(consequent="ham", min_confidence=0.9)["antecedent"].tolist()
        ['eggs']
        """
        return self[matching(self, keywords)]

    def sort(self, by: str = "score") -> "Rules":
        """The same rules, best first.

        Parameters
        ----------
        by : str
            A measure, of which the highest come first; or `p_adjusted`, of which the lowest do.

        Returns
        -------
        Rules

        Examples
        --------
        >>> import farm
        >>> rules = farm.mine([["eggs", "ham"], ["eggs", "ham"], ["ham"], ["tea"]], min_support=0.5)
        >>> rules.sort("confidence")["antecedent"].tolist()
        ['eggs', 'ham']
        """
        merit = self.measure(by) * (-1.0 if by.startswith("p_") else 1.0)
        return self[best_first(self.arrays, merit)]

    def prune(self) -> "Rules":
        """Without the rules that are no more confident than a simpler one of this set.

        Returns
        -------
        Rules

        References
        ----------
        R. J. Bayardo, R. Agrawal and D. Gunopulos, "Constraint-based rule mining in large, dense
        databases", ICDE, 1999.

        Examples
        --------
        >>> import farm
        >>> baskets = [["eggs", "ham", "tea"], ["eggs", "ham"], ["ham"], ["tea"]]
        >>> rules = farm.mine(baskets, min_support=0.25, min_confidence=1, prune=False)
        >>> len(rules), len(rules.prune())
        (3, 2)
        """
        kept = self[standing(self._compared, self.settings.n_jobs).improves]
        before = self.provenance
        found, pruned = before.found or len(self), before.pruned + len(self) - len(kept)
        return replace(
            kept,
            settings=replace(self.settings, prune=True),
            provenance=replace(before, found=found, pruned=pruned),
        )

    @property
    def _compared(self) -> RuleArrays:
        """What `score` and pruning go by."""
        first = [
            item
            for item in np.unique(self.concluded).tolist()
            if self.condition(item) in self.outcome.fixed_conclusions[:1]
        ]
        is_first = np.isin(self.concluded, first)
        return self.outcome.as_searched(self.arrays, self.annotations.figures, is_first)

    def firing(self, table: Any) -> np.ndarray:
        """The degree to which each row fires each rule's antecedent.

        Parameters
        ----------
        table : DataFrame or baskets
            With the columns or the items that the rules name.

        Returns
        -------
        ndarray of shape (n_rows, n_rules)

        Examples
        --------
        >>> import farm
        >>> rules = farm.mine([["eggs", "ham"], ["eggs", "ham"], ["ham"], ["tea"]], min_support=0.5)
        >>> rules.sort("confidence").firing([["ham"]]).tolist()
        [[0.0, 1.0]]
        """
        return self._reader.firing(self.arrays, table)

    def covers(self, table: Any) -> pd.DataFrame:
        """Which rows meet each rule's `limits`. A missing value meets none.

        Parameters
        ----------
        table : DataFrame or baskets
            With the columns or the items that the rules name.

        Returns
        -------
        DataFrame of bool
            With the table's index, and a column for each rule, labelled as in `to_frame`.

        Examples
        --------
        >>> import farm
        >>> table = farm.load_dataset("gbsg2")
        >>> rules = farm.mine(table, "status", time="days").findings()
        >>> rules["limits"][0]
        'positive nodes >= 6 AND progesterone receptor <= 25'
        >>> int(rules.covers(table)[0].sum())
        117
        """
        index = table.index if isinstance(table, pd.DataFrame | Table) else None
        return pd.DataFrame(self._reader.covers(self.arrays, table), index, self.to_frame([]).index)

    def degrees(self, table: Any, side: Literal["consequent", "both"]) -> np.ndarray:
        """As `firing`, for the consequent or for the whole rule."""
        arrays = replace(self.arrays, antecedents=self.arrays.consequents)
        if side == "both":
            each = np.arange(len(self))
            arrays = replace(
                arrays, sides=self.arrays.items, side_sums=arrays.both, antecedents=each
            )
        return self._reader.firing(arrays, table)

    def leaders(self, table: Any, most: int) -> dict[int, list[int]]:
        """Up to `most` places, each with the later rules that fire on nearly the same rows."""
        rules = self[:MOST_FOLDED]
        with muted():
            fired = rules.firing(overlap_sample(table)).T
        return fold_overlaps(fired, rules.arrays.consequents, most)

    def p_values(self, table: Any) -> np.ndarray:
        """Of each rule as a whole in another table: one-sided, and not corrected."""
        items, sides = self._reader.items(self.arrays, table)
        return np.exp(
            log_p_values(replace(self.arrays.compacted(), sides=sides), items, whole=True)
        )

    def head(self, n: int = 5) -> "Rules":
        """The first rules.

        Parameters
        ----------
        n : int

        Returns
        -------
        Rules

        Examples
        --------
        >>> import farm
        >>> rules = farm.mine([["eggs", "ham"], ["eggs", "ham"], ["ham"], ["tea"]], min_support=0.5)
        >>> len(rules.head(1))
        1
        """
        return self[:n]

    def score(self, table: Any, *, test: bool = True) -> "Rules":
        """The same rules and terms, in the same order, measured on another table.

        Parameters
        ----------
        table : DataFrame or baskets
            With the columns or the items that the rules name.
        test : bool
            Whether to test them again, with Bonferroni's correction for their number.

        Returns
        -------
        Rules

        Examples
        --------
        >>> import farm
        >>> rules = farm.mine([["eggs", "ham"], ["eggs", "ham"], ["ham"], ["tea"]], min_support=0.5)
        >>> rules.score([["eggs", "ham"], ["tea"]])["confidence"].tolist()
        [1.0, 1.0]
        """
        source, t_norm = Declarations.of(table).source, self.settings.t_norm
        scored = replace(self, provenance=Provenance("scored"), input_path=source)
        if not len(self):
            return scored
        items, sides = self._reader.items(self.arrays, table, adjusted=test)
        arrays = replace(self.arrays.compacted(), sides=sides)
        arrays = arrays.recounted(items.rows, t_norm, items.n_jobs)
        kept = Annotations(weight=self.annotations.weight, twins=self.annotations.twins)
        if test:
            p_adjusted = np.exp(log_p_values(arrays, items, np.log(len(self))))
            finding = self.is_finding & (p_adjusted <= USUAL_ALPHA) if self.is_tested else None
            kept = replace(kept, p_adjusted=p_adjusted, finding=finding)
        arrays, annotations = described(arrays, kept, items, t_norm, self.is_finding)
        arrays = replace(arrays, sides=self.arrays.compacted().sides)
        outcome = items.outcome.summarised(items)
        return replace(scored, arrays=arrays, annotations=annotations, outcome=outcome)

    @property
    def _reader(self) -> ItemReader:
        return ItemReader(
            self.labels, self.conditions, self.schema, self.settings, self.vocabulary, self.outcome
        )

    def to_mlxtend(self) -> pd.DataFrame:
        """The frame that mlxtend's `association_rules` gives.

        Returns
        -------
        DataFrame

        Examples
        --------
        >>> import farm
        >>> rules = farm.mine([["eggs", "ham"], ["eggs", "ham"], ["ham"], ["tea"]], min_support=0.5)
        >>> rules.sort("confidence").to_mlxtend()["antecedents"][0]
        frozenset({'eggs'})
        """
        return mlxtend_frame(self.arrays, self.labels)

    def save(self, path: FilePath) -> None:
        """Write the rules, in the format that the file's name asks for.

        Parameters
        ----------
        path : path
            Ending in .csv, .tsv, .xlsx, .parquet, .md, .tex, .pmml, or .json, which `load` reads.
            Markdown, LaTeX and a workbook's last sheet hold a table for a paper.

        Examples
        --------
        >>> import farm
        >>> rules = farm.mine([["eggs", "ham"], ["eggs", "ham"], ["ham"], ["tea"]], min_support=0.5)
        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     rules.save(pathlib.Path(folder, "rules.csv"))
        """
        suffix, inputs = table_format(path, OWN_FORMATS), [self.input_path]
        if suffix == ".json":
            indent, version = 1 if len(self) <= MOST_INDENTED else None, rule_file.FORMAT_VERSION
            write_document(path, "rules", version, self.to_json(), inputs=inputs, indent=indent)
        elif suffix == ".pmml":
            rule_file.write_pmml(self, path)
        else:
            shown = self[:MOST_FORMATTED] if suffix == ".xlsx" else self
            save_result(path, {"rules": self.to_frame}, lambda: paper_table(shown), inputs)

    @classmethod
    def load(cls, path: FilePath) -> "Rules":
        """Read rules that `save` wrote as .json.

        Parameters
        ----------
        path : path

        Returns
        -------
        Rules

        Examples
        --------
        >>> import farm
        >>> rules = farm.mine([["eggs", "ham"], ["eggs", "ham"], ["ham"], ["tea"]], min_support=0.5)
        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     rules.save(path := pathlib.Path(folder, "rules.json"))
        ...     len(farm.Rules.load(path))
        2
        """
        if not str(path).lower().endswith(".json"):
            raise FarmError(f"Rules load only from the .json that `save` writes, not from {path}.")
        return read_document(path, "rules", rule_file.FORMAT_VERSION, cls.from_json)

    def to_json(self) -> dict[str, Any]:
        content = rule_file.to_json(vars(self))
        for rule, limits in zip(
            content["rules"], self["limits"] if self.has_patients else (), strict=False
        ):
            rule["limits"] = limits  # for a reader; they follow from the conditions
        return content

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> "Rules":
        return cls(**rule_file.from_json(content))

    def summary(self) -> str:
        """In plain words: what was found, with which settings, and whether it beats chance.

        Returns
        -------
        str

        Examples
        --------
        >>> import farm
        >>> rules = farm.mine([["eggs", "ham"], ["eggs", "ham"], ["ham"], ["tea"]], min_support=0.5)
        >>> rules.summary().split(".")[0]
        '2 crisp rules from 4 rows'
        """
        origin = about_origin(len(self), self.n_rows, self.settings, self.provenance, self.outcome)
        return " ".join([origin, *about_chance(self.annotations, self.settings, self.provenance)])

    @property
    def brief_measures(self) -> list[str]:
        leading = self.outcome.leading_measures[: 2 if self._has_only_shares else 3]
        if self.has_patients:
            leading = tuple(name for name in leading if name != "n")
        elif "events" in self.annotations.figures:
            leading = (*leading, "events")
        names = [name for name in BRIEF if name in self.annotations.columns]
        if "stability" in names and np.isnan(self.measure("stability")).any():
            names.remove("stability")  # only the findings have one
        return [*leading, *names]

    def brief_header(self, name: str) -> str:
        """It marks a figure that could be taken for another."""
        if name == "hazard_ratio" and self.settings.adjust:
            name = f"unadjusted {name}"
        is_soft = name.split()[-1] in self.annotations.figures and self.about_counts()
        return f"{name} by degree" if is_soft else name

    def _brief_grid(self) -> Grid:
        names, written = self.brief_measures, self.outcome.figure_text
        rows = [
            [row["antecedent"], row["consequent"], *(written(n, row[n]) for n in names)]
            for row in self.to_frame().to_dict("records")
        ]
        return Grid(["antecedent", "consequent"], list(map(self.brief_header, names)), rows)

    def presented(self) -> Document:
        """The summary and the first rules, as a prompt or a notebook shows them."""
        heading: Section = [self.summary(), *self.outcome.about_event()]
        more = [Faint(f"The first {PREVIEW_RULES}:")] if len(self) > PREVIEW_RULES else []
        return [heading, [*more, self[:PREVIEW_RULES]._brief_grid()] if len(self) else []]
