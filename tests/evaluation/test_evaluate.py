import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.stats import binomtest
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import farm
from farm import FarmError, evaluate
from farm.cli.main import main
from farm.evaluation.result import score_text
from farm.models.risk_scale import group_of, thirds
from farm.registry import CLASSIFIERS, SELECTORS
from farm.schema.inference import typed
from farm.schema.leakage import giveaways
from farm.study import Study


@pytest.fixture(scope="module")
def wisconsin():
    return evaluate(
        farm.load_dataset("wisconsin"),
        ignore="sample id",
        classifiers=["logistic", "tree", "majority"],
    )


def noise(rows, columns, seed=0):
    values = np.random.default_rng(seed).normal(size=(rows, columns))
    return pd.DataFrame(values).add_prefix("x").assign(y=np.arange(rows) % 2)


def test_predictions_are_scikit_learn_s_on_the_same_folds(wisconsin):
    table = farm.load_dataset("wisconsin")
    twin = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), LogisticRegression())
    X, folds = (
        table.drop(columns=["sample id", "diagnosis"]),
        StratifiedKFold(10, shuffle=True, random_state=0),
    )
    expected = cross_val_predict(twin, X, table["diagnosis"], cv=folds, method="predict_proba")
    found = wisconsin.predictions().sort_values("row")["p(malignant)"]
    np.testing.assert_allclose(found, expected[:, 1], atol=1e-6)


def test_scores_are_scikit_learn_s(wisconsin):
    rows, scores = wisconsin.predictions("tree"), wisconsin.to_frame().iloc[1]
    actual, said, p = (
        rows["actual"] == "malignant",
        rows["predicted"] == "malignant",
        rows["p(malignant)"],
    )
    by_fold = [
        metrics.roc_auc_score(actual[own], p[own]) for own in rows.groupby("fold").indices.values()
    ]
    expected = {
        "accuracy": metrics.accuracy_score(actual, said),
        "sensitivity": metrics.recall_score(actual, said),
        "specificity": metrics.recall_score(~actual, ~said),
        "precision": metrics.precision_score(actual, said),
        "f1": metrics.f1_score(actual, said),
        "auc": np.mean(by_fold),
        "brier": metrics.brier_score_loss(actual, p),
    }
    assert scores[list(expected)].to_dict() == pytest.approx(expected)
    # Intervals allow half as much variance again for refitting, as if from two thirds of the rows.
    right, size = (round(n * 2 / 3) for n in ((actual == said).sum(), len(rows)))
    wilson = binomtest(right, size).proportion_ci(method="wilson")
    assert scores[["accuracy_low", "accuracy_high"]].tolist() == pytest.approx([*wilson], abs=1e-3)
    assert (wisconsin.confusion("tree").to_numpy() == metrics.confusion_matrix(actual, said)).all()
    curve = wisconsin.roc("tree")
    assert metrics.auc(curve.iloc[:, 0], curve.iloc[:, 1]) == pytest.approx(
        metrics.roc_auc_score(actual, p)
    )
    bins = wisconsin.calibration("tree")
    assert bins["observed"] @ bins["rows"] == pytest.approx(actual.sum())
    assert wisconsin.fold_scores().query("model == 'tree'")["auc"].tolist() == pytest.approx(
        by_fold
    )


def test_more_classes_are_averaged():
    result = evaluate(farm.simulate_patients(), classifiers="logistic", folds=3)
    rows, scores = result.predictions(), result.to_frame().iloc[0]
    assert result.positive is None
    expected = metrics.precision_recall_fscore_support(
        rows["actual"], rows["predicted"], average="macro"
    )
    assert scores[["precision", "sensitivity", "f1"]].tolist() == pytest.approx(expected[:3])


def test_the_auc_s_interval_is_as_wide_as_the_bootstrap_s():
    table = noise(400, 1).assign(x0=lambda t: t["x0"] + t["y"])
    result = evaluate(table, "y", classifiers="logistic", holdout=0.5)
    rows, scores = result.predictions(), result.to_frame().iloc[0]
    resamples = (rows.sample(frac=1, replace=True, random_state=seed) for seed in range(200))
    spread = np.std([metrics.roc_auc_score(r["actual"], r["p(1)"]) for r in resamples])
    assert scores["auc_high"] - scores["auc_low"] == pytest.approx(2 * 1.96 * spread, rel=0.15)


def test_repeats_add_no_patients(wisconsin):
    repeated = evaluate(
        farm.load_dataset("wisconsin"), ignore="sample id", classifiers="majority", repeats=3
    )
    assert repeated.confusion().to_numpy().sum() == 3 * 699
    once = wisconsin.to_frame().iloc[2]["accuracy_low"]
    assert repeated.to_frame().iloc[0]["accuracy_low"] == pytest.approx(once)


def test_paired_comparisons(wisconsin):
    pairs = wisconsin.comparisons().set_index(["model", "against"])
    assert pairs.loc[("logistic", "majority"), "p_adjusted"] < 1e-6
    twins = {"a": "logistic", "b": LogisticRegression()}
    same = evaluate(noise(60, 2), "y", classifiers=twins, folds=3).comparisons("auc").iloc[0]
    assert (same["difference"], same["p"]) == (0, 1)


def test_shuffled_labels_score_at_chance_for_every_selector():
    names = [name for name in SELECTORS if name != "genetic-network"]
    options = {"classifiers": "logistic", "n_features": 5, "folds": 2}
    result = evaluate(noise(100, 1000), "y", selectors=names, **options)
    assert result.to_frame()["accuracy"].between(0.35, 0.65).all()


def test_shuffled_labels_score_at_chance_for_every_classifier():
    evolved = farm.EvolvedNetworkClassifier(population_size=30, n_generations=20)
    names = [name for name in CLASSIFIERS if not name.startswith("evolved")]
    result = evaluate(noise(100, 60), "y", classifiers=[*names, evolved], folds=2)
    assert result.to_frame()["accuracy"].between(0.35, 0.65).all()


@pytest.mark.parametrize(("patients", "holdout"), [(100, None), (100, 0.5), (2100, None)])
def test_a_patient_s_rows_stay_together(patients, holdout):
    table = pd.concat([noise(patients, 3).assign(patient=range(patients))] * 3, ignore_index=True)
    options = {
        "classifiers": KNeighborsClassifier(1),
        **({"holdout": holdout} if holdout else {"folds": 3}),
    }
    assert evaluate(table, "y", ignore="patient", **options).to_frame()["accuracy"][0] > 0.85
    grouped = evaluate(table, "y", group="patient", **options)
    assert evaluate(table, "y", **options).to_frame().equals(grouped.to_frame())
    assert grouped.to_frame()["accuracy"][0] < 0.65
    rows = grouped.predictions()
    assert (rows.groupby([rows["row"] % patients, "fold"]).size() == 3).all()


def test_a_pipeline_that_picks_columns_by_name_gets_the_raw_table():
    own = make_pipeline(make_column_transformer((OneHotEncoder(), ["breast"])), RidgeClassifier())
    assert (
        len(evaluate(farm.load_dataset("ljubljana"), classifiers=own, folds=2).predictions()) == 286
    )


def test_any_estimator_runs_on_a_raw_table():
    table = farm.load_dataset("ljubljana")
    result = evaluate(
        table,
        selectors=[None, "rules", SelectKBest(k=2)],
        classifiers=[RidgeClassifier(), "fuzzy"],
        n_features=2,
        categorical=["age"],
        folds=3,
    )
    assert len(result.models) == 6 and "SelectKBest + fuzzy" in result.models
    picks = result.picks().groupby("selector")["share"].sum()
    assert picks["rules"] == pytest.approx(2)
    assert set(result.picks()["feature"]) <= set(table) - {"outcome"}


@pytest.mark.parametrize(
    ("labels", "given", "positive"),
    [
        (["B", "M", "M"], None, "M"),
        ([2, 4, 4], None, 4),
        (["u", "v", "v"], None, "u"),
        ([2, 4, 4], "2", 2),
    ],
)
def test_the_positive_class_is_named(labels, given, positive):
    table = noise(30, 1).assign(y=labels * 10)
    result = evaluate(table, "y", classifiers="majority", positive=given)
    assert result.positive == positive
    assert f"positive class is {positive!r}" in result.summary()


@pytest.mark.parametrize("dtype", [float, "Int64", "boolean", "category"])
def test_rows_without_a_class_are_left_out(dtype, caplog):
    table = noise(30, 1).assign(y=pd.array([0, 1, None] * 10, dtype))
    assert len(evaluate(table, "y", classifiers="majority").predictions()) == 20
    assert evaluate(table, "y", classifiers="tree").confusion().to_numpy().sum() == 20
    assert "10 rows that have no 'y'" in caplog.text


def test_giveaways_are_pointed_out_and_measurements_are_not():
    table = farm.load_dataset("wdbc").sort_values("diagnosis")
    sick = table["diagnosis"] == "malignant"
    table["<vital>"] = np.where(sick, np.where(table.index % 2, "of disease", "other"), "living")
    table["months"] = table["mean texture"].where(sick)
    table["nearly"] = sick ^ (table.index < 5)
    table["constant"] = 1
    assert giveaways(typed(table, Study(target="diagnosis", use=["months", "<vital>"]))) == [
        "<vital>",
        "months",
        "nearly",
    ]
    assert giveaways(typed(table[355:360], Study(target="diagnosis"))) == []
    page = evaluate(table, use=["<vital>"], classifiers={"<img>": "majority"})._repr_html_()
    assert "&lt;vital&gt;" in page and "&lt;img&gt;" in page and "<img>" not in page


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"classifiers": "logistc"}, "Did you mean 'logistic'"),
        ({"selectors": LogisticRegression()}, "no scikit-learn selector"),
        ({"folds": 1}, "at least 2"),
        ({"folds": 40}, "at most 15"),
        ({"holdout": 1}, "below 1"),
        ({"holdout": 0.999}, "no training row"),
        ({"positive": "yes"}, "no class 'yes'"),
        ({"group": "y"}, "cannot be the group"),
        ({"ignore": ["x0"]}, "No column is left"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(FarmError, match=message):
        evaluate(noise(30, 1), "y", **options)


def test_risk_groups_order_held_out_rows_and_find_nothing_in_noise():
    groups = farm.risk_groups(farm.load_dataset("mammographic"), folds=3).to_frame()
    assert groups["rows"].sum() == 830 and groups["events"].sum() == 403
    assert (groups["high"][:2].to_numpy() < groups["low"][1:].to_numpy()).all()
    rates = farm.risk_groups(noise(300, 40), "y", folds=3).to_frame().query("rows > 30")["rate"]
    assert len(rates) and rates.between(0.35, 0.65).all()


@pytest.mark.parametrize(
    ("values", "groups"),
    [(range(6), [0, 0, 1, 1, 2, 2]), ([1, 1, 1, 2], [0, 0, 0, 2]), ([1, 1], [1, 1])],
)
def test_thirds_keep_ties_together(values, groups):
    probabilities = np.array(values) / 10
    assert group_of(probabilities, thirds(probabilities)).tolist() == groups


def test_the_command(tmp_path):
    files = ["-o", str(tmp_path / "scores.csv"), "--predictions", str(tmp_path / "rows.csv")]
    arguments = ["evaluate", "haberman", "--folds", "3", "--selector", "none,entropy", *files]
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert "'died'" in result.stdout and "Picked by entropy" in result.stdout
    assert len(pd.read_csv(tmp_path / "scores.csv")) == 8
    assert set(pd.read_csv(tmp_path / "rows.csv")["row"]) == set(range(1, 307))


def test_a_score_that_rounds_to_zero_has_no_minus():
    assert score_text(-0.001, "calibration_intercept") == "0.00"
