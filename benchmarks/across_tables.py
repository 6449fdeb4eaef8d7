"""How often a winner is named among equal methods. Run: python -m benchmarks.across_tables [RUNS]

Tables differ in how hard and how noisy they are. Scores have heavy tails, and three digits.
"""

import sys

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import farm
from farm.stats.ranks import RankTest


def share_with_a_winner(
    n_tables: int, n_methods: int, runs: int, planned: bool = False, lead: float = 0.0
) -> float:
    """The first method is better by `lead` times the noise. Planned contrasts are against it."""
    random, names = np.random.default_rng(n_tables * n_methods), list(map(str, range(n_methods)))
    pairs = [(name, names[0]) for name in names[1:]] if planned else None
    named = []
    for _ in range(runs):
        noise = random.standard_t(4, (n_tables, n_methods)) + lead * (np.arange(n_methods) == 0)
        level, spread = random.uniform([[0.6], [0.005]], [[0.9], [0.03]], (n_tables, 2, 1)).T[0]
        scores = pd.DataFrame((level + spread * noise.T).T.round(3), columns=names)
        named.append((RankTest(scores, pairs).pairs["better"] != "").any())
    return float(np.mean(named))


def share_through_evaluate(n_tables: int, runs: int) -> float:
    """The same from whole tables. Each of three models reads one of three equal markers."""
    random, y, named = np.random.default_rng(0), np.arange(80) % 2, []
    models = {
        marker: make_pipeline(make_column_transformer(("passthrough", [marker])), GaussianNB())
        for marker in "abc"
    }
    for _ in range(runs):
        markers = random.normal(y[:, np.newaxis], 1, (n_tables, len(y), len(models)))
        tables = [pd.DataFrame(values, columns=list(models)).assign(y=y) for values in markers]
        result = farm.evaluate(tables, "y", classifiers=models, holdout=0.5)
        named.append((result.comparisons()["better"] != "").any())
    return float(np.mean(named))


def main(runs: int) -> None:
    settings = [(2, False), (3, False), (5, False), (5, True), (12, True)]
    shares = {
        f"{k} methods{', planned' if planned else ''}": {
            f"{n} tables": share_with_a_winner(n, k, runs, planned) for n in (3, 7, 15, 30)
        }
        for k, planned in settings
    }
    print(pd.DataFrame(shares).T.to_string(float_format="{:.1%}".format), flush=True)
    print(f"Through evaluate, 7 tables and 3 models: {share_through_evaluate(7, runs // 5):.1%}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000)
