"""Categories whose order is plain to see: T1 to T4; I, IIA, IIIC; low, moderate, high."""

import re
from collections.abc import Sequence
from typing import Any

_SCALES = (
    "none,no,absent,negative,normal|very low,very good,excellent,minimal"
    "|low,mild,good,early,benign,weak,small|moderate,medium,intermediate,mid,fair,borderline"
    "|high,severe,poor,late,advanced,malignant,strong,large,marked|very high,very poor,critical",
    "well|moderately,moderate|poorly,poor|undifferentiated,anaplastic",
    "never|rarely,seldom|sometimes,occasionally|often,frequently|always,daily",
)
_RANKS = [
    {word: rank for rank, words in enumerate(scale.split("|")) for word in words.split(",")}
    for scale in _SCALES
]
_NOUNS = {"risk", "grade", "differentiated"}
_ROMAN = {"i": 1, "ii": 2, "iii": 3, "iv": 4, "v": 5}
_STEP = r"(iv|v|i{1,3}|\d{1,2})(\+|mi|[a-d]\d?)?"
_STAGE = re.compile(rf"(?:.*\b(?:grade|stage|level) ?|(?:y?[pc])?[tnm]|g)?{_STEP}")


def plain_order(name: str, labels: Sequence[str]) -> list[str] | None:
    """The labels from the lowest to the highest, if every one has its own place on one scale."""
    folded = [label.casefold() for label in labels]
    words = [" ".join(w for w in re.split(r"[\W_]+", text) if w not in _NOUNS) for text in folded]
    scales: list[list[Any]] = [[ranks.get(word) for word in words] for ranks in _RANKS]
    # Bare numbers that were called categories are codes, unless the column's name says otherwise.
    if re.search("grade|stage", name, re.I) or not all(map(str.isdigit, labels)):
        letters = {text.lstrip("ypc")[:1] for text in folded if re.match(r"[ypc]*[tnm]\d", text)}
        scales += [list(map(_stage, folded))] * (len(letters) < 2)
    for ranks in scales:
        if None not in ranks and len(set(ranks)) == len(ranks):
            return [label for _, label in sorted(zip(ranks, labels, strict=True))]
    return None


def _stage(text: str) -> tuple[int, str] | None:
    if text in ("tis", "ptis"):
        return 0, "is"
    if not (step := _STAGE.fullmatch(text)):
        return None
    return _ROMAN.get(step[1]) or int(step[1]), (step[2] or "").replace("mi", " ")
