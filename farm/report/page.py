"""`write_report`: from a table to one HTML file that needs nothing else."""

import platform
import warnings
from base64 import b64encode
from collections.abc import Hashable
from dataclasses import fields
from functools import partial
from hashlib import sha256
from importlib.metadata import version
from importlib.resources import files
from io import BytesIO
from os import PathLike
from pathlib import Path
from pkgutil import resolve_name
from types import SimpleNamespace
from typing import Any

import numpy as np
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from matplotlib import rc_context
from matplotlib.figure import Figure

from farm import __version__, plot
from farm.data.opening import begin
from farm.discovery.resampling import RESAMPLES
from farm.discovery.rule_search import LONG_TABLE
from farm.errors import FarmError
from farm.evaluation.result import METRIC_NAMES, Evaluation, score_grid, score_text
from farm.memory import collecting_seldom
from farm.notices import progress, showing_progress
from farm.plot.canvas import styled
from farm.plot.leading import best_rules, class_name, class_style, finding_places
from farm.preparing.groups import group_column
from farm.privacy import FEWEST
from farm.render import html_table
from farm.report.analysis import FUZZY, MOST_RULES, Analysis, analyse
from farm.report.payload import payload
from farm.report.privacy import twins_to_name
from farm.rules.presentation import estimates, evidence, remarks
from farm.rules.provenance import USUAL_ALPHA
from farm.rules.ruleset import Rules
from farm.saving.atomic import FilePath, atomic_path, check_destination
from farm.schema.table import Declarations
from farm.study import Study, documented
from farm.wording import percent


def verdict(found: Analysis) -> dict[str, Any] | None:
    if (evaluation := found.evaluation) is None:
        return None

    def lead(metric: str, rival: str) -> int:
        """1 if the rules are clearly ahead, and -1 if they are clearly behind."""
        pair = evaluation.comparisons(metric).set_index(["model", "against"]).loc[FUZZY, :]
        return int(pair.loc[rival, "low"] > 0) - int(pair.loc[rival, "high"] < 0)

    scores = evaluation.to_frame().set_index("model").to_dict("index")
    outcome = evaluation.task.outcome
    least, tested = f"{outcome.ranking_metric}_low", found.outside and found.outside.of_model
    return {
        "scores": scores,
        "fuzzy": scores[FUZZY],
        "beats_chance": scores[FUZZY][least] > outcome.chance_score,
        "fails_outside": bool(tested and not tested.to_frame()[least][0] > outcome.chance_score),
        "lead": lead,
    }


def cards(found: Analysis) -> list[dict[str, Any]]:
    """One for each finding, in order. Each holds its row of the frame of rules."""
    rules, places = found.rules, finding_places(found.rules)
    rows, cards = rules[places].reported(), []
    elsewhere = found.outside.verdicts(rules) if found.outside else {}
    for place, row in zip(places, rows, strict=True):
        antecedent, [concluded] = rules.sides_of(place)
        card = {
            "place": place,
            "conditions": [_described(rules, item) for item in antecedent],
            "conclusion": _described(rules, concluded),
            "rate": row[rules.outcome.rate],
            "rest_rate": row[f"{rules.outcome.rate}_rest"],
            "estimates": estimates(rules.outcome, row, with_interval=True),
            "evidence": evidence(row, len(antecedent)),
            "remarks": remarks(rules, place, row, FEWEST),
            "elsewhere": elsewhere.get(place),
            "twins": twins_to_name(row.get("twins", ""), rules, found.table, found.stand_ins),
        }
        cards.append(row | card)
    return cards


def conclusions(found: Analysis) -> list[dict[str, Any]]:
    """Every class, or both risks, with the places of its findings and the number not listed."""
    mined = found.mined
    items = {str(label): item for item, label in enumerate(mined.labels)}  # the outcome's come last
    listed, every = (_findings_by_item(rules) for rules in (found.rules, mined))
    return [
        _described(mined, item := items[label])
        | {
            "name": class_name(mined, item),
            "size": size,
            "places": (places := listed.get(item, [])),
            "withheld": len(every.get(item, [])) - len(places),
        }
        for label, size in mined.outcome.conclusions().items()
    ]


def _findings_by_item(rules: Rules) -> dict[int, list[int]]:
    places = np.array(finding_places(rules), int)
    concluded = rules.concluded[places]
    return {item: places[concluded == item].tolist() for item in set(concluded.tolist())}


def _described(rules: Rules, item: int) -> dict[str, Any]:
    text, colour = str(rules.labels[item]), class_style(rules, item)["color"]
    return {"item": item, "text": text, "span": rules.span(item), "colour": colour}


FILTERS: dict[str, Any] = {
    "count": "{:,.0f}".format,
    "short": "{:.3g}".format,
    "plain": "{:g}".format,
    "exp": np.exp,
    "percent": percent,
    "sentence": lambda phrase: f"{phrase[:1].upper()}{phrase[1:]}.",
    "decimal": "{:z.2f}".format,
    "score": score_text,
    "p_text": lambda p: "<0.001" if p < 0.001 else f"{p:.3f}",
    "table": html_table,
}
LIBRARIES = ("numpy", "pandas", "numba", "scipy", "scikit-learn", "matplotlib")


@documented("report")
@showing_progress()
@collecting_seldom()
def write_report(
    table: Any, path: FilePath, target: Hashable | None = None, **options: Any
) -> None:
    """Write one HTML page that works offline and holds none of the table's rows.

    It has the findings, terms and rules and, for an outcome that can be predicted, a tested model.

    Parameters
    ----------
    table : DataFrame or path
    path : path
        The page, ending in .html.
    target : str, optional
        The outcome. Without one, rules link any columns.
    {options}

    References
    ----------
    The page's last section gives its methods, which are those of `mine`, `compare`, `evaluate`
    and `validate`.

    Examples
    --------
    >>> import farm, pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "report.html")
    ...     farm.write_report(farm.load_dataset("ljubljana"), path)
    ...     path.exists()
    True
    """
    table, study = begin("report", table, {"target": target, **options})
    write_page(table, path, study)


def write_page(table: Any, path: FilePath, study: Study) -> None:
    inputs = [
        given if isinstance(given, str | PathLike) else Declarations.of(given).source
        for given in (table, study.vocabulary, study.validate)
    ]
    check_report_path(path, inputs)
    page = render(analyse(table, study))
    with atomic_path(path, inputs) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="replace", newline="\n")


def check_report_path(path: FilePath, inputs: list[Any]) -> None:
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise FarmError(f"A report is a web page; end {path} with .html.")
    check_destination(path, inputs)


def render(found: Analysis) -> str:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader("farm.report"), PackageLoader("farm", "outcomes")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(FILTERS)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    versions = {"Python": platform.python_version(), **{n: version(n) for n in LIBRARIES}}
    context = dict(
        **{field.name: getattr(found, field.name) for field in fields(found)},
        title=found.study.title,
        columns=_columns(found),
        classes=_classes(found),
        unknown=len(found.table.given) - len(found.table),
        sampled=found.sample.total,
        regression=found.evaluation and found.regression,
        is_compared=found.is_compared,
        outcome=found.mined.outcome,
        metric_names=METRIC_NAMES,
        score_grid=score_grid,
        stand_ins=found.stand_ins,
        standing=int((found.mined.measure("p_adjusted") <= USUAL_ALPHA).sum()),
        cards=cards(found),
        conclusions=conclusions(found),
        withheld=len(found.mined.findings()) - len(found.rules.findings()),
        verdict=verdict(found),
        pictures=pictures(found),
        data=payload(found),
        style=_asset("page.css"),
        farm_version=__version__,
        versions=versions,
        alpha=USUAL_ALPHA,
        fewest=FEWEST,
        most_rules=MOST_RULES,
        qualified=(found.mined.provenance.found or 0) - found.mined.provenance.pruned,
        group=group_column(found.table.schema, found.table.given, found.study),
        long_table=LONG_TABLE,
        resamples=RESAMPLES,
    )
    words = SimpleNamespace()
    for name in "defaults.html", found.mined.outcome.page_macros:
        vars(words).update(vars(environment.get_template(name).make_module(context)))
    common, *others = (_asset(f"{n}.js") for n in ("common", "histograms", "rules", "patient"))
    script = "\n".join([common, words.script(), *others])
    script_hash = b64encode(sha256(script.encode()).digest()).decode()
    page = environment.get_template("page.html")
    return page.render(context, words=words, script=script, script_hash=script_hash)


def _asset(name: str) -> str:
    return (files("farm.report") / "assets" / name).read_text(encoding="utf-8")


def _columns(found: Analysis) -> list[dict[str, Any]]:
    """Each column that was used, with its count of missing values."""
    values, weights = found.table.values, found.table.row_weights
    return [
        {"variable": variable, "missing": weights[np.isnan(values[variable.name])].sum()}
        for variable in found.vocabulary.variables
    ]


def _classes(found: Analysis) -> dict[str, float]:
    if found.target is None or (variable := found.vocabulary[found.target]).centres:
        return {}
    codes = found.table.values[found.target].astype(int)
    sizes = np.bincount(codes, found.table.weights, len(variable.terms))
    return dict(zip(variable.terms, sizes.tolist(), strict=True))


def pictures(found: Analysis) -> dict[str, str]:
    """As images, in which no text of the user's can be more than text."""
    rules = found.rules
    plots = rules.outcome.page_plots(rules, found.table, found.evaluation, FEWEST)
    if len(rules):
        which = best_rules(rules, table=found.table)
        plots["scatter"] = partial(plot.support_confidence, rules)
        plots["matrix"] = partial(plot.rule_matrix, rules, which)
        plots["graph"] = partial(plot.rule_graph, rules, which)
    if found.comparison:
        plots["comparison"] = partial(plot.crisp_against_fuzzy, found.comparison)
    if scored := found.evaluation:
        plots["ranking"] = partial(plot.feature_ranking, found.selector)
        plots |= _curves(scored)
    if found.outside and (checked := found.outside.drawable):
        plots["replication"] = partial(plot.replication, checked)
    if found.outside and (tested := found.outside.of_model):
        curves = _curves(tested).items()
        plots |= {f"outside {name}": draw for name, draw in curves if name != "decision_curve"}
    drawn: dict[str, str] = {}
    for name, draw in plots.items():
        # The browser sets the text, so it has the letters that matplotlib's font lacks.
        with styled(), rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            drawn[name] = _as_address(draw())
        progress("Drawing", len(drawn), len(plots))
    return drawn


def _curves(scored: Evaluation) -> dict[str, Any]:
    """Where one has points, each rests on enough cases."""
    curves = {name: resolve_name(f) for name, f in scored.task.outcome.evaluation_curves.items()}
    return {
        name: partial(draw, scored, **({} if draw is plot.decision_curve else {"fewest": FEWEST}))
        for name, draw in curves.items()
    }


def _as_address(figure: Figure) -> str:
    if layout := figure.get_layout_engine():  # left to `savefig`, it draws everything twice
        layout.execute(figure)
        figure.set_layout_engine(None)
    figure.savefig(svg := BytesIO(), format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{b64encode(svg.getvalue()).decode()}"
