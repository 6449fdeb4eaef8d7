"""From rows to the ranked rules that the settings ask for."""

import math
from dataclasses import replace

import numpy as np

from farm.discovery import thresholds
from farm.discovery.constraints import Constraints, has_room
from farm.discovery.generation import conclude, split_itemsets
from farm.mining.candidates import Candidates
from farm.mining.search import Search
from farm.preparing.items import Source
from farm.rules import significance
from farm.rules.arrays import RuleArrays
from farm.rules.measures import MEASURES, compute
from farm.rules.pruning import improving
from farm.rules.ranking import best_first, first_of_each
from farm.rules.ruleset import Rules
from farm.rules.settings import Settings

BEST_PER_CLASS, BEST_OVERALL = 100, 1000
FEW_CONSEQUENTS = 8  # beyond this, one search of all items is cheaper than a sum for each


class Discovery:
    """One search for rules. With few possible consequents, it searches antecedents only."""

    def __init__(self, source: Source, settings: Settings) -> None:
        self.source, self.settings, self.n_rows = source, settings, source.rows.n_rows
        self.constraints = Constraints.of(source, settings)
        left, right = self.constraints.antecedent, self.constraints.consequent
        self.concluded = np.flatnonzero(right.allowed)
        one_column = len(np.unique(source.groups[self.concluded])) == 1
        few = len(self.concluded) <= FEW_CONSEQUENTS and not right.allowed.all()
        self.by_class = one_column or (few and settings.max_consequent == 1)
        self.longest = settings.longest()
        self.required = left.required + ([] if self.by_class else right.required)
        self.support = self._first_support()
        self.search = Search(
            source.rows,
            source.groups,
            min_support=self.support,
            t_norm=settings.t_norm,
            items=np.flatnonzero(left.allowed if self.by_class else left.allowed | right.allowed),
            consequents=tuple(self.concluded.tolist()) if self.by_class else (),
            admit=self._has_room if self.required and self.longest else None,
            limit=settings.limit,
            n_jobs=settings.n_jobs,
        )

    def run(self, test: bool = True) -> Rules:
        """`test=False` spares the counting that `p_adjusted` needs, unless the settings use it."""
        settings = self.settings
        self._grow()
        arrays, n_pruned = self._qualifying()
        found = {"found": len(arrays) + n_pruned, "pruned": n_pruned}
        log_p = None
        if settings.alpha is not None or settings.sort == "p_adjusted":
            log_p = self._log_p_adjusted(arrays)
            if settings.alpha is not None:
                significant = np.exp(log_p) <= settings.alpha
                arrays, log_p = arrays.take(significant), log_p[significant]
        by_p = log_p is not None and settings.sort == "p_adjusted"
        order = self._ranked(arrays, -log_p if by_p else compute(settings.sort, arrays.counts))  # type: ignore[operator]
        arrays = arrays.take(order).compacted()
        if log_p is not None or test:
            log_p = self._log_p_adjusted(arrays) if log_p is None else log_p[order]
        return Rules(
            arrays,
            self.source.labels,
            replace(settings, max_length=self.longest),
            self.source.vocabulary,
            extras={} if log_p is None else {"p_adjusted": np.exp(np.minimum(log_p, 0))},
            measures=tuple(MEASURES),
            search={**found, "min_support": self._support_used()},
        )

    def _first_support(self) -> float | np.ndarray:
        given = self.settings.min_support
        if self.by_class and given is None:
            return thresholds.support_by_class(self.source.item_sums[self.concluded], self.n_rows)
        if self.by_class:
            return np.full(len(self.concluded), given, float)
        return given or thresholds.support_for_items(self.source.item_sums, self.n_rows)

    def _support_used(self) -> float | dict[str, float]:
        if self.settings.min_support is not None or not isinstance(self.support, np.ndarray):
            return float(np.min(self.support))
        labels = (str(self.source.labels[item]) for item in self.concluded.tolist())
        return dict(zip(labels, self.support.tolist(), strict=True))

    def _has_room(self, candidates: Candidates) -> np.ndarray:
        return has_room(candidates, self.required, (self.longest or 0) - self.by_class)

    def _grow(self) -> None:
        search, settings = self.search, self.settings
        shortest = max(settings.min_antecedent, len(self.required)) + settings.min_consequent
        while (
            not search.finished and (length := len(search.levels) + self.by_class) != self.longest
        ):
            if search.levels and length >= shortest:
                self._aim_at_top()
            while search.levels and settings.min_support is None and thresholds.too_costly(search):
                if settings.max_length == "auto" and length >= shortest:
                    self.longest = length
                    return
                # Never so far that nothing is left: the search's own limit then speaks.
                best = search.levels[-1].sums[self.by_class :].max(axis=1) / self.n_rows
                raised = np.where(1.25 * self.support < best, 1.25 * self.support, self.support)
                if (raised == self.support).all():
                    break
                self.support = raised if self.by_class else float(raised[0])
                search.raise_support(self.support)
            search.grow()

    def _aim_at_top(self) -> None:
        """Raise the support to the least at which a longer rule could still enter the top."""
        settings, measure = self.settings, MEASURES.get(self.settings.sort)
        single = self.by_class or settings.max_consequent == 1
        if not (settings.top and measure and measure.rises_with_support and single):
            return
        if settings.alpha is not None or settings.min_support is None:
            return  # the rules so far may yet be dropped
        merit = compute(settings.sort, self._qualifying()[0].counts)
        if len(merit) >= settings.top:
            last = np.partition(merit, -settings.top)[-settings.top]
            sums = self.source.item_sums[self.concluded]
            needed = thresholds.support_to_reach(settings.sort, last - 1e-4, sums, self.n_rows)
            # An item that cannot reach the top as a consequent sets no bound.
            reaches = needed * self.n_rows < sums * (1 - 1e-6)
            if self.by_class or reaches.any():
                self.search.raise_support(needed if self.by_class else needed[reaches].min())

    def _qualifying(self) -> tuple[RuleArrays, int]:
        """The rules of the levels so far that meet the settings, and how many were pruned."""
        search, settings, groups = self.search, self.settings, self.source.groups
        common = self.n_rows, search.precision, settings
        if self.by_class:
            sums = self.source.item_sums[self.concluded]
            rules = conclude(search.levels, search.consequents, sums, search.floor, *common)
            sides = np.append(groups, -1)[rules.sides]
            rules = rules.take(
                (sides[rules.antecedents] != sides[rules.consequents, :1]).all(axis=1)
            )
        else:
            rules = split_itemsets(search.levels, len(groups), *common)
            rules = rules.take(self.constraints.permit(rules) & (rules.both >= search.floor))
        wanted = self.constraints.accept(rules)
        if settings.min_confidence is None:
            wanted &= rules.beat_base_rate()
        kept = wanted & improving(rules, settings.n_jobs) if settings.prune else wanted
        return rules.take(kept), int(wanted.sum() - kept.sum())

    def _ranked(self, rules: RuleArrays, merit: np.ndarray) -> np.ndarray:
        if self.settings.top or not self.settings.finds_the_best:
            return best_first(rules, merit, self.settings.top)
        if not self.by_class:
            return best_first(rules, merit, BEST_OVERALL)
        order = best_first(rules, merit)
        return np.asarray(order[first_of_each(rules.consequents[order], BEST_PER_CLASS)])

    def _log_p_adjusted(self, rules: RuleArrays) -> np.ndarray:
        """Bonferroni in layers: each length gets an equal share, split among its possible rules."""
        settings, groups = self.settings, self.source.groups
        log_p = significance.log_p_values(rules, self.source.rows, settings.t_norm, settings.n_jobs)
        lengths = rules.side_lengths[rules.antecedents] + rules.side_lengths[rules.consequents]
        in_search = groups[self.search.items]
        n_lengths = min(self.longest or len(groups), len(np.unique(in_search)) + self.by_class) - 1
        ways = significance.possible_itemsets(in_search, lengths.max(initial=1))
        if self.by_class:
            possible = np.r_[0, ways[:-1]] * len(self.concluded)
        else:
            most = settings.max_consequent or len(ways)
            splits = [
                sum(math.comb(k, m) for m in range(1, min(most + 1, k))) for k in range(len(ways))
            ]
            possible = ways * np.array(splits, float)
        return np.asarray(log_p + np.log(np.maximum(possible[lengths] * n_lengths, 1)))
