"""`Predictable`: an outcome that models are fitted to, and scored against."""

from dataclasses import dataclass

from farm.outcomes.base import Outcome


@dataclass(frozen=True, eq=False)
class Predictable(Outcome):
    pass
