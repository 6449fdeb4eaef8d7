"""How every picture looks, and how it is saved. matplotlib loads only when one is drawn."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from textwrap import wrap
from typing import TYPE_CHECKING, Any

from farm.errors import FarmError
from farm.saving.atomic import FilePath, atomic_path
from farm.wording import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay apart in each kind of colour blindness, less their yellow.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#333333")
MARKERS = "o^sDvP"

_SETTINGS: dict[Any, Any] = {
    "text.parse_math": False,  # a user's $ is no formula
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "savefig.dpi": 150,
    "svg.hashsalt": "farm",  # with no date either, the same picture is the same bytes
    "pdf.fonttype": 42,  # journals refuse the default Type 3
}
_METADATA: dict[str, Any] = {".svg": {"Date": None}, ".pdf": {"CreationDate": None}, ".png": {}}


@contextmanager
def styled() -> Iterator[None]:
    """Draw inside this, or decorate with it. It leaves matplotlib's settings as they were."""
    from matplotlib import rc_context

    with rc_context(_SETTINGS):
        yield


def new_figure(width: float, height: float, layout: Any = "constrained") -> "Figure":
    """A figure of this many inches that pyplot does not know of."""
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout=layout)


def series_style(number: int) -> dict[str, Any]:
    """A colour and a marker, so that a series is known in grey too."""
    return {"color": COLOURS[number % len(COLOURS)], "marker": MARKERS[number % len(MARKERS)]}


def label(text: object, width: int = 40, lines: int = 1) -> str:
    """A user's text, cut to fit, without the control characters that would break an SVG."""
    plain = printable(text)
    if lines == 1:
        return plain if len(plain) <= width else plain[: width - 1] + "…"
    return "\n".join(wrap(plain, width, max_lines=lines, placeholder="…"))


def picture_format(path: FilePath) -> str:
    if (suffix := Path(path).suffix.lower()) not in _METADATA:
        raise FarmError(
            f"Cannot tell a picture format from {path}; end it with one of {', '.join(_METADATA)}."
        )
    return suffix


def save_figure(figure: "Figure", path: FilePath, inputs: Iterable[FilePath | None] = ()) -> None:
    suffix = picture_format(path)
    with styled(), atomic_path(path, inputs) as scratch:
        figure.savefig(scratch, format=suffix[1:], metadata=_METADATA[suffix])
