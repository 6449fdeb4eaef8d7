"""Stability by running the whole search again on resamples of the rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from farm.discovery.resampling import is_like
from farm.discovery.rule_search import Discovery
from farm.discovery.wide_tables import screened_items
from farm.notices import muted, progress
from farm.preparing.items import Items
from farm.rules.applying import item_matrix
from farm.rules.ruleset import Rules
from farm.study import Study


def stability(rules: Rules, stand_ins: dict[str, list[str]], data: Any, study: Study) -> np.ndarray:
    """The share of resamples, with terms refitted, in which each rule's like is a finding."""
    random, returns = np.random.default_rng(study.seed), np.zeros(len(rules))
    subjects, n_jobs = _subjects(rules), study.n_jobs
    if rules.vocabulary is None:
        data = item_matrix(data, rules.labels, np.arange(len(rules.labels)))
    for done in range(study.bootstrap):
        progress("Resampling", done, study.bootstrap)
        with muted():
            if rules.vocabulary is None:
                sample = data[random.integers(data.shape[0], size=data.shape[0])]
                items = replace(Items.of_baskets(sample, n_jobs), labels=rules.labels)
            else:
                sample = data.resampled(random)
                terms = rules.vocabulary.refit(sample, study)
                items = screened_items(sample, terms, study, thorough=True)
            found = _subjects(Discovery(items, study).run().findings())
        returns += [
            any(is_like(subject, other, stand_ins) for other in found) for subject in subjects
        ]
    return returns / study.bootstrap


def _subjects(rules: Rules) -> list[set[str]]:
    """Each rule's columns, on either side. Among more than two classes, its class too."""
    schema, subjects = rules.schema, []
    target = (
        schema.columns.get(str(schema.target))
        if schema and rules.consequents_have_degrees
        else None
    )
    by_class = target is not None and len(target.categories) != 2
    for left, right in map(rules.conditions_of, range(len(rules))):
        subjects.append(
            {c.column for c in left} | {str(c) if by_class else c.column for c in right}
        )
    return subjects
