"""Text formats that declare their types: Weka's ARFF, KEEL and Orange."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from farm.data import limits
from farm.data.formats.delimited import body_source, first_rows
from farm.data.formats.layout import Layout, unique_names
from farm.data.formats.parsing import Dialect
from farm.data.formats.source import Options, Source
from farm.data.formats.unpacking import Input
from farm.errors import FarmError

_ATTRIBUTE = re.compile(r"""@attribute\s+('(?:\\.|[^'\\])*'|"[^"]*"|[^\s{]+)\s*(\{|[a-z]+)""", re.I)
ARFF_KINDS = {"{": "nominal", "string": "text", "date": "date"} | dict.fromkeys(
    ["numeric", "real", "integer"], "number"
)
ORANGE_KINDS = {
    "": "",
    **dict.fromkeys(["c", "continuous"], "number"),
    **dict.fromkeys(["d", "discrete"], "nominal"),
    **dict.fromkeys(["s", "string", "text"], "text"),
    **dict.fromkeys(["t", "time"], "date"),
}
ORANGE_IGNORED = {"i", "ignore", "m", "meta", "w", "weight"}
ORANGE_CLASS = {"c", "class"}


def open_arff(file: Input, options: Options) -> Source | None:
    """None if the file is not ARFF or KEEL."""
    names, kinds, outputs, skip = list[str](), [], [], 0
    with file.text() as text:
        for line in map(str.strip, text):
            skip += 1
            if not line or line.startswith("%"):
                continue
            keyword, *rest = line.split(None, 1)
            keyword = keyword.lower()
            if not names and keyword not in ("@relation", "@attribute"):
                return None
            if keyword == "@data":
                break
            if keyword in ("@output", "@outputs"):
                outputs = [name.strip() for name in "".join(rest).split(",")]
            elif keyword == "@attribute":
                parts = _ATTRIBUTE.match(line)
                if not parts or parts[2].lower() not in ARFF_KINDS:
                    raise FarmError(f"line {skip} declares no column of numbers, labels or dates.")
                names.append(
                    parts[1][1:-1].replace("\\'", "'") if parts[1][0] in "'\"" else parts[1]
                )
                kinds.append(ARFF_KINDS[parts[2].lower()])
                limits.check_columns(len(names))
        else:
            if names:
                raise FarmError("it declares columns, but has no @data line.")
            return None
        sample = "".join(line for line in islice(text, 200) if not line.startswith("%"))
    if sample.lstrip().startswith("{"):
        raise FarmError("it is sparse ARFF. Save it from Weka as CSV or as plain ARFF.")
    quote = '"' if sample.count('"') > sample.count("'") else "'"
    dialect = Dialect("\t" if "\t" in sample and "," not in sample else ",", quote, "\\", "%")
    source = _declared(file, options, dialect, skip, names, kinds)
    if len(outputs) == 1 and outputs[0] in source.names:
        source.attrs["target"] = outputs[0]
    return source


def open_orange(file: Input, options: Options) -> Source | None:
    """None if the file does not begin with Orange's three rows: names, types and flags."""
    with file.text() as text:
        rows = [line.rstrip("\n").split("\t") for line in islice(text, 3)]
    if len(rows) < 3 or len(rows[0]) < 2:
        return None
    names = rows[0]
    types, marks = (
        ([cell.strip() for cell in row] + [""] * len(names))[: len(names)] for row in rows[1:]
    )
    flags = [{flag for flag in mark.split() if "=" not in flag} for mark in marks]
    spelt_out = {"continuous", "discrete", "string"}.intersection(types)
    if not (
        (spelt_out or (".tab" in file.path.name.lower() and any(types)))
        and all(kind in ORANGE_KINDS or " " in kind for kind in types)  # a list of labels
        and set().union(*flags) <= ORANGE_IGNORED | ORANGE_CLASS
    ):
        return None
    limits.check_columns(len(names))
    kinds = [ORANGE_KINDS.get(kind, "nominal") for kind in types]
    source = _declared(file, options, Dialect("\t"), 3, names, kinds)
    for name, own in zip(source.names, flags, strict=True):
        if own & ORANGE_IGNORED:
            source.attrs["ignore"][name] = "marked so in the file"
        elif own & ORANGE_CLASS:
            source.attrs.setdefault("target", name)
    return source


def _declared(
    file: Input,
    options: Options,
    dialect: Dialect,
    skip: int,
    names: Sequence[str],
    kinds: Sequence[str],
) -> Source:
    notices: list[str] = []
    found = Layout(unique_names(names, notices), 0, notices=notices)
    options = replace(options, decimal=options.decimal or ".")
    source = body_source(file, options, dialect, found, skip, first_rows(file, dialect, skip)[1])
    source.verbatim = {at for at, kind in enumerate(kinds) if kind not in ("number", "")}
    source.text.update(source.verbatim)
    source.decimal = "."
    declared = dict(zip(found.names, kinds, strict=True))
    source.attrs["categorical"] = [
        name for name in declared if declared[name] in ("nominal", "text")
    ]
    source.attrs["ignore"] = {name: "dates" for name in declared if declared[name] == "date"}
    return source
