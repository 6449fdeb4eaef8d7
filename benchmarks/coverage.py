"""How often each 95% interval holds the truth. Run: python -m benchmarks.coverage [RUNS]

Columns are skewed, correlated and have gaps. The truth of a cross-validated score is that of the
model fitted to all rows, in a large new sample. With sites, that sample has many new sites.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import farm
from farm.evaluation.cross_validation import held_out
from farm.evaluation.folds import Split, predicted
from farm.evaluation.metrics import estimate
from farm.models.baselines import PlainCox
from farm.models.task import Task
from farm.notices import muted
from farm.study import Study

POPULATION = 40_000
PREDICTORS = list("abcd")
Check = tuple[str, float, float, float]  # what, the truth, and the interval


def sample(
    seed: int, n_rows: int, rate: float, sites: int = 0, timed: bool = False
) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    z = (random.normal(size=(n_rows, 4)) + random.normal(size=(n_rows, 1))) / np.sqrt(2)
    site = np.arange(n_rows) % max(1, sites)
    shift, strength = random.normal([0, 1], 0.25 * bool(sites), (max(1, sites), 2))[site].T
    score = strength * (0.9 * z[:, 0] + 0.5 * z[:, 1]) + shift
    table = pd.DataFrame(z, columns=PREDICTORS).assign(b=np.exp(z[:, 1]))
    table = table.mask(random.random(table.shape) < 0.08)
    if timed:
        comes, leaves = random.exponential(np.exp(-score) * 7 / rate), random.random(n_rows) * 10
        return table.assign(years=np.minimum(comes, leaves), y=comes < leaves)
    table["y"] = random.random(n_rows) < expit(1.25 * np.log(rate / (1 - rate)) + score)
    return table.assign(site=site) if sites else table


def true_scores(model: Any, task: Task, metrics: Any) -> dict[str, float]:
    found = {"": [predicted(model, task.X.frame[PREDICTORS], task.outcome)]}
    own = held_out(task, [Split(0, 0, np.arange(len(task.X)))], found)[""]
    return {metric: estimate(metric, own, 1).value for metric in metrics}


def model_checks(table: pd.DataFrame, cohort: pd.DataFrame, world: Task) -> Iterator[Check]:
    if timed := "years" in table:
        options, y = {"time": "years", "horizon": 5}, table[["y", "years"]]
        models = {"fuzzy": farm.FuzzyRuleSurvival(horizon=5), "other": PlainCox(horizon=5)}
    else:
        options, y = {"group": "site"} if "site" in table else {}, table["y"]
        logistic = make_pipeline(farm.NumericEncoder(), LogisticRegression())
        models = {"fuzzy": farm.FuzzyRuleClassifier(), "other": logistic}
    result = farm.evaluate(table, "y", classifiers=models, **options)
    validation = farm.validate(models["fuzzy"].fit(table[PREDICTORS], y), cohort)
    models["other"].fit(table[PREDICTORS], y)
    truths = {name: true_scores(own, world, validation.metrics) for name, own in models.items()}
    for label, scored in ("evaluate", result), ("validate", validation):
        for name, row in zip(models, scored.to_frame().to_dict("records"), strict=False):
            for m in scored.metrics:
                yield f"{label}, {name}: {m}", truths[name][m], row[f"{m}_low"], row[f"{m}_high"]
    for m in ("concordance", "brier") if timed else ("accuracy", "auc", "brier"):
        ends = result.comparisons(m).loc[0, ["low", "high"]]
        yield f"difference: {m}", truths["fuzzy"][m] - truths["other"][m], *ends


def rule_checks(table: pd.DataFrame, cohort: pd.DataFrame, world: Task) -> Iterator[Check]:
    """In validation, and in discovery for a rule that was fixed beforehand."""
    options = {"time": "years", "horizon": 5} if "years" in table else {}
    rules = farm.mine(table, "y", antecedent=["a is High"], prune=False, **options)[:1]
    if len(rules):
        truth = rules.score(world.table.frame, test=False).to_frame().iloc[0]
        for label, own in ("discovery", rules), ("validate", rules.score(cohort)):
            row = own.to_frame().iloc[0]
            for m in ("risk", "hazard_ratio") if options else ("confidence", "rate"):
                yield f"{label}, rule: {m}", truth[m], row[f"{m}_low"], row[f"{m}_high"]


def coverage(runs: int, n_rows: int, rate: float, sites: int = 0, timed: bool = False) -> pd.Series:
    everyone = sample(10**6, POPULATION, rate, sites and POPULATION * sites // n_rows, timed)
    study = Study(target="y", **({"time": "years", "horizon": 5} if timed else {}))
    world, covered = Task.of(everyone, study), defaultdict(list)
    events = []
    for seed in range(runs):
        table, cohort = (sample(2 * seed + k, n_rows, rate, sites, timed) for k in (0, 1))
        events.append(table["y"].sum())
        try:
            checks = [
                *model_checks(table, cohort, world),
                *(() if sites else rule_checks(table, cohort, world)),
            ]
        except farm.FarmError:  # a sample with next to no event
            continue
        for what, truth, low, high in checks:
            if not (np.isnan([truth, low, high]).any() or (sites and what.startswith("validate"))):
                covered[what].append(low - 1e-9 <= truth <= high + 1e-9)
    name = f"{sites} sites" if sites else f"{np.mean(events):.0f} events"
    return pd.Series({what: np.mean(own) for what, own in covered.items()}, name=name)


def main(runs: int) -> None:
    sizes = [(200, 0.06), (300, 0.17), (1_500, 0.33)]
    by_sites = [coverage(runs, 600, 0.25, sites) for sites in (3, 5, 10, 30)]
    for title, columns in [
        ("Classes", [*(coverage(runs, *size) for size in sizes), *by_sites]),
        ("Time to an event", [coverage(runs, *size, timed=True) for size in sizes]),
    ]:
        frame = pd.concat(columns, axis=1)
        print(f"\n{title}\n{frame.to_string(float_format='{:.0%}'.format, na_rep='')}", flush=True)


if __name__ == "__main__":
    with muted():
        main(int(sys.argv[1]) if sys.argv[1:] else 200)
