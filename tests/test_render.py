"""Each medium lays out one document, and a user's text stays text in all of them."""

import re
import shutil
import subprocess
from functools import partial
from html import escape

import pandas as pd
import pytest
from markdown_it import MarkdownIt

import farm
from farm.cli.terminal import show
from farm.render import Bold, Faint, Grid, Lines, Presented, latex, markdown

NAME = "<b>[red]a_b|c&\x1b"
ROWS = [[NAME, Lines(["0.5", Faint("0.4 to 0.6")])]]


class Result(Presented):
    def presented(self):
        return [[[Bold(NAME), " and more"]], [], [Grid([NAME], ["score"], ROWS)]]


def test_plain_text_and_the_terminal_have_the_same_words(capsys):
    show(Result().presented())
    words = capsys.readouterr().out.replace("─", "").split()
    assert words == repr(Result()).split()
    assert words.count(NAME[:-1]) == 3


def test_a_notebook_gets_no_markup_from_a_name():
    html = Result()._repr_html_()
    assert html.count("&lt;b&gt;[red]a_b|c&amp;") == 3
    assert "0.5<br><small>0.4 to 0.6</small>" in html


@pytest.mark.parametrize(
    ("layout", "name"),
    [
        (markdown, r"\<b\>\[red\]a\_b\|c\&"),
        (latex, r"\textless{}b\textgreater{}{[}red{]}a\_b\textbar{}c\&"),
    ],
)
def test_a_printed_table_escapes_names_and_has_an_interval_beside_its_score(layout, name):
    text = layout(Result().presented())
    assert text.count(name) == 3 and "\x1b" not in text
    assert "0.5 (0.4 to 0.6)" in text.replace(r"\\", "")


@pytest.mark.parametrize("line", ["# a", "- a", "1. a", "> a", "===", "*a*", "[a](b)", "<i>a</i>"])
def test_a_line_of_markdown_stays_a_plain_paragraph(line):
    assert MarkdownIt().render(markdown([[line]])) == f"<p>{escape(line)}</p>\n"


@pytest.fixture(scope="module")
def findings():
    return farm.mine(farm.load_dataset("gbsg2"), "status", time="days").findings()


def printed_cells(path):
    """Of the first table: its headers, and then each row."""
    if path.suffix == ".xlsx":
        sheet = pd.read_excel(path, "for a paper", header=None, dtype=str, engine="calamine")
        rows = sheet.dropna().to_numpy().tolist()
    elif path.suffix == ".md":
        rows = [line.split("|")[1:-1] for line in path.read_text().splitlines() if "|" in line]
        del rows[1]
    else:
        unstacked = re.sub(
            r"\\begin\{tabular\}\[.\]\{@\{\}.@\{\}\}|\\end\{tabular\}|\\\\", "", path.read_text()
        )
        lines = unstacked.replace(r"\noalign{\smallskip}", "").replace(r"\textless{}", "<")
        rows = [line.split("&") for line in lines.splitlines() if "&" in line]
    return [[" ".join(cell.replace("\\", "").split()) for cell in row] for row in rows]


@pytest.mark.parametrize("suffix", [".md", ".tex", ".xlsx"])
def test_rules_for_a_paper_have_their_limits_whole_patients_and_intervals(
    findings, suffix, tmp_path
):
    findings.save(path := tmp_path / f"rules{suffix}")
    headers, first, *others = printed_cells(path)
    assert len(others) == len(findings) - 1 and len(headers) <= 9
    assert (
        dict(zip(headers, first, strict=True)).items()
        >= {
            "if": "positive nodes is High (6 or more) "
            "AND progesterone receptor is Low (25 or less)",
            "then": "risk is higher",
            "events / patients": "83 / 117",
            "risk (95% CI)": "70% (61 to 79)",
            "in the rest": "29%",
            "hazard ratio (95% CI)": "3.5 (2.7 to 4.5)",
        }.items()
    )
    assert not {"True", "False", "nan"} & set(first)


def test_a_prompt_and_a_notebook_have_the_same_figures(findings):
    for figure in "83", "117", "70", "0.41", "yes":
        assert figure in repr(findings) and figure in findings._repr_html_()


@pytest.mark.skipif(not shutil.which("pdftotext") or not shutil.which("pdflatex"), reason="no TeX")
def test_latex_compiles_within_the_page_and_prints_a_name_as_it_is(tmp_path):
    name, wide = r"\input{x} 50% #1 a--b [*] <&> β ≥ 5", [f"score {at}" for at in range(12)]
    rows = [[f"row{at}", *["-0.5 (-0.6 to -0.4)"] * 12] for at in range(60)]
    table = latex([[Bold(name), Grid([name], wide, rows), Faint(name)]])
    page = r"\documentclass{article}\usepackage{graphicx}\begin{document}%s\end{document}"
    (tmp_path / "a.tex").write_text(page % f"\n{table}", encoding="utf-8")
    run = partial(subprocess.run, cwd=tmp_path, capture_output=True, check=True, encoding="utf-8")
    assert "Overfull" not in run(["pdflatex", "-halt-on-error", "a.tex"], errors="replace").stdout
    text = run(["pdftotext", "a.pdf", "-"]).stdout
    assert "".join(name.split()) in "".join(text.split()) and "row59" in text
