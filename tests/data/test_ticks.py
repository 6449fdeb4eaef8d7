"""Beside ticks, a blank is no."""

import numpy as np
import pandas as pd
import pytest
from support import roles, rule_values, run

import farm
from farm.data.reading import open_table

ROW = np.arange(60)
ANSWERS = pd.DataFrame({"age": 20 + ROW, "cough": ROW % 3 == 0, "admitted": ROW % 6 == 0})
TICKED = ["cough", "admitted"]
WORDS = ANSWERS.replace({True: "yes", False: "no"})


def ticked(mark):
    return ANSWERS.assign(**{name: ANSWERS[name].map({True: mark}) for name in TICKED})


@pytest.mark.parametrize("mark", [1, "x", "✓", "Yes"])
def test_ticks_give_the_rules_of_yes_and_no(saved, mark, caplog):
    expected = rule_values(farm.mine(WORDS, "admitted"))
    path = saved(ticked(mark).to_csv(index=False))
    for table in ticked(mark), path, open_table(path):
        assert rule_values(farm.mine(table, "admitted")) == expected
    assert "Read a blank as no in cough" in caplog.text


def test_a_few_gaps_or_another_value_make_no_ticks():
    table = pd.DataFrame(
        {"age": ROW, "a": np.where(ROW, 1, np.nan), "b": np.where(ROW % 2, 2, np.nan)}
    )
    assert roles(table)[1:] == ["constant", "constant"]


def test_a_saved_model_reads_a_lone_blank_as_no(saved, tmp_path):
    model, output = tmp_path / "model.json", tmp_path / "out.csv"
    run("train", saved(ticked(1).to_csv(index=False)), "--target", "admitted", "-o", model)
    risks = []
    for cell in "", "0", "1", "x":
        run("predict", model, saved(f"age,cough\n50,{cell}\n", "new.csv"), "-o", output)
        risks.append(farm.read_table(output)["p(yes)"][0])
    assert risks[0] == risks[1] < risks[2] == risks[3]


def risks_of(saved, tmp_path, training, cells):
    model, output = tmp_path / "model.json", tmp_path / "out.csv"
    run("train", saved(training), "--target", "admitted", "-o", model)
    new = "".join(["age,cough\n", *(f"50,{cell}\n" for cell in cells)])
    run("predict", model, saved(new, "new.csv"), "-o", output)
    return farm.read_table(output)["p(yes)"].tolist()


def test_na_in_a_new_table_is_not_a_no(saved, tmp_path):
    training = ticked("x").to_csv(index=False)
    yes, blank, *unknown = risks_of(saved, tmp_path, training, ["x", "", "NA", "?", "unsure"])
    assert blank < unknown[0] == unknown[1] == unknown[2] < yes


def test_a_table_may_write_all_its_blanks_as_na(saved, tmp_path):
    training = ticked(1).to_csv(index=False, na_rep="NA")
    as_in_r = risks_of(saved, tmp_path, training, [1, *["NA"] * 30])
    assert as_in_r[:2] == risks_of(saved, tmp_path, training, [1, 0])
