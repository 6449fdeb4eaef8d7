"""Only an outcome's own files know which kind it is."""

import re
from pathlib import Path

import pytest
from support import run

import farm
from farm.outcomes.classes import Classes
from farm.outcomes.quantity import Quantity
from farm.outcomes.time_to_event import TimeToEvent

FARM = Path(farm.__file__).parent
# These read the user's columns by the options, before there is any outcome.
DECLARING = ("schema/", "data/", "study.py", "validation/cohort.py")
# These serve one kind and nothing else, and refuse any other outcome.
OF_ONE_KIND = (
    "models/score_model.py", "models/baselines.py",
    "models/additive.py", "plot/arms.py", "plot/curves.py", "stats/kaplan_meier.py",
)  # fmt: skip
TELLING = r"(?:time|survival|horizon|curves)"
QUESTIONS = [
    rf"\b(?:if|elif|and|not) {TELLING}(?=:$| (?:%}}|}}}}|and\b|else\b))",
    rf"(?:\b(?:if|elif|and|or|not) \(?|bool\(|!)[\w.]+\.{TELLING}\b(?![.(\[])",
    rf"\.{TELLING} (?:is (?:not )?None|[!=]==? null|\?|&&|\|\|)",
    # Code that is about to compute a measure may ask whether it is among `outcome.measures`.
    r"""["'](?:risk|hazard_ratio|horizon|confidence|concordance|accuracy)["'] (?:not )?in """
    r"(?!\(|\S+\.outcome\.measures:)",
    r"""totals\(\)(?:\[|\.\w)|\b(?:task\.survival|found\.time)""",
    r"\bTimeToEvent\b|outcomes\.time_to_event|isinstance\([^)]*\bClasses\b",
    r"outcomes\.quantity|\bEffectOn(?:Odds|Hazard)\b|\bTreatmentEffect\b",
]


def questions(text):
    return [line for line in text.splitlines() if re.search("|".join(QUESTIONS), line)]


def test_nothing_else_asks_which_kind_of_outcome_it_has():
    paths = [path for kind in ("py", "html", "js") for path in FARM.rglob(f"*.{kind}")]
    asked = {
        name: questions(path.read_text(encoding="utf-8"))
        for path in paths
        if not (name := path.relative_to(FARM).as_posix()).startswith(
            ("outcomes/", *DECLARING, *OF_ONE_KIND)
        )
    }
    assert {"rules/ruleset.py", "report/templates/page.html", "report/assets/rules.js"} < set(asked)
    assert {name: lines for name, lines in asked.items() if lines} == {}


@pytest.mark.parametrize(
    "line",
    [
        "    if rules.settings.time:",
        "    shown, timed = rules[which], bool(rules.settings.time)",
        "    timed = validation.discovery.settings.time is not None",
        "    models = SURVIVAL_MODELS if found.time else CLASSIFIERS",
        "    if len(labels) > MOST or result.task.survival:",
        '    if "risk" not in row:',
        '    by = outcome.totals()["horizon"]',
        "from farm.outcomes.time_to_event import RISKS",
        "    if isinstance(outcome, Classes):",
        "from farm.outcomes.quantity import Quantity",
        "{% if time %}",
        '{{ "Cox" if time else "logistic" }}',
        '{{ " and the tree" if not time }}',
        'const name = model.curves ? "hazard" : "odds";',
        "const names = data.horizon === null ? classes : events;",
    ],
)
def test_the_scan_sees_such_a_question(line):
    assert questions(line) == [line]


@pytest.mark.parametrize("kind", [Classes, TimeToEvent, Quantity])
def test_every_outcome_with_a_model_has_all_the_macros_that_the_page_calls(kind):
    templates = "".join(p.read_text("utf-8") for p in (FARM / "report/templates").iterdir())
    called = {"script", *re.findall(r"\bwords\.(\w+)", templates)}
    files = ((FARM / "outcomes" / name) for name in (kind.page_macros, "defaults.html"))
    macros = "".join(path.read_text("utf-8") for path in files)
    assert called <= set(re.findall(r"{% macro (\w+)", macros))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("event"), farm.load_dataset("gbsg2")
    table = table[["positive nodes", "age", "days"]].assign(
        state=(table["status"] == table.attrs["positive"]).map({True: "relapsed", False: "alive"})
    )
    table.to_csv(folder / "t.csv", index=False)
    for command, name in ("mine", "rules.json"), ("train", "model.json"):
        run(command, folder / "t.csv", "--target", "state", "--time", "days", "-o", folder / name)
    return folder


@pytest.mark.parametrize(
    "command",
    [
        "mine", "mine --top 2", "mine --min-support 0.2", "inspect", "select", "train",
        "compare --rounds 2 --folds 2", "evaluate --folds 2 --classifier cox",
        "predict model.json", "predict model.json --explain", "validate model.json",
        "validate rules.json",
    ],
)  # fmt: skip
def test_every_screen_says_which_value_is_the_event(command, folder, monkeypatch):
    monkeypatch.chdir(folder)
    outcome = [] if ".json" in command else ["--target", "state", "--time", "days"]
    screen = " ".join(run(*command.split(), "t.csv", *outcome).stdout.split())
    assert re.search(r"events?:? \(?(state is |')relapsed", screen)
