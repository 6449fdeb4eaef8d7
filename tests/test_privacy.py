"""What is saved gives no patient away."""

import re
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
from support import roles, run

import farm
from farm.models.score_model import Hazards
from farm.report import page

RANDOM = np.random.default_rng(0)
DOSE = np.r_[RANDOM.uniform(0, 1, 40), RANDOM.uniform(9, 10, 40), 23.4567]
X = pd.DataFrame({"dose": DOSE, "level": RANDOM.lognormal(size=81)})
RISK = X["level"].rank(pct=True) + X["dose"].rank(pct=True)
ILL = pd.Series(np.where(2 * RANDOM.random(81) < RISK, "ill", "well"), name="state")
FOLLOWED = pd.DataFrame({"died": RANDOM.random(81) < 0.7, "t": RANDOM.exponential(900 / RISK**3)})


@pytest.mark.parametrize(
    "fit",
    [
        lambda: farm.Vocabulary.fit(X),
        lambda: farm.mine(X.assign(state=ILL), "state"),
        lambda: farm.mine(X.join(FOLLOWED), "died", time="t"),
        lambda: farm.FuzzyRuleClassifier().fit(X, ILL),
        lambda: farm.MamdaniClassifier().fit(X, ILL),
        lambda: farm.FuzzyRuleSurvival().fit(X, FOLLOWED),
    ],
)
def test_no_file_holds_an_extreme_value_or_the_time_of_an_event(fit, tmp_path):
    fit().save(path := tmp_path / "saved.json")
    numbers = np.array(re.findall(r"\d+\.\d+", path.read_text("utf-8")), float)
    private = np.r_[np.sort(X, axis=0)[[0, 1, 2, 3, -4, -3, -2, -1]].ravel(), FOLLOWED["t"]]
    assert len(numbers) > 10
    assert not np.isclose(numbers[:, np.newaxis], private, rtol=1e-9, atol=0).any()


def test_a_baseline_has_five_events_between_its_times_and_breslows_risk_at_them(monkeypatch):
    model = farm.FuzzyRuleSurvival().fit(X, FOLLOWED)
    times = model.model_.hazards.times
    events, _ = np.histogram(FOLLOWED["t"][FOLLOWED["died"]], times)
    assert len(events) > 5
    assert events[:-1].min() >= 5
    assert model.model_.horizon in times
    monkeypatch.setattr(Hazards, "blurred", lambda exact, _: exact)
    breslow = farm.FuzzyRuleSurvival().fit(X, FOLLOWED).predict_survival(X, times[:-1])
    assert model.predict_survival(X, times[:-1]) == pytest.approx(breslow)


def visits(patients=30, each=8):
    random, who = np.random.default_rng(1), np.arange(patients).repeat(each)
    names = np.array([f"Zed {chr(65 + n % 26)}{chr(97 + n // 26)}" for n in range(patients)])
    table = pd.DataFrame({"bp": random.normal(130, 15, len(who)).round(), "who": names[who]})
    return table.assign(
        hiv=np.where(who % 3, "neg", "pos"), pain=random.choice(["a", "b"], len(who))
    )


@pytest.mark.parametrize(
    "typed",
    ["mine -o x.json", "train -o x.json", "inspect -o x.json", "report --folds 2 -o x.html"],
)
def test_no_repeated_name_or_address_is_saved(typed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(page, "pictures", lambda _: defaultdict(lambda: "data:,"))
    table = visits()
    table.assign(contact=table["who"].str.replace(" ", "") + "@example.org").to_csv(
        "v.csv", index=False
    )
    run(*typed.split(), "v.csv", "--target", "hiv")
    assert "Zed" not in (tmp_path / typed.split()[-1]).read_text("utf-8")


def test_what_shows_that_repeated_labels_are_patients():
    def role(name, table, **options):
        return roles(table.rename(columns={"who": name}), **options)[1]

    varying, few = visits().drop(columns="hiv"), visits(4, 60).drop(columns="hiv")
    coded = varying.assign(who=[f"K-{row // 8:03}" for row in range(240)])
    assert role("x", visits()) == role("x", coded) == role("code", coded) == "an identifier"
    assert role("Patient name", few) == role("apellidos", few) == "an identifier"
    assert role("x", few.assign(who=few["who"] + "@example.org")) == "an identifier"
    assert role("x", varying) == role("drug name", few) == "categorical"
    assert role("hospital", visits()) == role("x", visits(), use="x") == "categorical"
    assert role("x", pd.concat([visits(), visits(1, 100)])) == "categorical"
    assert "who" not in farm.FuzzyRuleClassifier().fit(varying, visits()["hiv"]).schema_.columns
