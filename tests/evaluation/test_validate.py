import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from support import run, seeded

import farm
from farm.cli.main import main

RENAME, RECODE = {"Age": "age", "G": "grade", "Status": "died"}, {"grade": {"low": 1, "high": 3}}


def cohort(seed, n_rows=1500, grade_matters=1.0, older=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {"age": random.normal(60 + older, 10, n_rows), "grade": random.choice([1, 3], n_rows)}
    )
    odds = (table["age"] - 70) / 10 + grade_matters * (table["grade"] == 3)
    return table.assign(died=np.where(random.random(n_rows) < expit(odds), "yes", "no"))


def theirs(table):
    table = table.assign(grade=table["grade"].map({1: "low", 3: "high"}))
    return table.rename(columns={ours: name for name, ours in RENAME.items()})


RULES = farm.mine(cohort(0), "died", max_length=2)
MODEL = farm.FuzzyRuleClassifier().fit(cohort(0), cohort(0)["died"])


def test_only_what_holds_in_the_cohort_replicates():
    new = cohort(1, grade_matters=0, older=8)
    result = farm.validate(RULES, theirs(new), rename=RENAME, recode=RECODE)
    frame = result.to_frame()
    assert frame["validation_confidence"].equals(RULES.score(new)["confidence"])
    found = frame[frame["finding"]]
    assert found["replicates"].equals(found["antecedent"].str.startswith("age"))
    assert not found["replicates"].all()
    assert result.shifts.set_index("column")["differs"].to_dict() == {"age": True, "grade": False}
    assert result.shifts["difference"][0] == pytest.approx(0.8, abs=0.1)


def test_a_model_gets_discrimination_and_calibration():
    new = cohort(2, grade_matters=2.5)
    scores = farm.validate(MODEL, theirs(new), rename=RENAME, recode=RECODE).to_frame().iloc[0]
    risks, died = MODEL.predict_proba(new)[:, 1], new["died"] == "yes"
    assert scores["auc"] == pytest.approx(roc_auc_score(died, risks))
    slope = LogisticRegression(C=1e9, tol=1e-9).fit(logit(risks)[:, None], died).coef_[0, 0]
    assert scores["calibration_slope"] == pytest.approx(slope, abs=1e-3)
    assert expit(logit(risks) + scores["calibration_intercept"]).mean() == pytest.approx(
        died.mean()
    )
    assert scores["calibration_intercept_low"] > 0.3


@pytest.mark.parametrize("saved", [RULES, MODEL], ids=["rules", "model"])
def test_other_labels_or_names_are_refused_and_not_taken_as_missing(saved):
    with pytest.raises(farm.FarmError, match=r"'grade' has .*--recode"):
        farm.validate(saved, theirs(cohort(1)), rename=RENAME)
    with pytest.raises(farm.FarmError, match=r"lacks .*--rename"):
        farm.validate(saved, theirs(cohort(1)))
    with pytest.raises(farm.FarmError, match="'died' has 'Dead'"):
        farm.validate(saved, cohort(1).replace("yes", "Dead"))


def test_a_column_that_the_cohort_lacks(caplog):
    new = cohort(1).drop(columns="grade")
    assert farm.validate(RULES, new).discovery.columns == ["age"]
    assert "1 of them findings" in caplog.text
    with pytest.raises(farm.FarmError, match="--ignore"):
        farm.validate(MODEL, new)
    assert farm.validate(MODEL, new, ignore=["grade"]).to_frame()["auc"][0] > 0.7


def test_measurements_go_into_the_bands_that_discovery_recorded():
    def banded(table):
        return table.assign(
            age=pd.cut(table["age"], [0, 50, 70, 200], labels=["<=50", "50-70", ">70"]).astype(str)
        )

    rules, new = farm.mine(banded(cohort(0)), "died"), cohort(1).round()
    pd.testing.assert_frame_equal(
        farm.validate(rules, new).to_frame(), farm.validate(rules, banded(new)).to_frame()
    )


def test_the_command_with_a_time(tmp_path):
    table, new = farm.load_dataset("gbsg2"), tmp_path / "new.csv"
    table[:400].to_csv(tmp_path / "old.csv", index=False)
    table[400:].replace({"status": {"event": "1:DEAD"}}).rename(columns={"days": "t"}).to_csv(
        new, index=False
    )
    mapping = "--rename", "t=days", "--recode", "status=1:DEAD::event"
    for command, words in ("mine", "validation "), ("train", "concordance"):
        saved = tmp_path / f"{command}.json"
        run(command, tmp_path / "old.csv", "--target", "status", "--time", "days", "-o", saved)
        assert (
            words
            in run(
                "validate",
                saved,
                new,
                *mapping,
                "--plot",
                tmp_path / "v.svg",
                "-o",
                tmp_path / "v.csv",
            ).stdout
        )
        assert "is the input" in run("validate", saved, new, *mapping, "-o", new, status=1).stderr
        with pytest.raises(farm.FarmError, match="one unit"):
            farm.validate(saved, table.assign(days=table["days"] / 30))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")
    cohort(1, 60).to_csv(folder / "t.csv", index=False)
    RULES.save(folder / "r.json")
    return folder


@pytest.mark.parametrize("option", ["--cuts", "--ordered", "--rename", "--recode"])
@seeded
@given(
    st.lists(
        st.sampled_from(
            [*'=,:" 13', "age", "grade", "died", "age=", "grade=", "nan", "1e999", "-", "yes"]
        ),
        max_size=7,
    )
)
def test_no_option_text_gives_a_traceback(files, option, parts):
    command = (
        ["inspect"] if option in ("--cuts", "--ordered") else ["validate", str(files / "r.json")]
    )
    result = CliRunner().invoke(
        main, [*command, str(files / "t.csv"), option, "".join(parts)], catch_exceptions=False
    )
    assert result.exit_code == 0 or "Error: " in result.stderr
