import numpy as np
import pytest

import farm


@pytest.fixture(scope="module")
def rules():
    return farm.mine(farm.load_dataset("ljubljana"), "outcome", min_support=0.05)


def test_a_filter_keeps_what_a_mask_on_the_frame_would(rules):
    frame = rules.to_frame("all")
    items = frame["antecedent"].str.split(" AND ")
    item, conclusion = items[0][0], frame["consequent"][0]
    has_age = items.map(lambda side: any(each.startswith("age is ") for each in side))
    has_item = items.map(lambda side: item in side)
    for keywords, mask in [
        ({"column": "Age"}, has_age),
        ({"item": item}, has_item),
        ({"antecedent": ["age", item]}, has_age | has_item),
        ({"consequent": conclusion.split(" is ")[1]}, frame["consequent"] == conclusion),
        ({"column": "age", "min_lift": 1.1, "item": None}, has_age & (frame["lift"] >= 1.1)),
        ({"max_length": 1}, items.map(len) == 1),
        ({"max_p_adjusted": 0.05}, frame["p_adjusted"] <= 0.05),
    ]:
        assert 0 < mask.sum() < len(rules)
        kept = rules.filter(**keywords).to_frame("all")
        assert kept.equals(frame[mask].reset_index(drop=True)), keywords


def test_items_of_baskets_may_be_numbers_and_a_bound_is_met_exactly():
    rules = farm.mine([[1, 2]] * 3 + [[2], [3], [3, 4], [4]], min_support=0.1, min_confidence=0)
    assert rules.filter(antecedent=1, min_lift=7 / 4)["consequent"].tolist() == ["2"]
    assert len(rules.filter(item=1)) == 2
    assert not len(rules.filter(min_lift=np.inf).filter(item=1))


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"column": "aeg"}, "Did you mean 'age'"),
        ({"consequent": "cured"}, "no consequent 'cured'"),
        ({"lift": 2}, "min_lift=2"),
        ({"min_lfit": 2}, "Did you mean 'lift'"),
        ({"min_lift": "2"}, "needs a number"),
    ],
)
def test_a_slip_is_refused_and_gives_no_empty_answer(rules, keywords, message):
    with pytest.raises(farm.FarmError, match=message):
        rules.filter(**keywords)
