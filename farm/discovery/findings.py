"""Findings that name no mere correlate, judged against smooth effects of their columns.

Three terms follow a column's effect only roughly, so any correlate of it adds to them, and so does
a product of two. Against broken lines of many knots, neither does.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from farm.discovery.broken_lines import Line
from farm.discovery.forward_selection import (
    Z_COLUMN,
    Z_PRODUCT,
    Baselines,
    Step,
    forward_selection,
    most_promising,
    z_at,
)
from farm.discovery.regression import Regression
from farm.discovery.resampling import Contender, replayed
from farm.mining.backends.rows import TiledRows
from farm.mining.candidates import lengths, padded
from farm.mining.rule_arrays import RuleArrays, itemset_codes
from farm.outcomes.covers import weights_of
from farm.preparing.items import Items
from farm.rules.multiple_testing import log_p_values
from farm.rules.provenance import Annotations
from farm.stats.regression import Feature, features_of

RIDGE = 0.5  # on each step of a broken line
# The quantiles at which a line bends: in a short table, and in a longer one.
FEW_ROWS, FEW_QUANTILES = 5_000, np.array([0.04, 0.2, 0.5, 0.8, 0.96])
MANY_QUANTILES = np.array([0.005, 0.02, 0.06, *np.linspace(0.14, 0.86, 8), 0.94, 0.98, 0.995])
BINS = 8191  # in which those are found; a prime, so that round values lie on no edge
MANY_CATEGORIES = 5  # from these, they are summed sooner as a line

Z_APART = 3.3  # from which it is told from a rival: more, since it was chosen for fitting better
Z_BETTER = 1.0  # by which a rival must outdo it, to be named in its place
Z_ADDS = 2.0  # at which a stand-in, or a shortened finding, adds
Z_SYNERGY = 2.4  # above the 1.64 of 5%, since a product was chosen for fitting well
# A rival of a column has a condition that correlates with its own. In a long table, only a near
# copy could pass for it.
MOST_RIVALS, LEAST_CORRELATION, LONG_TABLE, LEAST_IF_LONG = 12, 0.5, 100_000, 0.95


class SmoothEffects:
    """One fit on the named columns and the findings. Every question is put to its parabola."""

    def __init__(self, selected: Regression, findings: Mapping[Feature, float]) -> None:
        """`selected` holds the `findings`, whose sign is 1 for its conclusion, and -1 against."""
        self.items, self.findings = selected.items, list(findings)
        self.named = self._by_name(self.columns_of(sum(self.findings, ())))
        conditions = np.unique(sum(self.findings, ()))
        predictors = np.arange(self.items.first_conclusion)
        likeness = dict(
            zip(
                conditions.tolist(),
                selected.correlations(conditions, predictors).round(4),
                strict=True,
            )
        )
        self.rivals = {column: self._rivals(column, likeness) for column in self.named}
        self.signs = {**self._by_rivals(findings, likeness), **findings}
        rivals = self._by_name({rival for some in self.rivals.values() for rival in some})
        lines = self._broken_lines([*self.named, *rivals])
        self.lines = {
            c: [(f,) for f in (lines[c].features if c in lines else self._terms(c))]
            for c in [*self.named, *rivals]
        }
        fitted, unfitted = ([lines[c] for c in some if c in lines] for some in (self.named, rivals))
        parts = [part for f in self.signs for item in f for part in (f, (item,), _without(f, item))]
        held = [*self._known(self.named), *self._lines(self.named)]
        fit = selected.including(held, fitted, RIDGE).refitted()
        additive = self.items.outcome.additive_column(self.items)
        self.additive = [] if additive is None else [(additive,)]
        others = [*parts, *self._known(rivals), *self._lines(rivals), *self.additive]
        self.parabola = fit.parabola(others, unfitted)

    def columns_of(self, feature: Iterable[int]) -> set[int]:
        return {int(self.items.groups[item]) for item in feature}

    def better_columns(self, available: Collection[int]) -> list[int]:
        """Without those that add nothing to the others, or that a rival plainly outdoes."""
        # In a long table, a correlate gains a little even from what the lines miss.
        kept = list(self.named)
        needed = Z_COLUMN if self.items.rows.n_rows <= FEW_ROWS else Z_PRODUCT
        while len(kept) > 1:
            added = [self._adds(column, kept) for column in kept]
            if min(added) >= needed:
                break
            del kept[int(np.argmin(added))]
        for at, column in enumerate(kept):
            leads = {
                rival: self._adds(rival, kept) - z
                for rival in self.rivals[column]
                if rival in available and rival not in kept
                if (z := self._adds(column, [*kept, rival])) < needed
            }
            if max(leads.values(), default=0) > Z_BETTER:
                kept[at] = max(leads, key=leads.__getitem__)
        return kept

    def stand_ins(self, column: int) -> list[int]:
        """The rivals that would add in its place, and leave it little or nothing to add."""
        rest = [other for other in self.named if other != column]
        return [
            rival
            for rival in self.rivals[column]
            if self._adds(column, [*rest, rival]) < Z_APART and self._adds(rival, rest) >= Z_ADDS
        ]

    def shortened(self, available: Mapping[Feature, float]) -> dict[Feature, Feature]:
        """For each finding, itself, or what is left without a condition that it only borrows.

        That is one on another finding's column, by which it adds little, and with no synergy. What
        is left must be `available` with the same sign, and add to the others, or the finding goes.
        """
        now = {finding: finding for finding in self.findings}
        while True:
            loans = []
            for finding in (first for first, left in now.items() if left == first):
                sign, others = self.signs[finding], [f for f in now.values() if f != finding]
                lent = self.columns_of(sum(self._unlike(finding, others), ()))
                for rest in (_without(finding, i) for i in finding if self.items.groups[i] in lent):
                    if (
                        available.get(rest) == sign
                        and sign * self._z_beside([*others, rest], finding) < Z_PRODUCT
                    ):
                        loans.append((sign * self._z_of_product(finding, others), finding, rest))
            if not loans or min(loans)[0] > Z_SYNERGY:
                return now
            _, finding, rest = min(loans)  # of two that share a column, the truer product stays
            del now[finding]
            if self.signs[finding] * self._z_beside(list(now.values()), rest) >= Z_ADDS:
                now[finding] = rest

    def synergy(self, finding: Feature, sign: float, among: Iterable[Feature]) -> bool | None:
        """A quantity must show it in its own units too, since ranks bend what adds in those."""
        if len(finding) == 1:
            return None
        held, items = self._beside_product(finding, among), self.items
        z = [self._z_beside(held, finding)]
        for response in self.additive:  # by least squares, with the fit's variances as weights
            (size, shared), (_, total) = self.parabola.given(held, [finding, response]).information
            freedom = max(items.rows.n_rows / items.design_effect - len(held), 1)
            z.append(shared * np.sqrt(freedom / max(size * total - shared**2, 1e-12)))
        return all(sign * each > Z_SYNERGY for each in z)

    def _z_of_product(self, finding: Feature, among: Iterable[Feature]) -> float:
        return self._z_beside(self._beside_product(finding, among), finding)

    def _beside_product(self, finding: Feature, among: Iterable[Feature]) -> list[Feature]:
        """All the lines, and the findings on other columns."""
        return [*self._known(self.named), *self._lines(self.named), *self._unlike(finding, among)]

    def _unlike(self, finding: Feature, among: Iterable[Feature]) -> list[Feature]:
        return [other for other in among if self.columns_of(other) != self.columns_of(finding)]

    def _z_beside(self, held: list[Feature], feature: Feature) -> float:
        return float(self.parabola.given(held, [feature]).z[0])

    def _adds(self, column: int, beside: Collection[int]) -> float:
        """The z of a column beside others: as a line, or as the findings use it if that is more."""
        others = self._by_name(set(beside) - {column})
        held, uses = [*self._known([*others, column]), *self._lines(others)], {}
        for finding, sign in self.signs.items():
            rest = tuple(item for item in finding if self.items.groups[item] != column)
            if rest != finding:
                uses[tuple(sorted(set(finding) - set(rest)))] = sign
            if rest and self.columns_of(rest).issubset(others):
                held.append(rest)
                uses |= {finding: sign} if rest != finding else {}
        left = self.parabola.given(held, [*uses, *self.lines[column]])
        as_used = left.z[: len(uses)] * list(uses.values())
        if not self.items.outcome.judges_conditions_singly:
            as_used -= [(Z_PRODUCT - Z_COLUMN) * (len(use) > 1) for use in uses]
        return float(as_used.max(initial=left.given([], self.lines[column]).joint_z))

    def _rivals(self, column: int, likeness: Mapping[int, np.ndarray]) -> list[int]:
        """The unnamed columns that could most nearly replace it."""
        items, best = self.items, np.zeros(len(self.items.group_names))
        for condition, correlations in likeness.items():
            if items.groups[condition] == column:
                np.maximum.at(best, items.groups[: len(correlations)], np.abs(correlations))
        least = LEAST_CORRELATION if items.rows.n_rows < LONG_TABLE else LEAST_IF_LONG
        alike = self._by_name(set(np.flatnonzero(best > least).tolist()) - set(self.named))
        return sorted(alike, key=lambda rival: -best[rival])[:MOST_RIVALS]

    def _by_rivals(
        self, findings: Mapping[Feature, float], likeness: Mapping[int, np.ndarray]
    ) -> dict[Feature, float]:
        """Each finding as it would be with a rival's likest condition in place of its own."""
        groups, signs = self.items.groups, {}
        for finding, sign in findings.items():
            for item in finding:
                for rival in self.rivals[groups[item]]:
                    terms = np.flatnonzero(groups == rival)
                    likest = int(terms[np.argmax(likeness[item][terms])])
                    signs[tuple(sorted([*_without(finding, item), likest]))] = sign
        return signs

    def _broken_lines(self, columns: list[int]) -> dict[int, Line]:
        """A quantity's bends at its quantiles and its terms' corners. Categories are points."""
        items, plan = self.items, self.items.plan
        assert plan is not None and plan.vocabulary is not None
        names = {c: name for c in columns if (name := items.group_names[c]) in plan.scales}
        lines = {
            column: Line.of_terms(terms)
            for column in columns
            if column not in names and len(terms := self._terms(column)) >= MANY_CATEGORIES
            if not any(plan.items[term].at or plan.items[term].if_missing for term in terms)
        }
        if not names:
            return lines
        sources = np.array([plan.scale_column(name) for name in names.values()])
        read = np.setdiff1d([*sources, items.weight], [-1])
        sizes = items.rows.total(partial(_histograms, sources, items.weight), read, items.n_jobs)
        shares = FEW_QUANTILES if items.rows.n_rows <= FEW_ROWS else MANY_QUANTILES
        # The missing are in bin 0.
        for (column, name), source, below in zip(
            names.items(), sources.tolist(), sizes[:, 1:].cumsum(axis=1), strict=True
        ):
            quantiles = (1 + np.searchsorted(below, shares * below[-1] * (1 - 1e-6))) / BINS
            corners = np.interp(
                plan.vocabulary[name].conditions[0].at, plan.scales[name].at, [0, 1]
            )
            lines[column] = Line.of_ramps(source, np.unique([0, *quantiles, *corners, 1]))
        return lines

    def _terms(self, column: int) -> list[int]:
        return list(np.flatnonzero((self.items.groups == column) & self.items.is_plain).tolist())

    def _lines(self, columns: Iterable[int]) -> list[Feature]:
        return [feature for column in columns for feature in self.lines[column]]

    def _known(self, columns: Iterable[int]) -> list[Feature]:
        """That a value is missing may go with the outcome, and says nothing for its column."""
        firsts = [np.argmax(self.items.groups == column) for column in columns]
        return [(known,) for known in self.items.known[firsts].tolist() if known >= 0]

    def _by_name(self, columns: Iterable[int]) -> list[int]:
        """So that the order of the table's columns decides no tie."""
        return sorted(columns, key=self.items.group_names.__getitem__)


def _without(finding: Feature, item: int) -> Feature:
    return tuple(other for other in finding if other != item)


def _histograms(columns: np.ndarray, weight: int, rows: TiledRows) -> np.ndarray:
    weights, bins = weights_of(rows, weight), np.ceil(rows.degrees(columns) * BINS).astype(np.intp)
    return np.array([np.bincount(some, weights, BINS + 2) for some in bins])


# The rules that contend in resamples: fewer, the longer the table. Each pair of them takes a sum.
MOST_REPLAYED, FEWEST_REPLAYED, MOST_REPLAYED_SUMS = 200, 30, 4e8


class Finding(NamedTuple):
    synergy: bool | None = None
    stand_ins: Mapping[int, list[int]] = {}  # for each of its columns
    path: Sequence[Step] = ()  # by which it and the others of its regression were chosen
    stability: float = np.nan
    optimism: float = np.nan


def findings_among(
    rules: RuleArrays, baselines: Baselines, levels: np.ndarray, in_order: bool
) -> dict[int, Finding]:
    """By place. Where a column is a mere correlate, they are chosen again from the others named."""
    items, members = baselines.items, rules.sides[rules.antecedents]
    if not items.thorough:
        return dict.fromkeys(forward_selection(rules, baselines, levels, in_order), Finding())
    columns, is_open = np.append(items.groups, -1)[members], np.ones(len(rules), bool)
    questions = list(baselines.questions(rules.sides[rules.consequents]))
    features = features_of(members)
    available = [set(columns[question.places].ravel().tolist()) for question in questions]
    found: dict[int, tuple[int, Finding]] = {}
    while True:
        places = np.flatnonzero(is_open)
        steps = forward_selection(rules.take(places), baselines, levels[places], in_order)
        chosen = {int(places[at]): step for at, step in steps.items()}
        is_settled = True
        for (_, asked, signs), unrefuted in zip(questions, available, strict=True):
            if found.keys() & asked.tolist():  # this class settled in an earlier round
                continue
            # An antecedent stands out for one of two classes only, so it has one place and sign.
            place_of = {features[place]: place for place in asked.tolist()}
            sign_of = dict(zip((features[place] for place in asked), signs.tolist(), strict=True))
            if not (path := [step for place, step in chosen.items() if place in asked]):
                continue
            effects = SmoothEffects(path[-1].fit, {s.chosen: sign_of[s.chosen] for s in path})
            kept = effects.better_columns(unrefuted)
            if lost := set(effects.named) - set(kept):
                unrefuted -= lost
                is_open[asked], is_settled = np.isin(columns[asked], [-1, *kept]).all(axis=1), False
                continue
            stand_ins = {c: effects.stand_ins(c) for c in kept}
            shortened = effects.shortened(sign_of)
            for first, feature in shortened.items():
                found[place_of[first]] = (
                    place_of[feature],
                    Finding(
                        effects.synergy(feature, sign_of[feature], shortened.values()),
                        {column: stand_ins[column] for column in effects.columns_of(feature)},
                        path,
                    ),
                )
        if is_settled:
            return dict(found[place] for place in chosen if place in found)


def resampled(
    found: Mapping[int, Finding],
    rules: RuleArrays,
    stands_out: np.ndarray,
    levels: np.ndarray,
    log_relief: np.ndarray | None,
    baselines: Baselines,
    seed: int,
) -> dict[int, Finding]:
    """With their stability and optimism."""
    items, found, members = baselines.items, dict(found), rules.sides[rules.antecedents]
    columns = np.append(items.groups, -1)[members]
    most = int(
        np.clip(np.sqrt(MOST_REPLAYED_SUMS / items.rows.n_rows), FEWEST_REPLAYED, MOST_REPLAYED)
    )
    for _, asked, signs in baselines.questions(rules.sides[rules.consequents]):
        if not (places := [place for place in found if place in asked]):
            continue
        stand_ins = {c: others for place in places for c, others in found[place].stand_ins.items()}
        named = [*stand_ins, *chain(*stand_ins.values())]
        # A column that stands out alone, and yet is not named, would be dropped as a correlate.
        alone = columns[asked][stands_out[asked] & (lengths(members[asked]) == 1), 0]
        is_correlate = np.isin(columns[asked], np.setdiff1d(alone, named)).any(axis=1)
        near = asked[np.isin(columns[asked], named).any(axis=1) & ~is_correlate]
        near = near[most_promising(baselines.compared(rules.take(near)), items, most)]
        path = found[places[0]].path
        steps = itemset_codes(padded([step.chosen for step in path]), 1)
        chosen = np.isin(itemset_codes(members[asked], 1), steps)
        near = np.union1d(near, [*places, *asked[chosen]])
        relief = None if log_relief is None else log_relief[near]
        log_p = log_p_values(rules.take(near), items, adjusted=baselines.tests, log_relief=relief)
        needed, sign = z_at(levels[near]), signs[np.searchsorted(asked, near)]
        facts = map(Contender._make, zip(sign, needed, z_at(np.exp(log_p)) - needed, strict=True))
        contenders = dict(zip(features_of(members[near]), facts, strict=True))
        figures = replayed(path, contenders, features_of(members[places]), stand_ins, seed)
        for place, stability, optimism in zip(places, *figures, strict=True):
            found[place] = found[place]._replace(stability=stability, optimism=optimism)
    return found


def annotated(
    found: Mapping[int, Finding], listed: np.ndarray, items: Items, is_resampled: bool = False
) -> Annotations:
    """For the rules at some places."""
    numbers, names = pd.Index(list(found), dtype=int).get_indexer(listed), items.group_names
    if not items.thorough:
        return Annotations(finding=numbers >= 0)

    def worded(stand_ins: Mapping[int, list[int]]) -> str:
        texts = (
            f"{', '.join(names[other] for other in others)} for {names[column]}"
            for column, others in stand_ins.items()
            if others
        )
        return "; ".join(sorted(texts))

    each = [*found.values(), Finding()]
    stability, optimism = np.array([(f.stability, f.optimism) for f in each])[numbers].T
    return Annotations(
        finding=numbers >= 0,
        synergy=np.array([finding.synergy for finding in each], object)[numbers],
        stand_ins=np.array([worded(finding.stand_ins) for finding in each], object)[numbers],
        stability=stability if is_resampled else None,
        optimism=optimism if is_resampled else None,
    )


def strongest_condition_first(
    rules: RuleArrays, found: np.ndarray, baselines: Baselines
) -> RuleArrays:
    """A finding is read, and shown without its last condition, in an order of its own."""
    members, sides = rules.sides[rules.antecedents[found]], rules.sides.copy()
    owners, places = np.nonzero((members >= 0) & (members[:, 1:2] >= 0).any(axis=1, keepdims=True))
    if not (len(owners) and baselines.items.thorough):
        return rules
    conditions = members[owners, places, np.newaxis]
    concluded = rules.sides[rules.consequents[found[owners]]]
    z = baselines.z_scores(baselines.items.known[conditions], conditions, concluded)
    labels = np.array([str(baselines.items.labels[item]) for item in conditions[:, 0]])
    order = np.lexsort([labels, -z.round(2), owners])
    sides[rules.antecedents[found[owners]], places] = conditions[order, 0]
    return replace(rules, sides=sides)
