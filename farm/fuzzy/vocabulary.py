"""The terms of every column: fitted to a table, or written by hand in a JSON file."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from math import inf, isfinite
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from farm.data.opening import begin
from farm.errors import FarmError
from farm.fuzzy.condition import Condition, Variable, degrees_by_piece, degrees_of, term_names
from farm.fuzzy.kmeans import term_centres
from farm.notices import progress
from farm.privacy import rounded_centres
from farm.render import Document, Grid, Lines, Presented
from farm.saving.atomic import FilePath
from farm.saving.documents import read_document, write_document
from farm.schema.cells import label_of
from farm.schema.census import Tally, quantiles, tally
from farm.schema.column import ROLES, Column
from farm.schema.inference import typed
from farm.schema.names import find_column
from farm.schema.schema import Schema
from farm.schema.table import Table
from farm.study import MAX_TERMS, Study, documented
from farm.threads import even_slices, in_threads
from farm.wording import as_names

FORMAT_VERSION = 3
FEWEST_ROWS_FOR_THREADS = 5_000
PIECE_CELLS = 4_000_000  # degrees at a time
BLUR = 0.1  # of the gap to the next cut, or of the interquartile range, on each side of a cut


@dataclass(frozen=True, repr=False)
class Vocabulary(Presented):
    """The terms of every column. Get one from `Vocabulary.fit`, `Vocabulary.load` or an estimator.

    Attributes
    ----------
    variables : tuple of Variable
        In the table's order. `vocabulary["age"]` is one, with its `terms`, `centres` and `spans`.
    items : list of str
        Their terms one after another, each as `column is term`.
    left_out : dict
        For each column that has no terms, why.

    References
    ----------
    H. Wang and M. Song, "Ckmeans.1d.dp: optimal k-means clustering in one dimension by dynamic
    programming", The R Journal 3, 2011.

    Examples
    --------
    >>> import farm
    >>> farm.Vocabulary.fit(farm.load_dataset("gbsg2"))["age"].terms
    ('Low', 'Medium', 'High')
    """

    variables: tuple[Variable, ...]
    schema: Schema = field(compare=False, repr=False)
    input_path: str | None = field(default=None, compare=False, repr=False)  # never written over

    @classmethod
    @documented("inspect")
    def fit(
        cls, table: Any, *, given: "Vocabulary | FilePath | None" = None, **options: Any
    ) -> "Vocabulary":
        """Fit terms to each usable column, by exact k-means.

        Parameters
        ----------
        table : DataFrame or path
        given : Vocabulary or path, optional
            Terms to keep as they are; the same as `vocabulary`.
        target : str, optional
            The outcome, whose whole numbers are then classes.
        {options}

        Returns
        -------
        Vocabulary
        """
        table, study = begin("inspect", table, {"vocabulary": given, **options})
        return cls.of_table(typed_table(table, study), study)

    @classmethod
    def of_table(cls, table: Table, study: Study) -> "Vocabulary":
        def values_of(column: Column) -> Tally:
            return tally(table.values[column.name], table.weights)

        # Estimators that are fitted to the same fold share their terms, through `table.fitted`.
        shared, given = {} if table.fitted is None else table.fitted, given_variables(study)
        key = study.n_terms, study.scale, repr(study.cuts), given, *table.schema.columns
        if key not in shared:
            shared[key] = cls.of_tallies(table.schema, values_of, len(table), study)
        return replace(shared[key], input_path=table.declared.source)

    @classmethod
    def of_tallies(
        cls, schema: Schema, values_of: Callable[[Column], Tally], n_rows: float, study: Study
    ) -> "Vocabulary":
        """A variable for each column, except a quantity that is constant in these rows."""
        present = {name.strip().casefold() for name in schema.columns}

        def by_column(entries: Mapping[Any, Any]) -> dict[str, Any]:
            """Without those that were left out, or that a selector has dropped."""
            found = (name for name in entries if str(name).strip().casefold() in present)
            return {find_column(schema.columns, name): entries[name] for name in found}

        given, cuts = by_column({v.name: v for v in given_variables(study)}), by_column(study.cuts)

        def centres_of(column: Column) -> tuple[float, ...]:
            values, counts = values_of(column)
            centres = term_centres(values, counts, study.n_terms, study.scale != "plain")
            return rounded_centres(centres.tolist(), values, counts)

        def fit(column: Column) -> Variable | None:
            if column.name in cuts:
                variable = _cut(column, cuts[column.name], values_of)
            elif column.name in given:
                variable = given[column.name]
            elif column.role in ("categorical", "degree"):
                variable = Variable(column.name, column.role, column.categories or (column.name,))
            elif len(centres := centres_of(column)) > 1:
                variable = Variable(column.name, column.role, term_names(len(centres)), centres)
            else:
                return None
            return variable.as_in(column)

        # A short table's time goes to Python, which threads cannot share.
        n_jobs = study.n_jobs if n_rows >= FEWEST_ROWS_FOR_THREADS else 1
        fitted, columns = [], [c for c in schema.columns.values() if c.name != schema.time]
        for variable in in_threads(fit, columns, n_jobs):
            fitted.append(variable)
            progress("Fitting terms", len(fitted), len(columns))
        if not (variables := tuple(filter(None, fitted))):
            raise FarmError(f"No column can be used: in these {n_rows} rows, each is constant.")
        return cls(variables, schema.only([*(v.name for v in variables), *as_names(schema.time)]))

    def refit(self, table: Table, study: Study) -> "Vocabulary":
        """The same items. A column with too few values in these rows keeps its old centres."""
        fresh = {(v.name, v.terms): v for v in self.of_table(table, study).variables}
        variables = tuple(fresh.get((v.name, v.terms), v) for v in self.variables)
        return replace(self, variables=variables)

    @property
    def left_out(self) -> Mapping[str, str]:
        """Column -> why."""
        return self.schema.left_out

    @cached_property
    def conditions(self) -> list[Condition]:
        return [condition for variable in self.variables for condition in variable.conditions]

    @cached_property
    def items(self) -> list[str]:
        return list(map(str, self.conditions))

    @cached_property
    def groups(self) -> np.ndarray:
        """For each item, the number of its variable."""
        sizes = [len(variable.terms) for variable in self.variables]
        return np.repeat(np.arange(len(sizes)), sizes)

    @cached_property
    def columns(self) -> list[str]:
        return [variable.name for variable in self.variables]

    def __getitem__(self, column: Hashable) -> Variable:
        return self.variables[self.columns.index(find_column(self.columns, column))]

    def items_of(self, column: Hashable) -> np.ndarray:
        return np.flatnonzero(self.groups == self.columns.index(self[column].name))

    def conditions_for(self, labels: Sequence[Hashable]) -> list[Condition] | None:
        """None unless each label is one of the items."""
        known = dict(zip(self.items, self.conditions, strict=True))
        return [known[str(label)] for label in labels] if set(labels) <= set(known) else None

    def read(self, table: Any) -> Table:
        """Every row of a new table, read as the first was. Columns are matched by name."""
        return Table.read(table, self.schema.without_outcome().only(self.columns))

    def degrees(self, table: Any, *, crisp: bool = False) -> np.ndarray:
        """Shaped (item, row)."""
        return degrees_of(self.conditions, self.read(table), crisp)

    def sums_by_group(self, table: Table, codes: np.ndarray, size: int, task: str) -> np.ndarray:
        """Each item's degrees, summed over the rows of each code below `size`: (item, code)."""
        degrees = degrees_by_piece(self.conditions, table, dtype=np.float64)
        sums = np.zeros((len(self.items), size))
        for rows in even_slices(len(codes), max(1, PIECE_CELLS // max(sums.shape))):
            sums += degrees(rows) @ (codes[rows, np.newaxis] == np.arange(size))
            progress(task, rows.stop, len(codes))
        return sums

    def to_frame(self) -> pd.DataFrame:
        """One row a term: its column, role, centre, and the values where it is the strongest."""
        rows = [
            (v.name, v.role, term, v.centres[at] if v.centres else np.nan, span)
            for v in self.variables
            for at, (term, span) in enumerate(zip(v.terms, v.spans, strict=True))
        ]
        return pd.DataFrame(rows, columns=["column", "role", "term", "centre", "strongest"])

    def presented(self) -> Document:
        """Each column's terms, as a prompt or a notebook shows them."""
        rows: list[Any] = [(v.name, v.role, Lines(v.descriptions)) for v in self.variables]
        rows += [(name, "left out", why) for name, why in self.left_out.items()]
        heading = f"{len(self.items):,} terms in {len(self.variables):,} columns."
        return [[heading], [Grid(["column", "role", "terms (centre: where strongest)"], [], rows)]]

    def to_json(self) -> dict[str, Any]:
        return {
            "columns": {variable.name: _variable_to_json(variable) for variable in self.variables},
            "schema": self.schema.to_json(),
            "left_out": dict(self.left_out),
        }

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> "Vocabulary":
        variables = [_variable_from_json(*entry) for entry in content["columns"].items()]
        if not variables:
            raise FarmError("The vocabulary has no columns.")
        categories = {v.name: v.terms if v.role == "categorical" else () for v in variables}
        saved = Schema.saved(content.get("schema", {}), categories)
        columns = {v.name: replace(saved[v.name], role=v.role) for v in variables}
        left_out = {str(name): str(why) for name, why in content.get("left_out", {}).items()}
        return cls(tuple(v.as_in(columns[v.name]) for v in variables), Schema(columns, left_out))

    def save(self, path: FilePath) -> None:
        write_document(path, "vocabulary", FORMAT_VERSION, self.to_json(), inputs=[self.input_path])

    @classmethod
    def load(cls, path: FilePath) -> "Vocabulary":
        return read_document(path, "vocabulary", FORMAT_VERSION, cls.from_json)


def given_vocabulary(study: Study) -> Vocabulary | None:
    terms = study.vocabulary
    return Vocabulary.load(terms) if isinstance(terms, str | PathLike) else terms


def given_variables(study: Study) -> tuple[Variable, ...]:
    terms = given_vocabulary(study)
    return tuple(replace(v, given=True) for v in terms.variables) if terms else ()


def given_schema(study: Study) -> Schema | None:
    return terms.schema if (terms := given_vocabulary(study)) else None


def typed_table(data: Any, study: Study, **how: Any) -> Table:
    """The data read by its schema, which is decided here unless that has been done."""
    return data if isinstance(data, Table) else typed(data, study, given_schema(study), **how)


def _cut(column: Column, cuts: Sequence[float], values_of: Callable[[Column], Tally]) -> Variable:
    """Terms that hand over at the user's values, and hold fully away from them."""
    if column.is_categorical:
        raise FarmError(f"Column {column.name!r} holds categories, so it takes no cuts.")
    values, counts = values_of(column)
    spread = 1.0
    if len(values) > 1:
        spread = np.ptp(quantiles(values, counts, (0.25, 0.75))) or np.diff(values).min()
    reach = BLUR * np.diff(np.array(list(cuts), float)).min(initial=spread)
    ends = [float(end) for cut in cuts for end in (cut - reach, cut + reach)]
    if not all(low < high for low, high in pairwise(ends)):
        raise FarmError(f"The cuts of {column.name!r} are out of all scale with its values.")
    variable = Variable.handing_over(column.name, column.role, term_names(len(cuts) + 1), ends)
    return replace(variable, given=True)


def _variable_to_json(variable: Variable) -> dict[str, Any]:
    entry: dict[str, Any] = {"role": variable.role, "terms": list(variable.terms)}
    if ends := variable.hand_overs:
        entry["hand_overs"] = list(map(list, zip(ends[::2], ends[1::2], strict=True)))
    elif variable.centres:
        entry["terms"] = dict(zip(variable.terms, variable.centres, strict=True))
    return entry


def _variable_from_json(name: str, entry: dict[str, Any]) -> Variable:
    def require(condition: bool, what: str) -> None:
        if not condition:
            raise FarmError(f"In the vocabulary, column {name!r} needs {what}.")

    require(isinstance(entry, dict) and "terms" in entry, '"terms"')
    terms = entry["terms"]
    only_labels = isinstance(terms, list) and "hand_overs" not in entry
    role = entry.get("role", "categorical" if only_labels else "numeric")
    require(role in ROLES, "the role numeric, range or categorical")
    if role in ("categorical", "degree"):
        listed = isinstance(terms, list) and all(isinstance(t, str | int | float) for t in terms)
        require(listed and len(terms) > 0, "a list of its categories")
        categories = tuple(map(label_of, terms))
        require(len(set(categories)) == len(categories), "each category once")
        return Variable(name, role, categories)
    if "hand_overs" in entry:
        ends = [float(end) for start, stop in entry["hand_overs"] for end in (start, stop)]
        require(
            2 <= len(set(map(str, terms))) == len(terms) == len(ends) / 2 + 1,
            "a hand-over between each two terms",
        )
        require(all(0 < b - a < inf for a, b in pairwise(ends)), "hand-overs that rise")
        return Variable.handing_over(name, role, list(map(str, terms)), ends)
    require(isinstance(terms, dict), 'a centre for each term, such as {"Low": 1, "High": 9}')
    require(2 <= len(terms) <= MAX_TERMS, f"from 2 to {MAX_TERMS} terms")
    require(all(map(str.strip, terms)), "a name for each term")
    numbers = all(type(centre) in (int, float) and isfinite(centre) for centre in terms.values())
    require(numbers, "a number as each term's centre")
    require(all(a < b for a, b in pairwise(terms.values())), "centres that rise from term to term")
    return Variable(name, role, tuple(terms), tuple(map(float, terms.values())))
