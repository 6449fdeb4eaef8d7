import copy
import json
import random
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import farm
from farm import FarmError
from farm.cli.main import main
from farm.models.model_file import load_predictor, save_model
from farm.models.presentation import explanation_document

ROUNDS = 150
JUNK = [
    None,
    True,
    -1,
    0,
    2,
    1e308,
    -1e308,
    10**400,
    float("nan"),
    "",
    "x",
    [],
    {},
    [[]],
    [1, 1],
    {"a": 1},
]


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def table():
    return farm.load_dataset("ljubljana")


@pytest.fixture(scope="module", params=["fuzzy", "mamdani", "evolved"])
def saved(request, table, tmp_path_factory):
    classifier = request.param
    if classifier == "evolved":
        classifier = farm.EvolvedNetworkClassifier(population_size=20, n_generations=5)
    groups = farm.risk_groups(table, classifier=classifier, folds=2)
    groups.save(path := tmp_path_factory.mktemp("models") / "model.json")
    return groups, path


def test_a_loaded_model_predicts_the_same(saved, table):
    groups, path = saved
    assert (farm.load_model(path).predict_proba(table) == groups.model.predict_proba(table)).all()
    predictions = load_predictor(path).predict(table)
    assert (predictions["predicted"] == groups.model.predict(table)).all()
    assert predictions["risk group"].equals(groups.predict(table)["risk group"])


def test_a_new_process_predicts_the_same_without_scikit_learn(table, tmp_path):
    model = farm.FuzzyRuleClassifier().fit(table, table["outcome"])
    model.save(tmp_path / "model.json")
    code = (
        "import sys; from farm.cli.main import main; main(standalone_mode=False);"
        "assert 'sklearn' not in sys.modules"
    )
    command = [
        sys.executable,
        "-c",
        code,
        "predict",
        "model.json",
        "ljubljana",
        "-o",
        "out.parquet",
    ]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    found = pd.read_parquet(tmp_path / "out.parquet").filter(like="p(").to_numpy()
    assert (found == model.predict_proba(table)).all()


@pytest.mark.parametrize("labels", [[3, 7], [False, True], ["1", "=2"], [1.0, 2.0]])
def test_labels_keep_their_kind(labels, tmp_path):
    X, y = np.r_[0:10, 20:30][:, np.newaxis], np.repeat(labels, 10)
    farm.FuzzyRuleClassifier().fit(X, y).save(tmp_path / "model.json")
    found = farm.load_model(tmp_path / "model.json").predict(X).tolist()
    assert list(map(repr, found)) == list(map(repr, y.tolist()))


def places(node):
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    for key in keys:
        yield node, key
        yield from places(node[key])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_damaged_file_gives_a_clear_error_or_sound_probabilities(saved, table, tmp_path):
    original, chance, refused = json.loads(saved[1].read_text()), random.Random(0), 0
    rows, path = table[:3], tmp_path / "damaged.json"
    for _ in range(ROUNDS):
        content = copy.deepcopy(original)
        node, key = chance.choice(list(places(content)))
        if chance.random() < 0.2:
            del node[key]
        else:
            node[key] = chance.choice(JUNK)
        text = json.dumps(content)
        path.write_text(text if chance.random() < 0.95 else text[: chance.randrange(len(text))])
        try:
            predictor = load_predictor(path)
            predictions = predictor.predict(rows)
            np.testing.assert_allclose(predictions.filter(like="p(").sum(axis=1), 1)
            farm.load_model(path).predict(rows)
            explanation_document(predictor, predictions, rows[:1])
        except FarmError:
            refused += 1
    assert refused > ROUNDS / 2


def test_only_known_models_are_saved_or_loaded(tmp_path):
    with pytest.raises(FarmError, match="cannot be saved"):
        save_model(object(), tmp_path / "model.json")
    (path := tmp_path / "model.json").write_text(
        '{"format": "farm-model", "version": 1, "model": "os:system"}'
    )
    with pytest.raises(FarmError, match="The model cannot be"):
        farm.load_model(path)


def test_train_then_explain(tmp_path):
    model, output = tmp_path / "model.json", tmp_path / "why.csv"
    assert "THEN diagnosis is" in run("train", "wisconsin", "-o", model).stdout
    shown = run("predict", model, "wisconsin", "--explain", "-o", output)
    assert "sample id 1000025, predicted benign" in shown.stdout
    lines = pd.read_csv(output)
    scores = lines.pivot_table("contribution", "row", "class", "sum")
    expected = lines.groupby("row")["p(malignant)"].first()
    np.testing.assert_allclose(1 / (1 + np.exp(scores["benign"] - scores["malignant"])), expected)


def test_train_takes_the_terms_that_inspect_saved(tmp_path):
    run("inspect", "wisconsin", "--n-terms", 2, "-o", terms := tmp_path / "terms.json")
    shown = run("train", "wisconsin", "--classifier", "mamdani", "--vocabulary", terms)
    assert "is High" in shown.stdout and "Medium" not in shown.stdout


def test_the_commands_refuse_clearly_and_keep_their_inputs(tmp_path):
    model, data = tmp_path / "model.json", tmp_path / "data.csv"
    run("train", "wdbc", "-o", model)
    farm.load_dataset("haberman").to_csv(data, index=False)
    before = data.read_bytes()
    for arguments, message in [
        (("predict", model, data), "columns that this table lacks"),
        (("predict", model, data, "-o", data), "is the input"),
        (("predict", data, data), "not a valid model file"),
        (("train", data), "--target"),
        (("train", "wdbc", "--target", "mean area", "--classifier", "mamdani"), "a quantity"),
        (("train", "wdbc", "--order", "a,b"), "does not apply"),
        (("train", "wdbc", "--positive", "benign"), "needs time"),
        (("train", "wdbc", "-o", data), ".json"),
    ]:
        result = run(*arguments)
        assert result.exit_code and message in result.stderr, result.stderr
    assert data.read_bytes() == before
