"""Files that earlier releases saved, in `released/`, give the answers that those gave."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest
from released_questions import answers, opened
from support import run

import farm

FOLDER = Path(__file__).parent / "released" / "0.1.0"
ANSWERS = json.loads((FOLDER / "answers.json").read_text())
ROWS = farm.load_dataset("ljubljana").iloc[::12]
MODELS = ["fuzzy", "crisp", "mamdani", "evolved", "three-classes"]
OF_THE_COVERED = ("risk", "hazard_ratio", "p_log_rank", "drift", "without_last")
SECOND_FOLDER = FOLDER.with_name("0.2.0")
SECOND_ANSWERS = json.loads((SECOND_FOLDER / "answers.json").read_text())


def twice(load, name, folder):
    """As it was saved, and saved again in today's format."""
    first = load(FOLDER / f"{name}.json")
    first.save(folder / "again.json")
    return first, load(folder / "again.json")


def test_a_vocabulary(tmp_path):
    for vocabulary in twice(farm.Vocabulary.load, "vocabulary", tmp_path):
        assert vocabulary.degrees(ROWS).mean(axis=1) == pytest.approx(ANSWERS["vocabulary"])


def test_rules(tmp_path):
    saved = pd.DataFrame(json.loads((FOLDER / "rules.json").read_text())["rules"])
    for rules in twice(farm.Rules.load, "rules", tmp_path):
        assert rules.firing(ROWS).mean(axis=0) == pytest.approx(ANSWERS["rules"]["firing"])
        scored = rules.score(ROWS).measure("confidence")
        assert scored == pytest.approx(ANSWERS["rules"]["confidence"], nan_ok=True)
        for name in "lift", "p_adjusted", "stability":
            assert rules.measure(name) == pytest.approx(saved[name].to_numpy())


def test_rules_of_baskets(tmp_path):
    for rules in twice(farm.Rules.load, "basket-rules", tmp_path):
        assert rules.firing([["A"], ["B", "C"]]).tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize("name", MODELS)
def test_models(name, tmp_path):
    rows = farm.simulate_patients().iloc[::12] if name == "three-classes" else ROWS
    for model in twice(farm.load_model, name, tmp_path):
        assert model.predict_proba(rows)[:, -1] == pytest.approx(ANSWERS[name], abs=1e-12)


def test_a_model_keeps_its_shares_and_claims_no_counts(tmp_path):
    saved = pd.DataFrame(json.loads((FOLDER / "fuzzy.json").read_text())["rules"])
    names = ["weight", "support", "confidence"]
    for model in twice(farm.load_model, "fuzzy", tmp_path):
        assert model.rules_.to_frame()[names].to_numpy() == pytest.approx(saved[names].to_numpy())
        with pytest.raises(farm.FarmError, match="without counts"):
            model.rules_.measure("lift")
        counted = model.rules_.score(farm.load_dataset("ljubljana"))
        assert counted.measure("support") == pytest.approx(saved["support"].to_numpy(), abs=1e-6)


def test_risk_groups(tmp_path):
    ROWS.to_csv(tmp_path / "rows.csv", index=False)
    run("predict", FOLDER / "mamdani.json", tmp_path / "rows.csv", "-o", tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv")["risk group"].tolist() == ANSWERS["risk groups"]


def test_a_model_without_a_schema_still_takes_units():
    rows = farm.simulate_patients().iloc[::12].dropna()
    model = farm.load_model(FOLDER / "three-classes.json")
    dressed = rows.assign(**{"tumour size": rows["tumour size"].map("{} mm".format)})
    assert (model.predict_proba(dressed) == model.predict_proba(rows)).all()


def in_today_s_words(summary):
    summary = summary.replace(", the best of", ", out of").replace("no rule has", "none here has")
    summary = re.sub(r"(\d) pruned", r"\1 more were pruned", summary)
    summary = summary.replace("; 1 more were", "; 1 more was")
    return re.sub(r"([\d,]+ stands? out)", r"Of these, \1", summary)


def assert_includes(found, expected, place):
    """Later releases may add a column or a keyword, but change none."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert key in found, f"{place} lacks {key}"
            assert_includes(found[key], value, f"{place}: {key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), place
        for found_value, value in zip(found, expected, strict=True):
            assert_includes(found_value, value, place)
    elif isinstance(expected, float):  # float32 sums differ a little between processors
        assert found == pytest.approx(expected, rel=1e-4, abs=1e-7, nan_ok=True), place
    else:
        assert found == expected, place


@pytest.mark.parametrize("name", SECOND_ANSWERS)
def test_a_file_of_0_2_0_opens_whole(name, tmp_path):
    path, expected = SECOND_FOLDER / f"{name}.json", SECOND_ANSWERS[name]
    if "scored" in expected:  # measured anew, these are of whole patients, as test_figures checks
        kept = {n: v for n, v in expected["scored"].items() if not n.startswith(OF_THE_COVERED)}
        expected = expected | {"scored": kept}
    if "summary" in expected:
        expected = expected | {"summary": in_today_s_words(expected["summary"])}
    assert_includes(answers(opened(path), path, tmp_path), expected, name)

    again = tmp_path / path.name
    opened(path).save(again)
    assert_includes(answers(opened(again), again, tmp_path), expected, f"{name}, saved again")
