"""The one error that bad input raises, and the checks that every folder shares."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from numbers import Integral, Real


class FarmError(ValueError):
    """The error for bad input: a table, a file or an option that FARM cannot use.

    It is a `ValueError`. The command prints its message, with no traceback, and exits non-zero.

    Parameters
    ----------
    message : str
        A sentence for the user: the cause, and what settles it.

    Examples
    --------
    >>> import farm
    >>> try:
    ...     farm.frequent_itemsets([["a", "b"]], min_support=50)
    ... except farm.FarmError as error:
    ...     print(error)
    min_support must be a share above 0 and at most 1 (0.1 means 10%), not 50.
    """


class UnsettledError(FarmError):
    """Questions about a sound table, each with the option that answers it."""


def suggestion(name: object, known: Iterable[object]) -> str:
    """A sentence that offers the nearest known name, or else lists the first few."""
    names = {str(entry).casefold(): str(entry) for entry in known}
    if nearest := get_close_matches(str(name).casefold(), names, n=1):
        return f"Did you mean {names[nearest[0]]!r}?"
    listed = ", ".join(list(names.values())[:12])
    return f"Choose from: {listed}{', ...' if len(names) > 12 else '.'}"


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise FarmError(f"{name} cannot be {value!r}. {suggestion(value, choices)}")


def check_share(name: str, value: object, *, zero: bool = False) -> None:
    """Require a number up to 1, and above 0 unless `zero` allows it."""
    if not (isinstance(value, Real) and 0 <= float(value) <= 1 and (zero or value != 0)):
        span = "from 0 to 1" if zero else "above 0 and at most 1"
        raise FarmError(f"{name} must be a share {span} (0.1 means 10%), not {value}.")


def check_count(name: str, value: object, *, least: int = 1, optional: bool = False) -> None:
    if value is None and optional:
        return
    if not (isinstance(value, Integral) and value is not True and int(value) >= least):
        raise FarmError(f"{name} must be a whole number of at least {least}, not {value!r}.")


_MLXTEND = {
    "use_colnames": "FARM always uses the names, so leave it out",
    "max_len": "FARM's is max_length",
    "min_threshold": "FARM's is min_confidence",
    "metric": 'FARM takes min_confidence; filter by another as in rules[rules["lift"] > 2]',
    **dict.fromkeys(
        ["num_itemsets", "low_memory", "verbose", "null_values", "support_only"],
        "FARM has no need of it, so leave it out",
    ),
}


def check_keywords(call: str, given: Iterable[str], known: Collection[str]) -> None:
    for name in given:
        if name in _MLXTEND and name not in known:
            raise FarmError(f"{name} is a keyword of mlxtend; {_MLXTEND[name]}.")
        check_choice(f"A keyword of {call}", name, known)
