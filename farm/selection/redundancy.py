"""Selection by association: one column stands for a frequent itemset."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from farm.errors import check_share
from farm.fuzzy.vocabulary import Vocabulary
from farm.mining.counting import MIN
from farm.mining.members import count_members
from farm.mining.search import Search
from farm.mining.subsets import members
from farm.preparing.items import Source
from farm.selection.base import TableSelector, Verdict
from farm.selection.entropy import best_first, entropy_gains


class RedundancySelector(TableSelector):
    """Find frequent itemsets in which each item implies all the rest, and keep a column of each.

    The one kept has the highest `score`, the fuzzy entropy gain in bits. Degrees meet by the min
    t-norm, under which a column and its copy imply each other with confidence 1.
    """

    def __init__(
        self,
        n_features: int | None = None,
        *,
        min_support: float = 0.3,
        min_confidence: float = 0.9,
        n_terms: int = 3,
        ignore: Sequence[Hashable] = (),
        categorical: Sequence[Hashable] = (),
        n_jobs: int = -1,
    ) -> None:
        self.n_features = n_features
        self.min_support = min_support
        self.min_confidence = min_confidence
        self.n_terms = n_terms
        self.ignore = ignore
        self.categorical = categorical
        self.n_jobs = n_jobs

    def _rank(self, table: pd.DataFrame, codes: np.ndarray, terms: Vocabulary) -> list[Verdict]:
        check_share("min_support", self.min_support)
        check_share("min_confidence", self.min_confidence)
        gains, names, groups = entropy_gains(table, codes, terms), terms.columns, terms.groups
        source = Source.of_table(table, terms, n_jobs=self.n_jobs)
        search = Search(
            source.rows, groups, min_support=self.min_support, t_norm="min", n_jobs=self.n_jobs
        )
        pairs = self._mutual_pairs(source, search)
        undecided, verdicts = np.ones(len(names), bool), []
        for at in best_first(gains):
            if not undecided[at]:
                continue
            undecided[at], dropped = False, []
            for item in np.flatnonzero(groups == at).tolist():
                partners = pairs[pairs[:, 0] == item, 1]
                itemset, total = self._grown(
                    item, partners[undecided[groups[partners]]], source, search
                )
                reason = (
                    f"{names[at]} stands for it: "
                    f"{' AND '.join(terms.items[i] for i in itemset[:4])}"
                    f"{' AND ...' * (len(itemset) > 4)} (support {total / len(table):.2f}, "
                    f"confidence {total / max(source.item_sums[itemset].max(), 1e-300):.2f})"
                )
                undecided[groups[itemset]] = False
                dropped += [Verdict(names[g], False, gains[g], reason) for g in groups[itemset[1:]]]
            others = ", ".join(verdict.feature for verdict in dropped)
            reason = f"stands for {others}" if dropped else "no other column stands for it"
            verdicts += [Verdict(names[at], True, gains[at], reason), *dropped]
        return self._within_limit(verdicts)

    def _mutual_pairs(self, source: Source, search: Search) -> np.ndarray:
        """Frequent pairs of items that imply each other, both ways round, most confident first."""
        if len(levels := search.run(2)) < 2:
            return np.empty((0, 2), int)
        pairs, sums = members(levels)[levels[0].size :], levels[1].sums[0]
        alone = source.item_sums[pairs]
        confidence, base = sums / alone.max(axis=1), alone.min(axis=1) / source.rows.n_rows
        # Two items that nearly every row has would otherwise imply each other by chance.
        needed = np.maximum(self.min_confidence, (1 + base) / 2)
        mutual = np.flatnonzero(confidence >= search.precision.floor(needed))
        pairs = pairs[mutual[np.argsort(-confidence[mutual], kind="stable")]]
        return np.stack([pairs, pairs[:, ::-1]], axis=1).reshape(-1, 2)

    def _grown(
        self, item: int, partners: np.ndarray, source: Source, search: Search
    ) -> tuple[list[int], float]:
        """The item with each partner that leaves the itemset frequent and confident; its sum."""
        itemset, total = [item], source.item_sums[item]
        for partner in partners.tolist():
            longer = [*itemset, partner]
            found = count_members(source.rows, np.array([longer]), MIN, self.n_jobs)[0]
            confident = search.precision.floor(self.min_confidence * source.item_sums[longer].max())
            if found >= max(search.floor, confident) and len(set(source.groups[longer])) == len(
                longer
            ):
                itemset, total = longer, found
        return itemset, total
