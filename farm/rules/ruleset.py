"""`Rules`: what a search found, and all that a user does with it."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from farm.display import notebook_html
from farm.errors import FarmError, check_choice
from farm.fuzzy.vocabulary import Vocabulary
from farm.rules import applying, exports, rule_file
from farm.rules.arrays import RuleArrays
from farm.rules.frames import rule_frame
from farm.rules.measures import BASIC, MEASURES, compute
from farm.rules.pruning import improving
from farm.rules.ranking import best_first
from farm.rules.settings import Settings
from farm.rules.summary import measure_text, summary
from farm.saving.atomic import FilePath

PREVIEW_RULES = 10


@dataclass(frozen=True, eq=False, repr=False)
class Rules:
    """Rules in order, with the settings and the vocabulary that made them.

    Index them as an array: `rules[:10]`, or `rules[rules.measure("lift") > 2]`.
    """

    arrays: RuleArrays
    labels: Sequence[Hashable]  # of the items
    settings: Settings
    vocabulary: Vocabulary | None = None
    extras: Mapping[str, np.ndarray] = field(default_factory=dict)  # p_adjusted, stability
    measures: tuple[str, ...] = BASIC  # those that `to_frame` gives unasked
    search: Mapping[str, Any] = field(default_factory=dict)  # found, pruned, min_support
    input_path: str | None = None  # never written over

    def __len__(self) -> int:
        return len(self.arrays)

    def __getitem__(self, which: Any) -> "Rules":
        chosen = np.atleast_1d(np.arange(len(self))[which])
        extras = {name: values[chosen] for name, values in self.extras.items()}
        return replace(self, arrays=self.arrays.take(chosen).compacted(), extras=extras)

    @property
    def n_rows(self) -> int:
        return self.arrays.n_rows

    def measure(self, name: str) -> np.ndarray:
        check_choice("The measure", name, [*MEASURES, *self.extras])
        return self.extras[name] if name in self.extras else compute(name, self.arrays.counts)

    def to_frame(self, measures: Sequence[str] | None = None) -> pd.DataFrame:
        """One row a rule: `antecedent`, `consequent`, and measures by name, or "all"."""
        if measures is None or measures == "all":
            known = self.measures if measures is None else tuple(MEASURES)
            measures = list(dict.fromkeys([*BASIC, *self.extras, *known]))
        names = [measures] if isinstance(measures, str) else measures
        for name in names:
            check_choice("The measure", name, [*MEASURES, *self.extras])
        return rule_frame(self, names)

    def sort(self, by: str = "score") -> "Rules":
        """Best first: the highest of a measure, or the lowest `p_adjusted`."""
        merit = -self.measure(by) if by == "p_adjusted" else self.measure(by)
        return self[best_first(self.arrays, merit)]

    def prune(self) -> "Rules":
        """Without the rules that are no more confident than a simpler one of this set."""
        kept = self[improving(self.arrays, self.settings.n_jobs)]
        pruned = self.search.get("pruned", 0) + len(self) - len(kept)
        search = {"found": len(self), **self.search, "pruned": pruned}
        return replace(kept, settings=replace(self.settings, prune=True), search=search)

    def firing(self, table: Any) -> np.ndarray:
        """The degree to which each row fires each rule's antecedent, shaped (row, rule)."""
        return applying.firing(self, table)

    def score(self, table: Any) -> "Rules":
        """The same rules and terms, in the same order, measured on another table."""
        arrays, p_adjusted = applying.recounted(self, table, test=True)
        return replace(
            self,
            arrays=arrays,
            extras={"p_adjusted": p_adjusted},
            search={"scored": True},
            input_path=getattr(table, "attrs", {}).get("source"),
        )

    def to_mlxtend(self) -> pd.DataFrame:
        """The frame that mlxtend's `association_rules` gives."""
        return exports.to_mlxtend(self)

    def save(self, path: FilePath) -> None:
        """Write .csv, .tsv, .xlsx, .parquet, .md, .tex, .pmml, or .json, which `load` reads."""
        exports.save(self, path)

    @classmethod
    def load(cls, path: FilePath) -> "Rules":
        if not str(path).lower().endswith(".json"):
            raise FarmError(f"Rules load only from the .json that `save` writes, not from {path}.")
        return cls(**rule_file.load(path))

    def summary(self) -> str:
        """In plain words: what was found, with which settings, and whether it beats chance."""
        return summary(self)

    def _preview(self) -> tuple[str, pd.DataFrame]:
        frame = self[:PREVIEW_RULES].to_frame(["support", "confidence", "lift", *self.extras])
        for name in frame.columns[2:]:
            frame[name] = [measure_text(name, value) for value in frame[name]]
        more = f" The first {PREVIEW_RULES}:" * (len(self) > PREVIEW_RULES)
        return self.summary() + more, frame

    def __repr__(self) -> str:
        heading, frame = self._preview()
        return f"{heading}\n{frame.to_string()}" if len(self) else heading

    def _repr_html_(self) -> str:
        return notebook_html(*self._preview())
