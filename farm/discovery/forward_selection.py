"""Forward selection: of the rules that stand out from chance, those that add to the ones before."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from farm.discovery.regression import Regression
from farm.mining.candidates import across, lengths
from farm.mining.measures import compute
from farm.mining.rule_arrays import RuleArrays, first_of_each, itemset_codes, rounded
from farm.notices import progress
from farm.preparing.items import Items
from farm.rules.multiple_testing import Adjusted
from farm.stats.regression import Feature, features_of


class Question(NamedTuple):
    """Some rules that one regression judges."""

    conclusion: tuple[int, ...]  # of the regression
    places: np.ndarray
    signs: np.ndarray  # whether each rule speaks for that conclusion, or against it


@dataclass(frozen=True)
class Baselines:
    """For each conclusion, its regression on no rule. Each is fitted once, when it is needed."""

    items: Items
    fitted: dict[tuple[int, ...], Regression] = field(default_factory=dict)

    def __getitem__(self, conclusion: tuple[int, ...]) -> Regression:
        if conclusion not in self.fitted:
            self.fitted[conclusion] = Regression.start(self.items, conclusion)
        return self.fitted[conclusion]

    @property
    def adjusted(self) -> bool:
        return bool(self.items.plan and self.items.plan.adjusting)

    @property
    def mirrored(self) -> bool:
        """Of two classes, a rule for one is a rule against the other: they share a regression."""
        first = self.items.first_conclusion
        return self.items.are_classes([first, first + 1])

    def questions(self, concluded: np.ndarray) -> Iterator[Question]:
        """From each rule's consequent, padded with -1, in the order in which they first come."""
        items = self.items
        if items.plan and self.mirrored:
            place = items.outcome.event_conclusion(items, items.plan.concluded)
            event = items.first_conclusion + place
            if len(signs := np.where(concluded[:, 0] == event, 1.0, -1.0)):
                yield Question((event,), np.arange(len(signs)), signs)
            return
        _, firsts, numbers = np.unique(concluded, return_index=True, return_inverse=True, axis=0)
        for number in np.argsort(firsts).tolist():
            conclusion, places = concluded[firsts[number]], np.flatnonzero(numbers == number)
            yield Question(
                tuple(conclusion[conclusion >= 0].tolist()), places, np.ones(len(places))
            )

    def compared(self, rules: RuleArrays) -> RuleArrays:
        """For pruning and ranking: each rule leads its base rate by what the baseline leaves."""
        if not self.adjusted:
            return rules
        counts, lead = rules.counts, np.zeros(len(rules))
        for conclusion, places, signs in self.questions(rules.sides[rules.consequents]):
            members = rules.sides[rules.antecedents[places]]
            lead[places] = signs * self[conclusion].residual_sums(members)
        # Halved, as the lead of events over the mean of those seen and those expected is.
        both = counts.antecedent * counts.consequent / rules.n_rows + lead / 2
        return replace(rules, both=both.clip(0, np.minimum(counts.antecedent, counts.consequent)))

    @property
    def tests(self) -> Adjusted | None:
        """For `log_p_values`, which needs none against a constant."""
        return self.z_scores if self.adjusted else None

    def z_scores(self, among: np.ndarray, tested: np.ndarray, concluded: np.ndarray) -> np.ndarray:
        """Of some conditions, in the rows that others fire, for their rules' conclusions."""
        z = np.zeros(len(tested))
        for conclusion, places, signs in self.questions(concluded):
            whole = np.hstack([among[places], tested[places]])
            z[places] = signs * self[conclusion].tests(whole, among[places])[0]
        return z


MOST_FINDINGS, MOST_FOR_A_CLASS = 10, 5  # the latter among more than two classes
CONTENDERS, VARIANTS = 300, 4  # rules weighed, and how many of them may have the same columns
FEWEST_FOR_A_CLASS = 30  # of those weighed, however many classes there are
Z_COLUMN, Z_PRODUCT = 2.8, 3.5  # at which a column adds to the others: alone, or in a product
FIRST_TESTED, TIE = 6, 1e-4
MOST_REFUSALS = 3  # by the refit, after which a conclusion gets no more findings
# In a long table every rule adds something. One with no new column must add this share of the rest.
LEAST_REFINEMENT = 0.02


def z_at(levels: np.ndarray) -> np.ndarray:
    """Of one-sided p-values, and never below 0."""
    return np.array([-NormalDist().inv_cdf(min(max(level, 1e-300), 0.5)) for level in levels])


def column_sets(rules: RuleArrays, items: Items) -> np.ndarray:
    """A number for each rule, equal for those about the same columns on either side."""
    codes = itemset_codes(np.append(items.groups, -1)[rules.sides], 1)
    return np.asarray(codes[rules.antecedents] + codes[rules.consequents])


def _share_of_a_class(concluded: np.ndarray, items: Items, most: int) -> int | None:
    """More than two classes share the `most` places, or a weak one would get none."""
    if len(concluded) <= most or len(items.labels) - items.first_conclusion <= 2:
        return None
    return max(most // len(np.unique(concluded)), min(most, FEWEST_FOR_A_CLASS))


def leading(concluded: np.ndarray, items: Items, most: int) -> np.ndarray:
    """Places of the first rules, from their consequents."""
    if (share := _share_of_a_class(concluded, items, most)) is None:
        return np.arange(min(len(concluded), most))
    return np.flatnonzero(first_of_each(concluded, share))


def most_promising(rules: RuleArrays, items: Items, most: int) -> np.ndarray:
    """Places of the strongest rules: of all, or of each of several classes."""
    if (share := _share_of_a_class(rules.consequents, items, most)) is None:
        return _strongest(rules, items, most)
    classes = (np.flatnonzero(rules.consequents == c) for c in np.unique(rules.consequents))
    return np.sort(np.concatenate([of[_strongest(rules.take(of), items, share)] for of in classes]))


def _strongest(rules: RuleArrays, items: Items, most: int) -> np.ndarray:
    """Places of the strongest rules, but only a few on the same columns while others wait.

    Shorter ones go first, or one strong column beside each of the others would crowd them out. A
    few more are those that most outdo their columns alone, which a strong family would crowd out.
    """
    if len(rules) <= most:
        return np.arange(len(rules))
    strength = rounded(compute("phi", rules.counts))
    order = np.argsort(-strength, kind="stable")[: 100 * most]
    some = rules.take(order)
    early = first_of_each(column_sets(some, items), VARIANTS)
    single = early & (some.side_lengths[some.antecedents] == 1)
    single &= np.cumsum(single) <= most // 2
    best = order[np.lexsort([~early, ~single])[:most]]
    if not items.thorough:
        return np.sort(best)
    columns, alone = np.append(items.groups, -1)[rules.sides], np.zeros(len(items.group_names) + 1)
    is_single = rules.side_lengths[rules.antecedents] == 1
    np.maximum.at(alone, columns[rules.antecedents[is_single], 0], strength[is_single])
    gains = strength - across(np.maximum, alone[columns])[rules.antecedents]
    novel = np.flatnonzero(gains > strength / 2)
    return np.union1d(best, novel[np.argsort(-gains[novel], kind="stable")[: most // 10]])


class Step(NamedTuple):
    chosen: Feature
    z: Mapping[Feature, float]  # at which each antecedent would then have added
    fit: Regression  # once it is added


def forward_selection(
    rules: RuleArrays, baselines: Baselines, levels: np.ndarray, in_order: bool
) -> dict[int, Step]:
    """By their places among significant rules. Each must add at its own corrected level.

    The next is the one that adds most or, `in_order`, the first that adds. With no target, it
    must also link columns that the findings before it do not, which rules out their converses.
    """
    if not len(rules):
        return {}
    items, signs = baselines.items, np.ones(len(rules))
    n_conclusions = len(items.labels) - items.first_conclusion
    questions = list(baselines.questions(rules.sides[rules.consequents]))
    needed = z_at(levels)
    each = MOST_FOR_A_CLASS if len(questions) > 1 else MOST_FINDINGS
    candidates = _Candidates(baselines, rules, signs, needed, np.ones(len(rules), bool), in_order)
    strength = 4 * compute("chi_squared", rules.counts)  # at least the z squared of most rules
    waiting = {}
    for conclusion, places, directions in questions:
        signs[places] = directions
        waiting[_ForwardSelection(candidates, places, conclusion, each)] = (
            -places[0] if in_order else strength[places].max()
        )
    found: dict[int, Step] = {}
    sides = np.hstack([rules.sides[rules.antecedents], rules.sides[rules.consequents]])
    linked = items.groups[np.where(sides < 0, sides[:, :1], sides)]  # a number for joined columns
    while waiting and (n_conclusions or len(found) < MOST_FINDINGS):
        # A rule and its converse tie. The better ranked wins, whatever the rounding.
        highest = max(waiting.values())
        selection = next(s for s in waiting if waiting[s] >= highest - TIE * abs(highest))
        if (place := selection.accept()) is not None:
            found[place] = selection.last_step
            progress("Choosing findings", len(found), 0)
            if not n_conclusions:  # or one family of columns would give every finding
                linked[np.isin(linked, linked[place])] = linked[place, 0]
                candidates.open[np.ptp(linked, axis=1) == 0] = False
        if (priority := selection.propose()) is None:
            del waiting[selection]
        else:
            waiting[selection] = priority
    return dict(sorted(found.items())) if in_order else found


@dataclass(frozen=True)
class _Candidates:
    baselines: Baselines
    rules: RuleArrays
    signs: np.ndarray  # whether each rule speaks for its regression's conclusion, or against
    needed: np.ndarray  # the z at which each adds
    open: np.ndarray
    in_order: bool


class _ForwardSelection:
    """The findings of one regression. It proposes the next, and may then accept it."""

    def __init__(
        self, candidates: _Candidates, places: np.ndarray, conclusion: tuple[int, ...], most: int
    ) -> None:
        self.candidates = candidates
        self.places = places
        self.conclusion = conclusion
        self.places_left = most
        self.members = candidates.rules.sides[candidates.rules.antecedents[places]]
        self.groups = np.append(candidates.baselines.items.groups, -1)[self.members]
        self.regression: Regression | None = None
        self.proposal: int | None = None
        self.refusals, self.gained, self.columns = 0, 0.0, [-1]
        self.z, self.steps = np.full(len(places), np.nan), dict[int, np.ndarray]()

    def propose(self) -> float | None:
        """The priority of its next finding among those of other conclusions, if it has one."""
        candidates, places = self.candidates, self.places
        if not (
            self.places_left and self.refusals < MOST_REFUSALS and candidates.open[places].any()
        ):
            return None
        self.regression = self.regression or candidates.baselines[self.conclusion]
        refines = np.isin(self.groups, self.columns).all(axis=1)
        self.needed = np.maximum(
            candidates.needed[places], np.sqrt(2 * LEAST_REFINEMENT * self.gained) * refines
        )
        if self._is_first:  # which `p_adjusted` has tested, and more exactly
            self.needed = np.zeros(len(places))
        while not (adds := candidates.open[places] & (self.z > self.needed)).any():
            if not len(untested := self._untested()):
                return None
            z, steps = zip(*self.regression.tested(self.members[untested]), strict=True)
            self.z[untested] = candidates.signs[places[untested]] * z
            self.steps |= zip(untested.tolist(), steps, strict=True)
        # A rule and its mirror tie. The one for the event wins, and then the better ranked.
        favoured = candidates.signs[places]
        if candidates.baselines.adjusted and not candidates.in_order:
            # The question is then what each column adds: "treated", and not "untreated by either".
            sizes = lengths(self.members)
            adds &= sizes == sizes[adds].min()
            counts = candidates.rules.counts
            favoured = np.sign(counts.rows / 2 - counts.antecedent[places])
        merit = np.where(adds, self.z, 0) * (1 + 1e-3 * favoured)
        self.proposal = int(
            np.argmax(adds if candidates.in_order else merit >= merit.max() * (1 - TIE))
        )
        return -places[self.proposal] if candidates.in_order else float(self.z[self.proposal] ** 2)

    def _untested(self) -> np.ndarray:
        """In order, the first few mostly give the next finding, and need far fewer columns."""
        untested = np.flatnonzero(self.candidates.open[self.places] & np.isnan(self.z))
        return untested[:FIRST_TESTED] if self.candidates.in_order and not self.steps else untested

    @property
    def _is_first(self) -> bool:
        return len(self.columns) == 1

    def accept(self) -> int | None:
        """The proposal's place, if the refit bears it out: with few events a score test may not."""
        candidates, proposal, before = self.candidates, self.proposal, self.regression
        if (
            proposal is None
            or before is None
            or not candidates.open[place := int(self.places[proposal])]
        ):
            return None
        candidates.open[self.places[: proposal + 1] if candidates.in_order else place] = False
        after = before.adding(self.members[proposal], self.steps[proposal])
        gain = (
            (after.likelihood - before.likelihood) / before.dispersion / before.items.design_effect
        )
        if 2 * gain < self.needed[proposal] ** 2 and not self._is_first:
            self.refusals += 1
            return None
        self.regression = after
        self.places_left -= 1
        self.gained += gain
        features = features_of(self.members)
        z = dict(zip(features, self.z.tolist(), strict=True))
        self.last_step = Step(features[proposal], z, after)
        self.z[:], self.steps = np.nan, {}
        self.columns += self.groups[proposal].tolist()
        return place
