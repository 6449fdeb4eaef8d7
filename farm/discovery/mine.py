"""`mine`: from a raw table to ranked rules in one call, or to the reason why there are none."""

import math
from collections.abc import Hashable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from farm.data.baskets import refuse_baskets
from farm.data.opening import CELL_BYTES, DEFAULT_MEMORY, begin, read_or_stream, table_budget
from farm.data.reading import TableFile
from farm.data.study_file import declared_in
from farm.discovery.resampling import is_like
from farm.discovery.rule_search import Discovery
from farm.discovery.screening import screened, screened_items
from farm.errors import FarmError, check_choice
from farm.frames import listed_baskets
from farm.fuzzy.vocabulary import Vocabulary, typed_table
from farm.mining.measures import MEASURES, compute
from farm.notices import muted, notice, progress, showing_progress
from farm.preparing.groups import grouped
from farm.preparing.items import Items
from farm.preparing.plan import ItemPlan
from farm.preparing.streaming import streamed_file, streamed_table
from farm.rules.applying import item_matrix
from farm.rules.ruleset import Rules
from farm.schema.leakage import tell_giveaways, time_warning
from farm.schema.names import as_frame, named_as_identifier
from farm.schema.table import Declarations, Table
from farm.study import COLUMNS, FOLLOW_UP, USUAL_LENGTH, Study, documented

WIDE_COLUMNS, FIRST_ROWS, MORE_MEMORY = 400, 50_000, "4GB"


@documented("mine")
def mine(table: Any, target: Hashable | None = None, **options: Any) -> Rules:
    """Find the rules of a table, or of baskets, best first.

    With a `target`, rules conclude that column; without one they link any columns. They conclude
    that a quantity is higher or lower; with a `time`, that the risk is; and with a `treatment`,
    that its effect is. With no threshold, the findings come first: rules that stand out from chance
    in every condition, and add to those before them.

    Parameters
    ----------
    table : DataFrame, path, Dask DataFrame, list of lists or sparse matrix
        A file that needs more than `memory` is streamed. Lists and sparse matrices are baskets.
    target : str, optional
        The outcome. Without one, rules link any columns.
    {options}

    Returns
    -------
    Rules

    References
    ----------
    R. Agrawal and R. Srikant, "Fast algorithms for mining association rules", VLDB, 1994.

    C. M. Kuok, A. Fu and M. H. Wong, "Mining fuzzy association rules in databases", SIGMOD
    Record 27, 1998.

    G. I. Webb, "Discovering significant patterns", Machine Learning 68, 2007; and "Layered
    critical values", Machine Learning 71, 2008.

    Examples
    --------
    >>> import farm
    >>> rules = farm.mine(farm.load_dataset("gbsg2"), "status", time="days")
    >>> rules.findings().columns
    ['positive nodes', 'progesterone receptor']
    """
    return find_rules(*begin_mining(table, {"target": target, **options}))


@showing_progress()
def begin_mining(
    table: Any, options: dict[str, Any], declared: bool | None = None
) -> tuple[Any, Study]:
    sort = (declared_in(table) | options).get("sort", "score")
    check_choice("sort", sort, [*MEASURES, "p_adjusted"])
    data, study = begin("mine", table, options, declared=declared, read=read_or_stream)
    if isinstance(table, str | PathLike) and study.memory is None:
        study = replace(study, memory=DEFAULT_MEMORY)
        if isinstance(data, TableFile) and not study.scheduler and _is_better_whole(data, study):
            data, study = next(data.pieces(data.rows)), replace(study, memory=MORE_MEMORY)
    return data, study


def _is_better_whole(file: TableFile, study: Study) -> bool:
    """Screening pairs, and counting a patient's rows as one, need the table in memory."""
    if file.rows * len(file.names) * CELL_BYTES > table_budget(MORE_MEMORY):
        return False
    if len(file.names) > WIDE_COLUMNS or study.group is not None:
        return True
    names = [name for name in file.names if named_as_identifier(name) and name not in study.ignore]
    return bool(names) and not all(
        c.dropna().is_unique for _, c in next(file.pieces(FIRST_ROWS))[names].items()
    )


@showing_progress()
def find_rules(data: Any, study: Study) -> Rules:
    study.longest()
    source, data = Declarations.of(data).source, listed_baskets(data)
    if not (_is_baskets(data) or _is_dask(data) or isinstance(data, Table | TableFile)):
        data = as_frame(data)
    about_columns = study.given(COLUMNS, FOLLOW_UP) or study.ignore or study.adjust or study.group
    for_tables = {"ignore", "adjust", "group", "wide_terms", "scheduler"} & study.typed().keys()
    if _is_baskets(data) and (for_tables or study.typed(COLUMNS, FOLLOW_UP)):
        raise FarmError("Baskets take no scheduler, and no option about columns or terms.")
    if not (about_columns or study.target is not None):
        refuse_baskets(data)
    if isinstance(data, pd.DataFrame) and not study.scheduler:
        data = typed_table(data, study, degrees=True)
    if isinstance(data, Table):
        data = grouped(data, study)
    if study.bootstrap and not (_is_baskets(data) or isinstance(data, Table)):
        raise FarmError(
            "bootstrap needs the table in memory, so it cannot be used on Dask or on a streamed "
            "file; raise memory (--memory), or mine a sample."
        )
    with _laid_out(data, study) as items:
        if items.plan:
            study = study.about(items.plan.schema)
        else:
            study = replace(study, crisp=items.rows.crisp)
        discovery = Discovery(items, study)
        if not len(rules := discovery.run()):
            notice(why_nothing(items, study))
        if items.thorough and discovery.longest == 2 != study.longest():
            notice(
                "Only single conditions were searched, as there are so many pairs. They can all be "
                "screened in a table that is in memory (see --memory), and with no --antecedent."
            )
    if rules.schema and rules.schema.possible_times:
        for name in rules.schema.could_be_time(rules.findings().columns):
            notice(time_warning(name))
    if isinstance(data, Table):
        tell_giveaways(data)
    if study.bootstrap:
        returns = stability(rules, discovery.stand_ins, data, study)
        rules = replace(rules, annotations=replace(rules.annotations, stability=returns))
    return replace(rules, input_path=source)


@contextmanager
def _laid_out(data: Any, study: Study) -> Iterator[Items]:
    """In memory, streamed, or on Dask workers."""
    budget = table_budget(study.memory)
    with ExitStack() as stack:
        if _is_baskets(data):
            yield Items.of_baskets(data, study.n_jobs)
        elif study.scheduler or _is_dask(data):
            try:
                from farm.preparing import on_dask
            except ImportError as error:
                raise FarmError(
                    'This needs Dask; install FARM with its extra, ".[dask]".'
                ) from error
            if study.scheduler:
                stack.enter_context(on_dask.connected(study.scheduler))
            yield on_dask.items_on_workers(data, study)
        elif isinstance(data, TableFile):
            yield stack.enter_context(streamed_file(data, study))
        else:
            plan = ItemPlan.of_table(data, Vocabulary.of_table(data, study), study, thorough=True)
            plan = screened(plan, data, study)
            # Columns of many categories can make the degrees far larger than their table.
            if study.memory is None or len(data) * plan.row_bytes <= budget:
                yield Items.laid_out(data, plan, study.n_jobs)
            else:
                yield stack.enter_context(streamed_table(data, plan, study))


def _is_baskets(data: Any) -> bool:
    return isinstance(data, list) or hasattr(data, "tocsr")


def _is_dask(data: Any) -> bool:
    return hasattr(data, "__dask_graph__")


def why_nothing(items: Items, study: Study) -> str:
    def best(measure: str, **changes: object) -> dict[str, float]:
        relaxed = replace(study, sort=measure, top=1, alpha=None, **changes)  # type: ignore[arg-type]
        with suppress(FarmError), muted():  # a looser search may pass the limit
            if len(rules := Discovery(items, relaxed).run(test=False)):
                names = "support", "confidence"
                return {name: _down(compute(name, rules.counts)[0]) for name in names}
        return {}

    if "confidence" not in items.outcome.measures:
        return "No rule meets the settings; lower min_support or the constraints, or raise alpha."
    if study.alpha is not None and best("score"):
        return f"No rule stands out from chance at alpha {study.alpha:g}."
    if study.min_support is not None and (rule := best("support", min_support=None)):
        return f"No rule meets the thresholds; min_support {rule['support']:g} would give one."
    if study.min_confidence is not None and (rule := best("confidence", min_confidence=None)):
        return (
            f"No rule meets the thresholds; min_confidence {rule['confidence']:g} would give one."
        )
    loosest: dict[str, object] = {"min_support": 0.5 / items.rows.n_rows, "min_confidence": 0}
    if (study.longest() or math.inf) > USUAL_LENGTH:  # a long rule has short ones within it
        loosest["max_length"] = "auto"
    if rule := best("support", **loosest, prune=False):
        unpruned = "" if best("support", **loosest) else ", without pruning,"
        return (
            f"No rule meets the thresholds; min_support {rule['support']:g} with min_confidence "
            f"{rule['confidence']:g}{unpruned} would give one."
        )
    commonest = _down(items.sums.max() / items.rows.n_rows)
    return (
        "No threshold gives a rule: the items that a rule needs never occur together. "
        f"The commonest single item needs min_support {commonest:g}."
    )


def _down(value: float) -> float:
    """Two significant digits, rounded down, so that the threshold is met."""
    unit = 10.0 ** (math.floor(math.log10(value)) - 1) if value > 0 else 1
    return math.floor(value / unit + 1e-9) * unit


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
