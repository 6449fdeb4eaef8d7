"""`write_report`: from a table to one HTML file that needs nothing else."""

import platform
from base64 import b64encode
from collections.abc import Hashable
from dataclasses import fields
from hashlib import sha256
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from farm import __version__
from farm.data.declarations import Declarations
from farm.errors import FarmError, check_choice
from farm.fuzzy.preparation import COLUMN_OPTIONS
from farm.fuzzy.vocabulary import Vocabulary
from farm.report import findings
from farm.report.analysis import MOST_RULES, Analysis, analyse
from farm.report.options import Options
from farm.report.payload import payload
from farm.report.pictures import pictures
from farm.report.privacy import FEWEST
from farm.rules.summary import USUAL_ALPHA
from farm.saving.atomic import FilePath, atomic_path, check_destination

SCRIPTS = ("common.js", "histograms.js", "rules.js", "patient.js")
LIBRARIES = ("numpy", "pandas", "numba", "scipy", "scikit-learn", "matplotlib")


def write_report(
    table: Any,
    path: FilePath,
    target: Hashable | None = None,
    *,
    title: str | None = None,
    **options: Any,
) -> None:
    """Write findings, terms, rules and, for a `target` with classes, a tested classifier.

    The further keywords are those about columns, and `min_support`,
    `min_confidence`, `max_length`, `t_norm` and `prune`, as in `mine`; `positive`, `group`,
    `folds`, `max_rules` and `n_features`, as in `evaluate`; `seed` and `n_jobs`.
    See docs/report.md.
    """
    known = [*COLUMN_OPTIONS, *(field.name for field in fields(Options)[1:])]
    for name in options:
        check_choice("A keyword of write_report", name, known)
    columns = {name: options.pop(name) for name in COLUMN_OPTIONS if name in options}
    settings, terms = Options(columns=columns, **options), columns.get("vocabulary")
    inputs = [Declarations.of(table).source, None if isinstance(terms, Vocabulary) else terms]
    check_report_path(path, inputs)
    page = render(analyse(table, target, settings), title)
    with atomic_path(path, inputs) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="replace", newline="\n")


def check_report_path(path: FilePath, inputs: list[Any]) -> None:
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise FarmError(f"A report is a web page; end {path} with .html.")
    check_destination(path, inputs)


def render(found: Analysis, title: str | None = None) -> str:
    environment = Environment(
        loader=PackageLoader("farm.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(percent=percent, count="{:,.0f}".format, short="{:.3g}".format)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    script = "\n".join(map(_asset, SCRIPTS))
    versions = {"Python": platform.python_version(), **{n: version(n) for n in LIBRARIES}}
    return environment.get_template("page.html").render(
        **vars(found),
        title=title,
        columns=_columns(found),
        classes=_classes(found),
        unknown=len(found.table.given) - len(found.table),
        sampled=len(found.sample),
        standing=len(findings.standing_out(found)),
        patterns=findings.patterns(found),
        verdict=findings.verdict(found),
        pictures=pictures(found),
        data=payload(found),
        style=_asset("page.css"),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        farm_version=__version__,
        versions=versions,
        alpha=USUAL_ALPHA,
        fewest=FEWEST,
        most_rules=MOST_RULES,
    )


def percent(share: float, digits: int = 0) -> str:
    """Only all or none reads as 100% or 0%."""
    if np.isnan(share):
        return "undefined"
    step = 10.0**-digits
    if 0 < 100 * share < step or 100 - step < 100 * share < 100:
        return f"under {step:g}%" if share < 0.5 else f"over {100 - step:g}%"
    return f"{share:.{digits}%}"


def _asset(name: str) -> str:
    return (files("farm.report") / "assets" / name).read_text(encoding="utf-8")


def _columns(found: Analysis) -> list[dict[str, Any]]:
    """Each column that was used, with its count of missing values."""
    variables, values = found.vocabulary.variables, found.table.values
    return [{"variable": v, "missing": int(np.isnan(values[v.name]).sum())} for v in variables]


def _classes(found: Analysis) -> dict[str, int]:
    if found.target is None or (variable := found.vocabulary[found.target]).centres:
        return {}
    sizes = np.bincount(found.table.values[found.target].astype(int), minlength=len(variable.terms))
    return dict(zip(variable.terms, sizes.tolist(), strict=True))
