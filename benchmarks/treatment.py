"""Who benefits: false subgroups, power and coverage, with real rows and a simulated outcome.

    python -m benchmarks.treatment FILE [DESIGN ...] [--runs 100] [--seed 0] [--save FOLDER]

FILE has the Rotterdam study's node-positive patients: age, meno, size, grade, nodes, pgr and er.
With `--save`, the draws of two classes are written for `benchmarks/glmtree.R`.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from zlib import crc32

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

import farm
from farm.notices import muted

COLUMNS = ["age", "meno", "size", "grade", "nodes", "pgr", "er"]
Scores = pd.DataFrame  # each column's normal scores


def above(scores: pd.Series, share: float) -> np.ndarray:
    """A soft edge at a quantile."""
    return np.asarray(expit((scores - ndtri(share)) / 0.15))


def strong_factors(z: Scores) -> np.ndarray:
    return np.asarray(0.7 * z["nodes"] + 0.5 * z["size"] - 0.5 * z["pgr"])


def joint_factors(z: Scores) -> np.ndarray:
    """Two columns matter together, as no sum of their effects can say."""
    together = above(z["nodes"], 0.5) * (1 - above(z["pgr"], 0.5))
    return np.asarray(strong_factors(z) + 1.5 * (together - together.mean()))


def in_high_er(z: Scores) -> np.ndarray:
    return -1.0 * above(z["er"], 0.5)


def in_young_with_high_er(z: Scores) -> np.ndarray:
    return -1.4 * above(z["er"], 0.4) * (1 - above(z["age"], 0.6))


@dataclass(frozen=True)
class Design:
    effect: float | Callable[[Scores], np.ndarray]  # the log odds ratio; 0.8 of it for a hazard
    true: tuple[str, ...] = ()  # the columns that change it
    confounded: bool = False
    prognosis: Callable[[Scores], np.ndarray] = strong_factors
    size: int = 1500
    base: float = 0.0  # the log odds of the event
    allocation: float = 0.0  # and of treatment

    def draw(self, rows: pd.DataFrame, timed: bool, random: np.random.Generator) -> pd.DataFrame:
        """With the truth in `prognosis` and `effect`."""
        table = rows.iloc[random.integers(len(rows), size=self.size)].reset_index(drop=True)
        z = Scores(ndtri((table.rank() - 0.5) / self.size))
        chance = expit(self.allocation + self.confounded * (0.7 * z["nodes"] + 0.7 * z["age"]))
        effect = self.effect(z) if callable(self.effect) else np.full(self.size, self.effect)
        table = table.assign(arm=1 * (random.random(self.size) < chance))
        table = table.assign(prognosis=self.prognosis(z), effect=(0.8 if timed else 1) * effect)
        score = self.base + table["prognosis"] + effect * table["arm"]
        if not timed:
            return table.assign(y=1 * (random.random(self.size) < expit(score)))
        comes, leaves = random.exponential(np.exp(-0.8 * score)), random.uniform(0, 2, self.size)
        return table.assign(y=1 * (comes < leaves), years=np.minimum(comes, leaves))


DESIGNS = {
    "constant": Design(-0.5),
    "constant-confounded": Design(-0.5, confounded=True),
    "constant-joint": Design(-1.0, confounded=True, prognosis=joint_factors),
    "constant-small": Design(-0.5, size=400, base=-1.5, allocation=-0.7),
    "one": Design(in_high_er, ("er",)),
    "one-confounded": Design(in_high_er, ("er",), confounded=True),
    "pair": Design(in_young_with_high_er, ("er", "age")),
}


def judged(table: pd.DataFrame, design: Design) -> dict[str, float]:
    given = table.drop(columns=["prognosis", "effect"])
    time = "years" if "years" in table else None
    rules = farm.mine(given, "y", time=time, treatment="arm", top=10, n_jobs=1)  # the findings lead
    found = rules.findings()
    named = {"age" if name == "meno" else name for name in found.columns}
    figures = {"any subgroup": bool(named), "another column": bool(named - {*design.true})}
    if not design.true:
        overall, truth = rules.outcome.totals()["overall"], np.exp(table["effect"][0])
        return figures | {
            "overall covers": overall["effect_low"] <= truth <= overall["effect_high"]
        }
    figures["true named"] = named >= {*design.true}
    if len(found):
        first, covered = found.to_frame().iloc[0], found.covers(given)[0]
        inside, outside = (np.exp(table["effect"][side].mean()) for side in (covered, ~covered))
        for name, truth in ("effect", inside), ("corrected_effect", inside), (
            "corrected_ratio", inside / outside):  # fmt: skip
            figures[f"{name} covers"] = first[f"{name}_low"] <= truth <= first[f"{name}_high"]
    return dict(figures)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("file", type=Path)
    parser.add_argument("designs", nargs="*", default=list(DESIGNS))
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--outcomes", default="classes,time")
    parser.add_argument("--save", type=Path)
    given = parser.parse_args()
    rows = pd.read_csv(given.file)[COLUMNS]
    for name in given.designs:
        for outcome in given.outcomes.split(","):
            random = np.random.default_rng([given.seed, crc32(f"{name} {outcome}".encode())])
            tables = [
                DESIGNS[name].draw(rows, outcome == "time", random) for _ in range(given.runs)
            ]
            if given.save and outcome == "classes":
                draws = pd.concat(tables, keys=range(given.runs), names=["run", "row"])
                draws.to_csv(given.save / f"{name}.csv")
            with muted():
                means = pd.DataFrame([judged(t, DESIGNS[name]) for t in tables], dtype=float).mean()
            shares = "; ".join(f"{figure} {share:.1%}" for figure, share in means.items())
            print(f"{name}, {outcome}: {shares}", flush=True)


if __name__ == "__main__":
    main()
