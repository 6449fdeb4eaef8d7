"""What steers a report, checked once."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from farm.errors import check_count
from farm.fuzzy.vocabulary import Vocabulary
from farm.saving.atomic import FilePath


@dataclass(frozen=True, kw_only=True)
class Options:
    """Each means what it does in `mine`, `evaluate` or `RuleSelector`."""

    ignore: Sequence[Hashable] = ()
    categorical: Sequence[Hashable] = ()
    n_terms: int = 3
    vocabulary: Vocabulary | FilePath | None = None
    min_support: float | None = None
    min_confidence: float | None = None
    max_length: int | Literal["auto"] | None = "auto"
    t_norm: str = "product"
    prune: bool = True
    positive: Any = None
    group: Hashable | None = None
    folds: int = 10
    max_rules: int | None = None
    n_features: int | None = None
    seed: int = 0
    n_jobs: int = -1

    def __post_init__(self) -> None:
        check_count("folds", self.folds, least=2)
        check_count("seed", self.seed, least=0)
        for name in "max_rules", "n_features":
            check_count(name, getattr(self, name), optional=True)
        for name in "ignore", "categorical":
            names = getattr(self, name)
            listed = () if names is None else (names,) if isinstance(names, str | int) else names
            object.__setattr__(self, name, tuple(listed))

    def take(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names}

    @property
    def mining(self) -> dict[str, Any]:
        """The keywords that `mine` and `compare` share. Each has its own default thresholds."""
        names = "categorical", "n_terms", "vocabulary", "t_norm", "prune", "seed", "n_jobs"
        given = self.take(*names, "min_support", "min_confidence")
        return {"ignore": self.left_out, **{k: v for k, v in given.items() if v is not None}}

    @property
    def left_out(self) -> list[Hashable]:
        return [*self.ignore, *([] if self.group is None else [self.group])]
