"""A figure of crisp and of fuzzy, with the interval of their difference."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from farm.evaluation.estimates import Estimate
from farm.evaluation.paired import paired_differences
from farm.evaluation.result import Evaluation

TIE = 0.0005  # a limit nearer to 0 would print as 0
_SCORES = {
    "accuracy": ("accuracy", 1),
    "auc": ("AUC", 1),
    "concordance": ("concordance", 1),
    "brier": ("Brier score", -1),
}


class Figure(NamedTuple):
    description: str
    sign: int  # 1 if more of it is better, -1 if less, 0 if neither
    crisp: float
    fuzzy: float
    low: float = np.nan  # of fuzzy less crisp, at 95%
    high: float = np.nan

    @classmethod
    def of_rounds(cls, description: str, sign: int, pairs: np.ndarray) -> "Figure":
        """From independent rounds, each of which tried both. `pairs` is shaped (round, mode)."""
        frame = pd.DataFrame(pairs)
        gaps = (frame[1] - frame[0]).dropna()
        reach = stdtrit(len(gaps) - 1, 0.975) * gaps.sem() if len(gaps) > 1 else np.nan
        crisp, fuzzy = (frame.dropna() if len(gaps) else frame).mean()
        return cls(description, sign, crisp, fuzzy, gaps.mean() - reach, gaps.mean() + reach)

    @classmethod
    def of_folds(
        cls, description: str, sign: int, both: list[Estimate], by_fold: np.ndarray
    ) -> "Figure":
        """From the same held-out rows. `by_fold` is shaped (mode, fold)."""
        (crisp, fuzzy), units = both, np.arange(len(both[0].influence))
        folds = {"fuzzy": by_fold[1], "crisp": by_fold[0]}
        pair = paired_differences(
            {"fuzzy": fuzzy, "crisp": crisp}, folds, units, 1 / len(by_fold[0])
        )
        return cls(description, sign, crisp.value, fuzzy.value, pair["low"][0], pair["high"][0])

    @property
    def better(self) -> str:
        """A mode is ahead only if the whole interval says so."""
        low, high = sorted([self.low * self.sign, self.high * self.sign])
        return "fuzzy" if low > TIE else "crisp" if high < -TIE else ""


Figures = dict[str, Figure]


def as_frame(figures: Figures) -> pd.DataFrame:
    rows = [
        (own.description, *own[2:4], own.fuzzy - own.crisp, own.low, own.high, own.better)
        for own in figures.values()
    ]
    names = ["description", "crisp", "fuzzy", "difference", "low", "high", "better"]
    return pd.DataFrame(rows, pd.Index(figures, name="figure"), names)


def of_models(evaluation: Evaluation, crisp: str, fuzzy: str) -> Figures:
    """The scores of two of its models."""
    pair = replace(
        evaluation, held_out={name: evaluation.held_out[name] for name in (fuzzy, crisp)}
    )
    kind, scores, figures = "model" if pair.task.survival else "classifier", pair.to_frame(), {}
    for metric in (metric for metric in _SCORES if metric in pair.metrics):
        (text, sign), ends = _SCORES[metric], pair.comparisons(metric).loc[0, ["low", "high"]]
        figures[f"{kind}_{metric}"] = Figure(f"{kind} {text}", sign, *scores[metric][::-1], *ends)
    return figures
