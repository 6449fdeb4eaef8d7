from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import farm
from benchmarks import ablation
from farm.fuzzy.condition import Condition
from farm.mining.candidates import fire
from farm.models.learning import Conjunctions, extensions
from farm.models.shortlist import Ramps, Shortlist, usual_degrees
from farm.outcomes.classes import Classes
from farm.stats.regression import Logistic, ScoreTest


@pytest.mark.parametrize("seed", range(3))
def test_newton_agrees_with_scikit_learn(seed):
    random = np.random.default_rng(seed)
    features, weights = random.random((4, 200)), random.random(200) + 0.5
    codes = (features[0] + random.normal(size=200) > 0.5).astype(int)
    model = Logistic.start(codes, 2, weights, ridge=0.5)
    model.add(features, np.ones(4, int))
    model.fit()
    twin = LogisticRegression(C=2, tol=1e-10).fit(features.T, codes, weights)
    np.testing.assert_allclose(model.expected.T, twin.predict_proba(features.T), atol=2e-3)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_score_test_foretells_the_gain_of_a_refit(n_classes):
    random = np.random.default_rng(0)
    codes = random.integers(n_classes, size=3000)
    old = random.normal(size=3000) + codes
    new = (old + random.normal(size=3000) + 0.15 * (codes == 1)).astype(np.float32)
    model = Logistic.start(codes, n_classes, np.ones(3000), ridge=1e-3)
    model.add(old, n_classes - 1)
    model.fit()
    before, [foretold] = model.log_likelihood(), ScoreTest(model, 1).gains(new[np.newaxis])
    model.add(new, 1)
    model.fit()
    assert foretold == pytest.approx(model.log_likelihood() - before, rel=0.15)


def test_the_miner_ranks_pairs_as_firing_them_does():
    table = farm.load_dataset("haberman")
    codes, X = (table["survival"] == "died").to_numpy(int), table.drop(columns="survival")
    terms, base = farm.Vocabulary.fit(X), Logistic.start(codes, 2, np.ones(len(X)), ridge=0.5)
    pool, test = (
        Shortlist.of(terms.read(X), base, terms, crisp=False, wide=True),
        ScoreTest(base, 1),
    )
    size = len(pool.conditions)
    pairs = np.array([(a, b) for a in range(3) for b in range(size) if pool.groups[b] != 0])
    naive = test.gains(fire(pool.degrees, pairs, "product"))
    candidates = extensions(np.arange(3)[:, np.newaxis], pool.groups)
    (conjunctions := Conjunctions(pool, 1)).use_test(test)
    found = conjunctions.best(candidates, np.zeros((2, size)), 5)
    gains = test.gains(fire(pool.degrees, found, "product"))
    np.testing.assert_allclose(np.sort(abs(gains)), np.sort(abs(naive))[-5:], rtol=1e-4)


@pytest.mark.parametrize("crisp", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_sums_by_knot_give_each_ramp_the_gain_of_its_degrees(seed, crisp):
    random = np.random.default_rng(seed)
    X = pd.DataFrame({"x": random.lognormal(size=300).round(seed)}).mask(
        random.random((300, 1)) < 0.1
    )
    codes, weights = random.integers(3, size=300), random.integers(1, 4, 300) * 1.0
    table = replace(farm.Vocabulary.fit(X).read(X), weights=weights)
    model = Logistic.start(codes, 3, weights, ridge=0.5)
    model.add(random.random(300), 1)
    model.fit()
    test, others = ScoreTest(model, 1), random.random(300, np.float32).round(1)
    ramps, rises = Ramps.of("x", table, crisp), seed % 2
    each = [Condition("x", "ramp", (1.0 - rises, 1.0 * rises), span) for span in ramps.spans]
    naive = test.gains(usual_degrees(each, table, crisp, np.float32)[0] * others)
    np.testing.assert_allclose(ramps.gains(rises, others, test), naive, atol=1e-4)


def test_a_sample_thins_only_the_large_classes():
    codes = np.repeat([0, 1, 2], [1000, 10, 500])
    assert np.bincount(codes[Classes.of_codes("y", np.arange(3), codes).sample(210)]).tolist() == [
        100,
        10,
        100,
    ]


def test_the_pairs_are_those_of_wide_conditions_on_different_columns():
    X = farm.load_dataset("ljubljana")
    base = Logistic.start(X.pop(X.attrs["target"]).factorize()[0], 2, np.ones(len(X)))
    terms = farm.Vocabulary.fit(X)
    pool = Shortlist.of(terms.read(X), base, terms, crisp=False, wide=True)
    wide, pairs = np.flatnonzero(~pool.narrow), Conjunctions(pool, 1).pairs
    naive = [[a, b] for a in wide for b in wide if a < b and pool.groups[a] != pool.groups[b]]
    assert pairs.members(np.arange(len(pairs.items))).tolist() == naive


def test_every_ablation_still_fits_the_learner():
    split = next(ablation.simulated("steps", 200, 30, None, 0))
    for name, patches in ablation.ABLATIONS.items():
        assert ablation.scored(split, patches)["auc"] > 0.6, name
