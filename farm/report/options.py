"""What steers a report, checked once."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from farm.errors import FarmError, check_count


@dataclass(frozen=True, kw_only=True)
class Options:
    """Each means what it does in `mine`, `evaluate` or `validate`."""

    columns: Mapping[str, Any] = field(default_factory=dict)  # the keywords about columns
    time: Hashable | None = None
    horizon: float | None = None
    adjust: Sequence[Hashable] = ()
    wide_terms: bool | None = None
    min_support: float | None = None
    min_confidence: float | None = None
    max_length: int | Literal["auto"] | None = "auto"
    t_norm: str = "product"
    prune: bool = True
    positive: Any = None
    group: Hashable | None = None
    folds: int | None = None
    max_rules: int | None = None
    n_features: int | None = None
    validate: Any = None  # another cohort: a table, or its file
    rename: Mapping[Hashable, Hashable] | None = None
    recode: Mapping[Hashable, Mapping[Any, Any]] | None = None
    seed: int = 0
    n_jobs: int = -1

    def __post_init__(self) -> None:
        check_count("folds", self.folds, least=2, optional=True)
        check_count("seed", self.seed, least=0)
        for name in "max_rules", "n_features":
            check_count(name, getattr(self, name), optional=True)
        if self.validate is None and (self.rename or self.recode):
            raise FarmError("rename and recode are about another cohort; name it with --validate.")

    def take(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names}

    @property
    def follow_up(self) -> dict[str, Any]:
        """The keywords about time to an event. Without a time, `positive` names a class."""
        return self.take("time", "horizon", *["positive"] * (self.time is not None))

    @property
    def mining(self) -> dict[str, Any]:
        """The keywords that `mine` and `compare` share."""
        search = self.take("min_support", "min_confidence", "wide_terms", "t_norm", "prune")
        return search | self.follow_up | self.take("seed", "n_jobs")
