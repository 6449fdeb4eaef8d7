"""Rules in discovery beside the same rules in validation."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from farm.errors import FarmError
from farm.notices import muted, notice
from farm.render import Bold, Document, Faint, Presented, Section
from farm.rules.applying import covariates_in
from farm.rules.provenance import USUAL_ALPHA
from farm.rules.ruleset import Rules
from farm.saving.atomic import FilePath
from farm.saving.tables import save_table
from farm.stats.estimates import holm
from farm.validation.cohort import (
    FIELDS,
    lacking,
    read_cohort,
    shift_section,
    shift_sentence,
    shifts,
)
from farm.wording import measure_text, with_noun

STAGES = ("discovery", "validation")
MOST_SHOWN = 10


@dataclass(frozen=True, eq=False, repr=False)
class RuleValidation(Presented):
    discovery: Rules
    validation: Rules  # the same, in the same order, measured on the cohort
    p_values: np.ndarray  # of each rule as a whole, one-sided
    shifts: pd.DataFrame
    inputs: tuple[str | None, ...] = ()

    @classmethod
    def of(cls, rules: Rules, cohort: Any) -> "RuleValidation":
        if not len(rules):
            raise FarmError("There is no rule to validate.")
        if rules.provenance.origin == "shares":
            raise FarmError("These rules were saved without counts; validate the model itself.")
        if rules.schema is None:
            return cls(
                rules, rules.score(cohort), rules.p_values(cohort), pd.DataFrame(columns=FIELDS)
            )
        schema = rules.schema
        rules = _measurable(rules, set(rules.schema.absent_from(cohort.columns)))
        named = {
            c.column for at in range(len(rules)) for side in rules.conditions_of(at) for c in side
        }
        if rules.vocabulary and (
            adjusted := {rules.vocabulary[n].name for n in rules.settings.adjust}
        ):
            named |= set() if schema.only(adjusted).absent_from(cohort.columns) else adjusted
        named |= {*covariates_in(cohort, rules.outcome, schema)}
        table = read_cohort(
            cohort, schema.only(n for n in schema.columns if n in {*named, *schema.outcome})
        ).comparable()
        rules.outcome.check_cohort(table)
        with muted():
            scored, p_values = rules.score(table), rules.p_values(table)
            if (
                given := scored.annotations.figures.get(rules.outcome.adjusted_names[3])
            ) is not None:
                p_values = np.where(np.isnan(given), p_values, given)
            return cls(rules, scored, p_values, shifts(table, rules.n_rows))

    @cached_property
    def leading(self) -> np.ndarray:
        """The findings or, where there are none, every rule."""
        found = self.discovery.is_finding
        return found if found.any() else np.ones(len(self.discovery), bool)

    def to_frame(self) -> pd.DataFrame:
        """One row a rule: its `discovery_` and `validation_` figures, and if it `replicates`.

        `p_adjusted` is Holm's: among the findings for a finding, and among all for another rule.
        """
        rules, limits = self.discovery, ["limits"] if self.validation.has_patients else []
        frame = rules.to_frame([*limits, *(["finding"] if rules.is_tested else [])])
        for stage in STAGES:
            there: Rules = getattr(self, stage)
            names = [*there.outcome.validated_measures, *there.annotations.figures]
            frame = frame.join(there.to_frame(names)[names].add_prefix(f"{stage}_"))
        adjusted = holm(self.p_values)
        adjusted[self.leading] = holm(self.p_values[self.leading])
        frame = frame.assign(p_adjusted=adjusted, replicates=adjusted <= USUAL_ALPHA)
        return frame.assign(is_adjusted=self.is_adjusted) if rules.settings.adjust else frame

    @property
    def is_adjusted(self) -> np.ndarray:
        """Whether each rule was tested given the columns that discovery adjusted for."""
        ratios = self.validation.annotations.figures.get(self.validation.outcome.adjusted_names[0])
        return np.zeros(len(self.validation), bool) if ratios is None else ~np.isnan(ratios)

    def about_adjusting(self) -> list[str]:
        if not (names := ", ".join(map(str, self.discovery.settings.adjust))):
            return []
        if self.validation.outcome.adjusted_names[0] in self.validation.annotations.figures:
            return [f"As in discovery, the tests are adjusted for {names}."]
        return [f"The tests could not be adjusted for {names}, which the cohort does not all have."]

    def summary(self) -> str:
        held, before = self.to_frame()["replicates"][self.leading], self.discovery
        tested = with_noun(len(held), "finding" if before.is_finding.any() else "rule")
        verb = "replicates" if held.sum() == 1 else "replicate"
        sentences = [
            f"{held.sum():,} of {tested} from {before.n_rows:,.0f} rows {verb} in",
            f"{self.validation.n_rows:,.0f} new rows.",
            *self.about_adjusting(),
            *self.validation.outcome.about_rates(),
            *([] if before.schema is None else [shift_sentence(self.shifts)]),
        ]
        return " ".join(sentences)

    def save(self, path: FilePath) -> None:
        save_table(self.to_frame(), path, self.inputs)

    def presented(self) -> Document:
        """The leading rules in patients, and the columns that are distributed differently."""
        frame = self.to_frame()[self.leading][:MOST_SHOWN]
        sections: Document = [[self.summary(), *self.validation.outcome.about_event()]]
        shown = np.flatnonzero(self.leading)[:MOST_SHOWN]
        stages = [getattr(self, stage)[shown].reported() for stage in STAGES]
        for number, (row, *both) in enumerate(
            zip(frame.to_dict("records"), *stages, strict=True), 1
        ):
            lines: Section = [Bold(f"{number:>2}  IF {row['antecedent']} THEN {row['consequent']}")]
            lines += [Faint(f"    {row['limits']}")] if "limits" in row else []
            for stage, there in zip(STAGES, both, strict=True):
                outcome = getattr(self, stage).outcome
                rest = outcome.against_rest(there).removeprefix(", ")
                texts = filter(
                    None, [outcome.in_patients(there), rest, *outcome.ratio_texts(there)]
                )
                first, *others = texts if there["covered"] > 0 else ["no such row"]
                lines += [f"    {stage:11}{first}", *(f"{'':15}{text}" for text in others)]
            verdict = "replicates" if row["replicates"] else "not confirmed"
            verdict += "" if row.get("is_adjusted", True) else " without adjustment"
            chance = measure_text("p_adjusted", row["p_adjusted"])
            sections.append([*lines, f"    {verdict}, p {chance}"])
        notes: Section = [
            *(Faint(f"Of discovery: {note}") for note in self.discovery.about_counts()),
            Faint("A rule replicates if it stands out from chance again, in the same direction."),
            Faint(f"-o FILE saves all {len(self.discovery):,}."),
        ]
        return [*sections, notes, shift_section(self.shifts)]


def _measurable(rules: Rules, missing: set[str]) -> Rules:
    sides = (rules.conditions_of(at) for at in range(len(rules)))
    needs = [missing & {c.column for c in left + right} for left, right in sides]
    if all(needs) or not any(needs):  # `read_cohort` refuses the first
        return rules
    lost = rules[np.array(list(map(bool, needs)))]
    findings = f", {len(lost.findings())} of them findings" if rules.is_tested else ""
    notice(
        f"{lacking(sorted(set().union(*needs)))}, so {len(lost):,} of the rules are "
        f"left out{findings}. --rename THEIRS=OURS maps a column that has another name."
    )
    return rules[np.array([not lacked for lacked in needs])]
