"""The terms of every column: fitted to a table, or written by hand."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from farm.data.names import as_table, find_column
from farm.data.roles import tell_left_out
from farm.display import notebook_html
from farm.errors import FarmError
from farm.fuzzy.fitting import Tally, find_columns, fit_variables, refit_variables
from farm.fuzzy.variable import Variable
from farm.fuzzy.vocabulary_file import variable_from_json, variable_to_json
from farm.saving.atomic import FilePath
from farm.saving.documents import read_document, write_document

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Vocabulary:
    """Variables in the table's order. Their terms, one after another, are the items."""

    variables: tuple[Variable, ...]
    left_out: Mapping[str, str] = field(default_factory=dict, compare=False)  # column -> why

    @classmethod
    def fit(
        cls,
        table: Any,
        *,
        n_terms: int = 3,
        target: Hashable | None = None,
        ignore: Iterable[Hashable] = (),
        categorical: Iterable[Hashable] = (),
        given: "Vocabulary | FilePath | None" = None,
        tallies: Callable[[Hashable], Tally] | None = None,
        n_jobs: int = -1,
    ) -> "Vocabulary":
        """Fit terms to each usable column, except those whose terms are `given`.

        Where the table only stands in for a larger one, `tallies` gives that one's values.
        """
        fixed = () if given is None else cls.of(given).variables
        roles = target, ignore, categorical
        vocabulary = cls(*fit_variables(as_table(table), n_terms, *roles, fixed, tallies, n_jobs))
        tell_left_out(vocabulary.left_out)
        return vocabulary

    def refit(
        self, table: pd.DataFrame, *, keep: Iterable[str] = (), n_jobs: int = -1
    ) -> "Vocabulary":
        """The same items, with centres from other rows except in the columns to `keep`."""
        kept = {self[name].name for name in keep if name not in self.left_out}
        return replace(self, variables=refit_variables(self.variables, table, kept, n_jobs))

    @cached_property
    def items(self) -> list[str]:
        return [item for variable in self.variables for item in variable.items]

    @cached_property
    def item_numbers(self) -> dict[str, int]:
        return {item: number for number, item in enumerate(self.items)}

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

    def span_of(self, item: str) -> str:
        """The values for which an item's term is the strongest; nothing for a category."""
        variable = self.variables[self.groups[self.item_numbers[item]]]
        return variable.spans[variable.items.index(item)]

    def for_items(self, items: np.ndarray) -> tuple["Vocabulary", np.ndarray]:
        """Only the variables that `items` need, and each item's number in that vocabulary."""
        needed = np.isin(self.groups, self.groups[items])
        variables = tuple(self.variables[group] for group in np.unique(self.groups[items]))
        return Vocabulary(variables), (np.cumsum(needed) - 1)[items]

    def degrees(self, table: Any, *, crisp: bool = False) -> np.ndarray:
        """Degrees shaped (item, row). Columns are matched by name."""
        return self.degrees_by_piece(as_table(table), crisp=crisp, dtype=np.float64)(slice(None))

    def degrees_by_piece(
        self, table: pd.DataFrame, *, crisp: bool, dtype: type = np.float32
    ) -> Callable[[slice], np.ndarray]:
        """A function that gives the degrees of some rows, so that they need not all exist."""
        columns = find_columns(table, self.columns)
        encoded = [v.encode(column) for v, column in zip(self.variables, columns, strict=True)]

        def piece(rows: slice) -> np.ndarray:
            degrees: np.ndarray = np.empty((len(self.groups), len(range(len(table))[rows])), dtype)
            start = 0
            for variable, values in zip(self.variables, encoded, strict=True):
                variable.fill(degrees[start : start + len(variable.terms)], values[rows], crisp)
                start += len(variable.terms)
            return degrees

        return piece

    def to_frame(self) -> pd.DataFrame:
        """One row a term: its column, role, centre, and the values where it is the strongest."""
        rows = [
            (v.name, v.role, term, v.centres[at] if v.centres else np.nan, span)
            for v in self.variables
            for at, (term, span) in enumerate(zip(v.terms, v.spans, strict=True))
        ]
        return pd.DataFrame(rows, columns=["column", "role", "term", "centre", "strongest"])

    def _repr_html_(self) -> str:
        rows = [(v.name, v.role, "; ".join(v.descriptions)) for v in self.variables]
        rows += [(name, "left out", why) for name, why in self.left_out.items()]
        frame = pd.DataFrame(rows, columns=["column", "role", "terms (centre: where strongest)"])
        heading = f"{len(self.items):,} terms in {len(self.variables):,} columns."
        return notebook_html(heading, frame, index=False)

    def to_json(self) -> dict[str, Any]:
        return {
            "columns": {v.name: variable_to_json(v) for v in self.variables},
            "left_out": dict(self.left_out),
        }

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> "Vocabulary":
        variables = tuple(variable_from_json(*entry) for entry in content["columns"].items())
        if not variables:
            raise FarmError("The vocabulary has no columns.")
        return cls(variables, {str(k): str(v) for k, v in content.get("left_out", {}).items()})

    def save(self, path: FilePath) -> None:
        write_document(path, "vocabulary", FORMAT_VERSION, self.to_json())

    @classmethod
    def load(cls, path: FilePath) -> "Vocabulary":
        return read_document(path, "vocabulary", FORMAT_VERSION, cls.from_json)

    @classmethod
    def of(cls, given: "Vocabulary | FilePath") -> "Vocabulary":
        return given if isinstance(given, Vocabulary) else cls.load(given)
