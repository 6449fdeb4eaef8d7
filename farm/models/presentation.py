"""A fitted model, its predictions and their explanations, as the commands show them."""

from typing import Any

import numpy as np
import pandas as pd

from farm.fuzzy.condition import Condition
from farm.models.model_file import Predictor
from farm.models.rule_model import RuleModel
from farm.outcomes.kinds import outcome_of_model
from farm.render import Bold, Document, Faint, Grid, Lines, Section
from farm.schema.names import find_column
from farm.wording import BRIEF_HEADERS, as_names, value_text, with_noun

MOST_PROBABILITIES = 4  # among more classes, only the predicted one's is shown


def model_document(estimator: Any) -> Document:
    if not hasattr(estimator, "model_"):
        return [[Lines(str(estimator).splitlines())]]
    rules = (model := estimator.model_).rules
    crisp, target, event = rules.settings.crisp, rules.settings.target, rules.outcome.about_event()
    if not len(rules):
        return [[f"No rule for {target!r} beats chance; all rows get the same answer.", *event]]
    formats, rows = outcome_of_model(model).model_columns, []
    weights = map(model.weight_text, np.abs(model.weights))
    for at, (weight, figures) in enumerate(
        zip(weights, rules[list(formats)].to_numpy(), strict=True)
    ):
        conditions, [conclusion] = rules.conditions_of(at)
        lines = _antecedent(conditions, [c.span() if crisp else c.corners() for c in conditions])
        lines.append(Bold(f"THEN {conclusion}"))
        rows.append([str(at + 1), lines, weight, *map(format, figures, formats.values())])
    headers = [{**BRIEF_HEADERS, "n": "rows"}.get(name, name) for name in ("weight", *formats)]
    columns = with_noun(len(rules.columns), "column")
    title = f"{with_noun(len(rules), 'rule')} for {target!r}, on {columns}."
    spans = "the values for which it holds" if crisp else "its degree at these values"
    if kept := ", ".join(map(str, as_names(getattr(estimator, "adjust", ())))):
        title += f" The first keep {kept} in the model, and the others were chosen on top of them."
    return [
        [f"{title} {model.about_weights()}", *event],
        [Grid(["", "rule"], headers, rows, stretch=1)],
        [Faint(f"In brackets after a condition: {spans}.")],
    ]


def prediction_document(predictor: Predictor, predictions: pd.DataFrame, top: int) -> Document:
    texts, shares = _formatted(predictor, predictions[:top])
    rows = pd.concat([texts, shares], axis=1).to_numpy().tolist()
    grid = Grid(list(texts), list(shares), rows)
    return [[grid], _footer(predictor, predictions, len(texts))]


def explanation_document(
    predictor: Predictor, predictions: pd.DataFrame, table: pd.DataFrame
) -> Document:
    """`table` holds the first rows, whose rules are listed."""
    lines, model = predictor.explain(table), predictor.model
    answers = pd.concat(_formatted(predictor, predictions[: len(table)]), axis=1)
    part, sections = lines.columns[-2], Document()
    for at, answer in enumerate(answers.to_dict("records")):
        fired = lines[(lines["row"] == at + 1) & (lines[part] != 0)]
        totals = fired.groupby("class")[part].transform("sum" if part == "contribution" else "max")
        fired = fired.assign(total=totals).sort_values(["total", part], ascending=False)
        rows = [
            [
                str(line["rule"] or ""),
                _with_values(model, line["rule"], table, at),
                value_text(line["class"]),
                f"{line['degree']:.2f}",
                model.weight_text(line[part]),
            ]
            for line in fired.to_dict("records")
        ]
        heading = Bold(", ".join(f"{name} {text}" for name, text in answer.items()))
        grid = Grid(["", "rule", "for"], ["degree", part], rows, stretch=1)
        sections.append([heading, grid if rows else "No rule fires."])
    return [*sections, _footer(predictor, predictions, len(table))]


def _with_values(model: RuleModel, number: int, table: pd.DataFrame, row: int) -> Lines:
    """A rule's conditions, each with that row's value. Rules are numbered from 1."""
    if not number:
        return Lines(["where every row starts"])
    conditions, _ = model.rules.conditions_of(number - 1)
    values = (table[find_column(table.columns, c.column)].tolist()[row] for c in conditions)
    return _antecedent(conditions, ["missing" if pd.isna(v) else value_text(v) for v in values])


def _antecedent(conditions: list[Condition], notes: list[str]) -> Lines:
    return Lines(
        ["  AND " if at else "IF ", str(condition), Faint(note and f" ({note})")]
        for at, (condition, note) in enumerate(zip(conditions, notes, strict=True))
    )


def _formatted(predictor: Predictor, answers: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """As text: the columns that are shown as they are, and those of shares."""
    kind = outcome_of_model(predictor.model)
    answers = kind.answer_texts(answers.round(dict.fromkeys(kind.unbounded_answers, 2)))
    shares = answers.loc[:, kind.leading_answer :].iloc[:, 1:].select_dtypes(float)
    shares = shares.drop(columns=list(kind.unbounded_answers))
    texts = answers.drop(columns=shares.columns).astype(object)
    if len(by_class := [name for name in shares if name.startswith("p(")]) > MOST_PROBABILITIES:
        shares = shares.drop(columns=by_class).assign(p=shares[by_class].max(axis=1))
    shares = shares.clip(0.001, 0.999)  # no model is sure, so rounding must not say that it is
    return (
        texts.map(lambda value: "" if pd.isna(value) else value_text(value)),
        shares.map(lambda share: "" if pd.isna(share) else f"{share:.3f}"),
    )


def _footer(predictor: Predictor, predictions: pd.DataFrame, shown: int) -> Section:
    model, risk = predictor.model, predictor.risk
    name = (outcome := outcome_of_model(model)).leading_answer
    text = f"{name.capitalize()}: {outcome.about_answers(predictions[name])}."
    if shown < len(predictions):
        text += f" Showing {shown} of {len(predictions):,} rows; -o FILE saves all."
    event = model.rules.outcome.about_event() if isinstance(model, RuleModel) else []
    if risk and risk.event is not None:
        event.append(f"Risk groups and their rates are of the class {risk.event!r}.")
    return [text, *event]
