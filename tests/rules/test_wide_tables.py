"""Pairs among very many columns: the screening against plain sums, and against the plain search."""

from itertools import combinations, groupby, product
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import seeded

import farm
from farm.discovery import screening
from farm.fuzzy.condition import degrees_of
from farm.fuzzy.vocabulary import typed_table
from farm.study import Study


def genes(n_rows, n_columns, seed):
    """Families of five that correlate, with gaps in some, and two columns of categories."""
    random = np.random.default_rng(seed)
    families = random.normal(size=(n_rows, n_columns // 5)).repeat(5, axis=1)
    table = pd.DataFrame(families + random.normal(size=families.shape)).add_prefix("g")
    table.iloc[:, ::7] = table.iloc[:, ::7].mask(random.random(table.shape)[:, ::7] < 0.1)
    return table.assign(
        site=random.choice(list("abcd"), n_rows), smoker=random.choice(["no", "yes"], n_rows)
    )


def with_outcome(table, score, timed=False):
    random = np.random.default_rng(1)
    if not timed:
        return table.assign(died=random.logistic(size=len(table)) < score)
    comes = random.exponential(np.exp(-score))
    return table.assign(died=comes < 1.5, months=np.minimum(comes, 1.5))


@settings(seeded, max_examples=5)
@given(st.integers(0, 10**6), st.booleans())
def test_pairs_are_ranked_by_the_lesser_z_of_their_best_conditions(seed, crisp):
    table = typed_table(genes(300, 10, seed), Study())
    variables = farm.Vocabulary.of_table(table, Study()).variables
    every = [c for v in variables for c in (*v.conditions, *v.wide_conditions)]
    columns = {name: list(run) for name, run in groupby(every, lambda c: c.column)}
    random = np.random.default_rng(seed)
    variances = random.uniform(0.1, 0.3, 300)
    residuals, total = random.normal(size=300) * variances**0.5, variances.sum()

    def z_given(a, b):
        (x, y), w = degrees_of([a, b], table, crisp), variances / total
        known_x, known_y = (~np.isnan(table.values[c.column]) for c in (a, b))
        centred, other = (
            (x - w @ x / (w @ known_x)) * known_x,
            (y - w @ y / (w @ known_y)) * known_y,
        )
        expected = total * (w @ x) * (w @ y)
        z = residuals @ (centred * (other + w @ y)) / np.sqrt(total * (w @ centred**2) * (w @ y**2))
        return z * np.sqrt(expected / (expected + 1))

    def merit(pair):
        both = [(z_given(a, b), z_given(b, a)) for a, b in product(*map(columns.get, pair))]
        return max(max(min(z), -max(z)) for z in both)

    merits = {pair: merit(pair) for pair in combinations(sorted(columns), 2)}
    least = np.mean(sorted(merits.values())[-21:-19])
    with patch.object(screening, "BLOCK", 16):
        found = screening.screen_pairs(
            table,
            columns,
            residuals[None],
            variances[None],
            least_z=least,
            most=50,
            crisp=crisp,
            n_jobs=2,
        )
    expected = sorted(merits.values(), reverse=True)[:20]
    assert [merits[pair] for pair in found.pairs] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    "options", [{}, {"time": "months"}, {"adjust": ["g3"]}, {"crisp": True}, {"max_length": 3}]
)
def test_screening_finds_what_the_plain_search_does(options):
    table = genes(1500, 60, 0)
    sign = np.sign(table.filter(like="g").fillna(0))
    score = 1.5 * sign.g11 * sign.g42 + 0.6 * sign.g3 + 2 * (table.site == "b") * sign.g21
    table = with_outcome(table, score, "time" in options)
    shown = ["antecedent", "consequent", "covered", "synergy"]
    plain = farm.mine(table, "died", **options).findings()
    with (
        patch("farm.discovery.screening.beyond_budget", return_value=True),
        patch("farm.discovery.screening.MOST_STRONG", 6),
        patch("farm.discovery.screening.MOST_CONDITIONS", 99),
        patch("farm.discovery.resampling.MOST_CONDITIONS", 99),
    ):
        screened = farm.mine(table, "died", **options)
    assert {"g11", "g42", "site", "g21"} <= set(plain.columns)
    assert len(screened.columns) < 60
    assert screened.findings()[shown].equals(plain[shown])


def test_a_pair_with_no_effect_alone_is_found_beside_a_strong_family():
    table = genes(800, 600, 2)
    factor = np.random.default_rng(5).normal(size=800)
    table.iloc[:, :200] += 2 * factor[:, None]
    table = with_outcome(table, 2 * factor + 3 * np.sign(table.g311) * np.sign(table.g542))
    rules = farm.mine(table, "died")
    assert {"g311", "g542"} <= set(rules.findings().columns)
    assert "Every pair of the 602 columns was screened" in rules.summary()
    assert rules.to_frame().equals(farm.mine(table, "died", n_jobs=1).to_frame())


def test_past_the_limit_it_says_which_pairs_were_searched(caplog):
    table = genes(600, 500, 3)
    table = with_outcome(table, 4 * (table.g11 > 0) * np.sign(table.g442) - 2 * (table.g11 > 0))
    with patch.object(screening, "MOST_WORK", 3e7):
        assert {"g11", "g442"} <= set(farm.mine(table, "died").findings().columns)
    assert "Only those with one of the 24 strongest" in caplog.text


def test_a_wide_file_is_read_whole_unless_memory_is_given(tmp_path, caplog):
    table = genes(500, 450, 4).round(2)
    table = with_outcome(table, 3 * np.sign(table.g11) * np.sign(table.g442))
    table.to_csv(path := tmp_path / "genes.csv", index=False)
    with patch("farm.data.opening.DEFAULT_MEMORY", "20MB"):
        assert {"g11", "g442"} <= set(farm.mine(path, "died").findings().columns)
    assert "Only single conditions" not in caplog.text
    assert farm.mine(path, "died", memory="20MB").settings.max_length == 2
    assert "Only single conditions" in caplog.text


def test_a_long_file_of_visits_is_read_whole_unless_memory_is_given(tmp_path):
    table = genes(6_000, 20, 4).round(2)
    table = with_outcome(table, table.g1).assign(patient_id=np.arange(6_000) // 2)
    table.to_csv(path := tmp_path / "visits.csv", index=False)
    with patch("farm.data.opening.DEFAULT_MEMORY", "20MB"):
        assert farm.mine(path, "died")["p_adjusted"].equals(farm.mine(table, "died")["p_adjusted"])
    with pytest.raises(farm.FarmError, match="needs the table in memory"):
        farm.mine(path, "died", memory="20MB")
