"""Who benefits: a treatment's effect, its subgroups, and what confounds them."""

import json

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter, KaplanMeierFitter
from scipy.special import expit
from scipy.stats.contingency import odds_ratio
from support import run

import farm
from farm.outcomes.treatment_effect import TILT, WEIGHING
from farm.schema.inference import typed
from farm.study import Study


def trial(seed, size=2000, effect=-1.5, overall=0.0, confounding=0.0, timed=True):
    """`stage` is only prognostic, and the treatment works where `marker` is above 0."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(size, 3)), columns=["stage", "marker", "noise"])
    arm = random.random(size) < expit(confounding * table["stage"])
    score = table["stage"] + arm * (overall + effect * (table["marker"] > 0))
    comes, leaves = random.exponential(np.exp(-score)), random.uniform(0, 3, size)
    if not timed:
        return table.assign(arm=1 * arm, y=1 * (random.random(size) < expit(score)))
    return table.assign(arm=1 * arm, y=1 * (comes < leaves), t=np.minimum(comes, leaves))


def mined(table, **options):
    return farm.mine(table, "y", time="t" if "t" in table else None, treatment="arm", **options)


def cox(table, columns=("arm",), **how):
    fit = CoxPHFitter().fit(
        table[[*columns, "t", "y", *how.values()]], "t", "y", robust=bool(how), **how
    )
    return np.exp([fit.params_["arm"], *fit.confidence_intervals_.loc["arm"]])


def ends(row, name):
    return [row[name + end] for end in ("", "_low", "_high")]


def said(*arguments, **how):
    return " ".join(run(*arguments, **how).output.split())


TRIAL, UNTIMED = trial(2), trial(2, timed=False)


@pytest.fixture(scope="module")
def rules():
    return mined(TRIAL)


def test_the_marker_is_found_and_the_prognostic_factor_is_not(rules):
    for found in rules.findings(), mined(UNTIMED).findings():
        row = found.to_frame().iloc[0]
        assert found.columns == ["marker"]
        assert (row["effect"] < row["effect_rest"]) == (row["consequent"] == "effect is lower")
        assert abs(np.log(row["corrected_ratio"])) <= abs(np.log(row["effect_ratio"]))
        assert row["stability"] > 0.5


def test_crude_ratios_and_risks_are_those_of_lifelines_within_the_limits(rules):
    horizon = rules.outcome.totals()["horizon"]
    for row in rules[:3].to_frame().to_dict("records"):
        meets = TRIAL.eval(row["limits"].replace(" AND ", " and "))
        for side, rows in ("", TRIAL[meets]), ("_rest", TRIAL[~meets]):
            assert ends(row, f"crude_effect{side}") == pytest.approx(cox(rows), rel=1e-3)
            for arm, some in zip(
                ("control", "treated"), (g for _, g in rows.groupby("arm")), strict=True
            ):
                curve = KaplanMeierFitter().fit(some["t"], some["y"])
                assert [row[arm + side], row[f"cases_{arm}{side}"]] == [len(some), some["y"].sum()]
                assert row[f"risk_{arm}{side}"] == pytest.approx(1 - curve.predict(horizon))


def test_a_crude_odds_ratio_is_that_of_the_four_counts():
    table = UNTIMED
    found = mined(table).findings()
    rows = table[found.covers(table)[0]]
    plain = odds_ratio(pd.crosstab(rows["arm"], rows["y"]), kind="sample")
    wanted = [plain.statistic, *plain.confidence_interval()]
    assert ends(found.to_frame().iloc[0], "crude_effect") == pytest.approx(wanted)


def test_an_adjusted_ratio_is_near_that_of_a_cox_model_on_all_columns():
    table = trial(1, confounding=1.0)
    found = mined(table).findings()
    row, covered = found.to_frame().iloc[0], found.covers(table)[0]
    for side, rows in ("", table[covered]), ("_rest", table[~covered]):
        wanted = cox(rows, ["arm", "stage", "marker", "noise"])
        assert ends(row, f"effect{side}") == pytest.approx(wanted, rel=0.12)
        assert row[f"crude_effect{side}"] > 1.5 * wanted[0]


def test_an_adjusted_ratio_solves_the_weighted_score_equation_row_by_row():
    table = trial(2, 400, confounding=1.0)
    rules = mined(table)
    weights, tilts = rules.outcome.on(typed(table, rules.settings)).values[[WEIGHING, TILT]]
    arm, times = table["arm"].to_numpy(), table["t"].to_numpy()
    hazards = weights * tilts * rules.outcome.overall["effect"] ** arm
    score = sum(
        weights[row] * (arm[row] - np.average(arm, weights=hazards * (times >= times[row])))
        for row in np.flatnonzero(table["y"])
    )
    assert score == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize("timed", [True, False])
def test_confounding_is_allowed_for_and_said(timed):
    rules = mined(trial(7, 4000, effect=0, confounding=1.5, timed=timed))
    overall, text = rules.outcome.overall, " ".join(rules.outcome.overview())
    assert overall["effect_low"] < 1 < overall["effect_high"] < 2 < overall["crude_effect"]
    assert overall["risk_treated"] == pytest.approx(overall["risk_control"], abs=0.04)
    assert "differ by more than chance in stage," in text
    assert not len(rules.findings())


def test_a_constant_effect_seldom_has_a_subgroup():
    tables = (trial(seed, 300, effect=0, overall=-0.7, confounding=seed % 2) for seed in range(20))
    assert sum(len(mined(table).findings()) > 0 for table in tables) <= 3


def test_the_screen_opens_with_the_overall_effect_and_says_what_it_could_have_seen():
    screen = said("mine", "gbsg2", "--treatment", "hormone therapy")
    assert "In all 686 patients, the hazard is lower with treatment" in screen[:150]
    assert "unadjusted hazard ratio 0.69 (0.54 to 0.89)" in screen
    assert "No subgroup stands out" in screen
    assert "-fold" in screen


@pytest.mark.parametrize(
    ("column", "kind"),
    [
        (lambda rare: np.where(rare, "frail", "fit"), "state = frail"),
        (lambda rare: np.where(rare, np.nan, TRIAL["noise"] ** 2), "state is missing"),
        (lambda rare: np.where(rare, 0, 1 + np.arange(len(rare)) % 40), "state = 0"),
        (lambda rare: TRIAL["noise"].abs() + 50 * rare, "state >= 50"),
    ],
)
def test_patients_of_a_kind_that_one_arm_lacks_are_left_out(column, kind, tmp_path):
    rare = (TRIAL["arm"] == 0) & (TRIAL.index < 400)
    TRIAL.assign(state=column(rare)).to_csv(path := tmp_path / "t.csv", index=False)
    screen = said("mine", path, "--target", "y", "--time", "t", "--treatment", "arm")
    assert f"patients in whom {kind}" in screen
    assert f"In all {len(TRIAL) - rare.sum():,} patients" in screen


@pytest.mark.parametrize(
    ("labels", "control"),
    [(("placebo", "drug"), 0), (("chemo", "no chemo"), 1), (("FEC", "standard care"), 1),
     ((True, False), 1), (("treated", "other"), 1)],
)  # fmt: skip
def test_the_control_is_known_by_its_label(labels, control):
    table = UNTIMED.assign(arm=TRIAL["arm"].map(dict(enumerate(labels))))
    arms = typed(table, Study(target="y", treatment="arm")).schema.arms
    assert arms.control == str(labels[control])


def test_naming_the_other_arm_or_event_turns_the_ratio_round():
    table = UNTIMED
    first, *others = (
        mined(table, **options).outcome.overall["effect"]
        for options in ({}, {"control": 1}, {"positive": 0})
    )
    assert others == pytest.approx([1 / first] * 2, rel=0.01)


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"arm": np.resize(["a", "b", "c"], 2000)}, {}, "has 3 arms"),
        ({"arm": TRIAL["noise"] ** 2}, {}, "more than two values"),
        ({"arm": "a"}, {}, "only one value"),
        ({"arm": TRIAL["arm"].map({0: "A", 1: "B"})}, {}, "--control VALUE"),
        ({}, {"control": "none"}, "is never 'none'"),
        ({"arm": 1 * (TRIAL.index < 10)}, {}, "at least 20 patients"),
        ({"y": TRIAL["y"] * (1 - TRIAL["arm"])}, {}, "0 with the event"),
        ({"dose": TRIAL["arm"] * (1 + TRIAL["noise"] ** 2)}, {}, "'dose' tells the arms apart"),
        ({"y": TRIAL["t"]}, {}, "needs two classes"),
        ({}, {"adjust": "stage"}, "allowed for already"),
        ({}, {"min_confidence": 0.6}, "no confidence"),
        ({}, {"ignore": "arm"}, "is the treatment"),
    ],
)
def test_what_cannot_be_answered_is_refused(columns, options, message):
    with pytest.raises(farm.FarmError, match=message):
        mined(UNTIMED.assign(**columns), **options)


def test_a_streamed_file_is_refused(tmp_path):
    trial(0, 10_000).to_csv(path := tmp_path / "t.csv", index=False)
    with pytest.raises(farm.FarmError, match="must be in memory"):
        farm.mine(path, "y", time="t", treatment="arm", memory="1MB")


def test_counts_are_so_many_rows_and_a_patients_rows_are_one():
    table = trial(4, 600, timed=False)
    twice = pd.concat([table, table], ignore_index=True)
    single, repeated, counted, grouped = (
        ends(mined(rows, **options).outcome.overall, "effect")
        for rows, options in [
            (table, {}),
            (twice, {}),
            (table.assign(count=2), {"weight": "count"}),
            (twice.assign(who=twice.index % 600), {"group": "who"}),
        ]
    )
    assert counted == pytest.approx(repeated, rel=1e-3)
    assert grouped == pytest.approx(single, rel=1e-3)


def test_saved_rules_load_whole_and_validate_on_a_cohort_with_other_names(rules, tmp_path):
    rules.save(path := tmp_path / "rules.json")
    loaded = farm.Rules.load(path)
    pd.testing.assert_frame_equal(loaded.to_frame("all"), rules.to_frame("all"))
    assert loaded.outcome.overview() == rules.outcome.overview()
    assert json.loads(path.read_text("utf-8"))["arms"]["control"] == "0"
    cohort = trial(5, confounding=1.0).drop(columns="noise")
    cohort["drug"] = cohort.pop("arm").map({0: "B", 1: "A"})
    checked = farm.validate(loaded.findings(), cohort, treatment="drug", control="B")
    assert checked.to_frame()["replicates"][0]
    assert sorted(checked.validation.outcome.allowed_for) == ["marker", "stage"]
    assert "The arms differ by more than chance in stage" in checked.summary()
    assert (
        not farm.validate(loaded.findings(), trial(6, effect=0, overall=-1))
        .to_frame()["replicates"]
        .any()
    )


def test_the_plots_show_the_figures_of_the_frame(rules):
    row, outcome = rules.to_frame().iloc[0], rules.outcome
    texts = [text.get_text() for text in farm.plot.subgroups(rules, TRIAL).axes[0].texts]
    assert texts[1:4] == [
        outcome.rate_text(outcome.overall),
        *(outcome.interval_text(row, name) for name in ("effect", "effect_rest")),
    ]
    legend = farm.plot.by_arm(rules, TRIAL, 0).axes[0].get_legend()
    assert outcome.interval_text(row, "risk_treated") in legend.get_texts()[0].get_text()


@pytest.mark.parametrize("timed", [True, False])
def test_the_page_opens_with_the_overall_effect(timed, tmp_path):
    table, options = (TRIAL, {"time": "t"}) if timed else (UNTIMED, {})
    farm.write_report(table, path := tmp_path / "page.html", "y", treatment="arm", **options)
    page = path.read_text("utf-8")
    assert page.index("In all 2,000 patients") < page.index('id="finding-1"')
    assert ("Curves by arm" in page) == timed


def test_many_idle_columns_do_not_exaggerate_the_ratio():
    table = trial(8, 1500, effect=0, overall=-1, confounding=0.5, timed=False)
    idle = pd.DataFrame(np.random.default_rng(0).normal(size=(1500, 55))).add_prefix("x")
    few, many = (mined(rows, max_length=2).outcome.overall for rows in (table, table.join(idle)))
    assert ends(many, "effect") == pytest.approx(ends(few, "effect"), rel=0.1)


def test_a_strong_real_difference_does_not_draw_in_a_prognostic_factor():
    assert mined(trial(9, 100_000, confounding=1.0)).findings().columns == ["marker"]
