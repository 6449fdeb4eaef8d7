"""Rules as versioned JSON, which loads back whole."""

from dataclasses import asdict
from math import isfinite, isnan
from typing import TYPE_CHECKING, Any

import numpy as np

from farm.errors import check_count
from farm.fuzzy.vocabulary import Vocabulary
from farm.mining.precision import Precision
from farm.rules.arrays import RuleArrays
from farm.rules.measures import BASIC, MEASURES
from farm.rules.settings import Settings
from farm.saving.atomic import FilePath
from farm.saving.documents import read_document, write_document

if TYPE_CHECKING:
    from farm.rules.ruleset import Rules

FORMAT_VERSION = 1
EXTRAS = ("p_adjusted", "stability")
MOST_INDENTED = 20_000  # rules; beyond, nobody reads the file and indenting is slow


def save(rules: "Rules", path: FilePath) -> None:
    arrays = rules.arrays.compacted()
    labels = [_plain(label) for label in rules.labels]
    sides = [[labels[item] for item in side if item >= 0] for side in arrays.sides.tolist()]
    sums = arrays.counts[:3]
    columns = {
        "antecedent": [sides[side] for side in arrays.antecedents],
        "consequent": [sides[side] for side in arrays.consequents],
        "sums": np.column_stack(sums).tolist(),
        **{name: _numbers(rules.measure(name)) for name in [*BASIC, *rules.extras]},
    }
    settings = {name: _plain(value) for name, value in asdict(rules.settings).items()}
    del settings["n_jobs"]  # the file is the same for any number of threads
    content = {
        "n_rows": rules.n_rows,
        "settings": settings,
        "search": dict(rules.search),
        "measures": list(rules.measures),
        "extras": list(rules.extras),
        "vocabulary": rules.vocabulary.to_json() if rules.vocabulary else None,
        "items": labels,
        "rules": [dict(zip(columns, r, strict=True)) for r in zip(*columns.values(), strict=True)],
    }
    indent = 1 if len(rules) <= MOST_INDENTED else None
    write_document(path, "rules", FORMAT_VERSION, content, inputs=[rules.input_path], indent=indent)


def load(path: FilePath) -> dict[str, Any]:
    """The fields of a `Rules`."""
    return read_document(path, "rules", FORMAT_VERSION, _fields)


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_plain(entry) for entry in value]
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | int | float | None) else str(value)


def _numbers(values: np.ndarray) -> list[Any]:
    """JSON has no infinity, so it is the text that Python and JavaScript both read as one."""
    infinity = {np.inf: "Infinity", -np.inf: "-Infinity"}
    return [v if isfinite(v) else None if isnan(v) else infinity[v] for v in values.tolist()]


def _require(condition: Any, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def _fields(content: dict[str, Any]) -> dict[str, Any]:
    settings, n_rows = Settings(**content["settings"]), content["n_rows"]
    check_count("n_rows", n_rows)
    labels = [tuple(label) if isinstance(label, list) else label for label in content["items"]]
    vocabulary = Vocabulary.from_json(content["vocabulary"]) if content["vocabulary"] else None
    _require(not vocabulary or set(labels) <= set(vocabulary.items), "an item has no term")
    _require(set(content["measures"]) <= set(MEASURES), "it names an unknown measure")
    _require(set(content["extras"]) <= set(EXTRAS), "it names an unknown extra")
    rules, search = content["rules"], dict(content["search"])
    support = search.get("min_support", 0 if search.get("scored") else settings.min_support)
    supports: list[Any] = list(support.values()) if isinstance(support, dict) else [support]
    numbers = [*supports, search.get("found", 0), search.get("pruned", 0)]
    _require(supports and all(isfinite(n) for n in numbers), "its search is damaged")
    sums = np.array([rule["sums"] for rule in rules], float).reshape(len(rules), 3)
    _require(((sums >= 0) & (sums <= n_rows * 1.001)).all(), "a sum is out of range")
    sides, numbers_of = _sides(rules, labels)
    side_sums = np.zeros(len(sides))
    side_sums[numbers_of] = sums[:, 1:].T
    precision = Precision.of(n_rows, settings.t_norm, settings.crisp)
    antecedents, consequents = numbers_of
    both = sums[:, 0].copy()
    return {
        "arrays": RuleArrays(sides, side_sums, antecedents, consequents, both, n_rows, precision),
        "labels": labels,
        "settings": settings,
        "vocabulary": vocabulary,
        "extras": {name: np.array([float(r[name]) for r in rules]) for name in content["extras"]},
        "measures": tuple(content["measures"]),
        "search": search,
    }


def _sides(rules: list[dict[str, Any]], labels: list[Any]) -> tuple[np.ndarray, np.ndarray]:
    """The distinct sides, and the numbers of each rule's two, shaped (2, rule)."""
    place = {label: item for item, label in enumerate(labels)}
    known: dict[tuple[int, ...], int] = {}

    def number(side: list[Any]) -> int:
        _require(isinstance(side, list) and side, "a rule has an empty side")
        items = {place[tuple(label) if isinstance(label, list) else label] for label in side}
        return known.setdefault(tuple(sorted(items)), len(known))

    numbers = [[number(rule[side]) for rule in rules] for side in ("antecedent", "consequent")]
    sides = np.full((len(known), max(map(len, known), default=1)), -1, np.int32)
    for items, row in known.items():
        sides[row, : len(items)] = items
    return sides, np.array(numbers, np.int32)
