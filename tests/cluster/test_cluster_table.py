import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import farm
from farm.cli.main import main
from farm.plot import cluster_pairs, save_figure


@pytest.fixture
def table():
    """Two plain groups of 30 and 20 rows, with gaps, a range and awkward names."""
    random, second = np.random.default_rng(0), np.arange(50) >= 30
    table = pd.DataFrame(
        {
            "patient id": [f"P{number}" for number in range(50)],
            r"$\bad{$ mm": 1000 + 500 * second + random.normal(0, 20, 50),
            "age": np.where(second, "60-69", random.choice(["30-39", "40-49"], 50)),
            "[bold]side": np.where(second, "=left", "right"),
            "cluster": np.where(second, "_ill$^$", "well"),
        }
    )
    table.iloc[0, 1] = table.iloc[1, 4] = None
    return table


def run(*arguments):
    return CliRunner().invoke(main, ["cluster", *map(str, arguments)])


def test_sizes_centres_and_classes(table):
    found = farm.cluster_table(table, "cluster", n_clusters=2)
    assert found.sizes()["strongest"].tolist() == found.sizes()["overlapping"].tolist() == [30, 20]
    np.testing.assert_allclose(found.centres().iloc[:, 0], [1000, 1500], atol=15)
    matched = found.agreement()
    assert matched.pairs == {1: "well", 2: "_ill$^$"}
    assert (matched.n_matched, matched.n_rows, matched.adjusted_rand) == (49, 49, 1)
    assert "[bold]side is =left" in found.typical(2)
    assert not any(item.startswith("cluster") for item in found.typical(2))


def test_profile_is_the_mean_degree_of_each_clusters_rows():
    table = farm.load_dataset("ljubljana")
    found = farm.cluster_table(table, n_clusters=4)
    degrees = farm.Fuzzifier().fit_transform(table)
    expected = np.column_stack([degrees.mean(), degrees.groupby(found.model.labels_).mean().T])
    np.testing.assert_allclose(found.profile().iloc[:, 2:], expected)


def test_neither_the_target_nor_units_move_the_clusters():
    table = farm.load_dataset("wdbc")
    changed = table.copy()
    changed["diagnosis"] = np.random.default_rng(0).permutation(table["diagnosis"].to_numpy())
    changed["mean area"] *= 1e6
    one, other = (farm.cluster_table(t, n_clusters=2) for t in (table, changed))
    np.testing.assert_allclose(one.model.degrees_, other.model.degrees_, atol=1e-6)
    assert one.agreement().adjusted_rand > 0.6 > 0.02 > other.agreement().adjusted_rand


def test_class_degrees_of_new_rows():
    table = farm.load_dataset("wisconsin")
    found = farm.cluster_table(table[:500], n_clusters=3)
    new = found.degrees(table[500:].drop(columns="diagnosis"))
    shares = pd.crosstab(found.model.labels_, table["diagnosis"][:500], normalize="index")
    np.testing.assert_allclose(new.iloc[:, 4:], new.iloc[:, 1:4].to_numpy() @ shares.to_numpy())
    called = new["diagnosis is malignant"] > 0.5
    assert (called == (table["diagnosis"][500:] == "malignant")).mean() > 0.9


def test_clusters_are_matched_whatever_their_numbers(table):
    found = farm.cluster_table(table, "cluster", n_clusters=2)
    swapped = found.model.cluster_centers_[::-1]
    other = farm.cluster_table(table, "cluster", method="k-means", init=swapped)
    common = found.common(other)
    assert common.iloc[:, :4].to_numpy().tolist() == [[1, 2, 30, 1], [2, 1, 20, 1]]
    assert common["typical"][1] == found.typical(2)
    with pytest.raises(farm.FarmError, match="same rows"):
        found.common(farm.cluster_table(table[:40]))


def test_a_quantity_as_target_gives_its_terms():
    found = farm.cluster_table(farm.load_dataset("wdbc"), "mean area", n_clusters=2)
    assert list(found.classes.categories) == ["Low", "Medium", "High"]
    assert "mean area" not in found.centres()


def test_command_writes_everything_and_text_stays_text(table, tmp_path):
    table.to_csv(source := tmp_path / "in.csv", index=False)
    out, profile, plot = (tmp_path / name for name in ("out.csv", "profile.csv", "plot.svg"))
    outputs = "-o", out, "--profile", profile, "--plot", plot
    result = run(source, "--target", "cluster", "--n-clusters", 2, *outputs)
    assert result.exit_code == 0, result.output
    assert "[bold]side" in result.stdout and "49 of 49 rows matched" in result.stdout
    degrees = pd.read_csv(out)
    assert list(degrees)[:5] == ["row", "patient id", "cluster (input)", "cluster", "cluster 1"]
    assert degrees["cluster"].tolist() == [1] * 30 + [2] * 20
    assert "'=left" in pd.read_csv(profile)["term"].tolist()
    ElementTree.parse(plot)
    assert r"$\bad{$ mm" in plot.read_text() and "_ill$^$" in plot.read_text()


def test_no_target_clusters_the_declared_one_too():
    assert "4 columns" in run("haberman", "--no-target", "--n-clusters", 2).stdout
    assert "3 columns" in run("haberman", "--n-clusters", 2).stdout


def test_a_target_typed_in_another_case_is_still_held_out():
    printed = run("haberman", "--target", "SURVIVAL", "--n-clusters", 2).stdout
    assert "3 columns" in printed and "Against survival" in printed


def test_many_clusters_fit_the_screen():
    lines = run("wdbc", "--n-clusters", 12, "--method", "k-means").stdout.splitlines()
    assert max(map(len, lines)) <= 80 and "…" not in "".join(lines)
    assert any(line.startswith("column") and line.endswith("12") for line in lines)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--n-clusters", 51], "more than the rows"),
        (["--m", 1], "above 1"),
        (["--cut", 2], "cut"),
        (["--target", "clustre"], "Did you mean"),
        (["--seed", 2**40], "seed"),
        (["--plot", "x.gif"], ".svg"),
        (["--profile", "in.csv"], "is the input"),
        (["--profile", "out.csv"], "of its own"),
        (["--plot", "x.png", "--ignore", "age"], "two quantities"),
        (["--plot", "x.png", "--plot-columns", "age,cluster"], "not one of the quantities"),
    ],
)
def test_bad_input_writes_nothing(table, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    table.to_csv("in.csv", index=False)
    result = run("in.csv", "-o", "out.csv", *arguments)
    assert result.exit_code and message in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


def test_pair_plot_numbers_each_centre_in_every_pair():
    found = farm.cluster_table(farm.load_dataset("wdbc"), n_clusters=3)
    figure = cluster_pairs(found)
    assert len(figure.axes) == 36
    corner = figure.axes[7]
    expected = found.centres()[
        [label.replace("\n", " ") for label in (corner.get_xlabel(), corner.get_ylabel())]
    ]
    assert [text.get_text() for text in corner.texts] == ["1", "2", "3"]
    np.testing.assert_allclose([text.get_position() for text in corner.texts], expected)


@pytest.mark.parametrize(("suffix", "mark"), [("svg", b"<svg"), ("pdf", b"%PDF"), ("PNG", b"PNG")])
def test_the_same_picture_is_the_same_bytes(table, tmp_path, suffix, mark):
    found, paths = farm.cluster_table(table), [tmp_path / f"{name}.{suffix}" for name in "ab"]
    for path in paths:
        save_figure(cluster_pairs(found), path)
    assert paths[0].read_bytes() == paths[1].read_bytes() and mark in paths[0].read_bytes()[:300]


def test_importing_plots_loads_no_matplotlib():
    code = "import sys, farm.plot; sys.exit('matplotlib' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_rare_categories_take_no_part_in_the_distances():
    common = ["a"] * 100 + ["b"] * 100
    table = pd.DataFrame(
        {"site": common + [f"clinic {k}" for k in range(50)] * 2, "side": ["l"] * 100 + ["r"] * 200}
    )
    found = farm.cluster_table(table, n_clusters=3)
    assert found.centres().shape == (3, 32)
    assert len(set(found.model.labels_[[0, 100, 299]])) == 3
