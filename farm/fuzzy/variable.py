"""One column's terms, and the conditions that they offer."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

from farm.data.column import Column
from farm.fuzzy.condition import Condition, brief
from farm.wording import listing

MAX_TERMS = 15
MOST_CATEGORIES_SHOWN = 12
MOST_NEGATED = 12  # among more categories than this, "not" one of them says next to nothing
_TERM_NAMES = {
    2: ("Low", "High"),
    3: ("Low", "Medium", "High"),
    4: ("Low", "Medium low", "Medium high", "High"),
    5: ("Very low", "Low", "Medium", "High", "Very high"),
    6: ("Very low", "Low", "Medium low", "Medium high", "High", "Very high"),
    7: ("Very low", "Low", "Medium low", "Medium", "Medium high", "High", "Very high"),
}


def term_names(count: int) -> tuple[str, ...]:
    return _TERM_NAMES.get(count) or tuple(f"Level {level + 1}" for level in range(count))


@dataclass(frozen=True)
class Variable:
    """A column as the rules see it. Categories have no centres."""

    name: str
    role: str  # as in the schema
    terms: tuple[str, ...]
    centres: tuple[float, ...] = ()
    # For terms that were cut: where each hand-over starts and ends. Otherwise, at the centres.
    hand_overs: tuple[float, ...] = ()
    ordered: bool = field(default=False, compare=False)  # of categories
    bands: tuple[str, ...] = field(default=(), compare=False)  # in which a quantity is recorded
    given: bool = field(default=False, compare=False)  # by the user, and so never fitted again

    @classmethod
    def handing_over(
        cls, name: str, role: str, terms: Sequence[str], ends: Sequence[float]
    ) -> "Variable":
        middles = [low / 2 + high / 2 for low, high in zip(ends[1:-1:2], ends[2::2], strict=True)]
        return cls(name, role, tuple(terms), (ends[0], *middles, ends[-1]), tuple(ends))

    def as_in(self, column: Column) -> "Variable":
        ordered = column.ordered and self.terms == column.categories
        return replace(self, name=column.name, ordered=ordered, bands=column.bands)

    @cached_property
    def conditions(self) -> list[Condition]:
        """One for each term."""
        if self.role == "degree":
            return [Condition.ready_made(self.name)]
        return [self.condition(term, at, at + 1) for at, term in enumerate(self.terms)]

    @cached_property
    def wide_conditions(self) -> list[Condition]:
        """Those that join several terms."""
        terms, size = self.terms, len(self.terms)
        if not (self.centres or self.ordered):
            return (
                [plain.negated() for plain in self.conditions] if 2 < size <= MOST_NEGATED else []
            )
        return [
            condition
            for at in range(1, size - 1)
            for condition in (
                self.condition(f"at least {terms[at]}", at, size),
                self.condition(f"at most {terms[at]}", 0, at + 1),
            )
        ]

    def condition(self, term: str, first: int, end: int) -> Condition:
        """The one that holds wherever one of a run of terms does."""
        degrees = (0.0,) * first + (1.0,) * (end - first) + (0.0,) * (len(self.terms) - end)
        if self.hand_overs:
            return Condition(
                self.name,
                term,
                tuple(d for pair in pairwise(degrees) for d in pair),
                self.hand_overs,
            )
        return Condition(self.name, term, degrees, self.centres, () if self.centres else self.terms)

    @property
    def items(self) -> list[str]:
        return list(map(str, self.conditions))

    @property
    def cuts(self) -> list[float]:
        """Where one term hands over to the next as the strongest."""
        return [condition.bounds()[1] for condition in self.conditions[: len(self.centres) - 1]]

    @property
    def spans(self) -> list[str]:
        """For each term, the values for which it is the strongest, in the column's own units."""
        return [condition.span(self.bands) for condition in self.conditions]

    @property
    def descriptions(self) -> list[str]:
        """Each term with its centre and span, or the categories in one line."""
        if not self.centres:
            return [listing(self.terms, len(self.terms), MOST_CATEGORIES_SHOWN)]
        if self.hand_overs:
            return [f"{term} ({span})" for term, span in zip(self.terms, self.spans, strict=True)]
        described = zip(self.terms, self.centres, self.spans, strict=True)
        return [f"{term} ({brief(at, self.centres)}: {span})" for term, at, span in described]
