"""Time every public call and command on a small, a tall, a ten times taller and a wide table."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
import numpy as np
import pandas as pd

import farm
from benchmarks.common import factor_table, timed
from farm.notices import muted
from farm.selection.baselines import LassoSelector, RFESelector

SHAPES = {"small": (500, 20), "tall": (20_000, 20), "x10": (200_000, 20), "wide": (200, 2_000)}
Jobs = Iterator[tuple[str, Callable[[], Any]]]


def clinic_table(n_rows: int, n_columns: int) -> pd.DataFrame:
    """Quantities with gaps, a category, a range, a follow-up time and a noisy outcome."""
    random, table = np.random.default_rng(1), factor_table(n_rows, n_columns - 2).round(4)
    risk = table["gene 1"] + table["gene 11"] + random.normal(size=n_rows)
    return table.mask(random.random(table.shape) < 0.02).assign(
        site=random.choice(list("ABCDE"), n_rows),
        age=random.choice(["30-39", "40-49", "50-59", "60-69"], n_rows),
        months=random.exponential(60, n_rows).round(1),
        outcome=np.where(risk > 0.8, "relapse", "free"),
    )


def with_arms(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(arm=np.resize(["placebo", "drug"], len(table)))


def calls(table: pd.DataFrame, path: Path) -> Jobs:
    X, y = table.drop(columns=["outcome", "months"]), table["outcome"]
    yield "read_table", partial(farm.read_table, path)
    yield "Fuzzifier", partial(farm.Fuzzifier().fit_transform, table)
    itemsets = partial(
        farm.frequent_itemsets, farm.Fuzzifier().fit_transform(table), 0.25, max_length=3
    )
    yield "frequent_itemsets", itemsets
    yield "association_rules", partial(farm.association_rules, itemsets())
    yield "mine", partial(farm.mine, table, "outcome")
    yield "mine, no target", partial(farm.mine, table)
    yield "mine, with a time", partial(farm.mine, table, "outcome", time="months")
    yield "mine, a quantity", partial(farm.mine, table, "gene 1")
    yield "mine, a treatment", partial(farm.mine, with_arms(table), "outcome", treatment="arm")
    yield "mine, adjusted", partial(farm.mine, table, "outcome", adjust=["gene 1", "age"])
    rules = farm.mine(table, "outcome")
    yield "Rules.filter", partial(rules.filter, column="gene 1")
    yield "Rules.save, LaTeX", partial(rules.save, path.with_suffix(".tex"))
    yield "validate", partial(farm.validate, rules, table)
    yield "Rules.firing", partial(rules.firing, table)
    yield "Rules.score", partial(rules.score, table)
    for name in farm.__all__:
        if name.endswith(("Selector", "Classifier", "Features")):
            yield f"{name}.fit", partial(getattr(farm, name)().fit, X, y)
    for baseline in LassoSelector, RFESelector:
        yield f"{baseline.__name__}.fit", partial(baseline().fit, X, y)
    others, quantity = X.drop(columns="gene 1"), X["gene 1"].fillna(0)
    yield "FuzzyRuleRegressor.fit", partial(farm.FuzzyRuleRegressor().fit, others, quantity)
    follow_up = table[["outcome", "months"]]
    yield "FuzzyRuleSurvival.fit", partial(farm.FuzzyRuleSurvival().fit, X, follow_up)
    yield "predict_proba", partial(farm.FuzzyRuleClassifier().fit(X, y).predict_proba, X)
    numbers = farm.NumericEncoder().fit_transform(X)
    yield "FuzzyCMeans.fit", partial(farm.FuzzyCMeans(n_clusters=4).fit, numbers)
    yield "FuzzyKMeans.fit", partial(farm.FuzzyKMeans(n_clusters=4).fit, numbers)
    yield "cluster_table", partial(farm.cluster_table, table, target="outcome")
    yield "evaluate", partial(farm.evaluate, table, "outcome")
    halves = [table[::2], table[1::2]]
    yield "evaluate, its two halves", partial(farm.evaluate, halves, "outcome")
    yield "risk_groups", partial(farm.risk_groups, table, "outcome")
    yield "compare", partial(farm.compare, table, "outcome")
    yield "write_report", partial(farm.write_report, table, path.with_suffix(".html"), "outcome")


def commands(table: pd.DataFrame, path: Path) -> Jobs:
    model, page = path.with_suffix(".json"), path.with_suffix(".html")
    plain = "inspect", "mine", "select", "cluster", "evaluate", "compare"
    more = {**dict.fromkeys(plain, ()), "train": ("-o", model), "report": ("-o", page)}
    lines = [(name, path, "--target", "outcome", *options) for name, options in more.items()]
    for line in [*lines, ("predict", model, path), ("validate", model, path)]:
        yield f"farm {line[0]}", partial(_command, line)
    timed_outcome = path, "--target", "outcome", "--time", "months", "--positive", "relapse"
    for name in "mine", "evaluate":
        yield f"farm {name} --time", partial(_command, (name, *timed_outcome))
    yield "farm mine, a quantity", partial(_command, ("mine", path, "--target", "gene 1"))
    with_arms(table).to_csv(trial := path.with_stem("trial"), index=False)
    treated = "mine", trial, "--target", "outcome", "--treatment", "arm"
    yield "farm mine --treatment", partial(_command, treated)


def _command(line: tuple[Any, ...]) -> None:
    done = subprocess.run([sys.executable, "-m", "farm", *line], capture_output=True, text=True)
    if done.returncode:
        raise farm.FarmError(done.stderr.splitlines()[-1])


@click.command()
@click.option(
    "--shape", "shapes", multiple=True, type=click.Choice(list(SHAPES)), default=list(SHAPES)
)
@click.option("--only", default="", help="Only the jobs whose name holds this text.")
def main(shapes: tuple[str, ...], only: str) -> None:
    seconds: dict[str, dict[str, float]] = {shape: {} for shape in shapes}
    for shape in shapes:
        with TemporaryDirectory() as folder, muted():
            table, path = clinic_table(*SHAPES[shape]), Path(folder, "table.csv")
            table.to_csv(path, index=False)
            for jobs in calls, commands:
                for name, job in (entry for entry in jobs(table, path) if only in entry[0]):
                    try:
                        seconds[shape][name] = timed(job, repeats=2, budget=1.5)[0]
                        print(f"{shape}: {name}: {seconds[shape][name]:.3f} s", file=sys.stderr)
                    except farm.FarmError as error:
                        print(f"{shape}: {name}: refused: {error}", file=sys.stderr)
    print(pd.DataFrame(seconds).to_string(float_format="{:.3f}".format, na_rep="refused"))


if __name__ == "__main__":
    main()
