"""A command's options, made from their declarations in `Study`; and those for its output files."""

import csv
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import click

from farm.errors import FarmError
from farm.study import (
    COMMON,
    COUNTS,
    CUTS,
    FLAG,
    GROUPS,
    LENGTH,
    NAMES,
    OPTIONS,
    ORDERS,
    RECODING,
    RENAMING,
    RUNNING,
    SHARES,
    SHEETS,
    SPELLINGS,
    Form,
    Option,
    flag_of,
    options_of,
)

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


class StudyCommand(click.Command):
    """It takes the `Study` options of its `calls`, and passes on only those that were typed."""

    def __init__(self, *arguments: Any, calls: Sequence[str], **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        declared = [_as_option(name, option) for name, option in options_of(*calls).items()]
        self.params = [*declared, *self.params]
        self.declared = {str(option.name): OPTIONS[str(option.name)] for option in declared}

    def invoke(self, ctx: click.Context) -> Any:
        values = {name: ctx.params.pop(name) for name in self.declared}
        ctx.params["options"] = {
            name: value
            for name, value in values.items()
            if ctx.get_parameter_source(name) is not click.core.ParameterSource.DEFAULT
        }
        return super().invoke(ctx)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """In groups, with the options that most people want first."""
        sections: dict[str, list[tuple[str, str]]] = {title: [] for title in GROUPS}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                option = self.declared.get(str(parameter.name))
                title = option.group if option else RUNNING if parameter.is_eager else COMMON
                sections[title].append(record)
        for title, records in sections.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records)


def study_command(*calls: str) -> Callable[[Callable[..., Any]], click.Command]:
    return click.command(cls=StudyCommand, calls=calls)


def output(help: str) -> Decorator:
    return click.option("-o", "--output", metavar="FILE", help=help)


def plot(what: str) -> Decorator:
    return click.option("--plot", metavar="FILE", help=f"Draw {what}: .svg, .pdf or .png.")


def names(flag: str, help: str) -> Decorator:
    return click.option(flag, metavar="A,B", help=help, **_repeatable(split_names))


data = click.argument("data")
several_data = click.argument("data", nargs=-1, required=True)
no_target = click.option("--no-target", is_flag=True, help="Use no target, even if DATA has one.")


def takes_declared(no_target: bool, options: Mapping[str, Any]) -> bool:
    """Whether the outcome that DATA declares is wanted."""
    if no_target and "target" in options:
        raise click.UsageError("Give --target or --no-target, not both.")
    return not no_target


def one_or_several(data: Sequence[str]) -> str | Sequence[str]:
    return data if len(data) > 1 else data[0]


def stop_if_any_failed(result: Any) -> None:
    """After the other tables' results are out, so that a script notices."""
    if failures := getattr(result, "failures", None):
        raise click.ClickException(f"There is no result for {', '.join(failures)}.")


def files_read(inputs: Sequence[str | None]) -> list[str | None]:
    """With those that any study file among them names, and the file of any bundled table."""
    from farm.data.bundled import catalogue, dataset_path
    from farm.data.study_file import declared_in

    named: list[tuple[str, Any]] = []
    for path in inputs:
        with suppress(FarmError):  # which is told when that file's turn comes
            named += declared_in(path).items()
    paths = [*inputs, *(path for key, path in named if key == "data" or OPTIONS[key].form.is_path)]
    bundled = (name for name in map(str, paths) if name.casefold() in catalogue())
    return [*paths, *(str(dataset_path(name)) for name in bundled)]


def check_outputs(
    *tables: str | None,
    plot: str | None,
    inputs: Sequence[str | None],
    other_formats: Iterable[str] = (),
) -> None:
    """Refuse a bad output path before the work, and not after it."""
    from farm.saving.atomic import check_destination, real_path
    from farm.saving.tables import table_format

    for path in filter(None, tables):
        table_format(path, other_formats)
    if plot:
        from farm.plot.canvas import picture_format

        picture_format(plot)
    paths = [path for path in [*tables, plot] if path]
    for path in paths:
        check_destination(path, files_read(inputs))
    if len({real_path(path) for path in paths}) < len(paths):
        raise click.UsageError("Give each output a file of its own.")


def _as_option(name: str, option: Option) -> click.Option:
    flag, form, default = flag_of(name), option.form, option.default
    is_plain = isinstance(default, str | int | float) and form != FLAG and default != 0
    usual = option.usual or (default if is_plain else "")
    keywords: dict[str, Any] = {"help": option.help + (f"  [default: {usual}]" if usual else "")}
    if form == FLAG:
        flag += "" if default is False else f"/--no-{flag[2:]}"
        keywords |= {"is_flag": True, "default": default}
    elif form.choices:
        keywords["type"] = click.Choice(form.choices, case_sensitive=False)
    elif form in _PARSERS:
        keywords |= {"metavar": form.metavar, **_repeatable(_PARSERS[form])}
    else:
        types = {"int": click.INT, "float": click.FLOAT, LENGTH.python_type: Length()}
        keywords |= {
            "metavar": form.metavar,
            "type": types.get(form.python_type),
            "default": default if form == LENGTH else None,
        }
    return click.Option([flag, name], **keywords)


def _repeatable(parse: Callable[[tuple[str, ...]], Any]) -> dict[str, Any]:
    return {"multiple": True, "callback": lambda _, __, given: parse(given)}


class Length(click.ParamType):
    """A whole number, or `none` for no limit."""

    name = "N"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        words = (
            {"none": None, "auto": "auto"} if param and param.default == "auto" else {"none": None}
        )
        return (
            words[word] if (word := str(value).lower()) in words else click.INT(value, param, ctx)
        )


def split_names(given: tuple[str, ...]) -> tuple[str, ...]:
    """Names with commas between them. One that holds a comma goes in double quotes."""
    try:
        rows = list(csv.reader(given, skipinitialspace=True))
    except csv.Error as error:
        raise click.BadParameter("give names with commas between them.") from error
    return tuple(name.strip() for row in rows for name in row if name.strip())


def _by_column(form: Form, convert: Callable[[Any], Any], given: tuple[str, ...]) -> dict[str, Any]:
    lists: dict[str, Any] = {}
    for text in given:
        # A category such as <=20 has an equals sign too.
        parts = re.split(r"(?<![<>])=", text, maxsplit=1)
        name, values = parts[0].strip(), split_names(tuple(parts[1:]))
        if not (name and values) or name in lists:
            raise click.BadParameter(f"give it once for each column, as {form.metavar}.")
        lists[name] = convert(values)
    return lists


def _numbers(texts: Iterable[str]) -> list[float]:
    return list(map(click.FLOAT, texts))


def _pairs(texts: Iterable[str], mark: str) -> dict[str, str]:
    """A label such as <=20 or 1:DECEASED may hold the mark too; a doubled one then parts them."""
    pairs = [
        [part.strip() for part in text.split(2 * mark if 2 * mark in text else mark)]
        for text in texts
    ]
    if any(len(pair) != 2 or not pair[0] for pair in pairs) or len(dict(pairs)) < len(pairs):
        raise click.BadParameter(
            f"give each once, as THEIRS{mark}OURS; or as THEIRS{2 * mark}OURS if one has a {mark}."
        )
    return dict(pairs)


_PARSERS: dict[Form, Callable[[tuple[str, ...]], Any]] = {
    NAMES: split_names,
    SHEETS: tuple,  # only the workbook can tell whether a comma is part of a name
    SPELLINGS: lambda given: ",".join(given).split(","),
    SHARES: lambda given: _numbers(split_names(given)),
    COUNTS: lambda given: list(map(click.INT, split_names(given))),
    ORDERS: partial(_by_column, ORDERS, list),
    CUTS: partial(_by_column, CUTS, _numbers),
    RENAMING: lambda given: _pairs(split_names(given), "="),
    RECODING: partial(_by_column, RECODING, partial(_pairs, mark=":")),
}
