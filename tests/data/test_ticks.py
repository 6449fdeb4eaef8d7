"""Beside ticks, a blank is no."""

import numpy as np
import pandas as pd
import pytest
from support import roles, rule_values, run

import farm
from farm.data.reading import open_table

ROW = np.arange(60)
ANSWERS = pd.DataFrame({"age": 20 + ROW, "cough": ROW % 3 == 0, "admitted": ROW % 6 == 0})
WORDS = ANSWERS.replace({True: "yes", False: "no"})


def ticked(mark):
    return ANSWERS.replace({True: mark, False: None}).infer_objects()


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
