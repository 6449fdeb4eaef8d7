import random
import shutil
import tomllib
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tomli_w
from support import run

import farm
from farm.data.study_file import KEYS
from farm.report import analysis
from farm.report import page as report_page

ODD = 'say "hi" # \\ now'
TYPED = "--target status --time months --n-terms 2"


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    """A table that needs every kind of decision, and its study file in another folder."""
    draw, n = np.random.default_rng(0), 120
    size = draw.lognormal(2, 0.5, n).round(1)
    months = (draw.exponential(8000 / size**2.5) + 1).clip(max=90).round(1)
    columns = {
        "id": [f"PAT{row:03}" for row in range(n)],
        "size": size,
        "age": np.where(np.arange(n) % 15, draw.integers(30, 80, n), 999),
        "grade": draw.choice(["I", "II", "III"], n),
        "race": draw.integers(1, 5, n),
        ODD: np.ones(n),
        "days": months * 30,
        "months": months,
        "status": draw.choice(["Dead", "Alive", "Lost"], n, p=[0.6, 0.3, 0.1]),
    }
    monkeypatch.chdir(tmp_path)
    Path("work/paper").mkdir(parents=True)
    pd.DataFrame(columns).to_csv("work/t.csv", index=False)
    run("inspect", "work/t.csv", *TYPED.split(), "-o", path := Path("work/paper/study.toml"))
    return path


def edit(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), "utf-8")


def append(path, lines):
    path.write_text(f"{path.read_text('utf-8')}{lines}\n", "utf-8")


def schema_of(path, **options):
    return farm.Vocabulary.fit(path, **options).schema


def test_it_holds_each_decision_with_its_reason_and_no_rows(study):
    content = tomllib.loads(text := study.read_text("utf-8"))
    assert (content["format"], content["version"]) == ("farm-study", 1)
    assert content["data"] == "../t.csv"
    assert content["ignore"] == ["id", ODD, "days"]
    assert (content["positive"], content["censored"]) == ("Dead", ["Alive", "Lost"])
    assert (content["categorical"], content["ordered"]) == (["race"], {"grade": ["I", "II", "III"]})
    assert '"id",  # an identifier' in text
    assert '# "age",  # Took 999' in text
    assert "PAT0" not in text


@pytest.mark.parametrize(
    ("command", "more", "saved"),
    [
        ("mine", "", "json"),
        ("inspect", "", "json"),
        ("compare", "--rounds 1 --folds 2", ""),
        ("select", "", "csv"),
        ("evaluate", "--folds 2", "csv"),
        ("train", "", "json"),
        ("report", "--folds 2", "html"),
        ("predict model.json", "", "csv"),
        ("validate model.json", "", "csv"),
        ("validate rules.json", "", "csv"),
    ],
)
def test_it_gives_the_result_of_its_options_after_a_move(command, more, saved, monkeypatch):
    monkeypatch.setattr(report_page, "pictures", lambda _: defaultdict(lambda: "data:,"))
    monkeypatch.setattr(analysis, "ROUNDS", 1)
    shutil.move("work", "moved")
    name, *fitted = command.split()
    for file in fitted:
        run("train" if "model" in file else "mine", "moved/t.csv", *TYPED.split(), "-o", file)
    output = ["-o", f"out.{saved}"] if saved else ["--differences", "out.csv"]

    def result(*data):
        run(name, *fitted, *data, *more.split(), *output)
        return Path(output[1]).read_bytes()

    assert result("moved/paper/study.toml") == result(
        "moved/t.csv", *([] if fitted else TYPED.split())
    )


def test_every_call_takes_it(study):
    assert farm.mine(study).settings.time == "months"
    assert farm.cluster_table(study, n_clusters=2).target == "status"
    assert len(farm.risk_groups(study, folds=2).to_frame()) == 3
    assert set(farm.read_table(study).attrs["ignore"]) == {"id", ODD, "days"}


def test_a_hand_written_file_may_name_baskets():
    Path("b.txt").write_text("a|b\na|b|c\n")
    Path("b.toml").write_text('data = "b.txt"\nbaskets = true\ndelimiter = "|"\nn_terms = 2')
    assert farm.read_baskets("b.toml") == [["a", "b"], ["a", "b", "c"]]
    assert len(farm.mine("b.toml", min_support=1)) == len(farm.mine([["a", "b"]], min_support=1))


def test_a_bundled_table_keeps_its_name_and_its_outcome():
    run("inspect", "gbsg2", "-o", "g.toml")
    assert tomllib.loads(Path("g.toml").read_text())["data"] == "gbsg2"
    assert run("mine", "g.toml").stdout == run("mine", "gbsg2").stdout


def test_each_edited_decision_takes_effect(study):
    edit(study, '    "days",', "#")
    edit(study, '    "race",', '"size", #')
    edit(study, '# "age",', '"age",')
    edit(study, '["I", "II", "III"]', '["III", "I", "II"]')
    edit(study, 'positive = "Dead"', 'positive = "Lost"')
    edit(study, '["Alive", "Lost"]', '["Alive"]')
    schema = schema_of(study)
    assert [schema[name].role for name in ("days", "race")] == ["numeric", "numeric"]
    assert schema["size"].is_categorical
    assert not schema["age"].missing
    assert schema["grade"].categories == ("III", "I", "II")
    assert schema.status[:2] == ("Lost", ("Alive",))
    edit(study, 'ordered."grade"', "#")
    assert not schema_of(study)["grade"].ordered


def test_a_listed_column_stays_out_and_an_unlisted_one_is_still_judged(study):
    table = pd.read_csv("work/t.csv").assign(days=np.arange(120) % 7)
    table.assign(barcode=table["id"] + "X").to_csv("work/t.csv", index=False)
    assert {"days", "barcode"} <= set(schema_of(study).left_out)


def test_an_option_beside_it_wins(study):
    append(study, 'min_support = 0.2\nmax_length = "none"')
    edit(study, '    "id",', '"size", "id",')
    assert farm.mine(study).settings.min_support == 0.2
    assert farm.mine(study).settings.max_length is None
    assert farm.mine(study, min_support=0.3).settings.min_support == 0.3
    assert "size" in schema_of(study).left_out
    assert {"size", "days"} <= set(schema_of(study, use=["size", "days"]).columns)
    run("mine", study, "--no-target", "-o", "rules.json")
    assert farm.Rules.load("rules.json").settings.target is None


def test_a_key_that_a_command_has_no_use_for_is_passed_over(study):
    plain = run("mine", study).stdout
    append(study, 'seed = 3\nmax_rules = 2\nfolds = 2\nn_clusters = 2\nrename = {a = "b"}')
    assert run("mine", study).stdout == plain
    assert "2-fold" in run("evaluate", study, "--classifier", "cox").stdout
    assert "hold-out" in run("evaluate", study, "--classifier", "cox", "--holdout", 0.3).stdout
    run("train", study)
    run("inspect", study, "-o", "again.toml")
    assert tomllib.loads(Path("again.toml").read_text("utf-8"))["max_rules"] == 2
    assert run("mine", "again.toml").stdout == plain


def test_questions_are_written_into_it_to_be_answered():
    table = pd.read_csv("work/t.csv")
    table.assign(status=table["status"].map({"Dead": "B"}).fillna("A")).to_csv("q.csv", index=False)
    asked = run("inspect", "q.csv", *TYPED.split(), "-o", path := Path("q.toml"), status=1).stderr
    assert "--positive" in asked
    assert "Wrote q.toml" in asked
    assert "--positive" in run("mine", path, status=1).stderr
    edit(path, '# positive = ""', 'positive = "B"')
    assert schema_of(path).status.event == "B"
    run("inspect", "q.csv", "--target", "typo", "-o", "typo.toml", status=1)
    assert not Path("typo.toml").exists()


def test_no_output_replaces_it_or_its_data_and_no_edit_is_lost(study):
    again = "inspect", "work/t.csv", "--target", "status", "-o", study
    run(*again)
    append(study, "# as agreed")
    before = study.read_bytes(), Path("work/t.csv").read_bytes()
    assert "has edits" in run(*again, status=1).stderr
    for command, output in ("inspect", study), ("inspect", "work/t.csv"), ("mine", "work/t.csv"):
        assert "is the input" in run(command, study, "-o", output, status=1).stderr
    with pytest.raises(farm.FarmError, match="is the input"):
        farm.mine(study).save("work/t.csv")
    assert before == (study.read_bytes(), Path("work/t.csv").read_bytes())


def test_names_stay_text():
    name = 'a\nscheduler = "x" # \x1b\x7f'
    pd.DataFrame({name: 1, "x": range(30), "y": [0, 1] * 15}).to_parquet("o.parquet")
    run("inspect", "o.parquet", "--target", "y", "-o", "o.toml")
    content = tomllib.loads(Path("o.toml").read_text("utf-8"))
    assert "scheduler" not in content
    assert content["ignore"] == list(schema_of("o.parquet", target="y").left_out) != []


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("min_suport = 0.1", "'min_suport'. Did you mean 'min_support'"),
        ('scheduler = "tcp://127.0.0.1:1"', "scheduler would send the table away"),
        ('output = "x.csv"', "a key cannot be 'output'"),
        ('t_norm = "prodct"', "t_norm cannot be 'prodct'. Did you mean 'product'"),
        ('top = "5"', "top must be a whole number"),
        ("adjust = [[1]]", "adjust must be a list of names"),
        ('target = "age"', "'target = \"age\"' is not valid TOML"),
    ],
)
def test_a_mistake_is_named(study, line, message):
    append(study, line)
    assert message in run("mine", study, status=1).stderr


def test_a_later_version_and_an_edit_that_cannot_hold_are_refused(study):
    edit(study, '["Alive", "Lost"]', '["Alive"]')
    assert "cannot compete" in run("mine", study, status=1).stderr
    edit(study, "version = 1", "version = 2")
    assert "reads up to 1" in run("mine", study, status=1).stderr


def test_a_file_of_version_1_opens():
    schema = schema_of(Path(__file__).parents[1] / "released/study-1.toml")
    assert (schema.target, schema.time, schema.status.event) == ("status", "days", "event")
    assert schema.left_out == {"age": "ignored"}
    assert schema["grade"].ordered


VALUES = tomllib.loads("""all = [
0, 1, -1, 2, 0.5, 1e308, inf, nan, true, false, 99999999999999999999, 1979-05-27, 07:32:00, "", "x",
"size", "none", "auto", ".", "\\u0000", "../t.csv", [], [1], [0.5], [nan], ["size"], [""], [[]],
[["size"]], [{}], [true], {}, {size = 1}, {size = []}, {size = [5]}, {size = ["a"]}, {size = [[1]]},
{size = {}}, {size = "age"}, {grade = {I = []}}, {grade = {I = 1}},
]""")["all"]


def test_a_damaged_file_raises_only_farm_errors(study):
    draw, sound, outcomes = random.Random(0), study.read_text("utf-8"), set()
    for _ in range(400):
        content = tomllib.loads(sound)
        part = draw.choice([content, content, content["decided"]])
        part[draw.choice([*KEYS, *content])] = draw.choice(VALUES)
        text = tomli_w.dumps(content)
        cut = draw.randrange(5 * len(text))
        study.write_text(text[:cut] + text[cut + 3 :], "utf-8")
        try:
            outcomes.add(type(farm.mine(study)))
        except farm.FarmError:
            outcomes.add(farm.FarmError)
    assert outcomes == {farm.Rules, farm.FarmError}


def test_it_records_which_class_is_the_event_of_a_treatment():
    farm.load_dataset("gbsg2").to_csv("trial.csv", index=False)
    options = "--target", "status", "--treatment", "hormone therapy"
    run("inspect", "trial.csv", *options, "-o", path := Path("trial.toml"))
    assert tomllib.loads(path.read_text("utf-8"))["positive"] == "event"
    edit(path, '\npositive = "event"', '\npositive = "censored"')
    assert "The event: status is censored" in " ".join(run("mine", path).stdout.split())


def test_it_records_the_control_arm_and_an_edit_turns_the_arms_round():
    run("inspect", "gbsg2", "--treatment", "hormone therapy", "-o", path := Path("trial.toml"))
    assert tomllib.loads(path.read_text("utf-8"))["control"] == "no"
    edit(path, '\ncontrol = "no"', '\ncontrol = "yes"')
    assert "Control: hormone therapy is yes" in " ".join(run("inspect", path).stdout.split())
