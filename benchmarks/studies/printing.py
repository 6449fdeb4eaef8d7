"""Tables as the studies print them."""

import pandas as pd

SCORES = [
    "accuracy",
    "accuracy_low",
    "accuracy_high",
    "sensitivity",
    "specificity",
    "precision",
    "f1",
    "auc",
]


def show(title: str, frame: pd.DataFrame, index: bool = False) -> None:
    print(f"\n{title}\n{frame.to_string(index=index, float_format='{:.3f}'.format)}", flush=True)


def scores(evaluation) -> pd.DataFrame:
    """Each model's scores and accuracy interval, and for two classes its confusion matrix."""
    frame = evaluation.to_frame()[["model", *SCORES]]
    if evaluation.positive is not None:
        cells = []
        for model in evaluation.models:
            counts, yes = evaluation.confusion(model), evaluation.positive
            no = counts.index.drop(yes)[0]
            cells.append(counts.loc[[yes, no], [yes, no]].to_numpy().ravel())
        frame[["TP", "FN", "FP", "TN"]] = cells
    return frame.rename(columns={"accuracy_low": "from", "accuracy_high": "to"})
