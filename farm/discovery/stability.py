"""How often each rule comes back when the rows are resampled."""

from dataclasses import replace
from typing import Any

import numpy as np

from farm.discovery.rule_search import Discovery, asked_by
from farm.fuzzy.preparation import Preparation
from farm.notices import muted, progress
from farm.preparing.items import Items
from farm.rules.applying import item_matrix
from farm.rules.ruleset import Rules
from farm.rules.settings import Settings


def stability(
    rules: Rules, data: Any, preparation: Preparation, settings: Settings, rounds: int, seed: int
) -> np.ndarray:
    """The share of resamples in which the same settings find each rule, with terms refitted."""
    random, returns = np.random.default_rng(seed), np.zeros(len(rules))
    keys, n_jobs = rules.arrays.keys(), settings.n_jobs
    if rules.vocabulary is None:
        data = item_matrix(data, rules.labels, np.arange(len(rules.labels)))
    for done in range(rounds):
        progress("Resampling", done, rounds)
        sample = resampled(data, random)
        with muted():
            if rules.vocabulary is None:
                items = replace(Items.of_baskets(sample, n_jobs), labels=rules.labels)
            else:
                terms = rules.vocabulary.refit(sample, preparation)
                items = Items.of_table(sample, terms, asked_by(settings), n_jobs)
            returns += np.isin(
                keys, Discovery(items, settings).run(settings.finds_the_best).arrays.keys()
            )
    return returns / rounds


def resampled(data: Any, random: np.random.Generator) -> Any:
    """As many rows again, drawn with replacement. Weighted rows get new weights instead."""
    if getattr(data, "weights", None) is None:
        return data[random.integers(data.shape[0], size=data.shape[0])]
    drawn = random.multinomial(max(1, round(data.total)), data.weights / data.weights.sum())
    return replace(data, weights=drawn.astype(float))[np.flatnonzero(drawn)]
