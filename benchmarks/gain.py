"""How often the interval of a gain holds the truth. Run: python -m benchmarks.gain [RUNS]

Columns a and b drive the outcome, so b adds to a, and next to nothing adds to both. The truth is
the gain of the models fitted to all rows, in a large new sample.
"""

import sys

import pandas as pd

import farm
from benchmarks.coverage import POPULATION, sample
from farm.evaluation.cross_validation import held_out
from farm.evaluation.folds import Split, fitted, predicted
from farm.evaluation.metrics import estimate
from farm.models.task import Task
from farm.notices import muted
from farm.registry import make
from farm.study import Study


def checked(runs: int, known: list[str], timed: bool) -> pd.DataFrame:
    options = {"target": "y", "adjust": known} | ({"time": "years", "horizon": 5} if timed else {})
    study, rows = Study(**options), []
    world = Task.of(sample(10**6, POPULATION // 4, 0.3, timed=timed), study)
    everyone = [Split(0, 0, pd.RangeIndex(len(world.X)).to_numpy())]

    def true_score(task: Task, name: str) -> float:
        selection, _, classifier = name.rpartition(" + ")
        X = task.X.only(known) if selection else task.X
        model = fitted(make(classifier, task.outcome.models, "", study), X, task.outcome, 1)
        found = {name: [predicted(model, world.X.only(X.schema.columns), world.outcome)]}
        tested = held_out(world, everyone, found)[name]
        return estimate(task.outcome.ranking_metric, tested, 1).value

    for seed in range(runs):
        models = ["fuzzy", "cox" if timed else "logistic"]
        result = farm.evaluate(sample(seed, 400, 0.3, timed=timed), classifiers=models, **options)
        for gain in result.gains().itertuples():
            truth = true_score(result.task, gain.model) - true_score(result.task, gain.against)
            covers = gain.low - 1e-9 <= truth <= gain.high + 1e-9
            rows.append((gain.model, truth, gain.difference, covers, gain.low > 0))
    frame = pd.DataFrame(rows, columns=["model", "truth", "estimate", "covers", "claims a gain"])
    return frame.groupby("model").mean()


def main(runs: int) -> None:
    for timed in False, True:
        for known in ["a"], ["a", "b"]:
            print(f"\n{'A time' if timed else 'Classes'}, knowing {' and '.join(known)}")
            print(checked(runs, known, timed).round(3), flush=True)


if __name__ == "__main__":
    with muted():
        main(int(sys.argv[1]) if sys.argv[1:] else 100)
