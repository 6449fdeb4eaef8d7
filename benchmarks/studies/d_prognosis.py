"""Study D: a Mamdani classifier for diagnosis and prognosis.

The study's patients are not published. Ours are simulated too, so real tables stand beside them.
"""

import farm
from benchmarks.studies.printing import scores, show

DIAGNOSIS, PROGNOSIS = ["mamdani", "network", "svm"], ["mamdani", "network", "tree"]


def main():
    patients = farm.simulate_patients(250)
    trials = [
        (
            "Simulated diagnosis (claimed: 94%, network 91%, SVM 89%)",
            patients,
            "diagnosis",
            DIAGNOSIS,
        ),
        ("Simulated prognosis (claimed: 92%)", patients, "risk", PROGNOSIS),
        ("Real diagnosis: WDBC", farm.load_dataset("wdbc"), "diagnosis", DIAGNOSIS),
        ("Real prognosis: Ljubljana", farm.load_dataset("ljubljana"), "outcome", PROGNOSIS),
    ]
    for title, table, target, classifiers in trials:
        selectors = ["correlation", "entropy"]
        result = farm.evaluate(table, target, selectors=selectors, classifiers=classifiers)
        show(title, scores(result))
    model = farm.MamdaniClassifier().fit(patients.drop(columns="risk"), patients["risk"])
    print(f"\nThe rules for simulated risk\n{model.rules_}")


if __name__ == "__main__":
    main()
