"""Mined rules as `farm mine` shows them: the findings in patients, or tables of the best."""

import shlex
import textwrap
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from farm.outcomes.base import Outcome, Row
from farm.outcomes.intervals import ENDS
from farm.render import Bold, Document, Faint, Grid, Lines, Section, Text
from farm.rules.ruleset import Rules
from farm.wording import BRIEF_HEADERS, listing, measure_text, percent, with_noun

SCREEN_RULES = 10
FIGURES_WIDTH = 73  # so that a line, with its indent, fits 80 columns
BRACKETS = "After a condition: its limits, within which it holds more than half."
MIRRORED = "No separate finding: this side is the rest in the findings above."


def findings_document(rules: Rules) -> Document:
    """Each finding under its conclusion or, without a target, on its own; and then the search."""
    found, sizes, outcome = rules.findings(), rules.outcome.conclusions(), rules.outcome
    rows, item_text = found.reported(), partial(_item_text, found)

    def finding(at: int) -> Text:
        first, *others = _rule_lines(found, at, item_text, then=not sizes)
        others += [f"  {line}" for line in _figures(found, at, rows[at])]
        return Lines([[f"{at + 1:>2}  ", first], *(["    ", line] for line in others)])

    sections: Document = [] if sizes else [[finding(at)] for at in range(len(rows))]
    items = {str(label): item for item, label in enumerate(rules.labels)}  # conclusions come last
    order = dict.fromkeys([*(row["consequent"] for row in rows if sizes), *sizes])
    for label, size in ((label, sizes[label]) for label in order):
        span = rules.span(items[label]) if label in items else ""
        title = [Bold(f"THEN {label} ({span})" if span else f"THEN {label}"), ""]
        if size is not None:
            title[1] = f": {size:,.0f} of {rules.n_rows:,.0f}, {percent(size / rules.n_rows)}"
        listed = [finding(at) for at, row in enumerate(rows) if row["consequent"] == label]
        if not listed and rows and len(sizes) == 2 and not rules.settings.consequent:
            how = f"For its own profiles, add --consequent {shlex.quote(label)}"
            listed = [Lines(["    ", line] for line in (MIRRORED, how))]
        sections.append([title, *(listed or ["    No finding."])])
    count = with_noun(len(rows), "finding") if rows else "No finding"
    heading = [f"{count} in {rules.n_rows:,.0f} rows."]
    if not rows and (instead := outcome.without_findings()):
        heading, sections = [], [[*instead]]  # beside a plain overall effect, it would mislead
    if rules.settings.adjust:
        heading.append(f"Adjusted for {', '.join(map(str, rules.settings.adjust))}.")
    notes = rules.about_counts()
    if rows and found.has_patients:
        notes.append("Figures are of all who meet the limits shown, with 95% intervals.")
    if len(rules) > len(found):
        notes.append(f"--top N lists more of the {len(rules):,} rules, and -o FILE saves all.")
    searched: Section = [Bold("How they were searched for"), rules.summary()]
    first: Section = [*([" ".join(heading)] if heading else []), *_overview(rules)]
    return [first, *sections, searched, list(map(Faint, notes))]


def _overview(rules: Rules) -> list[str]:
    if not (rules.schema and rules.schema.weight and rules.schema.weight_scale):
        return rules.outcome.overview()
    scaled = (
        f"Rows are weighted by {rules.schema.weight!r}, scaled to add up to {rules.n_rows:,.0f}, "
        "their effective number. Counts are sums of those weights."
    )
    return [*rules.outcome.overview(), scaled]


def _figures(rules: Rules, place: int, row: Row) -> list[str]:
    outcome, length, shorter = rules.outcome, len(rules.sides_of(place)[0]), []
    if length > 1 or not outcome.against_rest(row):
        among = "without its last condition" if length > 1 else "in all rows"
        shorter = [f"{outcome.rate} {outcome.level_text(row['without_last'])} {among}"]
    chance = f"p {measure_text('p_adjusted', row['p_adjusted'])}"
    lines = [outcome.in_patients(row) + outcome.against_rest(row)]
    for at, phrase in enumerate(
        [*estimates(outcome, row), *shorter, *evidence(row, length), chance]
    ):
        fits = at and len(lines[-1]) + len(phrase) < FIGURES_WIDTH
        lines[-1:] = [f"{lines[-1]}; {phrase}"] if fits else [lines[-1], phrase]
    for remark in remarks(rules, place, row):
        lines += textwrap.wrap(remark, FIGURES_WIDTH, subsequent_indent="  ")
    return lines


def estimates(outcome: Outcome, row: Row, with_interval: bool = False) -> list[str]:
    """Its ratios, and what is left of the first, or of its rate, without the luck of the search."""
    phrases = outcome.ratio_texts(row)
    if expected := outcome.expected_text(row):
        if with_interval:
            corrected = outcome.corrected_names[3:] if phrases else outcome.corrected_names[:3]
            like = outcome.adjusted_names[0] if phrases else outcome.rate
            figures = {like + end: row[name] for end, name in zip(ENDS, corrected, strict=True)}
            expected = outcome.interval_text(figures, like)
        phrases.insert(1, f"expect about {expected} in new patients")
    return phrases


def evidence(row: Row, length: int) -> list[str]:
    """Whether its conditions only add up, and how often it returns."""
    phrases, conditions = [], f"the {'two ' if length == 2 else ''}conditions"
    if not pd.isna(synergy := row.get("synergy")):
        phrases.append(f"{conditions} {'do more together than their sum' if synergy else 'add up'}")
    if not np.isnan(row.get("stability", np.nan)):
        phrases.append(f"found again in {percent(row['stability'])} of resamples")
    return phrases


def remarks(rules: Rules, place: int, row: Row, fewest: int = 0) -> list[str]:
    """What could mislead a reader of its figures."""
    outcome, columns = rules.outcome, [c.column for c in rules.conditions_of(place)[0]]
    phrases = outcome.remarks(row)
    for name in rules.schema.could_be_time(columns) if rules.schema else ():
        phrases.append(f"void if this is the length of follow-up: --time {shlex.quote(name)}")
    if row.get("missing", np.nan) >= fewest:
        rate = f"{outcome.rate} {outcome.level_text(row['missing_rate'])} in them"
        phrases.append(
            f"{row['missing_column']} is missing in {row['missing']:,.0f}, who are not compared; "
            f"its absence goes with the outcome ({rate})"
        )
    elif (lacking := rules.n_rows - row.get("covered", 0) - row.get("rest", np.nan)) >= max(
        fewest, 1
    ):
        phrases.append(f"the rest leaves out {lacking:,.0f} in whom one of its columns is missing")
    if row.get("stand_ins"):
        phrases.append(f"these rows cannot rule out stand-ins: {row['stand_ins']}")
    return phrases


def rules_document(rules: Rules, data: Any = None) -> Document:
    """The summary and the best rules. Given their rows, similar rules fold; otherwise all show."""
    hidden = "finding", "score", "rate"  # which `cases` and `covered` give
    names = dict.fromkeys([*rules.brief_measures, rules.settings.sort])
    measures = [name for name in names if name not in hidden]
    joined = "covered" if "cases" in measures else ""  # which then shares a cell with those
    headed = (rules.brief_header(name) for name in measures if name != joined)
    headers = [BRIEF_HEADERS.get(name, name) for name in headed]
    item_text, groups = cache(partial(_item_text, rules, words=False)), _by_conclusion(rules)
    sections, n_shown = [], 0
    for title, group in groups:
        if data is None:
            leaders: dict[int, list[int]] = {rule: [] for rule in range(len(group))}
        else:
            leaders = group.leaders(data, max(2, SCREEN_RULES // len(groups)))
        values, rows = {name: group.measure(name) for name in measures}, []
        for rule, similar in leaders.items():
            lines = _rule_lines(group, rule, item_text, then=not title)
            if similar:
                lines.append(Faint(f"  + {len(similar)} more on nearly the same rows"))
            cells = {name: rules.outcome.figure_text(name, values[name][rule]) for name in measures}
            if joined in cells:
                cells["cases"] += f"/{cells.pop('covered')}"
            rows.append([lines, *cells.values()])
        sections.append([*title, Grid(["rule"], headers, rows, stretch=0)])
        n_shown += len(rows)
    notes = []
    if n_shown < len(rules):
        notes.append(f"Showing {n_shown} of {len(rules):,}; --top N lists more, -o FILE saves all.")
    if len(rules) and rules.vocabulary and any(v.centres for v in rules.vocabulary.variables):
        notes.append(BRACKETS)
        if "support" in measures:
            notes.append("In supp, conf and lift, a row near a limit counts in part.")
    return [[rules.summary()], [*_overview(rules)], *sections, list(map(Faint, notes))]


def _by_conclusion(rules: Rules) -> list[tuple[Section, Rules]]:
    """With a target, the rules of each conclusion under a title; otherwise all together."""
    if rules.settings.target is None:
        return [([], rules)] if len(rules) else []
    groups: list[tuple[Section, Rules]] = []
    for item in np.unique(rules.concluded).tolist():
        group, (name, span) = rules[rules.concluded == item], _item_text(rules, item)
        title = [Bold(f"THEN {name}"), span]
        if rules.outcome.has_degree(rules.condition(item)):
            size = rules.outcome.conclusions().get(name) or group.counts.consequent[0]
            title.append(f": {size:,.0f} rows, {100 * size / rules.n_rows:.3g}%")
        groups.append(([title], group))
    return groups


def _item_text(rules: Rules, item: int, words: bool = True) -> list[str]:
    span = rules.span(item, words)
    return [str(rules.labels[item]), Faint(span and f" ({span})")]


def _rule_lines(rules: Rules, rule: int, item_text: Callable[[int], Text], then: bool) -> Lines:
    sides = zip(("IF ", "THEN ")[: 1 + then], rules.sides_of(rule), strict=False)
    lines = Lines(
        ["  AND " if at else word, item_text(item)]
        for word, side in sides
        for at, item in enumerate(side)
    )
    if rules.annotations.twins is not None and rules.annotations.twins[rule]:
        twins = rules.annotations.twins[rule].split("; ")
        lines.append(Faint(f"  the same rows as: {listing(twins, len(twins), 1)}"))
    return lines
