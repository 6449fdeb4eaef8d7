"""`compare`: crisp against fuzzy, in the rules they find and in how those hold up."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from farm.comparison.costs import sweep_costs
from farm.comparison.result import (
    Comparison,
    Comparisons,
    Figure,
    Figures,
    figure_frame,
    of_models,
    of_selectors,
)
from farm.data.opening import begin
from farm.discovery.rule_search import Discovery
from farm.errors import FarmError
from farm.evaluation.across_tables import are_several
from farm.evaluation.cross_validation import cross_validate
from farm.evaluation.folds import Contestants, Method, regression_of
from farm.frames import TEXT
from farm.fuzzy.vocabulary import Vocabulary, typed_table
from farm.memory import collecting_seldom
from farm.mining.measures import compute
from farm.models.task import Task
from farm.notices import muted, notice, progress, showing_progress
from farm.outcomes.base import Outcome
from farm.outcomes.kinds import outcome_of
from farm.preparing.groups import grouped
from farm.preparing.items import Items
from farm.preparing.plan import ItemPlan
from farm.registry import NO_SELECTOR
from farm.rules.ruleset import Rules
from farm.schema.table import Table, mean_and_spread, sample_rows
from farm.stats.estimates import ratio
from farm.study import Study, both_ways, documented
from farm.threads import even_slices

NEAR = 0.1  # a row is near a boundary if a rule's crisp and fuzzy degrees differ by more
ROWS_NAMED, CELLS_AT_ONCE = 5, 1_000_000
MOST_CELLS = 10_000_000  # rows x rules examined, which is every rule of a usual table
MOST_RULES, MOST_ROWS = 1_000, 5_000  # scored in a fold
FOLDS, MOST_ROWS_FOR_CLASSIFIERS = 5, 20_000
MODES, SELECTORS, USUAL_FEATURES = ("crisp", "fuzzy"), ("crisp-rules", "rules"), 5


def differences(crisp: Rules, fuzzy: Rules, table: Table) -> pd.DataFrame:
    """The rules that only one mode finds, best first. Those that the other pruned come last."""
    with muted():
        parts = [_only_in(crisp, fuzzy, table), _only_in(fuzzy, crisp, table)]
    return pd.concat(parts, ignore_index=True)


def _only_in(mode: Rules, other: Rules, table: Table) -> pd.DataFrame:
    rules = mode[~np.isin(mode.identities(), other.identities())]
    rescored = replace(rules, settings=other.settings).score(table, test=False)
    lacks = _why_unlisted(rescored, mode)
    order = np.argsort(lacks == "improvement", kind="stable")
    rules, rescored = rules[order], rescored[order]
    crisp, fuzzy = (rules, rescored) if mode.settings.crisp else (rescored, rules)
    frame = rules.to_frame([])
    frame.insert(0, "found_by", "crisp" if mode.settings.crisp else "fuzzy")
    for name in "support", "confidence":
        frame[f"crisp_{name}"], frame[f"fuzzy_{name}"] = crisp.measure(name), fuzzy.measure(name)
    frame["other_lacks"] = lacks[order]
    most = max(ROWS_NAMED, MOST_CELLS // len(table))
    batches = even_slices(min(most, len(rules)), max(1, CELLS_AT_ONCE // len(table)))
    gaps = (gap for some in batches for gap in _gaps(crisp[some], fuzzy[some], table))
    near = [((gap > NEAR).sum(), _nearest(gap, table)) for gap in gaps]
    frame["boundary_rows"] = pd.Series([count for count, _ in near], dtype="Int64")
    frame["nearest_rows"] = pd.Series([rows for _, rows in near], dtype=TEXT)
    return frame


def _why_unlisted(rules: Rules, like: Rules) -> np.ndarray:
    """Why the other mode does not list each rule."""
    settings, slack = like.settings, 1 - rules.precision.relative
    if settings.finds_the_best:
        return np.full(len(rules), "rank")
    short = [
        ~(compute("support", rules.counts) >= (settings.min_support or 0) * slack),
        ~(compute("confidence", rules.counts) >= (settings.min_confidence or 0) * slack),
    ]
    return np.select(short, ["support", "confidence"], "improvement")


def _gaps(crisp: Rules, fuzzy: Rules, table: Table) -> np.ndarray:
    """How far apart the two modes put each row, shaped (rule, row). Either side may do it."""
    crisp_fired = crisp.firing(table)
    gaps = np.abs(crisp_fired - fuzzy.firing(table))
    if crisp.consequents_have_degrees:
        apart = np.abs(crisp.degrees(table, "consequent") - fuzzy.degrees(table, "consequent"))
        gaps = np.maximum(gaps, apart * crisp_fired)
    return np.asarray(gaps.T)


def _nearest(gap: np.ndarray, table: Table) -> str:
    rows = np.flatnonzero(gap > NEAR)
    nearest = rows[np.argsort(-gap[rows], kind="stable")[:ROWS_NAMED]]
    return ", ".join(map(str, table.places[nearest] + 1))


@documented("compare")
@showing_progress()
@collecting_seldom()
def compare(
    table: Any,
    target: Hashable | None = None,
    *,
    timing: bool = True,
    classifiers: bool = True,
    **options: Any,
) -> Any:
    """Mine a table crisp and fuzzy on one vocabulary, and measure how the two differ.

    Parameters
    ----------
    table : DataFrame or path, or a list or dict of them
        A path may be a study file, or the name of a bundled table.
    timing, classifiers : bool, default=True
        False skips the miners' costs, or the scores of selectors and models: the slowest parts.
    target : str, optional
        The outcome. Without one, rules link any columns; but each of several tables has the one
        that it declares.
    {options}

    Returns
    -------
    Comparison or Comparisons
        `to_frame()` has each figure of both, with the interval of their difference. For several
        tables it gains `table`, and `tests()` says which is ahead across them.

    References
    ----------
    H. Verlinde, M. De Cock and R. Boute, "Fuzzy versus quantitative association rules: a fair
    data-driven comparison", IEEE Transactions on Systems, Man, and Cybernetics B 36, 2006.

    J. Demšar, "Statistical comparisons of classifiers over multiple data sets", Journal of Machine
    Learning Research 7, 2006.

    Examples
    --------
    >>> import farm
    >>> table = farm.load_dataset("haberman")
    >>> result = farm.compare(table, table.attrs["target"], rounds=2, timing=False)
    >>> list(result.to_frame().columns[2:4])
    ['crisp', 'fuzzy']
    """
    options, parts = {"target": target, **options}, {"timing": timing, "classifiers": classifiers}
    return compare_each(table, options, declared=are_several(table) or None, **parts)


def compare_each(data: Any, options: Mapping[str, Any], declared: bool | None, **parts: Any) -> Any:
    """Of one table or several. `declared` is as in `begin`."""

    def of_one(table: Any) -> Comparison:
        table, study = begin("compare", table, options, declared=declared)
        selects = study.target is not None and parts.get("classifiers", True)
        if "n_features" in study.typed() and not selects:
            raise FarmError(f"{both_ways('n_features')} needs a target, and the classifiers.")
        return crisp_against_fuzzy(table, study, **parts)

    Study.of("compare", options)  # a mistyped option is no table's fault
    return Comparisons.of_each(data, of_one) if are_several(data) else of_one(data)


def crisp_against_fuzzy(
    data: Any,
    study: Study,
    *,
    timing: bool = True,
    classifiers: bool = True,
    mined: Sequence[Rules] = (),
) -> Comparison:
    """`mined` has the rules of either mode, where these very rows have been mined already."""
    table = grouped(typed_table(data, study).one_by_one(), study)
    schema, folds = table.schema, study.folds or FOLDS
    if len(table) < 2 * folds:
        raise FarmError(f"{len(table)} rows are too few for {folds} folds.")
    if table.groups is not None and (folds := min(folds, table.groups.max() + 1)) < 2:
        raise FarmError("All rows are of one group, so none can be held out; name another group.")
    study = replace(study.about(schema), folds=folds)
    fitted = Vocabulary.of_table(table, study)
    if not any(variable.centres for variable in fitted.variables):
        notice("Every column is categorical, so crisp and fuzzy are the same.")
    found = {rules.settings.crisp: rules for rules in mined}
    crisp, fuzzy = (
        found[plan.crisp] if plan.crisp in found else mine_by(plan, table, study, test=True)
        for plan in plans_of_both(table, fitted, study, True)
    )
    if schema.target is not None and fuzzy.settings.max_length == 2 != study.longest():
        notice("Among so many columns, the rules that are compared have one condition.")
    only = differences(crisp, fuzzy, table)
    trials = Trials(table, fitted, study)
    figures = _counts(crisp, fuzzy, only) | trials.held_out(folds)
    figures |= trials.resampled() | trials.with_noise()
    if classifiers and schema.target is not None:
        figures |= _model_scores(table, study)
    costs, timed = sweep_costs(table, fitted, study, timing)
    design = {name: getattr(study, name) for name in ("folds", "rounds", "noise", "seed")} | timed
    return Comparison(
        crisp, fuzzy, only, figure_frame(figures), costs, design, table.declared.source
    )


def _counts(crisp: Rules, fuzzy: Rules, only: pd.DataFrame) -> Figures:
    alone = [(only["found_by"] == mode).sum() for mode in ("crisp", "fuzzy")]
    shared = len(crisp) - alone[0]
    return {
        "rules": Figure("rules listed", 0, len(crisp), len(fuzzy)),
        "rules_shared": Figure("  found by both", 0, shared, shared),
        "rules_only": Figure("  found by this one only", 0, *alone),
        "rules_that_are_findings": Figure(
            "  findings", 0, len(crisp.findings()), len(fuzzy.findings())
        ),
    }


def _model_scores(table: Table, study: Study) -> Figures:
    """What fuzziness buys in selection and in prediction, on the same folds."""
    if len(table) > MOST_ROWS_FOR_CLASSIFIERS:
        notice(
            f"The classifiers are compared on {MOST_ROWS_FOR_CLASSIFIERS:,} rows, drawn at random."
        )
        table = table.sample(MOST_ROWS_FOR_CLASSIFIERS, study.seed)
    progress("Cross-validating the classifiers", 0, 0)
    try:
        with muted():
            task = Task.of(table, study)
            on_offer = task.X.shape[1] - len(study.adjust)
            kept = study.n_features or min(USUAL_FEATURES, on_offer // 2)
            plain, study = regression_of(task.outcome), replace(study, n_features=kept or None)
            selected = [Method(selector, None, plain) for selector in SELECTORS if kept]
            every = Contestants.of(task, study, [*MODES, plain], SELECTORS)
            methods = [*selected, *(Method(NO_SELECTOR, None, mode) for mode in MODES)]
            result = cross_validate(replace(every, methods=methods))
    except FarmError as error:
        notice(f"The classifiers are not compared. {error}")
        return {}
    figures = of_selectors(result, [method.name for method in selected], kept) if kept else {}
    return figures | of_models(result, *MODES)


def plans_of_both(
    table: Table, vocabulary: Vocabulary, study: Study, test: bool = False
) -> list[ItemPlan]:
    """Crisp and fuzzy. Without the `test` of chance, they leave out what only that needs."""
    plan = ItemPlan.of_table(table, vocabulary, study if test else replace(study, adjust=()), test)
    plan = plan if test else replace(plan, has_limits=False, gappy=())
    return [replace(plan, crisp=crisp) for crisp in (True, False)]


def mine_by(plan: ItemPlan, table: Table, study: Study, test: bool = False) -> Rules:
    in_mode = replace(study, crisp=plan.crisp, adjust=study.adjust if test else ())
    return Discovery(Items.laid_out(table, plan, study.n_jobs), in_mode).run(test)


def mine_both(table: Table, plans: Sequence[ItemPlan], study: Study) -> list[Rules]:
    return [mine_by(plan, table, study) for plan in plans]


@dataclass
class Trials:
    """How each mode's rules hold up on held-out rows, on resamples and under noise."""

    table: Table
    vocabulary: Vocabulary
    study: Study

    def _random(self, trial: int) -> np.random.Generator:
        """Each trial has draws of its own, so that more rounds of one change no other."""
        return np.random.default_rng([self.study.seed, trial])

    @cached_property
    def _plans(self) -> list[ItemPlan]:
        return plans_of_both(self.table, self.vocabulary, self.study)

    @cached_property
    def _found(self) -> list[Rules]:
        return mine_both(self.table, self._plans, self.study)

    def held_out(self, folds: int) -> Figures:
        """The outcome's held-out rates, each pooled over rules by their firing."""
        table, study = self.table, self.study
        groups = np.arange(len(table)) if table.groups is None else table.groups
        fold_of = (self._random(0).permutation(groups.max() + 1) % folds)[groups]
        outcome = outcome_of(table, study).fitted()
        rates = outcome.held_out_rates(
            [c for c in self.vocabulary.conditions if c.column == study.target]
        )
        sums = partial(_hits_and_chances, outcome, [rate.conclusion for rate in rates.values()])
        tested, trained, units = [], [], []
        for fold in range(folds):
            progress("Scoring on held-out rows", fold, folds)
            inside = np.flatnonzero(fold_of == fold)
            inside = inside[sample_rows(len(inside), MOST_ROWS)]
            training, held = table[fold_of != fold], table[inside]
            units.append(groups[inside])
            with muted():
                plans = plans_of_both(training, Vocabulary.of_table(training, study), study)
                both = [rules[:MOST_RULES] for rules in mine_both(training, plans, study)]
                tested.append(np.array([sums(rules, held) for rules in both]))
                seen = training.sample(MOST_ROWS)
                trained.append([sums(rules, seen).sum(axis=-1) for rules in both])

        rows = np.concatenate(tested, axis=-1)  # (mode, rate, hits or chances, row)
        by_fold = np.stack([part.sum(axis=-1) for part in tested], -1)
        before = np.stack(trained, -1)
        with np.errstate(all="ignore"):
            in_folds, in_training = (part[:, :, 0] / part[:, :, 1] for part in (by_fold, before))
            mined = before[:, 0, 0].sum(axis=-1) / before[:, 0, 1].sum(axis=-1)
        of_folds = partial(Figure.of_folds, units=np.concatenate(units))
        figures = {
            name: of_folds(*rate[:2], [ratio(*mode[at]) for mode in rows], in_folds[:, at])
            for at, (name, rate) in enumerate(rates.items())
        }
        if "held_out_confidence" not in figures:
            return figures
        figures["held_out_confidence"] = figures["held_out_confidence"]._replace(stage="confidence")
        overall = zip((ratio(*mode[0]) for mode in rows), mined, strict=True)
        lost = [now._replace(value=was - now.value) for now, was in overall]
        return {
            "training_confidence": Figure("confidence where mined", 0, *mined),
            **figures,
            "held_out_loss": of_folds(
                "confidence lost on held-out rows", -1, lost, (in_training - in_folds)[:, 0]
            ),
        }

    def resampled(self) -> Figures:
        random = self._random(1)

        def resample() -> tuple[Table, list[ItemPlan]]:
            sample = self.table.resampled(random)
            terms = self.vocabulary.refit(sample, self.study)
            return sample, plans_of_both(sample, terms, self.study)

        return self._changes("resampling", resample)

    def with_noise(self) -> Figures:
        """The terms stay, as they would when a lab measures the same patients again."""
        values, variables, random = self.table.values, self.vocabulary.variables, self._random(2)
        names = [variable.name for variable in variables if variable.centres]
        measured = np.array([values[name] for name in names]).reshape(-1, len(self.table))
        spreads = self.study.noise * mean_and_spread(measured)[:, 1:]

        def measure_again() -> tuple[Table, list[ItemPlan]]:
            noisy = measured + spreads * random.standard_normal(measured.shape)
            table = replace(self.table, values={**values, **dict(zip(names, noisy, strict=True))})
            if set(names).isdisjoint(table.schema.outcome):
                return table, self._plans
            return table, plans_of_both(table, self.vocabulary, self.study)

        return self._changes("noise", measure_again)

    def _changes(self, cause: str, altered: Callable[[], tuple[Table, list[ItemPlan]]]) -> Figures:
        changes, rounds = [], self.study.rounds
        for done in range(rounds):
            progress(f"Mining again under {cause}", done, rounds)
            with muted():
                again = mine_both(*altered(), self.study)
            changes.append([_change(*pair) for pair in zip(self._found, again, strict=True)])
        overlap, shift = np.transpose(changes, (2, 0, 1))
        in_common = Figure.of_rounds(f"rules in common after {cause}", 1, overlap)
        figures = {f"overlap_under_{cause}": in_common._replace(stage=cause)}
        if "confidence" in self._found[0].outcome.measures:
            name, text = f"confidence_shift_under_{cause}", f"confidence shift after {cause}"
            figures[name] = Figure.of_rounds(text, -1, shift)
        return figures


def _change(before: Rules, after: Rules) -> tuple[float, float]:
    """Jaccard's index of two rule sets, and the mean change in confidence of the shared rules."""
    _, old, new = np.intersect1d(before.identities(), after.identities(), return_indices=True)
    either = len(before) + len(after) - len(old)
    shifts = before.measure("confidence")[old] - after.measure("confidence")[new]
    return len(old) / either if either else np.nan, np.abs(shifts).mean() if len(old) else np.nan


def _hits_and_chances(
    outcome: Outcome, conclusions: list[str | None], rules: Rules, table: Table
) -> np.ndarray:
    """Summed over the rules of each conclusion, and shaped (conclusion, 2, row)."""
    confirmed = partial(rules.degrees, table, "both")
    hits, chances = outcome.hits_and_chances(table, rules.firing(table), confirmed)
    concluded = np.array(rules.labels, object)[rules.concluded]
    chosen = np.array([(concluded == wanted) | (wanted is None) for wanted in conclusions])
    return np.stack([chosen @ hits.T, chosen @ chances.T], axis=1)
