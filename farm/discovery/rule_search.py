"""From countable items to the ranked rules that the settings ask for."""

from dataclasses import replace
from functools import cached_property
from itertools import chain

import numpy as np
import pandas as pd

from farm.discovery import strategies
from farm.discovery.findings import (
    Finding,
    annotated,
    findings_among,
    resampled,
    strongest_condition_first,
)
from farm.discovery.forward_selection import CONTENDERS, Baselines, leading, most_promising
from farm.discovery.resampling import effective_tests, level_share
from farm.discovery.strategies import Constraints, strategy_for
from farm.mining.measures import MEASURES, compute
from farm.mining.rule_arrays import RuleArrays, best_first, best_of_each_consequent
from farm.preparing.items import Items
from farm.rules.multiple_testing import log_p_values
from farm.rules.provenance import USUAL_ALPHA, Annotations, Provenance, described
from farm.rules.redundancy import first_twins, standing, twin_texts
from farm.rules.rule_file import KEPT_SETTINGS
from farm.rules.ruleset import Rules
from farm.study import Study
from farm.threads import serial_algebra

BEST_PER_CLASS, BEST_OVERALL = 100, 1000
# With no thresholds, the rules that are tested as findings: fewer, the longer the table.
MOST_TESTED, FEWEST_TESTED, MOST_TESTED_CELLS = 20_000, 1_000, 5e7
LONG_TABLE = 20_000  # rows, beyond which Bonferroni's bound sets the threshold
MOST_RELIEF = 3.0  # of the bound on longer rules, from what resampling shows of single conditions
# Times alpha, for a condition that is judged as a single one: its column faces its line too.
PART_ALPHAS = 2


class Discovery:
    """One search for rules."""

    def __init__(self, items: Items, study: Study) -> None:
        self.items, self.study, self.longest = items, study, study.longest()
        self.constraints = Constraints.of(items, study)
        self.strategy = strategy_for(items, self.constraints, study)
        self.search, self.baselines = self.strategy.search, Baselines(items)
        self.stand_ins: dict[str, list[str]] = {}  # for the columns that its findings name

    def run(self, test: bool = True) -> Rules:
        """`test=False` spares `p_adjusted` and the findings, unless the settings use the first."""
        with serial_algebra():
            return self._run(test)

    def _run(self, test: bool) -> Rules:
        study, items, plan = self.study, self.items, self.items.plan
        self._grow()
        arrays, n_pruned = self._qualifying()
        found, screened = len(arrays) + n_pruned, plan.n_screened if plan else None
        provenance = Provenance("mined", found, n_pruned, self._support_used(), screened)
        outcome, annotations = items.outcome, Annotations()
        if not (test or study.alpha or study.sort == "p_adjusted"):
            arrays = arrays.take(self._ranked(arrays, None)).compacted()
        else:
            listing = self._the_best if study.finds_the_best else self._every_rule
            arrays, annotations = listing(arrays)
            arrays, annotations = described(arrays.compacted(), annotations, items, study.t_norm)
            outcome = outcome.summarised(items)
        return Rules(
            arrays,
            items.labels,
            replace(study, max_length=self.longest).only(KEPT_SETTINGS),
            plan.vocabulary if plan else None,
            plan.conditions if plan else None,
            plan.schema if plan else None,
            outcome,
            annotations,
            outcome.measures,
            provenance,
        )

    def _every_rule(self, rules: RuleArrays) -> tuple[RuleArrays, Annotations]:
        """The classic list. Its findings are those that add to the findings above them."""
        rules, log_p = self._tested_if_needed(rules)
        order = self._ranked(rules, log_p)
        rules = rules.take(order).compacted()
        log_p = self._log_p_adjusted(rules) if log_p is None else log_p[order]
        significant = np.flatnonzero(self._stand_out(log_p))
        first = leading(rules.consequents[significant], self.items, CONTENDERS)
        found = self._findings(rules, significant[first], True)
        annotations = annotated(found, np.arange(len(rules)), self.items)
        p_rule = np.full(len(rules), np.nan)
        p_rule[list(found)] = np.exp(
            self._log_p_adjusted(rules.take(np.array(list(found), int)), whole=True)
        )
        return rules, replace(annotations, p_adjusted=np.exp(log_p), p_rule=p_rule)

    def _the_best(self, rules: RuleArrays) -> tuple[RuleArrays, Annotations]:
        """The findings, and then the best of the rest, with twins as one."""
        study, items, compared = self.study, self.items, self.baselines.compared
        rules, log_p = self._tested_if_needed(rules)
        affordable = int(np.clip(MOST_TESTED_CELLS / items.rows.n_rows, FEWEST_TESTED, MOST_TESTED))
        weighed = most_promising(compared(rules), items, affordable)
        places = np.union1d(weighed, best := self._ranked(rules, log_p, spare=True))
        rules = rules.take(places).compacted()
        weighed = np.isin(places, weighed)
        best = np.isin(places, best)
        log_p = self._log_p_adjusted(rules) if log_p is None else log_p[places]
        significant = np.flatnonzero(weighed & self._stand_out(log_p))
        contends = np.isin(
            np.arange(len(rules)),
            significant[most_promising(compared(rules.take(significant)), items, CONTENDERS)],
        )
        order = best_first(_alphabetical(rules, items), self._merit(rules, log_p))
        tested = rules, log_p
        order = order[(contends | best)[order]]
        rules, log_p, contends = rules.take(order), log_p[order], contends[order]
        firsts = first_twins(rules, items, study.t_norm)
        found = self._findings(
            rules, np.unique(firsts[contends & self._stand_out(log_p)[firsts]]), False
        )
        places = np.array(list(found), int)
        if items.thorough and found:
            figures = self._resampled(
                dict(zip(order[places].tolist(), found.values(), strict=True)), *tested
            )
            found = dict(zip(found, figures.values(), strict=True))
        single = np.flatnonzero(firsts == np.arange(len(rules)))
        listed = single[self._ranked(rules.take(single), log_p[single])]
        listed = (
            pd.unique(np.r_[places, listed].astype(int))
            if study.findings_lead
            else np.union1d(places, listed).astype(int)
        )
        listed = listed[: study.top]
        twins = twin_texts(rules, firsts, items.labels)[listed]
        rules = strongest_condition_first(rules, places, self.baselines)
        p_adjusted, p_rule = np.exp(
            [log_p[listed], self._log_p_adjusted(rules.take(listed), whole=True)]
        )
        annotations = annotated(found, listed, items, is_resampled=True)
        return rules.take(listed), replace(
            annotations, p_adjusted=p_adjusted, p_rule=p_rule, twins=twins
        )

    def _tested_if_needed(self, rules: RuleArrays) -> tuple[RuleArrays, np.ndarray | None]:
        """Where the settings sort or filter by p, every rule needs one."""
        if self.study.alpha is None and self.study.sort != "p_adjusted":
            return rules, None
        log_p = self._log_p_adjusted(rules)
        kept = self._stand_out(log_p) if self.study.alpha else np.ones(len(rules), bool)
        return rules.take(kept), log_p[kept]

    def _stand_out(self, log_p: np.ndarray) -> np.ndarray:
        return np.asarray(np.exp(log_p) <= (self.study.alpha or USUAL_ALPHA))

    def _findings(
        self, rules: RuleArrays, contenders: np.ndarray, in_order: bool
    ) -> dict[int, Finding]:
        rules = rules.take(contenders)
        found = findings_among(rules, self.baselines, self._levels(rules), in_order)
        names = self.items.group_names
        for finding in found.values():
            self.stand_ins |= {
                names[c]: [names[s] for s in some] for c, some in finding.stand_ins.items()
            }
        return {int(contenders[place]): finding for place, finding in found.items()}

    def _resampled(
        self, found: dict[int, Finding], rules: RuleArrays, log_p: np.ndarray
    ) -> dict[int, Finding]:
        stands_out, levels = self._stand_out(log_p), self._levels(rules)
        relief, seed = self._log_relief(rules), self.study.seed
        return resampled(found, rules, stands_out, levels, relief, self.baselines, seed)

    def _levels(self, rules: RuleArrays) -> np.ndarray:
        return (self.study.alpha or USUAL_ALPHA) / self._rivals(rules)

    def _support_used(self) -> float | dict[str, float]:
        support = self.study.min_support or self.search.min_support
        if not np.ndim(support):
            return float(support)
        labels = (str(self.items.labels[item]) for item in self.strategy.concluded.tolist())
        return dict(zip(labels, np.ravel(support).tolist(), strict=True))

    def _grow(self) -> None:
        search, study, outside = self.search, self.study, self.strategy.outside
        has_budget = study.min_support is None and self.items.screened_pairs is None
        while not search.finished and (length := len(search.levels) + outside) != self.longest:
            has_rules = search.levels and length >= self.strategy.shortest
            if has_rules and study.min_support is not None:
                self._aim_at_top()
            if has_budget and search.levels and strategies.too_costly(search):
                if has_rules and study.max_length == "auto":
                    self.longest = length
                    return
                strategies.raise_until_affordable(search)
            search.grow()

    def _aim_at_top(self) -> None:
        """Raise the support to the least at which a longer rule could still enter the top."""
        study, measure = self.study, MEASURES.get(self.study.sort)
        # With alpha, the rules so far may yet be dropped. Support bounds no adjusted merit.
        if (
            not (study.top and measure and measure.rises_with_support)
            or study.alpha
            or study.adjust
        ):
            return
        merit = compute(study.sort, self._qualifying()[0].counts)
        if len(merit) >= study.top:
            last = np.partition(merit, -study.top)[-study.top] - 1e-4
            sums, n_rows = self.items.sums[self.strategy.concluded], self.strategy.n_rows
            self.strategy.aim_at(strategies.support_to_reach(study.sort, last, sums, n_rows))

    def _qualifying(self) -> tuple[RuleArrays, int]:
        """The rules of the levels so far that meet the settings, and how many were pruned."""
        study, rules = self.study, self.strategy.rules()
        wanted = self.constraints.accept(rules)
        compared = self.baselines.compared(rules)
        judged = standing(compared, study.n_jobs) if study.prune else None
        if study.min_confidence is None:
            wanted &= judged.beats_base_rate if judged else compared.beat_base_rate()
        kept = wanted & judged.improves if judged else wanted
        return rules.take(kept), int(np.count_nonzero(wanted) - np.count_nonzero(kept))

    def _merit(self, rules: RuleArrays, log_p: np.ndarray | None) -> np.ndarray:
        sort = self.study.sort
        rules = self.baselines.compared(rules) if sort == "score" else rules
        return -log_p if log_p is not None and sort == "p_adjusted" else compute(sort, rules.counts)

    def _ranked(
        self, rules: RuleArrays, log_p: np.ndarray | None, spare: bool = False
    ) -> np.ndarray:
        """The places of those to list. With `spare`, enough to make up for twins."""
        merit, top, times = self._merit(rules, log_p), self.study.top, 1 + spare
        if top or not self.study.finds_the_best:
            return best_first(rules, merit, top and times * top + spare * BEST_PER_CLASS)
        if not self.strategy.outside:
            return best_first(rules, merit, times * BEST_OVERALL)
        return best_of_each_consequent(rules, merit, times * BEST_PER_CLASS)

    def _log_p_adjusted(self, rules: RuleArrays, whole: bool = False) -> np.ndarray:
        log_rivals, relief = np.log(self._rivals(rules)), self._log_relief(rules)
        return log_p_values(rules, self.items, log_rivals, whole, self.baselines.tests, relief)

    def _log_relief(self, rules: RuleArrays) -> np.ndarray | None:
        """Where a condition, given the rest of its rule, need only stand out among single ones."""
        if not self.items.outcome.judges_conditions_singly:
            return None
        singles = min(self._single_rivals, self.strategy.possible_rules(2)[2])
        relief = np.log(np.maximum(PART_ALPHAS * self._rivals(rules) / singles, 1))
        return np.where(rules.side_lengths[rules.antecedents] > 1, relief, 0)

    def _rivals(self, rules: RuleArrays) -> np.ndarray:
        """By which each rule's p is multiplied.

        Bonferroni's bound gives each length an equal share, split among its possible rules.
        Resampling finds what single conditions need, and eases the bound on longer rules alike.
        """
        lengths = rules.side_lengths[rules.antecedents] + rules.side_lengths[rules.consequents]
        most = len(np.unique(self.items.groups[self.search.items])) + self.strategy.outside
        n_lengths = min(self.longest or most, most) - 1
        bounds = self.strategy.possible_rules(lengths.max(initial=2)) * n_lengths
        if not (len(rules) and self._single_rivals < bounds[2]):
            return np.maximum(bounds[lengths], 1)
        singles = self._single_rivals / self._shares[rules.sides[rules.antecedents, 0]]
        longer = bounds[lengths] / min(bounds[2] / self._single_rivals, MOST_RELIEF)
        return np.maximum(np.where(lengths == 2, singles, longer), 1)

    @cached_property
    def _shares(self) -> np.ndarray:
        assert self.items.plan is not None
        return np.array(list(map(level_share, self.items.plan.conditions)))

    @cached_property
    def _single_rivals(self) -> float:
        items, study, concluded = self.items, self.study, self.strategy.concluded
        if not (items.thorough and study.finds_the_best and items.rows.n_rows <= LONG_TABLE):
            return np.inf
        # Of several classes, Fisher's test is least cautious with the commonest.
        questions = list(
            self.baselines.questions(concluded[np.argsort(-items.sums[concluded]), np.newaxis])
        )
        baseline, conditions = self.baselines[questions[0].conclusion], self.search.items
        shares, unseen = self._shares[conditions], sum(map(level_share, chain(*items.screened_out)))
        each = effective_tests(baseline, conditions, shares, study.seed)
        return len(questions) * each * (1 + unseen / shares.sum())


def _alphabetical(rules: RuleArrays, items: Items) -> RuleArrays:
    """With items numbered by their columns' names, so that the table's order decides no tie."""
    names = np.array(items.group_names)[items.groups] if items.plan else items.groups
    ranks = np.append(np.argsort(np.argsort(names, kind="stable")), -1)
    return replace(rules, sides=-np.sort(-ranks[rules.sides], axis=1))
