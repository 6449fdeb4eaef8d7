"""A table with too many pairs to count: the search takes only those that pass a screening."""

from dataclasses import replace
from itertools import chain, combinations, groupby

import numpy as np

from farm.data.opening import CELL_BYTES, table_budget
from farm.data.reading import TableFile
from farm.discovery.forward_selection import CONTENDERS, Baselines, z_at
from farm.discovery.pair_screening import screen_pairs
from farm.discovery.resampling import MOST_CONDITIONS
from farm.discovery.strategies import beyond_budget
from farm.fuzzy.vocabulary import Vocabulary
from farm.notices import notice
from farm.preparing.items import Items
from farm.preparing.plan import ItemPlan
from farm.rules.provenance import USUAL_ALPHA
from farm.schema.table import Table
from farm.study import USUAL_LENGTH, Study

MOST_PAIRS = 250
MOST_STRONG, MOST_STRONG_PAIRED = CONTENDERS // 2, 50  # columns, of those that are strongest alone
ROOM_TO_SPARE = 2.0  # in z, since correlated columns make the screening's rough
MOST_FREQUENT = 40  # of a column's conditions: any more are too rare to be paired
WIDE_COLUMNS, WIDE_MEMORY = 400, "4GB"


def is_wide_and_fits(file: TableFile) -> bool:
    """Screening needs the table in memory, so by default a wide file is allowed more."""
    cells = file.rows * len(file.names)
    return len(file.names) > WIDE_COLUMNS and cells * CELL_BYTES <= table_budget(WIDE_MEMORY)


def screened_items(
    table: Table, vocabulary: Vocabulary, study: Study, thorough: bool = False
) -> Items:
    plan = screened(ItemPlan.of_table(table, vocabulary, study, thorough), table, study)
    return Items.laid_out(table, plan, study.n_jobs)


def screened(plan: ItemPlan, table: Table, study: Study) -> ItemPlan:
    """With only the columns and pairs that could be findings, unless all pairs can be counted."""
    is_steered = study.antecedent or study.require_antecedent
    if (
        not (plan.concluded and study.finds_the_best)
        or is_steered
        or study.longest() != USUAL_LENGTH
    ):
        return plan
    columns = {name: list(run) for name, run in groupby(plan.predictors, lambda c: c.column)}
    n_pairs = sum(min(len(conditions), MOST_FREQUENT) for conditions in columns.values()) ** 2 // 2
    if not beyond_budget(n_pairs, 1 + len(plan.concluded), len(table), plan.in_bits):
        return plan
    screening = screen_pairs(
        table,
        columns,
        *_residuals(plan, table, study.n_jobs),
        least_z=z_at(np.array([(study.alpha or USUAL_ALPHA) / n_pairs]))[0] - ROOM_TO_SPARE,
        most=MOST_PAIRS,
        crisp=plan.crisp,
        n_jobs=study.n_jobs,
    )
    if screening.n_anchors < len(columns):
        notice(
            f"There are too many pairs among {len(columns):,} columns to search them all. Only "
            f"those with one of the {screening.n_anchors:,} strongest columns were searched."
        )
    strong = screening.by_strength[:MOST_STRONG]
    pairs = [*screening.pairs, *combinations(strong[:MOST_STRONG_PAIRED], 2)]
    # The threshold is resampled on the first columns by name, which no screening has chosen.
    sizes = np.cumsum([len(columns[name]) for name in sorted(columns)])
    kept = {*strong, *chain(*pairs), *sorted(columns)[: sizes.searchsorted(MOST_CONDITIONS) + 1]}
    return replace(
        plan,
        predictors=[condition for condition in plan.predictors if condition.column in kept],
        screened_out=[conditions for name, conditions in columns.items() if name not in kept],
        pairs=pairs,
        n_screened=len(columns) if screening.n_anchors == len(columns) else None,
    )


def _residuals(plan: ItemPlan, table: Table, n_jobs: int) -> np.ndarray:
    """Against each conclusion's baseline, and their variances: shaped (2, conclusion, row)."""
    plan = replace(plan, predictors=[], thorough=False)
    items = Items.of_rows(
        rows := plan.tiles(table, n_jobs, in_order=True), plan, table.total, n_jobs
    )
    baselines, concluded = Baselines(items), np.arange(len(plan.concluded))[:, np.newaxis]
    fits = [baselines[question.conclusion] for question in baselines.questions(concluded)]
    return np.stack([fit.by_row(rows) for fit in fits], axis=1)
