import pytest
from support import run


@pytest.mark.parametrize(
    "arguments",
    [
        "mine haberman",
        "mine haberman --min-support 1",
        "inspect haberman",
        "compare haberman --rounds 1 --folds 2 --sweep 0.2",
        "select haberman",
        "evaluate haberman --folds 2",
        "predict model.json haberman --plot-row 3",
    ],
)
def test_each_command_draws_its_picture(tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    run("train", "haberman", "-o", "model.json")
    run(*arguments.split(), "--plot", "picture.svg")
    assert "</svg>" in (tmp_path / "picture.svg").read_text("utf-8")
    assert "picture format" in run(*arguments.split(), "--plot", "picture.gif", status=1).stderr


def test_two_outputs_cannot_share_a_file(tmp_path):
    same = "-o", tmp_path / "a.csv", "--differences", tmp_path / "." / "a.csv"
    assert "a file of its own" in run("compare", "haberman", *same, status=2).stderr
