"""Selection without a model: by fuzzy entropy, by correlation, and by association."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from farm.errors import check_share
from farm.fuzzy.condition import degrees_of
from farm.fuzzy.encoding import encoded, fitted_codings
from farm.fuzzy.vocabulary import Vocabulary
from farm.mining.backends.rows import count_members
from farm.mining.candidates import level_members
from farm.mining.counting import MIN
from farm.mining.search import Search
from farm.notices import progress
from farm.outcomes.classes import Classes
from farm.preparing.items import Items
from farm.schema.table import Table, sample_rows
from farm.selection.base import TableSelector, Verdict
from farm.study import Study, documented

MOST_ROWS = 20_000  # on which correlations and regressions are taken
STRATA = 5  # of like risk; five remove most of a confounder's part (Cochran, 1968)


def entropy_gains(
    table: Table, outcome: Classes, terms: Vocabulary, known: Sequence[int] = ()
) -> np.ndarray:
    """For each column, the bits of the class's entropy that its terms remove.

    Rows where the column is missing gain nothing. What its number of terms would gain by chance
    is taken off (Miller and Madow), or else a column of many categories would always lead.
    With `known` columns, it is the gain among rows to which those give a like risk.
    """
    codes, n_classes = outcome.codes, len(outcome.classes)
    strata = _risk_strata(table, outcome, terms, known) if known else np.zeros_like(codes)
    cells = strata * n_classes + codes, (strata.max() + 1) * n_classes
    counts = terms.sums_by_group(table, *cells, "Weighing columns")
    counts = counts.reshape(len(counts), -1, n_classes)
    starts = np.flatnonzero(np.diff(terms.groups, prepend=-1))
    before, after = _bits(np.add.reduceat(counts, starts)), np.add.reduceat(_bits(counts), starts)
    freedom = len(np.unique(cells[0])) - counts.shape[1]
    by_chance = (np.bincount(terms.groups) - 1) * freedom / (2 * np.log(2))
    return np.asarray(((before - after).sum(axis=1) - by_chance) / len(codes))


def _risk_strata(
    table: Table, outcome: Classes, terms: Vocabulary, known: Sequence[int]
) -> np.ndarray:
    """Clusters of the probabilities that a regression on the known columns' terms gives."""
    from sklearn.cluster import KMeans  # which no selector without known columns should wait for

    conditions = [c for at in known for c in terms.variables[at].conditions]
    model = outcome.null_model(np.arange(len(table)), ridge=1.0)
    for score in range(1, model.n_scores):
        model.add(degrees_of(conditions, table), np.full(len(conditions), score))
    model.fit()
    risks = model.expected.T.round(6)
    n_strata = min(STRATA, len(np.unique(risks, axis=0)))
    return np.asarray(KMeans(n_strata, random_state=0).fit_predict(risks), int)


def _bits(counts: np.ndarray) -> np.ndarray:
    """For each row of class counts, its entropy times its total."""
    shares = counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1e-300)
    return np.asarray(-(counts * np.log2(np.maximum(shares, 1e-300))).sum(axis=-1))


def best_first(gains: np.ndarray, known: Sequence[int] = ()) -> list[int]:
    """After any that are `known`. Rounded, so that equal columns keep the table's order."""
    return list(dict.fromkeys([*known, *np.argsort(-gains.round(12), kind="stable").tolist()]))


@documented()
@dataclass(eq=False, repr=False, kw_only=True)
class EntropySelector(TableSelector):
    """Keep the columns whose terms leave the least fuzzy entropy in the class.

    It judges each column alone, so two that say the same are both kept. A `score` is the gain in
    bits.

    Parameters
    ----------
    n_features : int, optional
        By default, those that gain at least the mean.
    {options}

    Attributes
    ----------
    selected_ : list of str
        The columns that are kept, best first.
    ranking_ : DataFrame
        Every `feature`, whether it is `selected`, its `score` and the `reason`.

    References
    ----------
    H.-M. Lee, C.-M. Chen, J.-M. Chen and Y.-L. Jou, "An efficient fuzzy classifier with feature
    selection based on fuzzy entropy", IEEE Transactions on Systems, Man, and Cybernetics B 31,
    2001.

    Examples
    --------
    >>> import farm
    >>> X = farm.load_dataset("wdbc")
    >>> y = X.pop("diagnosis")
    >>> farm.EntropySelector(3).fit_transform(X, y).shape
    (569, 3)
    """

    is_nested = True

    def _rank(
        self, table: Table, outcome: Classes, terms: Vocabulary, known: list[int]
    ) -> list[Verdict]:
        gains = entropy_gains(table, outcome, terms, known)
        order = best_first(gains, known)[len(known) :]
        shares = np.maximum(gains, 0) / (_bits(outcome.sizes[np.newaxis])[0] / len(outcome))
        count = self.n_features or max(1, int((gains[order] >= max(gains[order].mean(), 0)).sum()))
        reasons = [f"removes {share:.1%} of the class's entropy" for share in shares]
        return [
            Verdict(terms.columns[at], rank < count, gains[at], reasons[at])
            for rank, at in enumerate(order)
        ]


def numeric_blocks(table: Table, terms: Vocabulary, rows: np.ndarray) -> list[np.ndarray]:
    """Each column's `rows` as `NumericEncoder` gives them, shaped (output, row)."""
    codings = fitted_codings(table := table.only(terms.columns))
    ends = np.cumsum([len(coding.outputs) for coding in codings])
    return np.split(encoded(codings, table[rows]), ends[:-1])


@documented()
@dataclass(eq=False, repr=False, kw_only=True)
class CorrelationSelector(TableSelector):
    """Drop a column whose correlation with one already kept reaches `threshold`.

    Columns are taken in order of their `score`, the fuzzy entropy gain in bits. For categories,
    the correlation is the root of the share of the column that the other explains.

    Parameters
    ----------
    n_features : int, optional
        The most to keep.
    threshold : float, default=0.9
        The correlation from which a column is dropped; `--max-correlation` in a command.
    {options}

    Attributes
    ----------
    selected_ : list of str
        The columns that are kept, best first.
    ranking_ : DataFrame
        Every `feature`, whether it is `selected`, its `score` and the `reason`.

    References
    ----------
    L. Yu and H. Liu, "Feature selection for high-dimensional data: a fast correlation-based filter
    solution", ICML, 2003.

    Examples
    --------
    >>> import farm
    >>> X = farm.load_dataset("wdbc")
    >>> y = X.pop("diagnosis")
    >>> sizes = X[["mean radius", "mean perimeter", "mean texture"]]
    >>> len(farm.CorrelationSelector().fit(sizes, y).selected_)
    2
    """

    threshold: float = 0.9

    is_nested = True

    def _rank(
        self, table: Table, outcome: Classes, terms: Vocabulary, known: list[int]
    ) -> list[Verdict]:
        check_share("threshold", self.threshold)
        gains, names = entropy_gains(table, outcome, terms, known), terms.columns
        rows = sample_rows(len(table), MOST_ROWS)
        blocks = numeric_blocks(table, terms, rows)
        kept = np.empty((sum(map(len, blocks)), len(rows)), np.float32)
        owners, size, verdicts = np.empty(len(kept), int), 0, list[Verdict]()
        for done, at in enumerate(best_first(gains, known), 1):
            axes, freedom = _axes(blocks[at])
            explained = ((kept[:size] @ axes.T) ** 2).sum(axis=1)
            correlations = np.sqrt(np.bincount(owners[:size], explained, 1) / freedom)
            nearest, highest = names[correlations.argmax()], correlations.max()
            if stays := highest < self.threshold - 1e-5 or at in known:
                kept[size : size + len(axes)], owners[size : size + len(axes)] = axes, at
                size += len(axes)
                reason = f"correlates at most {highest:.2f} with those above"
            else:
                reason = f"correlates {min(highest, 1):.2f} with {nearest}"
            reason = reason if verdicts else "says most about the class"
            verdicts.append(Verdict(names[at], bool(stays or not verdicts), gains[at], reason))
            progress("Comparing columns", done, len(names))
        return verdicts[len(known) :]


def _axes(block: np.ndarray) -> tuple[np.ndarray, int]:
    """Centred rows whose squared products add up to the projection on the column, and its rank."""
    block = block[block.any(axis=1)] if len(block) > 1 else block
    lengths = np.sqrt(block.sum(axis=1)) if len(block) > 1 else block.std(axis=1) * block.size**0.5
    centred = block - block.mean(axis=1, keepdims=True)
    axes = centred / np.maximum(lengths, 1e-300)[:, np.newaxis]
    return axes.astype(np.float32), max(1, len(block) - 1)


@documented()
@dataclass(eq=False, repr=False, kw_only=True)
class RedundancySelector(TableSelector):
    """Find frequent itemsets in which each item implies all the rest, and keep a column of each.

    The one kept has the highest `score`, the fuzzy entropy gain in bits. Degrees meet by the min
    t-norm, under which a column and its copy imply each other with confidence 1.

    Parameters
    ----------
    n_features : int, optional
        The most to keep.
    {options}

    Attributes
    ----------
    selected_ : list of str
        The columns that are kept, best first.
    ranking_ : DataFrame
        Every `feature`, whether it is `selected`, its `score` and the `reason`.

    References
    ----------
    M. Karabatak and M. C. Ince, "An expert system for detection of breast cancer based on
    association rules and neural network", Expert Systems with Applications 36, 2009.

    Examples
    --------
    >>> import farm
    >>> X = farm.load_dataset("wdbc")
    >>> y = X.pop("diagnosis")
    >>> sizes = X[["mean radius", "mean texture"]].assign(diameter=2 * X["mean radius"])
    >>> farm.RedundancySelector().fit(sizes, y).selected_
    ['mean radius', 'mean texture']
    """

    min_support: float = 0.3
    min_confidence: float = 0.9

    is_nested = True

    def _rank(
        self, table: Table, outcome: Classes, terms: Vocabulary, known: list[int]
    ) -> list[Verdict]:
        check_share("min_confidence", self.min_confidence)
        gains = entropy_gains(table, outcome, terms, known)
        names, groups = terms.columns, terms.groups
        items = Items.of_table(table, terms, Study(wide_terms=False, n_jobs=self.n_jobs))
        search = Search(
            items.rows, groups, min_support=self.min_support, t_norm="min", n_jobs=self.n_jobs
        )
        pairs = self._mutual_pairs(items, search)
        undecided, verdicts = ~np.isin(range(len(names)), known), []
        for at in best_first(gains, known):
            if not (undecided[at] or at in known):
                continue
            undecided[at], dropped = False, []
            for item in np.flatnonzero(groups == at).tolist():
                partners = pairs[pairs[:, 0] == item, 1]
                itemset, total = self._grown(
                    item, partners[undecided[groups[partners]]], items, search
                )
                reason = (
                    f"{names[at]} stands for it: "
                    f"{' AND '.join(terms.items[i] for i in itemset[:4])}"
                    f"{' AND ...' * (len(itemset) > 4)} (support {total / len(table):.2f}, "
                    f"confidence {total / max(items.sums[itemset].max(), 1e-300):.2f})"
                )
                undecided[groups[itemset]] = False
                dropped += [Verdict(names[g], False, gains[g], reason) for g in groups[itemset[1:]]]
            others = ", ".join(verdict.feature for verdict in dropped)
            reason = f"stands for {others}" if dropped else "no other column stands for it"
            kept = [] if at in known else [Verdict(names[at], True, gains[at], reason)]
            verdicts += kept + dropped
        return verdicts

    def _mutual_pairs(self, items: Items, search: Search) -> np.ndarray:
        """Frequent pairs of items that imply each other, both ways round, most confident first."""
        if len(levels := search.run(2)) < 2:
            return np.empty((0, 2), int)
        pairs, sums = level_members(levels)[levels[0].size :], levels[1].sums[0]
        alone = items.sums[pairs]
        confidence, base = sums / alone.max(axis=1), alone.min(axis=1) / items.rows.n_rows
        # Two items that nearly every row has would otherwise imply each other by chance.
        needed = np.maximum(self.min_confidence, (1 + base) / 2)
        mutual = np.flatnonzero(confidence >= search.precision.floor(needed))
        pairs = pairs[mutual[np.argsort(-confidence[mutual], kind="stable")]]
        return np.stack([pairs, pairs[:, ::-1]], axis=1).reshape(-1, 2)

    def _grown(
        self, item: int, partners: np.ndarray, items: Items, search: Search
    ) -> tuple[list[int], float]:
        """The item with each partner that leaves the itemset frequent and confident; its sum."""
        itemset, total = [item], items.sums[item]
        for partner in partners.tolist():
            longer = [*itemset, partner]
            found = count_members(items.rows, np.array([longer]), MIN, self.n_jobs)[0, 0]
            confident = search.precision.floor(self.min_confidence * items.sums[longer].max())
            is_new_column = items.groups[partner] not in items.groups[itemset]
            if is_new_column and found >= max(search.floor, confident):
                itemset, total = longer, found
        return itemset, total
