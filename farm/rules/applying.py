"""Take rules back to rows: the training table's, or those of a new one."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from farm.errors import FarmError
from farm.frames import as_pandas, listed_baskets
from farm.fuzzy.condition import Condition, Variable, degrees_of
from farm.fuzzy.vocabulary import Vocabulary
from farm.mining.candidates import fire
from farm.mining.rule_arrays import RuleArrays
from farm.outcomes.base import Outcome
from farm.preparing.items import Items
from farm.preparing.plan import ItemPlan, broken_lines, gappy_columns
from farm.schema.column import Column
from farm.schema.names import as_frame, find_column
from farm.schema.schema import Schema
from farm.schema.table import Table
from farm.study import Study
from farm.wording import term_families

MOST_FIRING_CELLS = 500_000_000


@dataclass(frozen=True)
class ItemReader:
    """Finds the items of a rule set in new data: a raw table, ready-made degrees, or baskets."""

    labels: Sequence[Hashable]
    conditions: Sequence[Condition] | None
    schema: Schema | None
    settings: Study
    vocabulary: Vocabulary | None
    outcome: Outcome

    def firing(self, arrays: RuleArrays, data: Any, limited: bool = False) -> np.ndarray:
        """The degree of each rule's antecedent in each row, shaped (row, rule)."""
        antecedents, used = arrays.antecedents_renumbered()
        if self.conditions is None:
            matrix = item_matrix(data, self.labels, used)
            _check_size(matrix.shape[0], len(arrays))
            degrees = matrix.T.toarray()
        else:
            conditions, table = self._read(used, data, with_outcome=False)
            _check_size(len(table), len(arrays))
            if limited:
                conditions = [c.limited(table.schema[c.column]) for c in conditions]
            degrees = degrees_of(conditions, table, self.settings.crisp)
        return fire(degrees, antecedents, self.settings.t_norm).T

    def covers(self, arrays: RuleArrays, data: Any) -> np.ndarray:
        """Whether each row meets each rule's limits, shaped (row, rule)."""
        reader = replace(self, settings=replace(self.settings, t_norm="min", crisp=False))
        return reader.firing(arrays, data, limited=True) > 0.5

    def adjusting(self, data: Any) -> list[Variable]:
        """The columns that were adjusted for; none unless the data has them all."""
        if not (self.settings.adjust and self.vocabulary and self.schema):
            return []
        variables = [self.vocabulary[name] for name in self.settings.adjust]
        lacks = self.schema.only(v.name for v in variables).absent_from(_names_in(data))
        return [] if lacks else variables

    def items(
        self, arrays: RuleArrays, data: Any, adjusted: bool = False
    ) -> tuple[Items, np.ndarray]:
        """Those that the rules use, in rows of known outcome; and the sides among them."""
        n_jobs, (renumbered, used) = self.settings.n_jobs, arrays.renumbered()
        if self.conditions is None or self.schema is None:
            return Items.of_baskets(item_matrix(data, self.labels, used), n_jobs), renumbered.sides
        asked = used[[self.outcome.has_degree(self.conditions[item]) for item in used]]
        adjusting = self.adjusting(data) if adjusted else []
        also = [
            *(variable.name for variable in adjusting),
            *covariates_in(data, self.outcome, self.schema),
        ]
        conditions, table = self._read(asked, data, with_outcome=True, also=also)
        if not len(table):
            raise FarmError(f"No row of this table has a known {table.schema.target!r}.")
        fixed = self.outcome.fixed_conclusions
        plan = ItemPlan(
            table.schema,
            conditions,
            fixed,
            self.outcome.on(table).without_rows(),
            self.settings.crisp,
            gappy_columns(table),
            table.weights is not None,
            broken_lines(adjusting, table.total),
        ).for_groups_of(table)
        places = np.full(len(self.labels) + 1, -1, np.int32)
        places[asked] = np.arange(len(asked))
        for item in np.setdiff1d(used, asked):
            places[item] = len(asked) + fixed.index(self.conditions[item])
        return Items.laid_out(table, plan, n_jobs), places[arrays.compacted().sides]

    def _terms_in(self, condition: Condition, names: pd.Index) -> list[str]:
        """The columns of ready-made degrees that add up to it, if they are all there."""
        terms = [condition]
        if (
            str(condition) not in names
            and self.vocabulary
            and condition.column in self.vocabulary.columns
        ):
            plain = self.vocabulary[condition.column].conditions
            terms = [term for term in plain if np.dot(term.degrees, condition.degrees)]
        return list(map(str, terms)) if all(str(term) in names for term in terms) else []

    def _read(
        self, used: np.ndarray, data: Any, with_outcome: bool, also: Sequence[str] = ()
    ) -> tuple[list[Condition], Table]:
        assert self.conditions is not None and self.schema is not None
        conditions, schema = [self.conditions[item] for item in used], self.schema
        names = data.columns if isinstance(data := as_pandas(data), pd.DataFrame) else pd.Index([])
        if conditions and all(
            c.column not in names and self._terms_in(c, names) for c in conditions
        ):
            data = data.assign(
                **{str(c): data[self._terms_in(c, names)].sum(axis=1) for c in conditions}
            )
            term_of = {str(condition): condition.column for condition in conditions}
            term_of |= dict.fromkeys(
                names[term_families(names).get(str(schema.target), [])], str(schema.target)
            )
            columns = {name: Column(name, "degree", term_of=of) for name, of in term_of.items()}
            conditions = [Condition.ready_made(str(condition)) for condition in conditions]
            columns |= {name: schema[name] for name in also}
            schema = Schema(columns, target=schema.target)
        needed = [
            *(c.column for c in conditions),
            *also,
            *(schema.outcome if with_outcome else ()),
        ]
        return conditions, Table.read(
            data, schema.only(dict.fromkeys(needed)), weighted=with_outcome
        )


def covariates_in(data: Any, outcome: Outcome, schema: Schema) -> list[str]:
    """Those of the outcome that the data has."""
    wanted = schema.only(name for name in outcome.covariates if name in schema.columns)
    lacks = wanted.absent_from(_names_in(data)) if wanted.columns else []
    return [name for name in wanted.columns if name not in lacks]


def _names_in(data: Any) -> list[str]:
    return list(
        map(str, data.schema.columns if isinstance(data, Table) else as_frame(data).columns)
    )


def item_matrix(data: Any, labels: Sequence[Hashable], used: np.ndarray) -> Any:
    """Baskets or ready-made degrees as a sparse matrix, with a column for each `used` label."""
    from scipy import sparse

    if isinstance(data := listed_baskets(data), list):
        place = {str(labels[item]): at for at, item in enumerate(used)}
        baskets = [sorted({place[i] for i in map(str, basket) if i in place}) for basket in data]
        starts = np.cumsum([0, *map(len, baskets)])
        items = np.array([item for basket in baskets for item in basket], np.int32)
        return sparse.csr_array((np.ones(len(items)), items, starts), (len(data), len(used)))
    if isinstance(data, pd.DataFrame):
        names = [find_column(data.columns, labels[item]) for item in used]
        return sparse.csr_array(data[names].fillna(0).to_numpy(float))
    if data.shape[1] != len(labels):
        raise FarmError(f"The rules have {len(labels)} items, and this input has {data.shape[1]}.")
    return sparse.csr_array(data, dtype=float)[:, used]


def _check_size(n_rows: float, n_rules: int) -> None:
    if n_rows * n_rules > MOST_FIRING_CELLS:
        raise FarmError(
            f"{n_rows:,} rows by {n_rules:,} rules is above the limit of "
            f"{MOST_FIRING_CELLS:,} degrees; take fewer rules, as in rules[:100], or fewer rows."
        )
