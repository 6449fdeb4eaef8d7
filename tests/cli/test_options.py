"""Each option of each command changes a result, or is refused.

The commands' own parameters drive this, so a new option fails here until it has a case.
"""

import json
import re
import shlex
from collections import defaultdict
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from support import run

import farm
from farm import threads
from farm.cli.main import COMMANDS, main
from farm.comparison import costs
from farm.fuzzy import vocabulary
from farm.report import analysis
from farm.report import page as report_page
from farm.saving import tables
from farm.study import OPTIONS, Study, options_of

PLAIN = {
    "mine": "t.csv --target died -o out.csv",
    "inspect": "t.csv --target died -o out.json",
    "compare": "t.csv --target died --rounds 1 --folds 2 -o out.csv",
    "select": "t.csv --target died --ranking out.csv",
    "evaluate": "t.csv --target died --classifier fuzzy --folds 2 -o out.csv",
    "train": "t.csv --target died -o out.json",
    "predict": "model.json t.csv -o out.csv",
    "validate": "model.json t.csv -o out.csv",
    "cluster": "t.csv --target died --n-clusters 2 --profile out.csv -o out1.csv",
    "report": "t.csv --target died --folds 2 --max-rules 2 --n-features 2 -o out.html",
}


class Case(NamedTuple):
    typed: str
    beside: str = ""  # what it needs. Without that, it must still count or be refused.
    stops: str = ""  # the message, where the table cannot be read that way
    on_screen: bool = False  # the saved result is the same
    table: str = ""  # a bundled one, where ours is too simple


TIMED = "--time months"
FOUR_STATUSES = f"{TIMED} --target site --positive a --censored b --use died"
CASES = {
    "target": Case("--target smoker"),
    "no_target": Case("--no-target", stops="not both"),
    "positive": Case("--positive no", TIMED),
    "ignore": Case("--ignore size"),
    "adjust": Case("--adjust size"),
    "compare adjust": Case("--adjust size,age,nodes,site"),
    "treatment": Case("--treatment smoker --control no"),
    "control": Case("--control yes", "--treatment smoker"),
    "inspect treatment": Case("--treatment smoker", on_screen=True),
    "inspect control": Case("--control yes", "--treatment smoker", on_screen=True),
    "report treatment": Case("--treatment smoker", "-max-rules -n-features -folds"),
    "report control": Case("--control yes", "-max-rules -n-features -folds --treatment smoker"),
    "validate treatment": Case("--treatment smoker", stops="discovery had none"),
    "validate control": Case("--control no", stops="discovery had none"),
    "time": Case(TIMED),
    "start": Case("--start nodes", TIMED, stops="must hold dates"),
    "censored": Case("--censored c", FOUR_STATUSES),
    # A competing event ends follow-up too, so the hazards by which it selects are the same.
    "select censored": Case("--censored c", FOUR_STATUSES, on_screen=True),
    "inspect censored": Case("--censored e", FOUR_STATUSES, stops="is never 'e'"),
    "validate time": Case(TIMED, stops="discovery had none"),
    "validate start": Case("--start age", stops="needs time"),
    "validate censored": Case("--censored no", stops="discovery had none"),
    "horizon": Case("--horizon 20", TIMED),
    "categorical": Case("--categorical nodes"),
    "use": Case("--use age"),
    "ordered": Case("--ordered site=c,a,b,d"),
    "weight": Case("--weight nodes"),
    "sampling_weight": Case("--sampling-weight nodes"),
    **{
        f"{command} sampling_weight": Case("--sampling-weight nodes", stops="one by one")
        for command in ("compare", "evaluate", "cluster")
    },
    "n_terms": Case("--n-terms 2"),
    "cuts": Case("--cuts size=5"),
    "scale": Case("--scale plain"),
    "vocabulary": Case("--vocabulary terms.json"),
    "min_support": Case("--min-support 0.3"),
    "min_confidence": Case("--min-confidence 0.9"),
    "select min_support": Case(
        "--min-support 0.9", "--selector redundancy --min-confidence 0.5", table="wisconsin"
    ),
    "select min_confidence": Case(
        "--min-confidence 0.5", "--selector redundancy", table="wisconsin"
    ),
    "validate positive": Case("--positive no"),
    "validate by": Case("--by age", stops="about baskets"),
    "validate item": Case("--item site", stops="about baskets"),
    "inspect target": Case("--target nodes"),
    "inspect positive": Case("--positive no", TIMED, on_screen=True),
    "cluster seed": Case("--seed 1", "--n-clusters 12 --method k-means"),
    "max_length": Case("--max-length 2"),
    "crisp": Case("--crisp"),
    "top": Case("--top 1"),
    "predict top": Case("--top 1", on_screen=True),
    "wide_terms": Case("--no-wide-terms"),
    "t_norm": Case("--t-norm min"),
    "antecedent": Case("--antecedent size"),
    "consequent": Case("--consequent 'died is yes'"),
    "require_antecedent": Case("--require-antecedent nodes"),
    "require_consequent": Case("--require-consequent 'died is yes'"),
    "min_antecedent": Case("--min-antecedent 2"),
    "max_antecedent": Case("--max-antecedent 1"),
    "min_consequent": Case("--min-consequent 2", stops="above max_consequent"),
    "max_consequent": Case("--max-consequent 2", "-target --min-support 0.05"),
    "prune": Case("--no-prune"),
    "alpha": Case("--alpha 0.01"),
    "bootstrap": Case("--bootstrap 3"),
    "sort": Case("--sort support"),
    "sweep": Case("--sweep 0.4"),
    "rounds": Case("--rounds 2"),
    "noise": Case("--noise 0.5"),
    "n_features": Case("--n-features 1"),
    "evaluate n_features": Case("--n-features 1,2"),
    "against": Case("--against logistic"),
    "metric": Case("--metric f1", "--classifier logistic", on_screen=True),
    "no_timing": Case("--no-timing"),
    "max_correlation": Case("--max-correlation 0.01", "--selector correlation"),
    "max_rules": Case("--max-rules 1"),
    "max_conditions": Case("--max-conditions 1"),
    "select max_conditions": Case("--max-conditions 1", table="haberman"),
    "class_weight": Case("--class-weight balanced"),
    "order": Case("--order yes,no", "--classifier mamdani"),
    "folds": Case("--folds 3"),
    "train folds": Case("--folds 3", "--risk-groups"),
    "repeats": Case("--repeats 2"),
    "holdout": Case("--holdout 0.3", "-folds"),
    "group": Case("--group site"),
    "threshold": Case("--threshold 0.1"),
    "sensitivity": Case("--sensitivity 0.99"),
    "n_clusters": Case("--n-clusters 3"),
    "method": Case("--method k-means"),
    "cut": Case("--cut 0.05", on_screen=True),
    "m": Case("--m 1.1"),
    "border": Case("--border 0.9", "--method k-means"),
    "validate": Case("--validate t.csv"),
    "rename": Case("--rename size=nodes,nodes=size"),
    "report rename": Case("--rename size=nodes,nodes=size", "--validate t.csv"),
    "recode": Case("--recode died=yes:no,no:yes"),
    "report recode": Case("--recode died=yes:no,no:yes", "--validate t.csv"),
    "title": Case("--title Ours"),
    "sheet": Case("--sheet 2", stops="not a workbook"),
    "delimiter": Case("--delimiter ';'", stops="column"),
    "header": Case("--no-header", stops="column"),
    "skip_rows": Case("--skip-rows 1", stops="column"),
    "decimal": Case("--decimal ,"),
    "encoding": Case("--encoding utf-16", stops="t.csv"),
    "missing": Case("--missing 1"),
    "transpose": Case("--transpose", stops="column"),
    "baskets": Case("--baskets", "-target"),
    "by": Case("--by age", "-target --item site"),
    "item": Case("--item smoker", "-target --by age --item site"),
    "limit": Case("--limit 2", stops="limit"),
    "seed": Case("--seed 1"),
    "select seed": Case("--seed 1", "--selector genetic", table="ljubljana"),
    "train seed": Case("--seed 1", "--risk-groups --folds 2"),
    "selector": Case("--selector entropy"),
    "classifier": Case("--classifier mamdani"),
    "risk_groups": Case("--risk-groups --folds 2"),
    "explain": Case("--explain"),
    "keep": Case("--keep site"),
    "plot_row": Case("--plot-row 2", "--plot out.svg"),
    "plot_columns": Case("--plot-columns size,age", "--plot out.svg"),
    "plot": Case("--plot out.svg"),
    "output": Case("-o out2.csv"),
    "train output": Case("-o out2.json"),
    "report output": Case("-o out2.html"),
    **{
        name: Case(f"--{name} out2.csv")
        for name in ("differences", "ranking", "predictions", "profile")
    },
}


@pytest.fixture(scope="module", autouse=True)
def folder(tmp_path_factory):
    random, n = np.random.default_rng(3), 120
    size, age = random.lognormal(1.5, 1, n).round(1), random.integers(30, 80, n)
    nodes, site = random.integers(1, 5, n), random.choice(list("abcd"), n)
    risk = np.log(size) - 1.5 + 2 * ((nodes > 2) & (age > 50)) + 2 * np.isin(site, ["a", "c"]) - 2
    died = np.where(risk + random.logistic(0, 0.3, n) > 0, "yes", "no")
    table = pd.DataFrame({"size": size, "age": age, "nodes": nodes, "site": site, "died": died})
    table["smoker"], table["months"] = random.choice(["yes", "no"], n), random.integers(1, 60, n)
    table["size"] = [f"{x:.{3 * (row % 2)}f}" for row, x in enumerate(size)]  # or thousands
    table.loc[::12, "age"] = 999
    table["id"] = [f"P{row}" for row in range(n)]
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("options"))
        patch.setattr(report_page, "pictures", lambda _: defaultdict(lambda: "data:,"))
        patch.setattr(analysis, "ROUNDS", 1)
        patch.setattr(costs, "MOST_MLXTEND_ITEMSETS", 0)
        patch.setattr(
            costs, "_measured", lambda work, _: (work(), dict.fromkeys(costs.COSTS[2:], 0))
        )
        table.to_csv("t.csv", index=False)
        run("inspect", "t.csv", "--cuts", "size=9", "-o", "terms.json")
        run("train", "t.csv", "--target", "died", "-o", "model.json")
        yield


class Result(NamedTuple):
    saved: dict
    screen: str
    refusal: str


def without_echoes(path):
    """A file's results: not the settings that it repeats, nor timings."""
    text = path.read_text("utf-8")
    if path.suffix == ".json":
        return {key: value for key, value in json.loads(text).items() if key != "settings"}
    if path.suffix == ".html":
        return re.sub(r'<div class="methods">.*?</section>', "", text, flags=re.S)
    return [line for line in text.splitlines() if not re.search("seconds|megabytes", line)]


@cache
def result(command, *more, table=""):
    """`-name` takes an option out of the plain command."""
    typed = " ".join([PLAIN[command], *more])
    typed = typed.replace("t.csv --target died", table) if table else typed
    for name in re.findall(r" -(\w[\w-]+)", typed):
        typed = re.sub(rf" --{name} \S+| -{name}\b", "", typed)
    done = CliRunner().invoke(main, [command, *shlex.split(typed)], catch_exceptions=False)
    saved = {}
    for path in Path().glob("out*"):
        saved[path.name] = without_echoes(path)
        path.unlink()
    return Result(saved, done.stdout, done.stderr.partition("Error: ")[2])


HOW_IT_RUNS = "n_jobs", "memory", "scheduler"  # which must change no result
PARAMETERS = [
    (command, parameter.name)
    for command in COMMANDS
    for parameter in main.get_command(None, command).params
    if isinstance(parameter, click.Option) and parameter.name not in HOW_IT_RUNS
]


@pytest.mark.parametrize(("command", "name"), PARAMETERS)
def test_an_option_changes_the_result_or_is_refused(command, name):
    case = CASES.get(f"{command} {name}") or CASES[name]
    ran = partial(result, command, table=case.table)
    before, after = ran(case.beside), ran(case.beside, case.typed)
    assert not before.refusal
    if case.stops:
        assert case.stops in after.refusal
        return
    assert not after.refusal
    assert after[case.on_screen] != before[case.on_screen]
    if case.beside:
        alone = ran(case.typed)
        assert alone.refusal or alone[:2] != ran("")[:2]


@pytest.mark.parametrize("command", [c for c in PLAIN if "n_jobs" in options_of(c)])
def test_jobs_reach_the_threads_and_change_no_result(command, monkeypatch):
    asked, count = set(), threads.thread_count
    plain = result(command, "", table="")
    monkeypatch.setattr(tables, "in_threads", lambda work, tasks, _: map(work, tasks))
    monkeypatch.setattr(threads, "thread_count", lambda jobs: asked.add(jobs) or count(jobs))
    monkeypatch.setattr(vocabulary, "FEWEST_ROWS_FOR_THREADS", 0)
    assert result(command, "--jobs 3").saved == plain.saved
    assert asked - {1} == {3}


@pytest.mark.parametrize(
    ("typed", "step"),
    [
        ("--memory 1MB", "farm.discovery.mine.streamed_file"),
        ("--scheduler tcp://127.0.0.1:1", "farm.preparing.on_dask.connected"),
    ],
)
def test_memory_and_scheduler_choose_where_rows_are_counted(typed, step, monkeypatch):
    def reached(*_):
        raise farm.FarmError("It was reached.")

    monkeypatch.setattr(step, reached)
    pd.concat([pd.read_csv("t.csv")] * 10).to_csv("long.csv", index=False)
    run("mine", "long.csv", "--target", "died")
    assert "reached" in run("mine", "long.csv", "--target", "died", *typed.split(), status=1).stderr


@pytest.mark.parametrize(
    ("command", "typed", "message"),
    [
        ("evaluate", "--classifier logistic --max-rules 3", "does not apply to logistic"),
        ("train", "--seed 1", "does not apply to fuzzy"),
        ("select", "--seed 1", "does not apply to rules"),
        ("mine", "-target --baskets --wide-terms", "no option about columns or terms"),
    ],
)
def test_an_option_with_no_use_in_its_context_is_refused(command, typed, message):
    plain = "-classifier" if "--classifier" in typed else ""
    assert (
        message in result(command, plain, typed.replace("--classifier ", "--classifier=")).refusal
    )


def test_an_option_has_one_meaning():
    """A command's own option shares its name with no declared one, which has one declaration."""
    commands = {name: main.get_command(None, name) for name in PLAIN}
    shared = {
        (name, parameter.name)
        for name, command in commands.items()
        for parameter in command.params
        if parameter.name in OPTIONS and parameter.name not in command.declared
    }
    assert shared == {("predict", "top")}  # so many are shown, as in `mine`


@pytest.mark.parametrize("name", OPTIONS)
def test_an_option_checks_its_type(name):
    with pytest.raises(farm.FarmError, match=name):
        Study(**{name: [[{}]]})


def test_nothing_that_was_fitted_on_a_file_is_saved_over_it():
    path = Path("table.json")
    path.write_bytes(before := Path("t.csv").read_bytes())
    table = farm.read_table(path, delimiter=",")
    model = farm.FuzzyRuleClassifier().fit(table.drop(columns="died"), table["died"])
    for fitted in model, model.rules_, model.vocabulary_, farm.Vocabulary.fit(table):
        with pytest.raises(farm.FarmError, match="is the input"):
            fitted.save(path)
    assert path.read_bytes() == before
