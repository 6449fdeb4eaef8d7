"""From countable items to the ranked rules that the settings ask for."""

from dataclasses import replace

import numpy as np

from farm.discovery import thresholds
from farm.discovery.constraints import Constraints
from farm.discovery.strategies import strategy_for
from farm.preparing.items import Items
from farm.rules import significance
from farm.rules.arrays import RuleArrays
from farm.rules.measures import MEASURES, compute
from farm.rules.pruning import improving
from farm.rules.ranking import best_first, first_of_each
from farm.rules.ruleset import Rules
from farm.rules.settings import Settings

BEST_PER_CLASS, BEST_OVERALL = 100, 1000


class Discovery:
    """One search for rules."""

    def __init__(self, items: Items, settings: Settings) -> None:
        self.items, self.settings, self.longest = items, settings, settings.longest()
        self.constraints = Constraints.of(items, settings)
        self.strategy = strategy_for(items, self.constraints, settings)
        self.search = self.strategy.search

    def run(self, test: bool = True) -> Rules:
        """`test=False` spares the counting that `p_adjusted` needs, unless the settings use it."""
        settings, plan = self.settings, self.items.plan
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
            self.items.labels,
            replace(settings, max_length=self.longest),
            plan.vocabulary if plan else None,
            plan.conditions if plan else None,
            plan.schema if plan else None,
            extras={} if log_p is None else {"p_adjusted": np.exp(np.minimum(log_p, 0))},
            measures=tuple(MEASURES),
            search={**found, "min_support": self._support_used()},
        )

    def _support_used(self) -> float | dict[str, float]:
        support = self.settings.min_support or self.search.min_support
        if not np.ndim(support):
            return float(support)
        labels = (str(self.items.labels[item]) for item in self.strategy.concluded.tolist())
        return dict(zip(labels, np.ravel(support).tolist(), strict=True))

    def _grow(self) -> None:
        search, settings, outside = self.search, self.settings, self.strategy.outside
        while not search.finished and (length := len(search.levels) + outside) != self.longest:
            has_rules = search.levels and length >= self.strategy.shortest
            if settings.min_support is not None:
                if has_rules:
                    self._aim_at_top()
            elif has_rules and settings.max_length == "auto" and thresholds.too_costly(search):
                self.longest = length
                return
            elif search.levels:
                thresholds.raise_until_affordable(search)
            search.grow()

    def _aim_at_top(self) -> None:
        """Raise the support to the least at which a longer rule could still enter the top."""
        settings, measure = self.settings, MEASURES.get(self.settings.sort)
        # With alpha, the rules so far may yet be dropped.
        if not (settings.top and measure and measure.rises_with_support) or settings.alpha:
            return
        merit = compute(settings.sort, self._qualifying()[0].counts)
        if len(merit) >= settings.top:
            last = np.partition(merit, -settings.top)[-settings.top] - 1e-4
            sums, n_rows = self.items.sums[self.strategy.concluded], self.strategy.n_rows
            self.strategy.aim_at(thresholds.support_to_reach(settings.sort, last, sums, n_rows))

    def _qualifying(self) -> tuple[RuleArrays, int]:
        """The rules of the levels so far that meet the settings, and how many were pruned."""
        settings, rules = self.settings, self.strategy.rules()
        wanted = self.constraints.accept(rules)
        if settings.min_confidence is None:
            wanted &= rules.beat_base_rate()
        kept = wanted & improving(rules, settings.n_jobs) if settings.prune else wanted
        return rules.take(kept), int(wanted.sum() - kept.sum())

    def _ranked(self, rules: RuleArrays, merit: np.ndarray) -> np.ndarray:
        if self.settings.top or not self.settings.finds_the_best:
            return best_first(rules, merit, self.settings.top)
        if not self.strategy.outside:
            return best_first(rules, merit, BEST_OVERALL)
        order = best_first(rules, merit)
        return np.asarray(order[first_of_each(rules.consequents[order], BEST_PER_CLASS)])

    def _log_p_adjusted(self, rules: RuleArrays) -> np.ndarray:
        """Bonferroni in layers: each length gets an equal share, split among its possible rules."""
        settings, groups = self.settings, self.items.groups
        log_p = significance.log_p_values(rules, self.items.rows, settings.t_norm, settings.n_jobs)
        lengths = rules.side_lengths[rules.antecedents] + rules.side_lengths[rules.consequents]
        most = len(np.unique(groups[self.search.items])) + self.strategy.outside
        n_lengths = min(self.longest or most, most) - 1
        possible = self.strategy.possible_rules(lengths.max(initial=1))
        return np.asarray(log_p + np.log(np.maximum(possible[lengths] * n_lengths, 1)))
