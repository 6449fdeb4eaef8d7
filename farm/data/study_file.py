"""The study file: a table's path, the options for it, and FARM's decisions with their reasons.

A decision is written as an option, and once more under `decided`. Where the two still agree, it is
FARM's own, so the file gives exactly what its options gave. Where they differ, the user has spoken.
"""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any
from zlib import crc32

from farm.data.bundled import catalogue
from farm.errors import FarmError, check_choice, check_count
from farm.saving.atomic import FilePath, atomic_path, expanded, real_path
from farm.schema.inference import ASKED_FOR
from farm.schema.table import Table
from farm.study import ADDRESS, LENGTH, NAMES, OPTIONS, Study, flag_of, options_of
from farm.wording import as_names, printable

FORMAT, VERSION = "farm-study", 1
# A file from someone else must not be able to send the table anywhere.
KEYS = [name for name, option in OPTIONS.items() if option.form != ADDRESS]
HEADING = """\
# Give this file to any FARM command in place of the table. An option beside it wins.
# Edit any line: a column that you take out of `ignore` comes back.
# Add any option by its keyword, as in: min_support = 0.1
"""
RECORD = "# What FARM decided itself, by which it tells your edits from its own lines. Leave it."
SEAL = "decided.checksum = "


def is_study_file(path: object) -> bool:
    return isinstance(path, str | PathLike) and str(path).casefold().endswith(".toml")


@dataclass(frozen=True)
class StudyFile:
    data: str  # a path, or the name of a bundled table
    options: dict[str, Any]  # the user's own, with the decisions that they have edited
    left_out: dict[str, str]  # by FARM, and still listed: column -> why
    brought_back: list[str]  # taken out of a list in which FARM had put them

    @classmethod
    def read(cls, path: FilePath) -> "StudyFile":
        try:
            return cls._of(_parsed(_text_of(path)), real_path(path).parent)
        except FarmError as error:
            raise FarmError(f"In {path}: {error}") from error

    @classmethod
    def _of(cls, content: dict[str, Any], folder: Path) -> "StudyFile":
        check_choice("format", content.pop("format", FORMAT), [FORMAT])
        check_count("version", version := content.pop("version", 1))
        if version > VERSION:
            raise FarmError(f"version is {version}, and this FARM reads up to {VERSION}; upgrade.")
        data, decided = content.pop("data", None), content.pop("decided", {})
        options = _checked(content, folder)
        if not isinstance(data, str) or is_study_file(data):
            raise FarmError('data must be the path of a table, as in: data = "patients.csv"')
        if os.path.isfile(folder / data) or data.casefold() not in catalogue():  # noqa: PTH113
            data = str(folder / expanded(data))
        if not (isinstance(decided, dict) and isinstance(decided.get("ignore", {}), dict)):
            raise FarmError("decided is damaged; write the file anew with `farm inspect`.")
        decided.pop("checksum", None)
        reasons, back = decided.get("ignore", {}), []
        listed, event = set(options.get("ignore", ())), options.get("positive")
        for name, written in _checked(decided | {"ignore": list(reasons)}, folder).items():
            value = options.pop(name, None)
            if name in ("ignore", "categorical"):
                now, before = dict.fromkeys(value or ()), dict.fromkeys(written)
                back += [column for column in before if column not in now]
                value = [column for column in now if column not in before]
            elif name == "ordered":
                orders = dict.fromkeys(written, ()) | (value or {})
                value = {c: order for c, order in orders.items() if order != written.get(c)}
            elif value == written:
                value = None
            elif name == "censored" and value is not None and {*value, event} < {*written, event}:
                raise FarmError("censored may gain statuses, but those it had cannot compete.")
            if value not in (None, [], {}):
                options[name] = value
        return cls(data, options, {n: str(why) for n, why in reasons.items() if n in listed}, back)

    def study(self, call: str, beside: Mapping[str, Any], outcome: bool = True) -> Study:
        """With the keys that this call takes, except where an option `beside` the file wins."""
        taken = options_of(call)
        typed = {n: v for n, v in beside.items() if v is not None or taken[n].form.keeps_none}
        options = {n: v for n, v in self.options.items() if n in taken and n not in typed}
        for name in () if outcome else ("target", "time", "adjust", "treatment"):
            options.pop(name, None)
        from_file = list(options)
        if "ignore" in options:
            roles = (
                typed.get(name)
                for name in (
                    "target",
                    "time",
                    "weight",
                    "sampling_weight",
                    "use",
                    "adjust",
                    "treatment",
                )
            )
            wanted = {str(column).casefold() for role in roles for column in as_names(role)}
            options["ignore"] = [c for c in options["ignore"] if str(c).casefold() not in wanted]
        options |= typed
        if self.brought_back and "use" in taken:
            options["use"] = [*as_names(options.get("use")), *self.brought_back]
        return Study(**options, from_file=from_file)


def declared_in(data: object) -> dict[str, Any]:
    """The `data` and the options of a study file. A table has none."""
    if not is_study_file(data):
        return {}
    file = StudyFile.read(str(data))
    return {"data": file.data, **file.options}


def _text_of(path: FilePath) -> str:
    try:
        return expanded(path).read_text("utf-8-sig")
    except OSError as error:
        raise FarmError(f"it cannot be read: {error.strerror}.") from error
    except ValueError as error:
        raise FarmError("it is not text in UTF-8, as TOML must be.") from error


def _parsed(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        at = re.search(r"at line (\d+)", str(error))
        line = text.rstrip().split("\n")[int(at[1]) - 1 if at else -1 :][:1]
        raise FarmError(
            f"{''.join(line)!r:.80} is not valid TOML: {error}. Give each key once, "
            'and put text in "straight quotes".'
        ) from error


def _checked(content: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for name, value in content.items():
        if name in OPTIONS and name not in KEYS:
            raise FarmError(f"{name} would send the table away, so type it as {flag_of(name)}.")
        check_choice("a key", name, [*KEYS, "data", "format", "version"])
        if name not in KEYS or not _is_plain(value):
            raise FarmError(f"{name} cannot be {value!r:.60}. Put a date in quotes.")
        form = OPTIONS[name].form
        if form.is_path and isinstance(value, str):
            value = str(folder / expanded(value))
        options[name] = None if form == LENGTH and value == "none" else value
    study = Study(**options)
    return {name: getattr(study, name) for name in options}


def _is_plain(value: Any) -> bool:
    """Text, or a number of TOML's 64 bits, or a list or table of those. No name holds a NUL."""
    if isinstance(value, list | dict):
        return all(map(_is_plain, [*value, *value.values()] if isinstance(value, dict) else value))
    if isinstance(value, str):
        return "\0" not in value
    return isinstance(value, float) or (isinstance(value, int) and abs(value) < 2**63)


def check_unedited(path: FilePath) -> None:
    """Only a file that is still as FARM wrote it may be replaced."""
    if expanded(path).exists():
        text = expanded(path).read_text("utf-8", errors="replace")
        if text != _sealed(text.rpartition(SEAL)[0]):
            raise FarmError(f"{path} has edits, which would be lost; choose another name.")


def _sealed(text: str) -> str:
    return f"{text}{SEAL}{crc32(text.encode())}\n"


def write_study_file(
    path: FilePath, data: str, study: Study, found: Table | str, event: str | None = None
) -> None:
    """`found` is the table as it was read, or else the questions that must be answered first."""
    passed_over = {n: v for n, v in declared_in(data).items() if n not in options_of("inspect")}
    given = {"data": data, **passed_over, **study.given()}
    folder, data = real_path(path).parent, given.pop("data")
    if os.path.isfile(expanded(data)) or data.casefold() not in catalogue():  # noqa: PTH113
        data = _relative(data, folder)
    given |= {n: _relative(v, folder) for n, v in given.items() if OPTIONS[n].form.is_path}
    start = {"format": FORMAT, "version": VERSION, "data": data}
    lines = [HEADING, *(f"{key} = {_literal(value)}" for key, value in start.items())]
    if isinstance(found, str):
        lines += [*_entries(given, {}, {}), *_questions(found, given)]
    else:
        decided, reasons = _decisions(found, given, event)
        lines += [*_entries(given, decided, reasons), "", RECORD]
        for name, value in decided.items():
            value = {n: found.schema.left_out[n] for n in value} if name == "ignore" else value
            lines += _assignments(f"decided.{name}", value, {})
    text = "\n".join([*lines, ""]).encode(errors="replace").decode()
    check_unedited(path)
    with atomic_path(path) as scratch:
        scratch.write_text(_sealed(text), encoding="utf-8")


def _decisions(
    table: Table, given: Mapping[str, Any], event: str | None
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Each as the option that would make it; and by option, the reason or each column's."""
    schema, declared = table.schema, table.declared
    named = {str(n).casefold() for key in ("ordered", "categorical") for n in given.get(key, ())}
    columns = {n: c for n, c in schema.columns.items() if n.casefold() not in named}
    doubts = {n: why for n, why in schema.reasons.items() if n in schema.columns}
    left_out = {n: why for n, why in schema.left_out.items() if why not in ASKED_FOR}
    orders = {n: list(c.categories) for n, c in columns.items() if c.ordered}
    coded = {
        name: doubts.pop(name)
        for name in schema.predictors
        if name in doubts and name in columns and columns[name].is_categorical
        if table.given[name].dtype.kind in "fiu"
    }
    why_ordered = "Its file, or its labels, give this order."
    reasons: dict[str, Any] = {
        "ignore": {n: f"{why}. {schema.reasons.get(n, '')}" for n, why in left_out.items()},
        "categorical": coded,
        "ordered": {name: f"{why_ordered} {doubts.pop(name, '')}" for name in orders},
        "sheet": "It holds the largest table.",
        "decimal": "Its numbers are written so.",
        "positive": "It is declared or named as an event, or else the larger number or the rarer.",
    }
    single = {"sheet": list(declared.sheets), "decimal": declared.decimal, "positive": event}
    if status := schema.status:
        single["censored"] = list(status.censored)
        reasons["positive"] = doubts.pop(str(schema.target), "")
        reasons["censored"] = "By their labels, or as the only other status."
    if arms := schema.arms:
        single["control"] = arms.control
        reasons["control"] = f"By the labels. {arms.treated!r} is the treated arm."
    reasons["use"] = doubts
    several = {"ignore": list(left_out), "categorical": list(coded), "ordered": orders}
    decided = {name: value for name, value in single.items() if name not in given} | several
    return {name: value for name, value in decided.items() if value}, reasons


def _entries(
    given: Mapping[str, Any], decided: Mapping[str, Any], reasons: Mapping[str, Any]
) -> Iterator[str]:
    for name in (name for name in KEYS if name in {*given, *decided, "ignore", "use"}):
        why = reasons.get(name, {})
        yield from ("", f"# {OPTIONS[name].help}")
        if name in ("ignore", "categorical", "use"):
            yield f"{name} = ["
            for column in [*given.get(name, ()), *decided.get(name, ())]:
                yield f"    {_literal(column)},{_comment(why.get(column))}"
            if name == "use":  # to take one as it is, the user removes the mark
                yield from (f"    # {_literal(column)},{_comment(why[column])}" for column in why)
            yield "]"
        elif name == "ordered":
            yield from _assignments(name, {**given.get(name, {}), **decided.get(name, {})}, why)
        else:
            lines = _assignments(name, {**given, **decided}[name], {})
            yield from (line + _comment(why if name in decided else "") for line in lines)


def _questions(questions: str, given: Mapping[str, Any]) -> Iterator[str]:
    yield from (
        "",
        "# Settle this first. The option --NAME is the key NAME here.",
    )
    yield from (f"# {printable(line)}" for line in questions.splitlines())
    for name, option in options_of("inspect").items():
        if flag_of(name) in questions.split() and name not in {*given, "ignore", "use"}:
            yield f"# {name} = {_literal([''] if option.form == NAMES else '')}"


def _assignments(key: str, value: Any, reasons: Mapping[str, str]) -> Iterator[str]:
    """Dotted keys need no [heading], which would claim any line that is added at the end."""
    if not isinstance(value, Mapping):
        yield f"{key} = {_literal(value)}"
        return
    for name, entry in value.items():
        for line in _assignments(f"{key}.{_literal(name)}", entry, {}):
            yield line + _comment(reasons.get(name))


def _literal(value: Any) -> str:
    import tomli_w

    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_literal, value))}]"
    return str(tomli_w.dumps({"v": "none" if value is None else value})[len("v = ") : -1])


def _comment(reason: str | None) -> str:
    return f"  # {printable(reason).strip()}" if reason else ""


def _relative(path: FilePath, folder: Path) -> str:
    """A link keeps its own name. On Windows, a file on another drive has no relative path."""
    file = real_path(expanded(path).parent) / expanded(path).name
    return Path(os.path.relpath(file, folder) if file.drive == folder.drive else file).as_posix()
