"""The page of a quantity, against the library."""

import pytest

import farm


def test_the_page_has_the_findings_a_model_and_another_cohort(written, followed):
    table = followed.drop(columns="state")
    text = written(table[:600], "months", validate=table[600:])
    found = farm.mine(table[:600], "months").findings()
    assert found.outcome.rate_text(found.reported()[0]) in text
    assert "of the variance" in text and "It replicates" in text
    assert not [word for word in ("Brier", "coin toss", "predicted risk") if word in text]
    assert not [value for value in table["months"].nlargest(4) if str(value) in text]


def test_a_typed_patient_gets_the_librarys_value(visit, undrawn, followed):
    X = followed[["Age", "size"]].assign(other=followed["months"])
    y = (100 * X["Age"] + 900.5 * (X["size"] > 30) + 5 * X.pop("other")).rename("cost")
    page, model = visit(undrawn(X.assign(cost=y), "cost")), farm.FuzzyRuleRegressor().fit(X, y)
    for name in X:
        page.fill(f"[data-column={name}]", str(X[name][7]))
    [expected] = model.predict(X[7:8])
    assert float(page.get_attribute("[data-risk]", "data-risk")) == pytest.approx(expected)
    assert page.inner_text("#risk .big") == model.rules_.outcome.level_text(expected)
    first = farm.mine(X.assign(cost=y), "cost")
    assert f"median {first.outcome.level_text(first['median'][0])}" in page.inner_text(
        "#rule-detail"
    )
