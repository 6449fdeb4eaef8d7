"""Rules as a table for a paper: their limits, whole patients, intervals, and notes on them."""

from collections import defaultdict
from typing import Any

import numpy as np

from farm.outcomes.base import Row
from farm.render import Bold, Document, Faint, Grid, Lines, Section, Text

HEADINGS = {"p_adjusted": "adjusted p", "n": "rows"}
LIMITS = "In brackets after a condition are its limits."
BY_DEGREE = "A row near a limit counts in part."
OF_PATIENTS = "Figures are of all who meet the limits, and are not corrected for the search."


def paper_table(rules: Any) -> Document:
    """Numbered in their order, with any findings in a table of their own."""
    rows, is_finding = rules.reported(), rules.is_finding
    parts = {"Findings": is_finding, "Other rules" if is_finding.any() else "Rules": ~is_finding}
    sections: Document = [
        _section(rules, title, {at: rows[at] for at in np.flatnonzero(places).tolist()})
        for title, places in parts.items()
        if places.any()
    ]
    notes = [*rules.outcome.overview(), *([BY_DEGREE] if rules.about_counts() else [])]
    if rules.settings.adjust:
        notes.append(f"Adjusted for {', '.join(map(str, rules.settings.adjust))}.")
    if any(map(rules.span, rules.numbered().items)):
        notes.append(LIMITS)
    if rules.has_patients:
        notes.append(OF_PATIENTS)
    sentences = (f"{note.strip().removesuffix('.')}." for note in [*notes, rules.summary()])
    return [*sections, [Faint(" ".join(sentences))]]


def _section(rules: Any, title: str, rows: dict[int, Row]) -> Section:
    measures = [name for name in rules.brief_measures if name != "finding"]
    figures = [_figures(rules, row, measures) for row in rows.values()]
    headings = list(dict.fromkeys(heading for cells in figures for heading in cells))
    body = [
        [
            str(at + 1),
            *(_side(rules, items) for items in rules.sides_of(at)),
            *(cells.get(heading, "-") for heading in headings),
        ]
        for at, cells in zip(rows, figures, strict=True)
    ]
    remarked = defaultdict(list)
    for at, row in rows.items() if rules.has_patients else ():
        for remark in rules.outcome.remarks(row):
            remarked[remark].append(str(at + 1))
    notes = [f"No. {', '.join(numbers)}: {remark}." for remark, numbers in remarked.items()]
    return [Bold(title), Grid(["no.", "if", "then"], headings, body), *map(Faint, notes)]


def _side(rules: Any, items: list[int]) -> Text:
    return Lines(
        [f"{'AND ' if at else ''}{rules.labels[item]} ", Faint(rules.span(item))]
        for at, item in enumerate(items)
    )


def _figures(rules: Any, row: Row, measures: list[str]) -> dict[str, str]:
    """The outcome words those of whole patients. Baskets and models have only measures."""
    cells = rules.outcome.table_cells(row) if rules.has_patients else {}
    for name in measures:
        if not rules.has_patients or name not in (
            *rules.outcome.figure_names,
            *rules.outcome.measures,
        ):
            heading = HEADINGS.get(name) or rules.brief_header(name).replace("_", " ")
            cells[heading] = rules.outcome.figure_text(name, row[name])
    return cells
