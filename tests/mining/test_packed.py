"""A streamed table's packed rows must give the degrees that a table in memory has."""

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from support import seeded

import farm
from farm.fuzzy.vocabulary import typed_table
from farm.notices import muted
from farm.preparing.plan import ItemPlan
from farm.preparing.streaming import Packer
from farm.study import Study


def clinical(seed, n_rows):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "size": random.lognormal(size=n_rows),
            "age": random.integers(20, 90, n_rows),
            "site": random.choice(list("abcde"), n_rows),
            "stage": random.choice(["I", "II", "III"], n_rows),
        }
    )
    return frame.mask(random.random(frame.shape) < 0.1).assign(
        dead=np.arange(n_rows) % 2,
        months=random.exponential(30, n_rows),
        count=random.integers(1, 9, n_rows),
    )


OPTIONS = {"time": "months", "weight": "count", "n_terms": 7, "cuts": {"age": [40, 50, 70]}}


@seeded
@given(
    st.integers(0, 10**6),
    st.sampled_from([100, 1009, 2500]),
    st.sets(st.sampled_from(list(OPTIONS))),
    st.fixed_dictionaries(
        {
            "crisp": st.booleans(),
            "wide_terms": st.booleans(),
            "adjust": st.sampled_from([(), ("size", "site")]),
        }
    ),
)
def test_unpacked_tiles_equal_those_laid_out_directly(seed, n_rows, chosen, asked):
    how = Study(target="dead", **asked, **{name: OPTIONS[name] for name in chosen})
    with muted():
        table = typed_table(clinical(seed, n_rows), how)
        plan = ItemPlan.of_table(table, farm.Vocabulary.of_table(table, how), how)
    packer, columns = Packer(plan), np.arange(plan.n_columns)
    [part] = packer.parts(table, 1)
    found, expected = packer.unpacked(*part, columns), plan.tiles(table, 1)
    assert found.tiles.shape == expected.tiles.shape
    found, expected = (
        rows.tiles.view(np.uint32) if plan.in_bits else rows.tiles for rows in (found, expected)
    )
    np.testing.assert_allclose(found, expected, rtol=3e-7, atol=2e-8)
    assert np.array_equal(found == 1, expected == 1)
