"""A fitted model as versioned JSON, and its predictions. Loading runs nothing that it names."""

import re
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

import numpy as np
import pandas as pd

from farm.errors import FarmError, check_choice
from farm.models.risk_scale import RiskScale
from farm.models.rule_model import RuleModel
from farm.notices import muted, notice
from farm.outcomes.kinds import outcome_of_model
from farm.registry import OWN_CLASSIFIERS, REGRESSION, SURVIVAL
from farm.saving.atomic import FilePath
from farm.saving.documents import read_document, write_document
from farm.schema import cells
from farm.schema.names import find_column, named_as_identifier
from farm.schema.schema import Schema
from farm.schema.table import Table

_CODE = re.compile(r"(?=.*\d)\S{3,}")


@dataclass(frozen=True)
class Predictor:
    model: Any  # rules where the model has them, which need no scikit-learn
    risk: RiskScale | None

    def predict(self, table: pd.DataFrame, keep: Iterable[Hashable] = ()) -> pd.DataFrame:
        """Row numbers from 1, identifiers and the columns to `keep`, and then the predictions."""
        model, table = self.model, table.reset_index(drop=True)
        rows = Table.read(table, model.schema_)
        if count := np.count_nonzero(np.isnan(list(rows.values.values())).any(axis=0)):
            notice(f"In {count:,} of {len(table):,} rows, a value that the model uses is missing.")
        answers = outcome_of_model(model).answers(model, rows)
        if hasattr(model, "predict_score"):
            answers["score"] = model.predict_score(rows)
        if self.risk:
            answers |= dict(self.risk.assign(model, rows).items())
        kept = identifier_columns(table, model.schema_)
        kept += [find_column(table.columns, name) for name in keep]
        theirs = {
            f"{name} (input)" if name in {*answers, "row"} else name: table[name] for name in kept
        }
        return pd.DataFrame({"row": np.arange(1, len(table) + 1), **theirs, **answers})

    def explain(self, table: pd.DataFrame) -> pd.DataFrame:
        """The model's own `explain`, with rows numbered from 1."""
        if not isinstance(self.model, RuleModel):
            raise FarmError("This model has no rules, so --explain has nothing to show.")
        with muted():
            return self.model.explain(table.set_axis(range(1, len(table) + 1)))


def identifier_columns(table: pd.DataFrame, schema: Schema) -> list[str]:
    """Those that are named so, and unused columns of codes such as `MB-0000`, even of one row."""
    used = {name.casefold() for name in schema.columns}
    return [
        name
        for name, column in table.items()
        if named_as_identifier(name) or (str(name).casefold() not in used and _holds_codes(column))
    ]


def _holds_codes(column: pd.Series) -> bool:
    if column.dtype.kind != "O":
        return False
    known = column[:200].dropna().tolist()
    labels = set(map(str, known))
    coded = (_CODE.fullmatch(label) and not cells.is_range(label) for label in labels)
    dated = any(map(cells.is_date, labels))
    return not dated and 2 * len(labels) > len(known) and 2 * sum(map(bool, coded)) > len(labels)


FORMAT_VERSION = 3
KINDS = {name: entry for name, entry in OWN_CLASSIFIERS.items() if entry.saved_as}
KINDS |= {"survival": SURVIVAL, "regression": REGRESSION}


def save_model(
    model: Any,
    path: FilePath,
    inputs: Iterable[FilePath | None] = (),
    risk: RiskScale | None = None,
) -> None:
    """Write one of FARM's fitted models as JSON, whole or not at all. `model.save` does the same.

    Parameters
    ----------
    model : estimator
    path : path
    inputs : list of path, optional
        Files that it must not replace, beside the one to which the model was fitted.
    risk : RiskScale, optional
        Risk groups to keep with it, as `risk_groups(...).scale`.

    Examples
    --------
    >>> import farm, pathlib, tempfile
    >>> X = farm.load_dataset("wisconsin")
    >>> y = X.pop(X.attrs["target"])
    >>> model = farm.FuzzyRuleClassifier(max_rules=2).fit(X, y)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     farm.save_model(model, path := pathlib.Path(folder, "model.json"))
    ...     len(farm.load_model(path).rules_)
    2
    """
    names = {kind.home.split(":")[1]: name for name, kind in KINDS.items()}
    name = next((names[c.__name__] for c in type(model).__mro__ if c.__name__ in names), None)
    if name is None:
        raise FarmError(f"A {type(model).__name__} cannot be saved; only {', '.join(names)} can.")
    risk = risk or getattr(model, "risk_scale_", None)
    inputs = [*inputs, getattr(model, "input_path_", None)]
    content = {"model": name, **({"risk": risk.to_json()} if risk else {}), **model.to_json()}
    write_document(path, "model", FORMAT_VERSION, content, inputs=inputs)


def load_model(path: FilePath) -> Any:
    """Read a model that any release has saved. It runs nothing that the file names.

    Parameters
    ----------
    path : path
        As `save_model` or `farm train` wrote it.

    Returns
    -------
    estimator
        Fitted, and of the class that was saved.

    Examples
    --------
    >>> import farm, pathlib, tempfile
    >>> X = farm.load_dataset("wisconsin")
    >>> y = X.pop(X.attrs["target"])
    >>> model = farm.FuzzyRuleClassifier(max_rules=2).fit(X, y)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     farm.save_model(model, path := pathlib.Path(folder, "model.json"))
    ...     len(farm.load_model(path).rules_)
    2
    """

    def estimator(content: Mapping[str, Any]) -> Any:
        predictor = _predictor(content)
        if isinstance(model := predictor.model, RuleModel):
            model = resolve_name(KINDS[content["model"]].home).from_model(model, content)
        model.risk_scale_ = predictor.risk  # to be saved with it again
        return model

    return read_document(path, "model", FORMAT_VERSION, estimator)


def load_predictor(path: FilePath) -> Predictor:
    """The same without the estimator around it: importing scikit-learn would double the time."""
    return read_document(path, "model", FORMAT_VERSION, _predictor)


def _predictor(content: Mapping[str, Any]) -> Predictor:
    check_choice("The model", content["model"], KINDS)
    model = resolve_name(str(KINDS[content["model"]].saved_as)).from_json(content)
    risk = content.get("risk")
    events = outcome_of_model(model).risk_events(model.classes_)
    return Predictor(model, None if risk is None else RiskScale.from_json(risk, events))
