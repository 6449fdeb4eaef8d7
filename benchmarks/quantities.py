"""Findings about a quantity, against a known truth. Run: python -m benchmarks.quantities

The predictors are the real, correlated rows of bundled tables; only the target is simulated.
"""

import argparse
import time
import timeit
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

import farm
from farm.notices import muted

Noise = Callable[[np.random.Generator, int], np.ndarray]
NOISES: dict[str, Noise] = {
    "normal": lambda random, size: random.normal(size=size),
    "lognormal": lambda random, size: random.lognormal(size=size),
    "t, 3 df": lambda random, size: random.standard_t(3, size),
    "lognormal, sigma 2": lambda random, size: random.lognormal(0, 2, size),
    "Cauchy": lambda random, size: random.standard_cauchy(size),
    "80% zeros": lambda random, size: random.lognormal(size=size) * (random.random(size) < 0.2),
}
WITH_A_VARIANCE = list(NOISES)[:3]
TABLES = {"wdbc": ["diagnosis"], "gbsg2": ["status", "days"]}
NODES, AGE, SIZE = "positive nodes", "age", "tumour size"


def predictors(name: str, size: int | None = None, seed: int = 0) -> pd.DataFrame:
    table = farm.load_dataset(name).drop(columns=TABLES[name])
    table.attrs = {}
    return table if size is None else table.sample(size, replace=True, random_state=seed)


def findings(table: pd.DataFrame, y: np.ndarray, **options) -> pd.DataFrame:
    return farm.mine(table.assign(y=y), "y", n_jobs=1, **options).findings().to_frame()


def by_chance(runs: int) -> pd.DataFrame:
    """The share of runs with a finding, where the target is noise."""
    shares = {}
    for name in TABLES:
        table, random = predictors(name), np.random.default_rng(0)
        shares[name] = {
            kind: np.mean(
                [len(findings(table, noise(random, len(table)))) > 0 for _ in range(runs)]
            )
            for kind, noise in list(NOISES.items())[1:]
        }
    return pd.DataFrame(shares)


def unequal_spread(runs: int) -> pd.DataFrame:
    """The share of runs with a finding, where grade III only multiplies the noise."""
    table, random = predictors("gbsg2"), np.random.default_rng(7)
    spreads = {factor: np.where(table["grade"] == "III", factor, 1) for factor in (1.5, 3)}
    found = {
        factor: [len(findings(table, random.normal(0, spread))) > 0 for _ in range(runs)]
        for factor, spread in spreads.items()
    }
    return pd.DataFrame(found).mean().to_frame("share")


def beside_a_known_factor(runs: int) -> pd.DataFrame:
    """The share of runs with a finding, adjusted for the one column that matters; and the power."""
    table, shares = predictors("gbsg2"), {}
    known, treated = np.log(table[SIZE]), table["hormone therapy"] == "yes"
    for kind in WITH_A_VARIANCE:
        random, counts = np.random.default_rng(1), []
        for noise in (NOISES[kind](random, len(table)) for _ in range(runs)):
            ys = 4 * known + noise, np.exp(known) * (3 + noise), 4 * known + noise + 0.4 * treated
            counts.append([len(findings(table, y, adjust=SIZE)) > 0 for y in ys])
        shares[kind] = np.mean(counts, axis=0)
    return pd.DataFrame(shares, ["nothing else", "and noise grows with it", "a real 0.4"]).T


def beside_real_columns(runs: int) -> pd.DataFrame:
    """The share of runs that name a strong column, a weaker one, and one with no effect."""
    shares = {}
    for size in 700, 10_000:
        for kind in WITH_A_VARIANCE[:2]:
            random, named = np.random.default_rng(5), []
            for seed in range(runs):
                table = predictors("gbsg2", size, seed)
                y = table[NODES] / 2 + table[AGE] / 20 + NOISES[kind](random, size)
                columns = set(farm.mine(table.assign(y=y), "y", n_jobs=1).findings().columns)
                named.append([NODES in columns, AGE in columns, bool(columns - {NODES, AGE})])
            shares[size, kind] = np.mean(named, axis=0)
    return pd.DataFrame(shares, ["strong", "weaker", "no effect"]).T


def synergy(runs: int) -> pd.DataFrame:
    """The share of runs that claim synergy: where two effects add in the target's units, or not."""
    shares = {}
    for size in 700, 10_000:
        for kind in WITH_A_VARIANCE[:2]:
            random, claims = np.random.default_rng(2), []
            for seed in range(runs):
                table, noise = predictors("gbsg2", size, seed), NOISES[kind](random, size)
                nodes, age = table[NODES].clip(0, 10) / 10, (table[AGE].clip(40, 65) - 40) / 25
                effects = 3 * nodes + 3 * age, table[NODES] + table[SIZE] / 3, 5 * nodes * age
                ys = (effect + noise for effect in effects)
                claims.append([(findings(table, y)["synergy"] == True).any() for y in ys])  # noqa: E712
            shares[size, kind] = np.mean(claims, axis=0)
    return pd.DataFrame(shares, ["they add", "they add, and are skewed", "they multiply"]).T


def coverage(runs: int) -> pd.DataFrame:
    """How often the first finding's intervals hold its true figures, by the effect's size."""
    table, shares = predictors("gbsg2"), {}
    many = np.random.default_rng(3).integers(len(table), size=200_000)
    for effect in 0.5, 2:
        for kind in WITH_A_VARIANCE:
            random, held = np.random.default_rng(4), []
            shift = effect * ((table[NODES] > 3) & (table[AGE] > 50)).to_numpy(float)
            population = table.iloc[many].assign(y=shift[many] + NOISES[kind](random, len(many)))
            for seed in range(runs):
                sample = population.sample(len(table), random_state=seed)
                if len(found := farm.mine(sample, "y", n_jobs=1).findings()[:1]):
                    held.append(holds(found, population))
            shares[effect, kind] = pd.DataFrame(held).mean().to_dict() | {"runs": len(held)}
    return pd.DataFrame(shares).T


def holds(finding: farm.Rules, population: pd.DataFrame) -> dict[str, bool]:
    [row], covered = finding.reported(), finding.covers(population)[0].to_numpy()
    inside, rest = population["y"][covered], population["y"][~covered]
    truth = {"mean": inside.mean(), "difference": inside.mean() - rest.mean()}
    truth |= {"median": inside.median(), **{f"corrected_{name}": v for name, v in truth.items()}}
    return {name: row[f"{name}_low"] <= v <= row[f"{name}_high"] for name, v in truth.items()}


def speed(runs: int) -> pd.DataFrame:
    """CPU seconds to mine 1,000,000 x 20 on one thread, for a quantity and for its two halves."""
    random = np.random.default_rng(6)
    table = pd.DataFrame(random.normal(size=(1_000_000, 20))).add_prefix("x")
    y = random.lognormal(0.8 * ((table["x0"] > 0.5) & (table["x1"] < 0)))
    seconds = {}
    for name, target in {"classes": y > np.median(y), "quantity": y}.items():
        seconds[name] = timeit.repeat(
            partial(findings, table, target), timer=time.process_time, repeat=3, number=1
        )
    return pd.DataFrame(seconds).min().to_frame("least of three")


PARTS = {
    part.__name__: part
    for part in (
        by_chance,
        unequal_spread,
        beside_a_known_factor,
        beside_real_columns,
        synergy,
        coverage,
        speed,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--runs", type=int, default=100)
    options = parser.parse_args()
    for part in map(PARTS.__getitem__, options.parts):
        with muted():
            frame = part(options.runs)
        print(f"\n{part.__doc__}\n{frame.to_string(float_format='{:.3g}'.format)}", flush=True)
