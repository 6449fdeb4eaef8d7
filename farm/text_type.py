"""The dtype of text whose gaps are NaN, which pandas calls "str" only from version 3."""

import numpy as np
import pandas as pd

TEXT = (
    "string[pyarrow_numpy]"
    if pd.__version__.startswith("2.2")
    else pd.StringDtype("pyarrow", np.nan)
)
