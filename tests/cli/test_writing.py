"""An output harms no file, leaves nothing behind, and holds what went in."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import run

import farm
from farm.data import bundled
from farm.saving.atomic import atomic_path
from farm.saving.tables import save_table

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals, links or devices")
ROWS = "size,outcome\n" + "".join(f"{n}.5,{'well' if n < 20 else 'ill'}\n" for n in range(40))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(farm.__file__).parent.parent))
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    Path("in.csv").write_text(ROWS)


def python(*arguments, **how):
    return subprocess.run([sys.executable, *arguments], stderr=subprocess.PIPE, text=True, **how)


@posix
@pytest.mark.parametrize(
    ("data", "output"),
    [
        ("~/in.csv", "in.csv"),
        ("in.csv", "~/in.csv"),
        ("in.csv", "link.csv"),
        ("link.csv", "./in.csv"),
    ],
)
@pytest.mark.parametrize("command", ["mine", "inspect", "cluster"])
def test_no_spelling_replaces_the_input(command, data, output):
    Path("link.csv").symlink_to("in.csv")
    assert "is the input" in run(command, data, "-o", output, status=1).stderr
    assert Path("in.csv").read_text() == ROWS


@pytest.mark.parametrize("data", ["haberman", "study.toml"])
@pytest.mark.parametrize(
    ("command", "option"), [("evaluate", "--predictions"), ("compare", "--differences")]
)
def test_a_bundled_table_is_an_input(command, option, data, monkeypatch):
    monkeypatch.setattr(bundled, "FOLDER", shutil.copytree(bundled.FOLDER, Path("bundled")))
    Path("study.toml").write_text('data = "haberman"')
    before = (path := Path("bundled/haberman.csv")).read_bytes()
    assert "is the input" in run(command, data, option, path, status=1).stderr
    assert path.read_bytes() == before


def test_standard_input_is_an_input():
    with Path("in.csv").open() as given:
        assert (
            "is the input" in python("-m", "farm", "mine", "-", "-o", "in.csv", stdin=given).stderr
        )
    assert Path("in.csv").read_text() == ROWS


def test_a_folder_of_parquet_is_an_input():
    Path("pq").mkdir()
    farm.read_table("in.csv").to_parquet("pq/p1.parquet")
    assert "is the input" in run("mine", "pq", "-o", "pq/p1.parquet", status=1).stderr
    with pytest.raises(farm.FarmError, match="part of the input"):
        farm.mine("pq").save("pq/p2.parquet")
    run("mine", "pq", "-o", "pq/rules.csv")
    assert len(farm.read_table("pq")) == 40


@posix
def test_outputs_that_cannot_be_written(monkeypatch):
    Path("kept.csv").write_text("kept")
    Path("kept.csv").chmod(0o444)
    Path("loop.csv").symlink_to("loop.csv")
    os.mkfifo("pipe.csv")
    causes = {
        "kept.csv": "read-only",
        "loop.csv": "symbolic links",
        "pipe.csv": "a device or a pipe",
        "x" * 260 + ".csv": "too long",
        "x" * 260 + "/x.csv": "Cannot write",
    }
    for output, cause in causes.items():
        assert cause in run("mine", "in.csv", "-o", output, status=1).stderr
    assert Path("kept.csv").read_text() == "kept"
    monkeypatch.setattr("os.access", lambda *_: False)  # the tests may run as root
    assert "is read-only" in run("mine", "in.csv", "-o", "new.csv", status=1).stderr


@posix
@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "md"])
def test_a_full_disk(suffix):
    script = f"""
import resource, numpy, pandas, farm
from farm.saving.tables import save_table
frame = pandas.DataFrame(numpy.random.default_rng(0).random((3000, 3)))
resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
try:
    save_table(frame, "out.{suffix}")
except farm.FarmError as error:
    raise SystemExit(str(error))
"""
    [message] = python("-B", "-c", script).stderr.splitlines()
    assert message.startswith("Cannot write out.")
    assert list(Path().iterdir()) == [Path("in.csv")]


def test_names_that_start_with_a_tilde():
    Path("in.csv").rename("~t.csv")
    run("mine", "~t.csv", "-o", "~out.csv")
    assert Path("~out.csv").is_file()


@posix
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGINT", "SIGUSR1", "SIGALRM"])
def test_a_signal_leaves_nothing(name):
    script = f"""
import signal
from farm.saving.atomic import atomic_path
signal.signal(signal.{name}, signal.default_int_handler if {name == "SIGINT"} else signal.SIG_DFL)
with atomic_path("out.csv") as scratch:
    scratch.write_text("patients")
    signal.raise_signal(signal.{name})
"""
    assert python("-c", script).returncode == -getattr(signal, name)
    assert list(Path().iterdir()) == [Path("in.csv")]


@posix
def test_a_handler_that_was_set_from_c_outlasts_saving():
    script = """
import faulthandler, signal, farm
faulthandler.register(signal.SIGUSR1)
farm.association_rules(farm.frequent_itemsets([["a", "b"]])).save("rules.json")
signal.raise_signal(signal.SIGUSR1)
"""
    done = python("-c", script)
    assert done.returncode == 0
    assert "most recent call first" in done.stderr


@posix
def test_the_scratch_folder_is_private_and_the_file_is_not():
    before = signal.getsignal(signal.SIGTERM)
    with atomic_path("out.csv") as scratch:
        scratch.touch()
        assert scratch.parent.stat().st_mode & 0o77 == 0
    assert Path("out.csv").stat().st_mode == Path("in.csv").stat().st_mode
    assert signal.getsignal(signal.SIGTERM) == before


IDENTIFIERS = [
    ("code", ["MB-0000", "MB-0001", "MB-0002"]),
    ("code", ["aB3x", "Ab3X", "ab3x"]),
    ("id", ["1.10", "1.1", "1.234"]),
    ("id", ["12E3", "12000", "7"]),
    ("id", ["123456789012345678", "123456789012345679", "5"]),
    ("id", ["123456789012", None, "99"]),
    ("id", ["=1+1", "-x", "a  b"]),
    ("id", [*map(str, range(300)), "007"]),
]


@pytest.mark.parametrize(("name", "given"), IDENTIFIERS)
def test_identifiers_come_out_as_they_went_in(name, given):
    run("train", "in.csv", "--target", "outcome", "-o", "model.json")
    Path("new.csv").write_text(f"{name},size\n" + "".join(f"{x or ''},3.5\n" for x in given))
    for suffix in "csv", "tsv", "xlsx", "parquet":
        run("predict", "model.json", "new.csv", "--missing=99", "-o", f"out.{suffix}")
        found = farm.read_table(f"out.{suffix}", as_written=[name])[name]
        assert found.astype(object).where(found.notna(), None).tolist() == given


@pytest.mark.parametrize("given", [[2**60 + 1, 2**60 + 2], [2**60 + 1, None]])
def test_long_whole_identifiers_from_parquet(given):
    run("train", "in.csv", "--target", "outcome", "-o", "model.json")
    pd.DataFrame({"id": pd.array(given, "Int64"), "size": 1.5}).to_parquet("new.parquet")
    for output in "out.xlsx", "out.csv":
        run("predict", "model.json", "new.parquet", "-o", output)
        assert farm.read_table(output)["id"][0] == str(2**60 + 1)
    run("predict", "model.json", "new.parquet", "-o", "out.md")
    assert str(2**60 + 1) in Path("out.md").read_text()


def test_kept_columns_and_selected_tables_are_exact_too():
    rows = "".join(f"{n}.10,{n}.50,{row}\n" for n, row in enumerate(ROWS.split()[1:]))
    Path("in.csv").write_text("patient,lot,size,outcome\n" + rows)
    run("train", "in.csv", "--target", "outcome", "--ignore", "lot", "-o", "model.json")
    run("predict", "model.json", "in.csv", "--keep", "lot", "-o", "out.csv")
    assert '"7.10","7.50"' in Path("out.csv").read_text()
    run("select", "in.csv", "--target", "outcome", "-o", "out.csv")
    assert '"7.10"' in Path("out.csv").read_text()


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet"])
def test_farm_reads_back_what_it_writes(suffix):
    table = {"-log10 p": [-1.234, 2.5, 3], "er": ["+", "-", "+"], "=é": ["'+", "=A1", "@ł, x"]}
    save_table(pd.DataFrame(table), f"out.{suffix}")
    assert farm.read_table(f"out.{suffix}").to_dict("list") == table


def test_a_byte_order_mark_only_where_excel_needs_it():
    for name, value, marked in ("x", "é", True), ("é", 1, True), ("x", "e", False):
        save_table(pd.DataFrame({name: [value]}), "out.csv")
        assert Path("out.csv").read_bytes().startswith(b"\xef\xbb\xbf") == marked


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_a_console_that_lacks_a_letter(encoding, monkeypatch):
    Path("in.csv").write_text(ROWS.replace("size", "≥ł"), "utf-8")
    monkeypatch.setenv("PYTHONIOENCODING", encoding)
    printed = python("-m", "farm", "inspect", "in.csv", stdout=subprocess.PIPE, encoding=encoding)
    assert "\\u2265\\u0142" in printed.stdout


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "md"])
def test_clusters_with_a_cut_target(suffix):
    table = pd.DataFrame(np.random.default_rng(0).random((40, 3)), columns=["a", "b", "c"])
    table["c"] = pd.cut(table["c"], [0, 0.5, 1])
    farm.cluster_table(table, target="c", n_clusters=2).save(f"out.{suffix}")
    if suffix == "md":
        assert "(0.5, 1.0" in Path("out.md").read_text()
    else:
        assert set(farm.read_table(f"out.{suffix}")["c"]) == {"(0.0, 0.5]", "(0.5, 1.0]"}
