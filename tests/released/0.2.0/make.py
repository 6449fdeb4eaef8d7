"""How release 0.2.0 saved the files beside this one. It is a record: never run it on later code.

`test_released.py` puts the same questions to today's code.
"""

import json
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))
from released_questions import BASKETS, FOLLOW_UP, LJUBLJANA, PATIENTS, answers, opened
from support import run

import farm

HERE = Path(__file__).parent


def vocabulary():
    columns = FOLLOW_UP[["age", "grade", "tumour size"]]
    return farm.Fuzzifier(cuts={"tumour size": [20, 50]}).fit(columns).vocabulary_


def fitted(model, table, target):
    return model.fit(table.drop(columns=target), table[target])


few = LJUBLJANA[["age", "tumour size", "involved nodes", "degree of malignancy", "outcome"]]
timed = FOLLOW_UP[["age", "grade", "positive nodes", "progesterone receptor", "days", "status"]]
competing = {"time": "days", "positive": "event"}
weights = [1 + row % 3 for row in range(len(few))]
made = {
    "vocabulary": vocabulary(),
    "rules-classes": farm.mine(few, "outcome")[:4],
    "rules-time": farm.mine(timed, "status", horizon=1500, adjust=["age"], **competing)[:4],
    "rules-terms": farm.mine(timed.iloc[:, :4], "positive nodes")[:4],
    "rules-weighted": farm.mine(few.assign(count=weights), "outcome", weight="count")[:4],
    "rules-baskets": farm.mine(BASKETS, min_support=0.2, min_confidence=0.6)[:4],
    "rules-bootstrap": farm.mine(few, "outcome", bootstrap=10, t_norm="min")[:4],
    "rules-scored": farm.mine(few.iloc[::2], "outcome")[:4].score(few.iloc[1::2]),
    "model-fuzzy": fitted(farm.FuzzyRuleClassifier(max_rules=4), few, "outcome"),
    "model-crisp": fitted(farm.FuzzyRuleClassifier(max_rules=4, crisp=True), few, "outcome"),
    "model-three-classes": fitted(
        farm.FuzzyRuleClassifier(max_rules=4), PATIENTS, PATIENTS.attrs["target"]
    ),
    "model-evolved": fitted(farm.EvolvedNetworkClassifier(), few, "outcome"),
    "model-survival": fitted(
        farm.FuzzyRuleSurvival(max_rules=4, positive="event"), timed.iloc[::4], ["status", "days"]
    ),
}
for name, result in made.items():
    result.save(HERE / f"{name}.json")
mamdani = ["--classifier", "mamdani", "--risk-groups", "--ignore", "breast,quadrant,menopause"]
run("train", "ljubljana", *mamdani, "-o", HERE / "model-mamdani.json")

with tempfile.TemporaryDirectory() as folder:
    paths = [HERE / f"{name}.json" for name in [*made, "model-mamdani"]]
    lines = [f'"{p.stem}": {json.dumps(answers(opened(p), p, Path(folder)))}' for p in paths]
(HERE / "answers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
