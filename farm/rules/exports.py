"""Rules for other programs."""

from typing import TYPE_CHECKING

import pandas as pd

from farm.mining.itemsets import label_sets
from farm.rules import rule_file
from farm.rules.pmml import write_pmml
from farm.saving.atomic import FilePath
from farm.saving.tables import save_table, table_format

if TYPE_CHECKING:
    from farm.rules.ruleset import Rules

OWN_FORMATS = (".json", ".pmml")


def save(rules: "Rules", path: FilePath) -> None:
    suffix = table_format(path, OWN_FORMATS)
    if suffix == ".json":
        rule_file.save(rules, path)
    elif suffix == ".pmml":
        write_pmml(rules, path)
    else:
        for_print = ["support", "confidence", "lift", *rules.extras]  # a page has no room for more
        frame = rules.to_frame(for_print if suffix in (".md", ".tex") else None)
        save_table(frame, path, [rules.input_path])


def to_mlxtend(rules: "Rules") -> pd.DataFrame:
    arrays = rules.arrays.compacted()
    sets = pd.Series(label_sets(arrays.sides, rules.labels), dtype=object).to_numpy()
    return pd.DataFrame(
        {
            "antecedents": sets[arrays.antecedents],
            "consequents": sets[arrays.consequents],
            "antecedent support": rules.measure("coverage"),
            "consequent support": arrays.counts.consequent / rules.n_rows,
            **{name: rules.measure(name) for name in ("support", "confidence", "lift")},
            "representativity": 1.0,
            **{name: rules.measure(name) for name in ("leverage", "conviction")},
            "zhangs_metric": rules.measure("zhang"),
            **{name: rules.measure(name) for name in ("jaccard", "certainty", "kulczynski")},
        }
    )
