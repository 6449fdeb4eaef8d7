import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression
from support import run

import farm
from benchmarks.across_tables import share_with_a_winner
from farm.stats.ranks import RankTest

QUICK = {"classifiers": ["logistic", "majority"], "folds": 2}


def table(seed, rows=40):
    values = np.random.default_rng(seed).normal(size=(rows, 3))
    y = np.arange(rows) % 2
    return pd.DataFrame(values + np.outer(y, [2, 0, 0]), columns=list("abc")).assign(y=y)


def scores(seed, n_tables, shifts):
    values = np.random.default_rng(seed).normal(shifts, 1, (n_tables, len(shifts)))
    return pd.DataFrame(values, columns=list("abcdef"[: len(shifts)]))


@pytest.mark.parametrize(
    ("n_tables", "digits", "method"),
    [
        (6, 9, "exact"),
        (7, 0, stats.PermutationMethod()),
        (8, 1, stats.PermutationMethod()),
        (13, 9, "exact"),
        (20, 0, "approx"),
        (20, 1, "approx"),
        (20, 9, "exact"),
        (60, 9, "approx"),
    ],
)
def test_two_methods_get_wilcoxon_s_test(n_tables, digits, method):
    test = RankTest(pair := (scores(n_tables, n_tables, [1, 0]) * 10**digits).round())
    gaps = (pair["a"] - pair["b"]).loc[lambda gap: gap != 0]
    expected = stats.wilcoxon(gaps, method=method)
    assert (test.statistic, test.p) == pytest.approx(tuple(expected))
    assert test.pairs["better"][0] == ("a" if test.p < 0.05 else "")


def test_tied_ranks_are_not_given_the_exact_p_of_untied_ones():
    gaps = np.resize([1, 2, 2, -1, 3], 20)
    test = RankTest(pd.DataFrame({"a": gaps, "b": 0}))
    assert test.p == pytest.approx(stats.wilcoxon(gaps, method="approx").pvalue)


@pytest.mark.parametrize("seed", range(4))
def test_more_get_friedman_s_and_nemenyi_s(seed):
    test = RankTest(tied := scores(seed, 14, [2, 1, 0, 0]).round())
    assert (test.statistic, test.p) == pytest.approx(stats.friedmanchisquare(*tied.T.to_numpy()))
    assert test.mean_ranks.tolist() == pytest.approx(stats.rankdata(-tied, axis=1).mean(axis=0))
    # The studentised range of four means is 3.633 at 5%.
    reach = 3.633 / 2**0.5 * (4 * 5 / 6 / 14) ** 0.5
    assert test.critical_difference == pytest.approx(reach, abs=1e-3)
    assert (test.pairs["better"] != "").equals(test.pairs["ranks_ahead"].abs() > reach)
    assert (test.pairs["better"] == "a").any()


def test_planned_contrasts_get_holm_s_correction_for_their_own_number():
    pairs = RankTest(scores(0, 10, [2, 1, 0, 0]), [("a", "d"), ("c", "d")]).pairs
    p = 2 * stats.norm.sf(pairs["ranks_ahead"].abs() / (20 / 60) ** 0.5)
    assert pairs["p_adjusted"].tolist() == pytest.approx([2 * p[0], p[1]])


@pytest.mark.parametrize("n_methods", [2, 3, 6])
def test_the_fewest_tables_are_those_that_can_show_a_winner(n_methods):
    def has_winner(n_tables):
        clear = scores(0, n_tables, 100 * np.arange(n_methods))
        return (RankTest(clear).pairs["p_adjusted"] < 0.05).any()

    fewest = RankTest(scores(0, 2, [0] * n_methods)).fewest_tables
    assert has_winner(fewest) and not has_winner(fewest - 1)


def test_equal_methods_seldom_have_a_winner():
    assert share_with_a_winner(n_tables=10, n_methods=2, runs=150) < 0.09
    assert share_with_a_winner(n_tables=10, n_methods=4, runs=150, planned=True) < 0.09
    assert share_with_a_winner(n_tables=10, n_methods=2, runs=30, lead=2) > 0.7


@pytest.fixture(scope="module")
def six():
    return farm.evaluate([table(seed) for seed in range(6)], "y", **QUICK)


def test_each_table_has_the_scores_that_it_has_alone(six):
    frame = six.to_frame()
    assert frame.columns[0] == "table" and len(frame) == 12
    third = frame[frame["table"] == "table 3"].drop(columns="table").reset_index(drop=True)
    assert third.equals(farm.evaluate(table(2), "y", **QUICK).to_frame())


def test_the_winner_is_named_whether_more_or_less_is_better(six):
    for metric in "auc", "brier":
        assert six.ranks(metric)[["model", "mean_rank"]].to_numpy().tolist() == [
            ["logistic", 1],
            ["majority", 2],
        ]
        assert "p = 0.031: logistic is ahead" in six.verdict(metric)


def test_too_few_tables_are_said_to_be_so():
    result = farm.evaluate({"<a>": table(0), "b": table(1)}, "y", **QUICK)
    assert "Too few tables to tell: with 2" in repr(result) and "That takes 6" in repr(result)
    assert "&lt;a&gt;" in result._repr_html_()
    assert "nothing to rank" in repr(farm.evaluate([table(0)], "y", classifiers="tree", folds=2))


class Fussy(LogisticRegression):
    def fit(self, X, y):
        return super().fit(X, y) if len(X) < 25 else 1 / 0


def test_a_table_that_fails_is_named_and_loses_no_other(caplog):
    tables = {"bare": table(0)[["a"]], "good": table(1), "long": table(2, 60)}
    result = farm.evaluate(tables, "y", classifiers=Fussy(), folds=2)
    assert list(result.results) == ["good"]
    assert "no column 'y'" in result.failures["bare"] and "Zero" in result.failures["long"]
    assert "No result for long" in repr(result) and "bare: left out" in caplog.text


@pytest.mark.parametrize(
    ("tables", "options", "message"),
    [
        ([], {}, "at least one table"),
        (["wdbc", "wdbc"], {}, "given twice"),
        (["no.csv", "nor.csv"], {}, "No table gives a result.\nno: Cannot read"),
        (["wdbc", "wpbc"], {"fold": 2}, "^A keyword"),
    ],
)
def test_bad_lists_are_refused(tables, options, message):
    for call in farm.evaluate, farm.compare:
        with pytest.raises(farm.FarmError, match=message):
            call(tables, **options)


def test_one_table_may_still_be_a_dict_of_columns():
    assert farm.evaluate(table(0).to_dict("list"), "y", **QUICK).models == QUICK["classifiers"]


def test_tables_with_other_models_are_shown_but_not_ranked():
    result = farm.evaluate(["gbsg2", "haberman", "ljubljana"], folds=2)
    assert result.scores().loc["gbsg2"].dropna().index.tolist() == ["fuzzy", "cox"]
    assert set(result.ranks()["tables"]) == {2} and "Without gbsg2" in result.verdict()


def test_the_commands_take_files_names_and_study_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table(0).to_csv("mine.csv", index=False)
    run("inspect", "mine.csv", "--target", "y", "-o", "study.toml")
    (tmp_path / "broken.toml").write_text("data = ")
    data = "haberman", "study.toml", "broken.toml", "--folds", 2, "--plot", "p.svg"
    more = "--classifier", "logistic,tree", "--predictions", "rows.csv", "-o", "out.xlsx"
    done = run("evaluate", *data, *more, status=1)
    assert "Too few tables" in done.stdout and "no result for broken" in done.stderr
    assert list(farm.read_table("out.xlsx", sheet="ranks")["model"]) == ["logistic", "tree"]
    assert pd.read_csv("rows.csv").groupby("table").size().to_dict() == {
        "haberman": 612,
        "study": 80,
    }
    more = "--rounds", 2, "--no-timing", "--differences", "only.csv", "-o", "out.csv"
    assert "These are too few" in run("compare", *data, *more, status=1).stdout
    for path in "out.csv", "only.csv":
        assert set(pd.read_csv(path)["table"]) == {"haberman", "study"}
    assert "is the input" in run("compare", *data, "-o", "mine.csv", status=1).stderr


def test_compare_takes_each_table_s_own_outcome():
    options = {"rounds": 1, "folds": 2, "timing": False}
    result = farm.compare([farm.load_dataset("haberman"), "gbsg2"], **options)
    figures = result.to_frame().set_index(["table", "figure"])["fuzzy"]
    assert result.scores("prediction")["fuzzy"].to_dict() == {
        "haberman": figures["haberman", "classifier_auc"],
        "gbsg2": figures["gbsg2", "model_concordance"],
    }
    assert result.tests()["measure"].tolist()[2:5] == ["noise", "selection", "prediction"]
