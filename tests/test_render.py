"""Each medium lays out one document, and a user's text stays text in all of them."""

from html import escape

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


def test_rules_have_the_same_figures_in_every_medium(tmp_path):
    rules = farm.mine(farm.load_dataset("gbsg2"), "status", time="days").findings()
    for name in "rules.md", "rules.tex":
        rules.save(tmp_path / name)
    texts = [repr(rules), rules._repr_html_(), *(p.read_text() for p in tmp_path.iterdir())]
    for figure in "83", "117", "70", "0.41", "yes":
        assert all(figure in text for text in texts)
    for figure in "positive nodes", "= 6 AND", "70% (61 to 79)", "3.5 (2.7 to 4.5)":
        assert all(figure in text.replace("\\%", "%") for text in texts[2:])
