import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from farm.models import baselines


@pytest.fixture(autouse=True)
def presorted(monkeypatch):
    monkeypatch.setattr(baselines, "FEWEST_ROWS_TO_PRESORT", 0)


@pytest.mark.parametrize(
    ("n_columns", "n_classes", "leaf", "class_weight"),
    [(1, 2, 1, None), (1, 3, 5, "balanced"), (4, 2, 150, {0: 2.3}), (4, 5, 60, "balanced")],
)
def test_the_presorted_tree_is_scikit_learn_s(n_columns, n_classes, leaf, class_weight):
    """Leaves are large where there are several columns, since small nodes have ties among them."""
    random = np.random.default_rng(n_classes)
    X, new = random.normal(size=(2, 2_000, n_columns))
    X[:, 0] = X[:, 0].round(1)
    y = ((X.sum(axis=1) + 2 * random.normal(size=len(X))) // 3 % n_classes).astype(int)
    options = {"min_samples_leaf": leaf, "class_weight": class_weight}
    ours, twin = (
        kind(**options).fit(X, y) for kind in (baselines.DecisionTree, DecisionTreeClassifier)
    )
    assert len(ours.tree_.columns) == twin.tree_.node_count > 10
    np.testing.assert_allclose(ours.predict_proba(new), twin.predict_proba(new))
    assert (ours.predict(new) == twin.predict(new)).all()


def test_constant_columns_give_the_classes_shares():
    model = baselines.DecisionTree().fit(np.ones((20, 2)), np.arange(20) < 5)
    assert model.predict_proba(np.zeros((1, 2))).tolist() == [[0.75, 0.25]]
