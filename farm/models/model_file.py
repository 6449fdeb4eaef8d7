"""A fitted classifier as versioned JSON. Loading one runs nothing that the file names."""

from collections.abc import Iterable, Mapping
from pkgutil import resolve_name
from typing import Any, NamedTuple

from farm.errors import FarmError, check_choice
from farm.models.predicting import Predictor
from farm.models.risk_scale import RiskScale
from farm.saving.atomic import FilePath
from farm.saving.documents import read_document, write_document

FORMAT_VERSION = 1


class Kind(NamedTuple):
    """Classes with `from_json`, by name, so that only the one in use is imported."""

    estimator: str
    predictor: str | None = None  # predicts the same from a frame, without scikit-learn


KINDS = {
    "fuzzy": Kind("additive.classifier:FuzzyRuleClassifier", "additive.inference:AdditiveRules"),
    "mamdani": Kind("mamdani.classifier:MamdaniClassifier", "mamdani.inference:MamdaniRules"),
    "evolved": Kind("evolved.classifier:EvolvedNetworkClassifier"),
}


def save_model(
    model: Any,
    path: FilePath,
    inputs: Iterable[FilePath | None] = (),
    risk: RiskScale | None = None,
) -> None:
    names = {kind.estimator.split(":")[1]: name for name, kind in KINDS.items()}
    name = next((names[c.__name__] for c in type(model).__mro__ if c.__name__ in names), None)
    if name is None:
        raise FarmError(f"A {type(model).__name__} cannot be saved; only {', '.join(names)} can.")
    content = {"model": name, **({"risk": risk.to_json()} if risk else {}), **model.to_json()}
    write_document(path, "model", FORMAT_VERSION, content, inputs=inputs)


def load_model(path: FilePath) -> Any:
    """The fitted classifier that `save` or `farm train` wrote."""
    return read_document(path, "model", FORMAT_VERSION, lambda found: _build(found, light=False))


def load_predictor(path: FilePath) -> Predictor:
    """Only what predicting needs, which loads sooner."""

    def build(content: Mapping[str, Any]) -> Predictor:
        model, risk = _build(content, light=True), content.get("risk")
        return Predictor(model, None if risk is None else RiskScale.from_json(risk, model.classes_))

    return read_document(path, "model", FORMAT_VERSION, build)


def _build(content: Mapping[str, Any], light: bool) -> Any:
    check_choice("The model", content["model"], KINDS)
    kind = KINDS[content["model"]]
    home = (light and kind.predictor) or kind.estimator
    return resolve_name(f"farm.models.{home}").from_json(content)
