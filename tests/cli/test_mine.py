import subprocess
import sys

import pandas as pd
import pytest
from support import run

import farm


def modules_loaded_by(*arguments):
    script = "import sys; from farm.cli.main import main\n"
    script += f"main({list(arguments)}, standalone_mode=False); print(*sys.modules)"
    output = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    return set(output.stdout.splitlines()[-1].split())


def test_the_first_screen_has_both_diagnoses_in_80_columns():
    screen = run("mine", "wdbc").stdout
    assert "THEN diagnosis is benign" in screen
    assert "THEN diagnosis is malignant: 212 of 569, 37%" in screen
    assert "without its last condition" in screen
    assert max(map(len, screen.splitlines())) <= 80


def test_an_identifier_is_left_out_with_a_notice(tmp_path):
    table = farm.load_dataset("haberman")
    table.assign(id=range(1000, 1000 + len(table))).to_csv(tmp_path / "data.csv", index=False)
    result = run("mine", tmp_path / "data.csv", "--top", 500)
    assert "id (an identifier)" in result.stderr
    assert " id is" not in result.stdout


def test_the_saved_rules_equal_the_librarys(tmp_path):
    options = "--min-support 0.2 --t-norm min --sort lift --top 9 --no-prune --max-length none"
    run("mine", "wisconsin", "--no-target", *options.split(), "-o", tmp_path / "rules.csv")
    settings = {"min_support": 0.2, "t_norm": "min", "sort": "lift", "top": 9, "prune": False}
    expected = farm.mine(farm.load_dataset("wisconsin"), **settings, max_length=None).to_frame()
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "rules.csv"), expected, check_dtype=False)


@pytest.mark.parametrize("text", ["1 2\n1 2\n3\n", "1,2\n1,2\n3\n"])
def test_baskets(tmp_path, text):
    (tmp_path / "baskets.txt").write_text(text)
    assert "2 crisp rules from 3 rows" in run("mine", tmp_path / "baskets.txt", "--baskets").stdout


def test_nothing_found_is_no_error(tmp_path):
    (tmp_path / "baskets.txt").write_text("A\nB\nC\n")
    options = "--baskets", "--min-support", 0.9, "-o", tmp_path / "rules.csv"
    assert "min_support 0.33" in run("mine", tmp_path / "baskets.txt", *options).stderr
    assert list(pd.read_csv(tmp_path / "rules.csv"))[:3] == ["antecedent", "consequent", "support"]


def test_names_reach_the_terminal_as_text(tmp_path):
    (tmp_path / "data.csv").write_text("[bold]x,y\n" + "a\x1b[2J,p\nb,q\n" * 5)
    for command in "mine", "inspect":
        screen = run(command, tmp_path / "data.csv").stdout
        assert "[bold]x" in screen
        assert "\x1b" not in screen


def test_inspect_saves_terms_that_mine_takes(tmp_path):
    assert (
        "range" in run("inspect", "ljubljana", "--n-terms", 5, "-o", tmp_path / "terms.json").stdout
    )
    assert (
        "Very "
        in run("mine", "ljubljana", "--vocabulary", tmp_path / "terms.json", "--top", 60).stdout
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("nowhere.csv", "nowhere.csv"),
        ("wdbc --target diagnoses", "Did you mean 'diagnosis'?"),
        ("wdbc --min-support 10", "above 0 and at most 1"),
        ("wdbc --sort lfit", "Did you mean 'lift'?"),
        ("wdbc -o rules.doc", ".csv"),
        ("wdbc -o nowhere/rules.csv", "no folder"),
        ("wdbc --min-support 0.01 --max-length none --limit 1000", "--limit"),
    ],
)
def test_bad_input_gets_one_line(arguments, message):
    result = run("mine", *arguments.split(), status=1)
    assert message in result.stderr.splitlines()[-1]
    assert not result.stdout


def test_heavy_libraries_stay_off_the_path():
    assert not {"numpy", "pandas", "numba"} & modules_loaded_by("--help")
    assert not {"sklearn", "mlxtend", "matplotlib", "dask"} & modules_loaded_by("mine", "wdbc")


def test_help_has_the_common_options_first():
    screen = run("mine", "--help").stdout
    places = list(
        map(screen.index, ["--target", "--output", "Time to an event:", "--sheet", "--jobs"])
    )
    assert places == sorted(places)


def test_a_long_call_shows_progress_in_a_terminal_only(monkeypatch, capsys):
    monkeypatch.setattr("farm.notices.QUIET_SECONDS", 0)
    table = farm.load_dataset("haberman")
    farm.evaluate(table, folds=2)
    assert not capsys.readouterr().err
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    farm.evaluate(table, folds=2)
    shown = capsys.readouterr().err
    assert shown.startswith("\r") and "%" in shown and shown.endswith(" \r")


def test_a_table_with_no_outcome_is_told_how_to_name_one(tmp_path):
    farm.load_dataset("haberman").to_csv(path := tmp_path / "data.csv", index=False)
    assert "--target" in run("mine", path).stderr
    for meant in ["--no-target"], ["--target", "survival"], ["--min-support", 0.2]:
        assert "--target" not in run("mine", path, *meant).stderr
