"""A table's meaning is decided once, and every new table is read by it."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from support import itemset_supports, rule_values, run

import farm

N = 200
RANDOM = np.random.default_rng(0)
SIZES = RANDOM.integers(5, 100, N)
SICK = np.where(SIZES + RANDOM.normal(0, 8, N) > 50, "yes", "no")


@pytest.fixture
def predicted(tmp_path):
    """Train by the command on one column, and give the risks of new cells."""

    def predict(cells, new, *options, y=SICK, sep=",", status=0):
        files = [tmp_path / name for name in ("old.csv", "new.csv", "model.json", "out.csv")]
        pd.DataFrame({"x": cells, "sick": y}).to_csv(files[0], index=False, sep=sep)
        pd.DataFrame({"x": new, "sick": "yes"}).to_csv(files[1], index=False, sep=sep)
        run("train", files[0], "--target", "sick", "-o", files[2], "--header", *options)
        result = run("predict", files[2], files[1], "-o", files[3], "--header", status=status)
        return result.stderr if status else pd.read_csv(files[3])["p(yes)"].tolist()

    return predict


def fitted(cells, y=SICK, kind=farm.FuzzyRuleClassifier):
    return kind().fit(pd.DataFrame({"x": cells}), y)


def risks(model, cells):
    return model.predict_proba(pd.DataFrame({"x": cells}))[:, 1].tolist()


@pytest.fixture(scope="module")
def half_labelled():
    """Rows without an outcome lack their other values too, as in a cohort that joined late."""
    random = np.random.default_rng(1)
    table = pd.DataFrame(
        {
            "side": random.choice(["left", "right"], 400),
            "age": random.normal(60, 10, 400),
            "outcome": random.choice(["alive", "dead"], 400),
        }
    )
    table.loc[250:, ["side", "outcome"]] = None
    return table


def test_rows_without_an_outcome_are_left_out_of_everything(half_labelled, caplog, tmp_path):
    rules, known = farm.mine(half_labelled, "outcome"), half_labelled[:250]
    assert "Left out 150 rows that have no 'outcome'" in caplog.text
    assert rules.to_frame().equals(farm.mine(known, "outcome").to_frame())
    assert len(rules) and rules.measure("p_adjusted").min() > 0.05
    assert rules.score(half_labelled).to_frame().equals(rules.score(known).to_frame())
    assert len(rules.firing(half_labelled)) == 400
    options = {"min_confidence": 0.4, "rounds": 1, "timing": False}
    compared = [farm.compare(t, "outcome", **options).to_frame() for t in (half_labelled, known)]
    assert compared[0].equals(compared[1])
    farm.write_report(half_labelled, tmp_path / "page.html", "outcome", folds=2)
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "Nothing stands out" in page and "analysed 250 cases" in page
    models = [farm.FuzzyRuleClassifier().fit(t, t["outcome"]) for t in (half_labelled, known)]
    assert models[0].to_json() == models[1].to_json()
    assert models[0].score(half_labelled, half_labelled["outcome"]) == models[0].score(
        known, known["outcome"]
    )


@pytest.mark.parametrize("blank", [None, "-", "?"])
def test_unknown_outcomes_are_left_out_of_a_stream_too(half_labelled, tmp_path, blank):
    table = pd.concat([half_labelled.fillna({"outcome": blank or np.nan})] * 30, ignore_index=True)
    table.to_csv(tmp_path / "data.csv", index=False)
    expected = farm.mine(pd.concat([half_labelled[:250]] * 30), "outcome")
    for data in table, tmp_path / "data.csv", dd.from_pandas(table.sort_values("outcome"), 4):
        found = farm.mine(data, "outcome", memory="1MB")
        assert found.n_rows == 7500
        assert rule_values(found) == pytest.approx(rule_values(expected), abs=1e-5)


@pytest.mark.parametrize(
    ("cells", "new", "unit"),
    [([f"{s} mm" for s in SIZES], "7 cm", "cm"), (SIZES / 100, "30%", "%")],
)
def test_another_unit_is_refused_by_name(predicted, cells, new, unit, tmp_path):
    assert repr(unit) in predicted(cells, [new], status=1)
    model = farm.load_model(tmp_path / "model.json")
    rules = farm.mine(farm.read_table(tmp_path / "old.csv"), "sick")
    rules.save(tmp_path / "rules.json")
    for use in model.predict, farm.Rules.load(tmp_path / "rules.json").firing, rules.score:
        for table in (
            farm.read_table(tmp_path / "new.csv"),
            pd.DataFrame({"x": [new], "sick": "no"}),
        ):
            with pytest.raises(farm.FarmError, match=repr(unit)):
                use(table)


def test_the_same_unit_or_none_is_taken(predicted):
    cells = [f"{size} mm" for size in SIZES]
    assert (
        predicted(cells, ["70mm", "7 MM"]) == predicted(cells, [70, 7]) == predicted(SIZES, [70, 7])
    )


def test_a_code_for_missing_is_remembered(predicted):
    cells = np.where(np.arange(N) % 9, SIZES, -999)
    coded, blank, small = predicted(cells, [-999, None, 5], "--missing=-999")
    assert coded == blank > small


@pytest.mark.parametrize(
    "labels", [["5 mg", "placebo", "10 mg"], ["1.10", "1.1", "x"], ["-", "+", "x"]]
)
def test_a_row_gets_the_same_answer_alone(predicted, labels):
    cells = np.array(labels)[np.digitize(SIZES, [35, 60])]
    together = predicted(cells, labels)
    assert len(set(together)) == 3
    assert [predicted(cells, [label])[0] for label in labels] == together
    assert [risks(fitted(cells), [label])[0] for label in labels] == pytest.approx(together)


def test_a_label_that_was_read_as_a_number_is_matched_or_refused(saved):
    model = fitted(np.where(SIZES > 50, "5 mg", "placebo"))
    assert model.predict(farm.read_table(saved("x,n\n5 mg,1\n"))) == ["yes"]
    model, path = (
        fitted(np.array(["1.1", "x", "1.10"])[np.digitize(SIZES, [35, 60])]),
        saved("x,n\n1.10,1\n"),
    )
    with pytest.raises(farm.FarmError, match="could be the label"):
        model.predict(farm.read_table(path))
    assert model.predict(farm.read_table(path, schema=model.schema_)) == ["yes"]


@pytest.mark.parametrize("sep", [";", "\t"])
def test_the_decimal_mark_is_the_training_tables_unless_the_file_shows_its_own(predicted, sep):
    cells = [f"{size * 100},5" for size in SIZES]
    assert predicted(cells, ["7.000", "12"], sep=sep) == predicted(cells, [7000, 12], sep=sep)
    assert predicted(cells, ["7.000", "1.5"], sep=sep) == predicted(cells, [7, 2], sep=sep)
    assert risks(fitted(cells), ["7.000"]) == risks(fitted(cells), [7000])


def test_a_lone_range_that_became_a_date(predicted):
    cells = np.array(["0-2", "3-5", "9-11", "12-14"])[SIZES // 25]
    assert predicted(cells, ["09-Nov"]) == predicted(cells, ["9-11"]) != predicted(cells, ["0-2"])


def test_one_is_true(predicted):
    assert predicted(SIZES > 50, [1, 0]) == predicted(SIZES > 50, [True, False])
    assert risks(fitted(SIZES > 50), [1.0, 0.0]) == risks(fitted(1 * (SIZES > 50)), [True, False])
    assert risks(fitted(SIZES > 50), [1])[0] > 0.8


@pytest.mark.parametrize("kind", [farm.FuzzyRuleClassifier, farm.EvolvedNetworkClassifier])
def test_a_value_far_outside_training_is_named(kind, caplog, tmp_path):
    fitted(SIZES, kind=kind).save(tmp_path / "model.json")
    model = farm.load_model(tmp_path / "model.json")
    risks(model, [SIZES.min() - 1, SIZES.max() + 1])
    assert not caplog.text
    risks(model, [50, 600])
    assert "600 in row 2" in caplog.text


@pytest.mark.parametrize("trained", [[0, 1, 2], [2, 0, 1]])
@pytest.mark.parametrize("given", [[0, 1, 2], [2, 1, 0], [1, 0, 2]])
def test_integer_labels_are_matched_by_label(trained, given):
    X = pd.DataFrame(np.c_[SIZES, RANDOM.normal(size=(N, 2))])
    model = farm.FuzzyRuleClassifier().fit(X[trained], SICK)
    assert (model.predict_proba(X[given]) == model.predict_proba(X[trained])).all()


@pytest.mark.parametrize(
    "change",
    [
        lambda t: pd.concat([t[:100], t[100:].copy().pipe(pd.DataFrame).astype({"time": float})]),
        lambda t: pd.concat([t, pd.DataFrame({"extra": range(len(t))})], axis=1),
        lambda t: t.merge(pd.DataFrame({"outcome": t["outcome"].unique()})),
        lambda t: t.rename(columns={"time": "TIME"}),
        lambda t: t.rename(columns={"time": "time zzz"}),
        lambda t: dd.from_pandas(t, 3),
    ],
)
def test_a_follow_up_time_stays_out_whatever_pandas_does(change):
    table = change(farm.load_dataset("wpbc"))
    used = [farm.mine(table, "outcome").vocabulary]
    if isinstance(table, pd.DataFrame):
        used.append(farm.FuzzyRuleClassifier().fit(table, table["outcome"]).vocabulary_)
    assert not [name for own in used for name in own.columns if "time" in name.lower()]


def test_a_declared_column_stays_out_under_any_new_name():
    table = farm.load_dataset("mammographic").rename(columns={"BI-RADS": "score"})
    assert "score" in farm.mine(table).vocabulary.left_out


@pytest.fixture(scope="module")
def degrees():
    return farm.Fuzzifier().fit_transform(farm.load_dataset("haberman"))


def test_terms_of_a_column_never_combine_beside_dummies(degrees):
    dummies = pd.DataFrame(
        {"she is old": np.arange(306) % 3 > 0, "she is tall": np.arange(306) % 4 > 0}
    )
    found = itemset_supports(farm.frequent_itemsets(degrees.join(dummies), 0.01, max_length=2))
    pairs = [{item.split(" is ")[0] for item in itemset} for itemset in found if len(itemset) == 2]
    assert [pair for pair in pairs if len(pair) == 1] == [{"she"}]


@pytest.mark.parametrize("target", [None, "survival"])
def test_mine_takes_degrees_as_degrees(degrees, target, tmp_path):
    settings = {"min_support": 0.05, "min_confidence": 0.5}
    expected = farm.mine(farm.load_dataset("haberman"), target, **settings)
    degrees.to_csv(tmp_path / "degrees.csv", index=False)
    for data in degrees, tmp_path / "degrees.csv", dd.from_pandas(degrees, 2):
        rules = farm.mine(data, target, **settings)
        assert rule_values(rules) == pytest.approx(rule_values(expected))
    rules.save(tmp_path / "rules.json")
    loaded = farm.Rules.load(tmp_path / "rules.json")
    assert loaded.firing(degrees) == pytest.approx(expected.firing(degrees))
    assert rule_values(loaded.score(degrees)) == pytest.approx(rule_values(expected))


def test_rules_from_degrees_and_dummies_load_and_fire(degrees, tmp_path):
    frame = degrees.assign(odd=np.arange(306) % 2)
    rules = farm.association_rules(farm.frequent_itemsets(frame, 0.1), 0.4)
    rules.save(tmp_path / "rules.json")
    fired = farm.Rules.load(tmp_path / "rules.json").firing(frame)
    assert fired.mean(axis=0) == pytest.approx(rules.measure("coverage"), abs=1e-6)


def test_every_way_in_gives_one_schema(tmp_path):
    random, n = np.random.default_rng(0), 60_000
    table = pd.DataFrame(
        {
            "drug": np.where(
                random.random(n) < 0.008, [f"d{k}" for k in random.integers(30, size=n)], None
            ),
            "level": np.where(
                random.random(n) < 0.001, "<0.1", random.lognormal(size=n).round(5).astype(str)
            ),
            "site": pd.Categorical(random.integers(1, 6, n)),
            "late": np.r_[np.zeros(n - 2), 1, 2],
        }
    )
    table.to_parquet(path := tmp_path / "data.parquet", row_group_size=7_000)
    expected = farm.mine(table, max_length=2).vocabulary
    assert [v.role for v in expected.variables] == [
        "categorical",
        "range",
        "categorical",
        "numeric",
    ]
    for data, memory in (path, "1GB"), (path, "1MB"), (dd.from_pandas(table, 7), None):
        found = farm.mine(data, max_length=2, memory=memory).vocabulary
        assert (found.items, [v.role for v in found.variables]) == (
            expected.items,
            [v.role for v in expected.variables],
        )
        assert found["level"].centres == pytest.approx(expected["level"].centres, rel=0.01)


def test_a_column_has_one_role_in_every_fold():
    ward = np.arange(126) % 60
    table = pd.DataFrame({"ward": [f"w{k}" for k in ward], "x": SIZES[:126], "y": ward % 2})
    seen = []

    class Watched(farm.FuzzyRuleClassifier):
        def fit(self, X, y):
            seen.append(super().fit(X, y).schema_["ward"].role)
            return self

    tuned = GridSearchCV(Watched(), {"max_rules": [2]}, cv=2)
    farm.evaluate(table, "y", classifiers=[Watched(), tuned], folds=3)
    assert seen == ["categorical"] * 12


def test_a_frame_is_read_as_its_csv_is(tmp_path):
    table = pd.DataFrame(
        {
            "dose": [f"{size} mg" for size in SIZES],
            "sex": np.array(["Male", "male", "Female", "Male "])[SIZES % 4],
            "level": [f"{size},5" for size in SIZES],
            "nodes": np.array(["0-2", "03-May", "6-8"])[SIZES % 3],
        }
    )
    table.to_csv(tmp_path / "data.csv", index=False)
    ours, theirs = (
        farm.Vocabulary.fit(table),
        farm.Vocabulary.fit(farm.read_table(tmp_path / "data.csv")),
    )
    assert ours == theirs and ours.schema["dose"].unit == theirs.schema["dose"].unit == "mg"
    assert ours["sex"].terms == ("Female", "Male")
    assert ours.degrees(table).sum(axis=0) == pytest.approx(4)


@pytest.mark.parametrize(
    "model",
    [
        farm.FuzzyRuleClassifier(ignore=["age"], class_weight={0: 1, 1: 2.5}),
        farm.MamdaniClassifier(categorical=["year"], order=[1, 0]),
        farm.EvolvedNetworkClassifier(ignore=["age"], population_size=10, n_generations=2),
    ],
)
def test_a_saved_model_keeps_its_options(model, tmp_path):
    X = pd.DataFrame({"x": SIZES, "age": SIZES[::-1], "year": SIZES % 3})
    model.fit(X, 1 * (SICK == "yes")).save(tmp_path / "model.json")
    assert farm.load_model(tmp_path / "model.json").get_params() == model.get_params()


def test_a_model_uses_the_users_terms(tmp_path):
    (path := tmp_path / "terms.json").write_text(
        '{"format": "farm-vocabulary", "version": 1, '
        '"columns": {"x": {"terms": {"normal": 30, "raised": 70}}}}'
    )
    model = farm.FuzzyRuleClassifier(vocabulary=path).fit(pd.DataFrame({"x": SIZES}), SICK)
    assert set(model.rules_.to_frame()["antecedent"]) <= {"x is normal", "x is raised"}
    assert len(model.rules_)
