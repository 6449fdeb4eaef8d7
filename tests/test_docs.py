"""Run the examples in the docs, and hold the docs' tables to the code."""

import doctest
import inspect
import re
import shlex
import shutil
import subprocess
from importlib import import_module
from pathlib import Path

import pytest
from support import run

import farm
from farm.comparison import costs
from farm.data.bundled import catalogue
from farm.mining.measures import MEASURES

ROOT = Path(__file__).parent.parent
DOCS = ROOT / "docs"
PAPER = DOCS / "tutorials/paper.md"
WITH_EXAMPLES = [
    ROOT / "README.md",
    DOCS / "findings.md",
    DOCS / "from-mlxtend.md",
    DOCS / "quantities.md",
    DOCS / "study-file.md",
    *sorted(set(DOCS.glob("tutorials/*.md")) - {PAPER}),
]


def text(path):
    return path.read_text("utf-8")


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names, screen = {}, ""
    blocks = re.findall(r"^```(python|sh|text)\n(.*?)^```", text(page), re.S | re.M)
    assert blocks
    for language, code in blocks:
        if language == "python":
            exec(code, names)
        elif language == "text":  # part of what the last command printed
            assert set(code.splitlines()) <= {line.rstrip() for line in screen.splitlines()}
        else:  # what comes before `farm` is set-up, which CI does
            for arguments in re.findall(r"(?:^|/)farm (.*)", code, re.M):
                screen = run(*shlex.split(arguments, comments=True)).stdout


def test_the_paper_s_commands_make_what_its_latex_needs(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "datasets", tmp_path / "paper"))
    Path("catalogue.toml").unlink()
    monkeypatch.setattr(costs, "MOST_MLXTEND_ITEMSETS", 0)
    quicker = {"compare": ["--folds", 2, "--rounds", 1], "evaluate": ["--folds", 2]}
    for command, *words in map(shlex.split, re.findall(r"^farm (.*)", text(PAPER), re.M)):
        words = [found for word in words for found in sorted(Path().glob(word)) or [word]]
        run(command, *words, *quicker.get(command, []))
    [paper] = re.findall(r"^```latex\n(.*?)^```", text(PAPER), re.S | re.M)
    for name, kind in (("input", "tex"), ("plot", "pdf")):
        assert all(Path(f"{s}.{kind}").exists() for s in re.findall(name + r"\{(\w+)", paper))
    assert "model & accuracy & sensitivity & specificity & precision & F1 & AUC" in text(
        Path("scores.tex")
    )
    if not shutil.which("pdflatex"):
        pytest.skip("The files are there, but pdflatex is not.")
    Path("paper.tex").write_text(paper)
    log = subprocess.run(["pdflatex", "-halt-on-error", "paper"], capture_output=True, check=True)
    assert b"Overfull" not in log.stdout


WITH_DOCTESTS = [
    path for path in sorted(ROOT.glob("farm/**/*.py")) if ">>> " in path.read_text("utf-8")
]


@pytest.mark.parametrize(
    "module", [".".join(p.relative_to(ROOT).with_suffix("").parts) for p in WITH_DOCTESTS]
)
def test_docstring_examples(module):
    outcome = doctest.testmod(import_module(module))
    assert outcome.attempted
    assert not outcome.failed


def test_ci_runs_the_readmes_test_command():
    [command] = re.findall(r"^python3 -m venv.*pytest.*", text(ROOT / "README.md"), re.M)
    assert command in text(ROOT / ".ci/run")


def test_the_measures_page_is_the_measures_table():
    rows = re.findall(r"^\| `(\w+)` \| (.*) \|$", text(DOCS / "measures.md"), re.M)
    assert rows == [(name, measure.formula) for name, measure in MEASURES.items()]


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", text(page))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_bundled_tables_are_credited():
    credits = text(ROOT / "datasets/README.md")
    assert [name for name, entry in catalogue().items() if entry["credit"] not in credits] == []


RULE_METHODS = "measure to_frame findings sort prune firing head score to_mlxtend save load summary"


def test_plots_and_rules_document_each_parameter_and_have_an_example():
    plots = [getattr(farm.plot, name) for name in farm.plot.__all__]
    for call in [*plots, *(getattr(farm.Rules, name) for name in RULE_METHODS.split())]:
        documented = re.findall(r"^(\w+) : ", inspect.getdoc(call), re.M)
        assert documented == [name for name in inspect.signature(call).parameters if name != "self"]
        assert ">>> " in call.__doc__


# These only read, write or hold things, and have no method to credit.
WITHOUT_METHOD = {
    "FarmError", "read_table", "read_baskets", "load_dataset", "save_model", "load_model",
    "NumericEncoder", "simulate_patients",
}  # fmt: skip
RESULTS = {"FarmError", "Rules", "Itemsets", "Vocabulary"}  # which no user constructs


@pytest.mark.parametrize("name", farm.__all__)
def test_a_public_name_has_its_parameters_an_example_and_its_source(name):
    public = getattr(farm, name)
    docstring = inspect.getdoc(public)
    assert ">>> " in docstring.partition("Examples\n--------")[2]
    assert name in WITHOUT_METHOD or "References\n----------" in docstring
    assert "{options}" not in docstring
    if name not in RESULTS:
        entries = re.findall(r"^\*{0,2}(\w+(?:, \w+)*)(?: :|$)", docstring, re.M)
        described = {parameter for entry in entries for parameter in entry.split(", ")}
        assert set(inspect.signature(public).parameters) - {"unknown"} <= described
