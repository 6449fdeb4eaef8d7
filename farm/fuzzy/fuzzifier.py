"""`Fuzzifier`: a vocabulary as a scikit-learn transformer."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from farm.fuzzy.estimators import TableEstimator
from farm.fuzzy.vocabulary import Vocabulary
from farm.saving.atomic import FilePath


class Fuzzifier(TransformerMixin, TableEstimator):
    """Turn a raw table into degrees: a frame with a column for each item, `column is term`.

    `target` names a column of the table that is a class, so that its whole numbers are not
    taken for a quantity. `vocabulary` gives terms that are used instead of being fitted.
    The fitted terms are `vocabulary_`.
    """

    def __init__(
        self,
        n_terms: int = 3,
        *,
        crisp: bool = False,
        target: Hashable | None = None,
        ignore: Sequence[Hashable] = (),
        categorical: Sequence[Hashable] = (),
        vocabulary: Vocabulary | FilePath | None = None,
        n_jobs: int = -1,
    ) -> None:
        self.n_terms = n_terms
        self.crisp = crisp
        self.target = target
        self.ignore = ignore
        self.categorical = categorical
        self.vocabulary = vocabulary
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []  # the result is a frame
        return tags

    def fit(self, X: Any, y: Any = None) -> "Fuzzifier":
        table = self._training_table(X) if y is None else self._predictors(X, y)
        self.vocabulary_ = Vocabulary.fit(
            table,
            n_terms=self.n_terms,
            target=self.target,
            ignore=self.ignore,
            categorical=self.categorical,
            given=self.vocabulary,
            n_jobs=self.n_jobs,
        )
        return self

    def transform(self, X: Any) -> pd.DataFrame:
        table = self._new_table(X)
        degrees = self.vocabulary_.degrees(table, crisp=self.crisp)
        frame = pd.DataFrame(degrees.T, table.index, self.vocabulary_.items, copy=False)
        frame.attrs["farm"] = _Provenance(self.vocabulary_)
        return frame

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return np.array(self.vocabulary_.items, dtype=object)


class _Provenance(dict[str, str]):
    """Each item's column, which is plain JSON to Parquet, and beside it the whole vocabulary."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__((item, v.name) for v in vocabulary.variables for item in v.items)
        self.vocabulary = vocabulary

    def __deepcopy__(self, memo: Any) -> "_Provenance":
        return self  # pandas copies `attrs` in depth at every step
