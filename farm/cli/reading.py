"""The DATA argument, and the options that say how to read it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from farm.cli import options as shared

if TYPE_CHECKING:
    import pandas as pd

OPTIONS = {
    "sheet": click.option(
        "--sheet", metavar="NAME", help="Workbook sheet, by name or number.  [default: the table's]"
    ),
    "delimiter": click.option(
        "--delimiter", metavar="CHAR", help="Between fields, such as ';' or tab."
    ),
    "header": click.option(
        "--header/--no-header", default=None, help="Whether the first row names the columns."
    ),
    "skip_rows": click.option(
        "--skip-rows", type=int, metavar="N", help="Rows above the table, such as a title."
    ),
    "decimal": click.option("--decimal", metavar="CHAR", help="The decimal mark: '.' or ','."),
    "encoding": click.option("--encoding", metavar="NAME", help="Such as utf-8 or cp1252."),
    "missing": click.option(
        "--missing",
        metavar="A,B",
        multiple=True,
        callback=lambda _, __, given: ",".join(given).split(",") if given else None,
        help="More spellings of a missing value, such as -999.",
    ),
    "transpose": click.option(
        "--transpose", is_flag=True, default=None, help="DATA has a gene or variable in each row."
    ),
}

basket_columns = shared.together(
    shared.names("--by", "For one item a row: the columns that say whose basket it is in."),
    shared.names("--item", "The columns that hold the baskets' items.  [default: found]"),
)


@dataclass(frozen=True)
class Data:
    """A table that has been named but not yet read."""

    source: str
    options: dict[str, Any]  # only those that were given

    def load(self, schema: Any = None, as_written: Sequence[str] = ()) -> "pd.DataFrame":
        from farm.data.reading import load_table

        learnt = {"schema": schema, "as_written": as_written}
        return load_table(self.source, **self.options, **(learnt if schema else {}))

    def baskets(self, by: Sequence[str], item: Sequence[str]) -> list[list[str]]:
        from farm.data.baskets import read_baskets

        return read_baskets(self.source, by=by, item=item, **self.options)


def table_argument(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add DATA and the reading options, and pass them to the command as `data`."""

    @wraps(command)
    def gathered(*arguments: Any, data: str, **keywords: Any) -> Any:
        given = {name: value for name in OPTIONS if (value := keywords.pop(name)) is not None}
        return command(*arguments, data=Data(data, given), **keywords)

    decorated: Callable[..., Any] = gathered
    for option in reversed(OPTIONS.values()):
        decorated = option(decorated)
    return click.argument("data")(decorated)
