"""Tell a column that names rows, or dates them, from one that measures something."""

import re
from collections.abc import Hashable

import numpy as np

_SUBJECT = r"(?:case|patient|pat|subject|sample|record|row|serial|study|participant|specimen)"
_NUMBER = r"(?:number|num|no|nr|#)"
_IDENTIFIER = re.compile(
    rf"(?:.* )?(?:id|uid|uuid|identifier|mrn|barcode|accession)(?: {_NUMBER})?|id .*"
    rf"|(?:.* )?{_SUBJECT} ?(?:id|code|(?:code )?{_NUMBER})"
    rf"|(?:.* )?(?:(?:tele)?phone|mobile|fax|ssn|zip(?: ?code)?|post(?:al)? ?code)(?: {_NUMBER})?"
    rf"|{_SUBJECT}|(?:s |sl |sr )?(?:no|nr|#)|index|idx|row ?names?|pid|unnamed 0"
)
_NAMELESS = re.compile(r"(?:col|column|unnamed|v|x|)? ?[01]?")
_DATED = re.compile(r"(?:.* )?(?:date|dob|timestamp)|date of .*")
_HINT = re.compile(
    r"id|#|n[our]|case|pat|s[uaetp]|r[eo]|mrn|code|access|index|dat|dob|time|unnamed|phone|mobile|fax|ssn|zip",
    re.I,
)


def named_as_identifier(name: Hashable) -> bool:
    return _is_named(_IDENTIFIER, name)


def named_as_date(name: Hashable) -> bool:
    return _is_named(_DATED, name)


def is_nameless(name: Hashable) -> bool:
    """Whether this is what a program calls a first column that has no name."""
    return _NAMELESS.fullmatch(words_of(name)) is not None


def looks_issued(values: np.ndarray) -> bool:
    """Whether whole numbers were handed out, one to a row, rather than measured.

    A counter fills its span with no repeat. Registry numbers come in bursts, so that neighbouring
    gaps differ wildly. For a measurement, in any unit, the gaps are close to exponential, and the
    log of the ratio of neighbours has a mean size of 1.39.
    """
    distinct = np.unique(values)
    if len(distinct) < max(20, 0.85 * len(values)) or distinct[0] < 0:
        return False
    if len(distinct) == len(values) and distinct[-1] - distinct[0] < 2 * len(values):
        return True
    unevenness = np.abs(np.diff(np.log(np.diff(distinct)))).mean()
    margin = 4.5  # three standard errors
    if 0.75 < np.mean(values[1:] > values[:-1]) < 0.98:
        # Rows in order of arrival, and patients who come back, are evidence too.
        margin = 0.5 if len(distinct) < 0.98 * len(values) else 2
    return bool(distinct[0] >= 1000 and unevenness > 1.39 + margin / np.sqrt(len(distinct)))


def _is_named(pattern: re.Pattern[str], name: Hashable) -> bool:
    return bool(_HINT.search(str(name)) and pattern.fullmatch(words_of(name)))


def words_of(name: Hashable) -> str:
    """`PatientID`, `patient_id` and `Patient.Id` all as "patient id"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)[:200])
    return " ".join(re.findall(r"[^\W_]+|#", spaced.casefold()))
