"""The schema and the terms of a table that is never whole, from its census."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any

from farm.data.census import Census, CensusTaker
from farm.data.deciding import Decision
from farm.data.declarations import Declarations
from farm.fuzzy.preparation import Preparation
from farm.fuzzy.vocabulary import Vocabulary


def fit_in_pieces(
    names: Iterable[Hashable], data: Any, count: Callable[[CensusTaker], Census], how: Preparation
) -> tuple[Vocabulary, int]:
    """The vocabulary, and the number of rows whose outcome is known."""
    decision = Decision(names, how.roles, Declarations.of(data), how.given_schema, degrees=True)
    schema, census = decision.schema(count, tallied=True)
    variables = how.fit_tallies(schema, census.tally, census.rows)
    return Vocabulary(variables, schema.only(v.name for v in variables)), census.rows
