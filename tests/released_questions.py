"""What a user can ask of a saved file, through public names only.

`released/0.2.0/answers.json` holds what that release answered.
"""

import json

import numpy as np
import pandas as pd
from support import baskets, run

import farm

LJUBLJANA = farm.load_dataset("ljubljana")
PATIENTS = farm.simulate_patients()
BASKETS = baskets("AB x5, ABC x3, BC x2, CD x4, A")
FOLLOW_UP = farm.load_dataset("gbsg2")
# Every fifth patient who was censored has a competing event instead.
_other = (FOLLOW_UP["status"] != "event") & (np.arange(len(FOLLOW_UP)) % 5 == 0)
FOLLOW_UP["status"] = FOLLOW_UP["status"].astype(object).mask(_other, "other cause")
TABLES = {
    "vocabulary": FOLLOW_UP,
    "rules-time": FOLLOW_UP,
    "rules-terms": FOLLOW_UP,
    "rules-weighted": LJUBLJANA.assign(count=[1 + row % 2 for row in range(len(LJUBLJANA))]),
    "rules-baskets": BASKETS,
    "model-three-classes": PATIENTS,
    "model-survival": FOLLOW_UP,
}
SETTINGS = ["target", "time", "horizon", "positive", "adjust", "t_norm", "crisp", "prune"]
SETTINGS += ["min_support", "min_confidence", "max_length"]


def opened(path):
    loaders = {"vocabulary": farm.Vocabulary.load, "rules": farm.Rules.load}
    return loaders.get(path.stem.split("-")[0], farm.load_model)(path)


def answers(saved, path, scratch):
    """By question, as JSON holds them. `saved` was opened from `path`."""
    table = TABLES.get(path.stem, LJUBLJANA)
    rows = table[:: len(table) // 8]
    if isinstance(saved, farm.Vocabulary):
        found = {"frame": saved.to_frame(), "degrees": saved.degrees(rows)}
    elif isinstance(saved, farm.Rules):
        found = _of_rules(saved, rows)
        found["findings"] = saved.findings()["antecedent"] if "finding" in found["frame"] else None
        found["scored"] = saved.score(table).to_frame()
    else:
        found = _of_model(saved, rows)
        rows.to_csv(scratch / "rows.csv", index=False)
        run("predict", path, scratch / "rows.csv", "-o", scratch / "predicted.csv")
        found["farm predict"] = pd.read_csv(scratch / "predicted.csv").drop(
            columns=rows.columns, errors="ignore"
        )
    return json.loads(json.dumps(found, default=_as_lists))


def _of_rules(rules, rows):
    return {
        "frame": rules.to_frame(),
        "summary": rules.summary(),
        "n_rows": rules.n_rows,
        "settings": {name: getattr(rules.settings, name) for name in SETTINGS},
        "firing": rules.firing(rows),
    }


def _of_model(model, rows):
    found = {"parameters": model.get_params(), "predict": model.predict(rows)}
    if isinstance(model, farm.FuzzyRuleSurvival):
        found["prognosis"] = model.prognosis(rows)
        found["survival"] = model.predict_survival(rows, [500, 1500])
    else:
        found["probabilities"], found["classes"] = model.predict_proba(rows), model.classes_
    if not isinstance(model, farm.EvolvedNetworkClassifier):
        found |= {"explain": model.explain(rows), **_of_rules(model.rules_, rows)}
    return found


def _as_lists(value):
    return value.to_dict("list") if isinstance(value, pd.DataFrame) else value.tolist()
