"""`Preparation`: what every call's options say about turning its table into terms."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, fields, replace
from os import PathLike
from typing import Any

from farm.data.column import Column
from farm.data.deciding import Roles, typed
from farm.data.names import find_column
from farm.data.number_census import Tally, tally
from farm.data.schema import Schema
from farm.data.table import Table
from farm.errors import FarmError, check_choice, check_count
from farm.fuzzy import vocabulary_file
from farm.fuzzy.kmeans import term_centres
from farm.fuzzy.variable import MAX_TERMS, Variable, term_names
from farm.notices import progress
from farm.threads import in_threads

FEWEST_ROWS_FOR_THREADS = 5_000
ROLE_OPTIONS = tuple(key.name for key in fields(Roles))
TERM_OPTIONS = ("n_terms", "vocabulary")
COLUMN_OPTIONS = (*ROLE_OPTIONS[1:], *TERM_OPTIONS)


@dataclass(frozen=True)
class Preparation:
    roles: Roles = field(default_factory=Roles)
    n_terms: int = 3
    given: tuple[Variable, ...] = ()
    given_schema: Schema | None = None
    n_jobs: int = -1

    @classmethod
    def of(cls, target: Hashable | None = None, n_jobs: int = -1, **options: Any) -> "Preparation":
        """From the keywords in `COLUMN_OPTIONS`. None leaves one at its default."""
        for name in options:
            check_choice("A keyword", name, COLUMN_OPTIONS)
        options = {name: value for name, value in options.items() if value is not None}
        roles = Roles(
            target, **{name: options.pop(name) for name in ROLE_OPTIONS if name in options}
        )
        schema: Schema | None
        if isinstance(vocabulary := options.pop("vocabulary", None), str | PathLike):
            variables, schema = vocabulary_file.load(vocabulary)
        else:
            variables, schema = (
                (vocabulary.variables, vocabulary.schema) if vocabulary else ((), None)
            )
        given = tuple(replace(variable, given=True) for variable in variables)
        return cls(roles, **options, given=given, given_schema=schema, n_jobs=n_jobs)

    def __post_init__(self) -> None:
        check_count("n_terms", self.n_terms, least=2)
        if self.n_terms > MAX_TERMS:
            raise FarmError(f"n_terms must be from 2 to {MAX_TERMS}, not {self.n_terms}.")

    def table(self, data: Any, **how: Any) -> Table:
        """The data read by its schema, which is decided here unless that has been done."""
        return (
            data if isinstance(data, Table) else typed(data, self.roles, self.given_schema, **how)
        )

    def fit(self, table: Table) -> tuple[Variable, ...]:
        return self.fit_tallies(table.schema, lambda c: tally(table.values[c.name]), len(table))

    def fit_tallies(
        self, schema: Schema, values_of: Callable[[Column], Tally], n_rows: int
    ) -> tuple[Variable, ...]:
        """A variable for each column, except a quantity that is constant in these rows."""
        present = {name.strip().casefold() for name in schema.columns}
        found = (v for v in self.given if v.name.strip().casefold() in present)
        given = {find_column(schema.columns, variable.name): variable for variable in found}

        def fit(column: Column) -> Variable | None:
            if column.name in given:
                return replace(given[column.name], name=column.name)
            if column.role in ("categorical", "degree"):
                return Variable(column.name, column.role, column.categories or (column.name,))
            centres = tuple(term_centres(*values_of(column), self.n_terms).tolist())
            names = term_names(len(centres))
            return Variable(column.name, column.role, names, centres) if len(centres) > 1 else None

        variables, columns = [], list(schema.columns.values())
        for variable in in_threads(fit, columns, threads_for(n_rows, self.n_jobs)):
            variables.append(variable)
            progress("Fitting terms", len(variables), len(columns))
        if not any(variables):
            raise FarmError(f"No column can be used: in these {n_rows} rows, each is constant.")
        return tuple(filter(None, variables))


def threads_for(n_rows: int, n_jobs: int) -> int:
    """A short table's time goes to Python, which threads cannot share."""
    return n_jobs if n_rows >= FEWEST_ROWS_FOR_THREADS else 1


def term_options(columns: Mapping[str, Any]) -> dict[str, Any]:
    """Those that an estimator needs again in each fold, once the schema is decided."""
    return {name: value for name, value in columns.items() if name in TERM_OPTIONS}
