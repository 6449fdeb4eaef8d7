"""One column's terms, and the conditions that they offer."""

from dataclasses import dataclass, field
from functools import cached_property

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
    given: bool = field(default=False, compare=False)  # by the user, and so never fitted again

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
        if not self.centres:
            return (
                [plain.negated() for plain in self.conditions] if 2 < size <= MOST_NEGATED else []
            )
        wide = [self.conditions[0].negated(), self.conditions[-1].negated()] if size > 2 else []
        for cut in range(2, size - 1):
            wide.append(self.condition(f"at most {terms[cut - 1]}", 0, cut))
            wide.append(self.condition(f"at least {terms[cut]}", cut, size))
        return wide

    def condition(self, term: str, first: int, end: int) -> Condition:
        """The one that holds wherever one of a run of terms does."""
        degrees = (0.0,) * first + (1.0,) * (end - first) + (0.0,) * (len(self.terms) - end)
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
        return [condition.span() for condition in self.conditions]

    @property
    def descriptions(self) -> list[str]:
        """Each term with its centre and span, or the categories in one line."""
        if not self.centres:
            return [listing(self.terms, len(self.terms), MOST_CATEGORIES_SHOWN)]
        described = zip(self.terms, self.centres, self.spans, strict=True)
        return [f"{term} ({brief(at, self.centres)}: {span})" for term, at, span in described]
