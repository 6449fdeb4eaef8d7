"""`Comparison`: what `compare` measured."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from farm.display import notebook_html
from farm.rules.ruleset import Rules
from farm.saving.atomic import FilePath
from farm.saving.tables import save_table

# Each figure in words, and whether more of it is better (1) or worse (-1).
FIGURES = {
    "rules": ("rules listed", 0),
    "rules_shared": ("  found by both", 0),
    "rules_only": ("  found by this one only", 0),
    "training_confidence": ("confidence where mined", 0),
    "held_out_confidence": ("confidence on held-out rows", 1),
    "held_out_loss": ("confidence lost on held-out rows", -1),
    "overlap_under_resampling": ("rules in common after resampling", 1),
    "confidence_shift_under_resampling": ("confidence shift after resampling", -1),
    "overlap_under_noise": ("rules in common after noise", 1),
    "confidence_shift_under_noise": ("confidence shift after noise", -1),
    "classifier_accuracy": ("classifier accuracy", 1),
    "classifier_auc": ("classifier AUC", 1),
    "classifier_brier": ("classifier Brier score", -1),
}
TIE = 0.0005  # closer figures print the same


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    crisp: Rules
    fuzzy: Rules
    differences: pd.DataFrame  # a row for each rule that only one finds
    figures: pd.DataFrame  # by name, with the columns crisp and fuzzy
    sweep: pd.DataFrame  # a row for each support and miner: counts, seconds and megabytes
    design: Mapping[str, Any]  # folds, rounds, noise, seed
    input_path: str | None = None

    def to_frame(self) -> pd.DataFrame:
        """A row a `figure`: its `description`, `crisp`, `fuzzy`, and which is `better`."""
        figures = self.figures.copy()
        only = [(self.differences["found_by"] == mode).sum() for mode in ("crisp", "fuzzy")]
        figures.loc["rules"] = len(self.crisp), len(self.fuzzy)
        figures.loc["rules_only"] = only
        figures.loc["rules_shared"] = len(self.crisp) - only[0]
        loss = figures.loc["training_confidence"] - figures.loc["held_out_confidence"]
        figures.loc["held_out_loss"] = loss
        figures = figures.loc[[name for name in FIGURES if name in figures.index]]
        descriptions, signs = zip(*(FIGURES[name] for name in figures.index), strict=True)
        lead = (figures["fuzzy"] - figures["crisp"]) * np.array(signs)
        figures["better"] = np.select([lead > TIE, lead < -TIE], ["fuzzy", "crisp"], "")
        figures.insert(0, "description", descriptions)
        return figures.rename_axis("figure").reset_index()

    @property
    def costs(self) -> pd.DataFrame:
        """The rows of `sweep` at the support of the comparison itself."""
        return self.sweep[self.sweep["min_support"] == self.fuzzy.settings.min_support]

    def summary(self) -> str:
        settings, wins = self.fuzzy.settings, self.to_frame()["better"].value_counts()
        length = f"up to {settings.max_length} items" if settings.max_length else "any length"
        return (
            f"Crisp against fuzzy ({settings.t_norm}) on {self.fuzzy.n_rows:,} rows: support "
            f"{settings.min_support:g}, confidence {settings.min_confidence:g}, {length}. Fuzzy is "
            f"ahead on {wins.get('fuzzy', 0)} of the figures and crisp on {wins.get('crisp', 0)}."
        )

    def save(self, path: FilePath) -> None:
        """One table: the figures, then what each miner found and cost at each support."""
        measures = ["itemsets", "rules", "seconds", "megabytes"]
        long = self.sweep.melt(["min_support", "miner"], measures, "figure")
        costs = long.pivot(index=["min_support", "figure"], columns="miner", values="value")
        costs = costs.reset_index().replace({"figure": {"rules": "rules_before_pruning"}})
        figures = self.to_frame().drop(columns="description")
        figures.insert(0, "min_support", self.fuzzy.settings.min_support)
        save_table(pd.concat([figures, costs], ignore_index=True), path, [self.input_path])

    def printed(self) -> pd.DataFrame:
        """`to_frame` as text, indexed by description."""
        frame = self.to_frame()
        shapes = ["{:,.0f}" if name.startswith("rules") else "{:.3f}" for name in frame["figure"]]
        for mode in "crisp", "fuzzy":
            frame[mode] = [
                s.format(v).replace("nan", "") for s, v in zip(shapes, frame[mode], strict=True)
            ]
        return frame.set_index("description").drop(columns="figure").rename_axis(None)

    def __repr__(self) -> str:
        return f"{self.summary()}\n{self.printed().to_string()}"

    def _repr_html_(self) -> str:
        return notebook_html(self.summary(), self.printed())
