"""A result gives its formatted rows once, as a `Document`; each medium only lays them out.

Here are plain text, HTML, Markdown and LaTeX; the terminal's layout is in `cli/terminal.py`.
Nothing in a document is markup, so each of them escapes all of it.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from html import escape
from itertools import zip_longest
from typing import Any, NamedTuple

from farm.wording import printable


class Bold(str):
    """A heading, or the part of a line that matters most."""


class Faint(str):
    """A note, or a figure's interval."""


class Lines(list[Any]):
    """Texts one under another. Those of a plain list stand side by side."""


Text = str | Sequence[Any]


class Grid(NamedTuple):
    """A table of formatted cells. Its headers are those of texts, of numbers, and of more texts."""

    left: Sequence[str]
    right: Sequence[str]
    rows: Sequence[Sequence[Text]]
    last: Sequence[str] = ()
    stretch: int | None = None  # the column that takes what room a terminal has left
    widths: Mapping[int, int] = {}  # the most that some columns may take there

    @property
    def headers(self) -> list[str]:
        return [*self.left, *self.right, *self.last]

    def is_number(self, column: int) -> bool:
        return 0 <= column - len(self.left) < len(self.right)


Section = list[Text | Grid]
Document = list[Section]  # with a gap between sections


class Presented:
    """A result that shows its `presented()` at a prompt and in a notebook."""

    def presented(self) -> Document:
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n\n".join(
            "\n".join(_plain_grid(part) if isinstance(part, Grid) else _plain(part) for part in s)
            for s in self.presented()
            if s
        )

    def _repr_html_(self) -> str:
        parts = (
            html_table(part) if isinstance(part, Grid) else f"<p>{_html(part)}</p>"
            for section in self.presented()
            for part in section
        )
        return f'<style>{_NOTEBOOK_STYLE}</style><div class="farm">{"".join(parts)}</div>'


_NOTEBOOK_STYLE = (
    ".farm :is(p, td, th) {text-align: left !important; white-space: pre-wrap} "
    ".farm .n.n {text-align: right !important}"
)
_TAGS = {Bold: "<b>{}</b>", Faint: "<small>{}</small>"}
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
_SIGNS = dict(zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ", _GREEK.split(), strict=True))
_SIGNS |= {"≤": "leq", "≥": "geq", "≠": "neq", "≈": "approx", "∞": "infty"}
_LATEX = str.maketrans({
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"},
    **{"[": "{[}", "]": "{]}", "*": "{*}"},  # after a row's end, these would be its arguments
    **{'"': r"\texttt{\char34}", "'": r"\textquotesingle{}", "`": r"\textasciigrave{}"},
    "\N{MINUS SIGN}": "$-$",
    **{sign: f"$\\{name}$" for sign, name in _SIGNS.items()},  # which pdfLaTeX lacks as text
})  # fmt: skip
_LATEX_TABLE = r"""\smallskip{\centering\footnotesize\setlength{\tabcolsep}{4pt}
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{\begin{tabular}{%s}
\hline\noalign{\smallskip}
%s
\hline\noalign{\smallskip}
%s
\hline
\end{tabular}}\par}\medskip"""
_BREAK, _GAP, _NOTE = r"\\ ", r" \noalign{\smallskip}", r"\footnotesize"
PAGE_WIDTH, PAGE_LINES = 105, 40  # of a table in LaTeX
LINE_LENGTHS = (60, 24), (45, 16), (45, 10), (32, 10)  # in cells of text, and of numbers


def _joined(text: Text, written: Callable[[str], str], line_end: str) -> str:
    if isinstance(text, str):
        return written(text)
    parts = (_joined(part, written, line_end) for part in text)
    return (line_end if isinstance(text, Lines) else "").join(parts)


def _plain(text: Text) -> str:
    return _joined(text, printable, "\n")


def _plain_grid(grid: Grid) -> str:
    lines = [
        line
        for row in [grid.headers, *grid.rows]
        for line in zip_longest(*(_plain(cell).split("\n") for cell in row), fillvalue="")
    ]
    widths = [max(map(len, column)) for column in zip_longest(*lines, fillvalue="")]
    pads = [str.rjust if grid.is_number(at) else str.ljust for at in range(len(widths))]
    return "\n".join(
        "  ".join(pads[at](cell, widths[at]) for at, cell in enumerate(line)).rstrip()
        for line in lines
    )


def _html(text: Text) -> str:
    return _joined(text, lambda part: _TAGS.get(type(part), "{}").format(escape(part)), "<br>")


def html_table(grid: Grid, classes: str = "", identifier: str = "") -> str:
    """A row's first text heads it. On a phone, a number shows its `data-name` as its header."""

    def cell(at: int, text: Text, tag: str) -> str:
        number = f' class="n" data-name="{escape(grid.headers[at])}"' if grid.is_number(at) else ""
        return f"<{tag}{number}>{_html(text)}</{tag}>"

    def row(texts: Sequence[Text], tag: str) -> str:
        cells = (cell(at, text, tag if at else "th") for at, text in enumerate(texts))
        return f"<tr>{' '.join(cells)}</tr>\n"

    head, body = row(grid.headers, "th"), "".join(row(texts, "td") for texts in grid.rows)
    named = f' id="{identifier}"' if identifier else ""
    return f'<table class="{classes}"{named}><thead>{head}</thead><tbody>{body}</tbody></table>'


def _printed(text: Text, escaped: Callable[[str], str], bold: str, line_end: str) -> str:
    """For a page without shades, where a faint part of a text stands in brackets."""

    def written(part: str) -> str:
        words = re.sub(r"\s+", " ", printable(part))
        if isinstance(part, Faint) and part is not text and part and "(" not in part:
            words = f"({words.strip()})"
        return bold % escaped(words.strip()) if part and isinstance(part, Bold) else escaped(words)

    return _joined(text, written, line_end).strip()


def _full_rows(grid: Grid) -> list[list[Text]]:
    """Its headers and its rows, without those that only make a gap."""
    return [
        [*row, *[""] * (len(grid.headers) - len(row))] for row in [grid.headers, *grid.rows] if row
    ]


def _markdown(text: Text) -> str:
    written = _printed(text, partial(re.sub, r"[\\`*_\[\]<>|&~$#]", r"\\\g<0>"), "**%s**", " ")
    return re.sub(" +", " ", written)


def _markdown_part(part: Text | Grid) -> str:
    if isinstance(part, Bold):
        return f"## {_markdown(str(part))}"
    if not isinstance(part, Grid):  # whose start must not read as a list's or a rule's
        return re.sub(r"^(\d+(?=[.)] )|(?=[-+=]))", r"\1\\", _markdown(part))
    lines = [list(map(_markdown, row)) for row in _full_rows(part)]
    lines.insert(1, ["--:" if part.is_number(at) else "---" for at in range(len(lines[0]))])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def markdown(document: Document) -> str:
    """A bold line is a heading."""
    return "\n\n".join(_markdown_part(part) for section in document for part in section) + "\n"


def _latex_escaped(words: str) -> str:
    escaped = re.sub("-(?=-)", "-{}", words.translate(_LATEX))  # two would make a dash
    return re.sub(r"(?<![^ (])-(?=\.?\d)", "$-$", escaped)


def _latex(text: Text, line_end: str = " ") -> str:
    return _printed(text, _latex_escaped, r"\textbf{%s}", line_end)


def _wrapped(text: Text, width: int) -> Text:
    """A line that is too long is broken, but not inside short brackets, such as an interval's."""
    lines = plain_cell(text).split("\n")
    if max(map(len, lines)) <= width:
        return text
    broken: list[str] = []
    for line in lines:
        first, *words = re.findall(r"\([^()]{,24}\)\S*|\S+(?: / \d\S*)?", line) or [""]
        broken.append(first)
        for word in words:
            fits = len(broken[-1]) + len(word) < width
            broken[-1:] = [f"{broken[-1]} {word}"] if fits else [broken[-1], word]
    return Lines(map(Bold, broken) if isinstance(text, Bold) else broken)


def _fitted(grid: Grid) -> list[list[Text]]:
    """Its rows, with the longest lines at which they fit across a page, or else the shortest."""
    rows = _full_rows(grid)
    for texts, numbers in LINE_LENGTHS:
        lengths = [numbers if grid.is_number(at) else texts for at in range(len(rows[0]))]
        wrapped = [list(map(_wrapped, row, lengths)) for row in rows]
        columns = ("\n".join(map(plain_cell, column)) for column in zip(*wrapped, strict=True))
        if sum(2 + max(map(len, column.split("\n"))) for column in columns) <= PAGE_WIDTH:
            break
    return wrapped


def _latex_row(cells: Sequence[list[str]], alignment: str, anchor: str) -> str:
    stacked = (
        rf"\begin{{tabular}}[{anchor}]{{@{{}}{side}@{{}}}}{_BREAK.join(lines)}\end{{tabular}}"
        if len(lines) > 1
        else lines[0]
        for lines, side in zip(cells, alignment, strict=True)
    )
    return " & ".join(stacked) + r" \\"


def _latex_grid(grid: Grid) -> str:
    """It shrinks to the width of the text. A long one is several, so that pages can break."""
    headers, *rows = ([_latex(c, "\n").split("\n") for c in row] for row in _fitted(grid))
    alignment = "".join("r" if grid.is_number(at) else "l" for at in range(len(headers)))
    head = _latex_row(headers, alignment, "b")
    pages, room = list[list[str]](), 0
    for cells in rows:
        height = max(map(len, cells))
        if (room := room - height) < 0:
            pages, room = [*pages, []], PAGE_LINES - height
        pages[-1].append(_latex_row(cells, alignment, "t") + (_GAP if height > 1 else ""))
    return "\n\n".join(_LATEX_TABLE % (alignment, head, "\n".join(page)) for page in pages or [[]])


def _latex_part(part: Text | Grid) -> str:
    if isinstance(part, Grid):
        return _latex_grid(part)
    if isinstance(part, Bold):
        return rf"\medskip\noindent{_latex(part)}\par\nopagebreak"
    return rf"{{\noindent{_NOTE if isinstance(part, Faint) else ''} {_latex(part)}\par}}"


def latex(document: Document) -> str:
    """To be `\\input`, in the text or in a float."""
    parts = (_latex_part(part) for section in document for part in section)
    return "\n\n".join([r"% Needs \usepackage{graphicx}.", *parts]) + "\n"


def plain_cell(text: Text) -> str:
    """For a workbook."""
    return _printed(text, str, "%s", "\n")
