"""Inputs and readers that several test folders share."""

import io
import zipfile

import numpy as np
import pandas as pd
from click.testing import CliRunner
from hypothesis import settings

from farm.cli.main import main
from farm.schema.inference import typed
from farm.schema.names import as_frame
from farm.study import Study

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)


def random_degrees(seed, n_rows, n_items, crisp=False):
    """Correlated columns with many zeros, ones and ties, as real degrees have."""
    random = np.random.default_rng(seed)
    values = (
        random.random((n_rows, 1)) + random.random((n_rows, n_items)) - random.random(n_items) / 2
    )
    values = values > 0.6 if crisp else (1.5 * values - 0.4).clip(0, 1).round(random.choice([1, 9]))
    return pd.DataFrame(values, columns=[f"i{item}" for item in range(n_items)])


def baskets(text):
    """'AB x2, C' is three baskets."""
    entries = [(*entry.split(" x"), 1) for entry in text.split(", ")]
    return [list(entry[0]) for entry in entries for _ in range(int(entry[1]))]


def items(text):
    return frozenset(text.split(" AND "))


def itemset_supports(itemsets):
    frame = itemsets.to_frame()
    found = dict(zip(map(items, frame["itemset"]), frame["support"], strict=True))
    assert len(found) == len(itemsets)
    return found


def rule_values(rules, measure="confidence"):
    frame = rules.to_frame([measure])
    sides = zip(map(items, frame["antecedent"]), map(items, frame["consequent"]), strict=True)
    found = dict(zip(sides, frame[measure], strict=True))
    assert len(found) == len(rules)
    return found


def zipped(members):
    with zipfile.ZipFile(kept := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return kept.getvalue()


def run(*arguments, status=0):
    """Run the command. Any exception other than a clean exit fails the test."""
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def roles(table, **options):
    """Each column's role, or why it is left out."""
    frame = as_frame(table)
    schema = typed(frame, Study(**options)).schema
    return [schema.left_out.get(str(name)) or schema[str(name)].role for name in frame]
