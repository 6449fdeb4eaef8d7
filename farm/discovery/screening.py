"""Which pairs of a wide table's columns could make a rule, from one blocked matrix product.

Where there are too many pairs to count, the search takes only those that pass.

A column's conditions are sums of a constant and a few basis functions: two, for three terms. The
products of two columns' functions, summed with the residuals, give the score of every pair of their
conditions. Taking the columns for independent then gives each test's z, roughly.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, combinations, groupby, pairwise
from typing import Any, NamedTuple

import numpy as np

from farm.compiling import in_place
from farm.discovery.forward_selection import CONTENDERS, Baselines, z_at
from farm.discovery.resampling import MOST_CONDITIONS
from farm.discovery.strategies import beyond_budget
from farm.fuzzy.condition import Condition, degrees_of
from farm.fuzzy.vocabulary import Vocabulary
from farm.notices import notice, progress
from farm.preparing.items import Items
from farm.preparing.plan import ItemPlan
from farm.rules.provenance import USUAL_ALPHA
from farm.schema.table import Table
from farm.study import USUAL_LENGTH, Study
from farm.threads import even_slices, in_threads, run_all, serial_algebra

MOST_PAIRS = 250
MOST_STRONG, MOST_STRONG_PAIRED = CONTENDERS // 2, 50  # columns, of those that are strongest alone
ROOM_TO_SPARE = 2.0  # in z, since correlated columns make the screening's rough
MOST_FREQUENT = 40  # of a column's conditions: any more are too rare to be paired
BATCH_CELLS = 1 << 19  # degrees that are turned into basis functions at once, in cache
BLOCK, MOST_BLOCK_CELLS = 1024, 1 << 24  # the functions on each side of a product, and their cells
MOST_WORK = 1e13  # multiplications: a minute or two
FEWEST_INFORMATIVE = 1.0  # the variance of a score below which a few rows could make any z
MOST_REMOVED, Z_REMOVED = 20, 5.0  # columns whose effects are taken out of the residuals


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


class Screening(NamedTuple):
    by_strength: list[str]  # all the columns, from the strongest alone
    pairs: list[tuple[str, str]]  # from the most promising
    n_anchors: int  # so many of the strongest were paired with every other


@dataclass(frozen=True)
class Basis:
    """Each column's conditions, less their means where it is known, in orthonormal functions."""

    functions: np.ndarray  # float32 (function, row)
    starts: np.ndarray  # of each column's functions
    condition_starts: np.ndarray
    loading_starts: np.ndarray
    loadings: np.ndarray  # for each condition in turn, a unit vector among its column's functions
    moments: np.ndarray  # (3, condition): its mean, its spread, and the root of its mean square

    @classmethod
    def of(
        cls,
        table: Table,
        columns: Sequence[Sequence[Condition]],
        weights: np.ndarray,
        crisp: bool,
        n_jobs: int,
    ) -> "Basis":
        """The `weights` add up to 1."""
        alike = defaultdict(list)
        for at, conditions in enumerate(columns):
            alike[tuple(condition.degrees for condition in conditions)].append(at)
        sizes, ranks = np.array(list(map(len, columns))), np.empty(len(columns), int)
        batches = []
        for shapes, places in alike.items():
            ranks[places] = max(1, np.linalg.matrix_rank(np.diff(shapes)))
            most = max(1, BATCH_CELLS // (len(shapes) * len(table)))
            batches += [places[some] for some in even_slices(len(places), most)]
        starts, items, loadings = (np.r_[0, n.cumsum()] for n in (ranks, sizes, ranks * sizes))
        functions = np.empty((starts[-1], len(table)), np.float32)
        basis = cls(
            functions, starts, items, loadings, np.empty(loadings[-1]), np.empty((3, items[-1]))
        )
        fill = partial(basis._fill, table, columns, weights.astype(np.float32), crisp)
        run_all(fill, batches, n_jobs)
        return basis

    def _fill(
        self,
        table: Table,
        columns: Sequence[Sequence[Condition]],
        weights: np.ndarray,
        crisp: bool,
        batch: list[int],
    ) -> None:
        def places(starts: np.ndarray) -> np.ndarray:
            return np.add.outer(starts[batch], np.arange(starts[batch[0] + 1] - starts[batch[0]]))

        conditions = list(chain.from_iterable(columns[at] for at in batch))
        degrees = degrees_of(conditions, table, crisp, np.float32).reshape(
            len(batch), -1, len(table)
        )
        known = ~np.isnan([table.values[columns[at][0].column] for at in batch])[:, np.newaxis]
        means, shares = (degrees * known if not known.all() else degrees) @ weights, known @ weights
        degrees -= (means / np.maximum(shares, 1e-9))[:, :, np.newaxis]
        if not known.all():
            degrees *= known
        covariances = ((degrees * weights) @ degrees.swapaxes(1, 2)).astype(float)
        variances, axes = np.linalg.eigh(covariances)
        rank = places(self.starts).shape[1]
        roots, axes = np.sqrt(np.maximum(variances[:, np.newaxis, -rank:], 1e-6)), axes[..., -rank:]
        self.functions[places(self.starts)] = (axes / roots).astype(np.float32).mT @ degrees
        spreads = np.sqrt(np.maximum(np.einsum("cii->ci", covariances), 1e-6))
        loadings = axes * roots / spreads[:, :, np.newaxis]
        self.loadings[places(self.loading_starts)] = loadings.reshape(len(batch), -1)
        sizes = np.sqrt(spreads**2 + means**2 / np.maximum(shares, 1e-9))
        self.moments[:, places(self.condition_starts)] = means, spreads, sizes

    def z_alone(self, slopes: np.ndarray) -> np.ndarray:
        """Of each condition, from the sums of the functions with the residuals."""
        sizes, ranks = np.diff(self.condition_starts), np.diff(self.starts)
        firsts = np.r_[0, ranks.repeat(sizes).cumsum()[:-1]]
        shifts = (self.starts[:-1].repeat(sizes) - firsts).repeat(ranks.repeat(sizes))
        return np.add.reduceat(self.loadings * slopes[np.arange(len(shifts)) + shifts], firsts)

    def greatest(self, z: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(np.abs(z), self.condition_starts[:-1])


def screen_pairs(
    table: Table,
    columns: Mapping[str, Sequence[Condition]],
    residuals: np.ndarray,
    variances: np.ndarray,
    *,
    least_z: float,
    most: int,
    crisp: bool,
    n_jobs: int,
) -> Screening:
    """The `most` pairs in which each condition seems to add a z of `least_z` to the other.

    `residuals` and their `variances` are shaped (conclusion, row).
    """
    names = sorted(columns)  # so that the table's order decides no tie
    weights, totals = variances.sum(axis=0) / variances.sum(), variances.sum(axis=1)
    scaled = (residuals / np.sqrt(totals[:, np.newaxis] + 1e-30)).astype(np.float32)
    with serial_algebra():
        basis = Basis.of(table, [columns[name] for name in names], weights, crisp, n_jobs)
        alone = [basis.z_alone(basis.functions @ each) for each in scaled]
        order = np.argsort(-np.max(list(map(basis.greatest, alone)), axis=0), kind="stable")
        tasks, n_anchors = _tasks(basis, order, len(scaled))
        found = [np.empty((3, 0))]
        for number, (each, z, total) in enumerate(zip(scaled, alone, totals, strict=True)):
            left, z = _without_strong_columns(basis, each, z, weights)
            work = partial(_block_pairs, basis, left, z, basis.greatest(z), total, least_z, most)
            for done, part in enumerate(in_threads(work, tasks, n_jobs), number * len(tasks) + 1):
                found.append(part)
                progress("Screening pairs of columns", done, len(scaled) * len(tasks))
    merits, *ends = np.hstack(found)
    best = np.sort(ends, axis=0).astype(int).T[np.argsort(-merits, kind="stable")].tolist()
    pairs = list(dict.fromkeys((names[a], names[b]) for a, b in best))[:most]
    return Screening([names[at] for at in order], pairs, n_anchors)


def _without_strong_columns(
    basis: Basis, residuals: np.ndarray, alone: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Residuals by matching pursuit, and the z of each condition against them.

    Otherwise the countless pairs of a strong column's correlates would crowd out all others. A
    column that is taken out keeps its own z, since it may still be one of a pair.
    """
    z, slopes, removed = alone, basis.functions @ residuals, list[int]()
    while len(removed) < MOST_REMOVED and (greatest := basis.greatest(z)).max() > Z_REMOVED:
        removed.append(column := int(greatest.argmax()))
        some = slice(*basis.starts[column : column + 2])
        residuals = residuals - (weights * (slopes[some] @ basis.functions[some])).astype(
            np.float32
        )
        z = basis.z_alone(slopes := basis.functions @ residuals)
    is_removed = np.isin(np.arange(len(basis.starts) - 1), removed)
    return residuals, np.where(is_removed.repeat(np.diff(basis.condition_starts)), alone, z)


Block = tuple[np.ndarray, slice, bool]  # some columns; a run of them; whether only later ones count


def _tasks(basis: Basis, by_strength: np.ndarray, n_conclusions: int) -> tuple[list[Block], int]:
    """Every pair once or, where that is too much work, those with one of the strongest columns."""
    (size, n_rows), n_columns = basis.functions.shape, len(by_strength)
    step = max(16, min(BLOCK, MOST_BLOCK_CELLS // n_rows))
    cuts = np.unique([*basis.starts.searchsorted(np.arange(0, size, step)), n_columns]).tolist()
    runs = [slice(*ends) for ends in pairwise(cuts)]
    if (share := MOST_WORK / (size**2 * n_rows * n_conclusions)) >= 0.5:
        every = np.arange(n_columns)
        return [(every[a], b, True) for at, a in enumerate(runs) for b in runs[at:]], n_columns
    anchors = by_strength[: max(1, int(share * n_columns))]
    parts = even_slices(len(anchors), runs[0].stop)
    return [(anchors[some], run, False) for some in parts for run in runs], len(anchors)


def _block_pairs(
    basis: Basis,
    residuals: np.ndarray,
    z: np.ndarray,
    greatest: np.ndarray,
    information: float,
    least_z: float,
    most: int,
    block: Block,
) -> np.ndarray:
    """The best pairs of a block, as rows of: their z, one column, and the other."""
    (columns, run, later_only), starts = block, basis.starts
    ranks = np.diff(starts)[columns]
    left = basis.functions[
        np.arange(ranks.sum()) + (starts[columns + 1] - ranks.cumsum()).repeat(ranks)
    ]
    left *= residuals
    products = left @ basis.functions[starts[run.start] : starts[run.stop]].T
    merits = np.zeros((len(columns), run.stop - run.start))
    layout = starts, basis.condition_starts, basis.loading_starts
    _fill_merits(
        merits,
        products,
        (columns, run.start, later_only),
        layout,
        (basis.loadings, basis.moments, z, greatest, np.empty(np.diff(starts).max())),
        float(information),
        float(least_z),
    )
    places = np.flatnonzero(merits > least_z)
    rows, others = np.divmod(
        places := places[np.argsort(-merits.ravel()[places], kind="stable")[:most]], merits.shape[1]
    )
    return np.array([merits.ravel()[places], columns[rows], run.start + others])


@in_place
def _fill_merits(
    merits: Any, products: Any, block: Any, layout: Any, values: Any, total: float, least: float
) -> None:
    """For two columns: of any two of their conditions, the lesser z of one given the other."""
    (columns, first, later_only), (starts, conditions, loading_starts) = block, layout
    (loadings, moments, z, greatest, turned), top = values, 0
    for row in range(len(columns)):
        i = columns[row]
        rank = starts[i + 1] - starts[i]
        for j in range(max(first, (i + 1) * later_only), first + merits.shape[1]):
            left, width, squares = starts[j] - starts[first], starts[j + 1] - starts[j], 0.0
            for f in range(top, top + rank):
                for g in range(left, left + width):
                    squares += products[np.uint64(f), np.uint64(g)] ** 2
            # By Cauchy and Schwarz, no z is greater. That settles nearly every pair.
            if squares + min(greatest[i], greatest[j]) ** 2 < least**2 or i == j:
                continue
            for a in range(conditions[i], conditions[i + 1]):
                at = loading_starts[i] + (a - conditions[i]) * rank
                for g in range(width):
                    turned[g] = 0.0
                    for f in range(rank):
                        turned[g] += loadings[at + f] * products[top + f, left + g]
                for b in range(conditions[j], conditions[j + 1]):
                    at, together = loading_starts[j] + (b - conditions[j]) * width, 0.0
                    for g in range(width):
                        together += turned[g] * loadings[at + g]
                    of_a = (moments[1, b] * together + moments[0, b] * z[a]) / moments[2, b]
                    of_b = (moments[1, a] * together + moments[0, a] * z[b]) / moments[2, a]
                    expected = total * moments[0, a] * moments[0, b]
                    merit = max(min(of_a, of_b), -max(of_a, of_b))
                    merit *= (expected / (expected + FEWEST_INFORMATIVE)) ** 0.5
                    merits[row, j - first] = max(merits[row, j - first], merit)
        top += rank
