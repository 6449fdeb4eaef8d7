"""`mine`: from a raw table to ranked rules, in one call."""

from collections.abc import Hashable, Iterable
from dataclasses import fields, replace
from os import PathLike
from typing import Any, Literal

import pandas as pd

from farm.data.giveaways import tell_giveaways
from farm.discovery.advice import why_nothing
from farm.discovery.rule_search import Discovery
from farm.discovery.stability import stability
from farm.errors import FarmError, check_choice, check_count
from farm.fuzzy.vocabulary import Vocabulary
from farm.notices import notice
from farm.preparing.items import Source
from farm.preparing.opening import DEFAULT_MEMORY, is_baskets, is_dask, opened, resolved
from farm.rules.recipe import Recipe
from farm.rules.ruleset import Rules
from farm.rules.settings import Settings
from farm.saving.atomic import FilePath


def mine(
    table: Any,
    target: Hashable | None = None,
    *,
    min_support: float | None = None,
    min_confidence: float | None = None,
    max_length: int | Literal["auto"] | None = "auto",
    t_norm: str = "product",
    n_terms: int = 3,
    crisp: bool = False,
    prune: bool = True,
    ignore: Iterable[Hashable] = (),
    categorical: Iterable[Hashable] = (),
    vocabulary: Vocabulary | FilePath | None = None,
    bootstrap: int = 0,
    memory: str | int | None = None,
    scheduler: str | None = None,
    seed: int = 0,
    n_jobs: int = -1,
    **constraints: Any,
) -> Rules:
    """Find the rules of a table, or of baskets (a list of lists, or a sparse matrix), best first.

    With a `target`, rules conclude that column. With no thresholds, FARM chooses a support and
    keeps the best rules; `max_length="auto"` is 3, or 2 where a table is too wide for that.
    `bootstrap` is a number of resamples, which adds each rule's `stability`.

    `table` may also be a Dask DataFrame, or a path, which is streamed if it needs more than
    `memory` ("1GB" by default). With `scheduler`, an address, that Dask cluster does the counting.

    The further keywords are `antecedent`, `consequent`, `require_antecedent`,
    `require_consequent`, `min_antecedent`, `max_antecedent`, `min_consequent`, `max_consequent`,
    `alpha`, `sort`, `top` and `limit`. docs/mining.md explains them all.
    """
    for name in constraints:
        check_choice("A keyword of mine", name, [field.name for field in fields(Settings)])
    check_count("bootstrap", bootstrap, least=0)
    check_count("seed", seed, least=0)
    settings = Settings(
        target=target,
        min_support=min_support,
        min_confidence=min_confidence,
        max_length=max_length,
        t_norm=t_norm,
        crisp=crisp,
        prune=prune,
        n_jobs=n_jobs,
        **constraints,
    )
    settings.longest()
    given = None if vocabulary is None else Vocabulary.of(vocabulary)
    if memory is None and isinstance(table, str | PathLike):
        memory = DEFAULT_MEMORY
    data = resolved(table, memory)
    if is_baskets(data) and (given or ignore or categorical or scheduler):
        raise FarmError("Baskets take no vocabulary, ignore, categorical or scheduler.")
    if bootstrap and (scheduler or not (is_baskets(data) or isinstance(data, pd.DataFrame))):
        raise FarmError(
            "bootstrap needs the table in memory, so it cannot be used on Dask or on a streamed "
            "file; raise memory (--memory), or mine a sample."
        )
    fitting = {"n_terms": n_terms, "ignore": ignore, "categorical": categorical, "given": given}
    with opened(data, Recipe(fitting, target, crisp, n_jobs), memory, scheduler) as source:
        if source.vocabulary is None:
            settings = replace(settings, crisp=source.rows.crisp)
        elif target is not None:
            settings = replace(settings, target=source.vocabulary[target].name)
        rules = Discovery(source, settings).run()
        _tell_of_gaps(rules, source, settings)
    if rules.vocabulary and target is not None and isinstance(data, pd.DataFrame):
        tell_giveaways(data, target, rules.vocabulary.columns)
    if bootstrap:
        returns = stability(rules, data, given, settings, bootstrap, seed)
        rules = replace(rules, extras={**rules.extras, "stability": returns})
    return replace(
        rules, input_path=None if is_dask(data) else getattr(data, "attrs", {}).get("source")
    )


def _tell_of_gaps(rules: Rules, source: Source, settings: Settings) -> None:
    if source.vocabulary and settings.target is not None:
        known = source.item_sums[source.vocabulary.items_of(settings.target)].sum()
        if (unknown := round(rules.n_rows - known)) > 1e-5 * rules.n_rows:
            notice(
                f"{unknown:,} rows have no {settings.target!r}. They count as rows of no class, "
                "which lowers confidence."
            )
    if not len(rules):
        notice(why_nothing(source, settings))
