"""Study B: fuzzy c-means on the impedance of six kinds of breast tissue."""

import sys

from sklearn.model_selection import StratifiedKFold

import farm
from benchmarks.studies.printing import show
from farm.plot import cluster_pairs, save_figure

TARGET = "Class"


def cluster(rows, seed=0, **options):
    return farm.cluster_table(rows, TARGET, n_clusters=6, m=2, seed=seed, **options)


def n_right(found, new):
    """How many new samples have their highest degree in their own tissue."""
    degrees = found.degrees(new).filter(like=f"{TARGET} is ")
    return int((degrees.idxmax(axis=1) == f"{TARGET} is " + new[TARGET]).sum())


def main(path, plot=None):
    table = farm.read_table(path).drop(columns="Case #", errors="ignore")
    if TARGET not in table:
        raise farm.FarmError(f"{path} has no column {TARGET!r}; give UCI's BreastTissue.xls.")
    first = table.groupby(TARGET).head(14)
    found = cluster(first)
    matched = found.agreement()
    show(f"{found}, on the first 14 rows of each tissue", matched.counts, index=True)
    print(
        f"{matched.n_matched} of {matched.n_rows} labels matched; adjusted Rand index "
        f"{matched.adjusted_rand:.2f}; objective {found.model.inertia_:.1f}."
    )
    singles = (cluster(first, seed, n_init=1) for seed in range(30))
    optima = {(round(one.model.inertia_, 1), one.agreement().n_matched) for one in singles}
    print(f"Thirty single starts end at these (objective, labels matched): {sorted(optima)}")

    rest = table.drop(first.index)
    show("Degrees of the first new samples", found.degrees(rest).iloc[:3, 7:], index=True)
    print(f"Of the {len(rest)} rows left over, {n_right(found, rest)} get their own tissue.")
    folds = StratifiedKFold(10, shuffle=True, random_state=0).split(table, table[TARGET])
    right = sum(n_right(cluster(table.iloc[train]), table.iloc[test]) for train, test in folds)
    print(f"In 10-fold cross-validation, {right} of {len(table)} do.")
    supervised = farm.evaluate(table, TARGET, classifiers=["fuzzy", "logistic"])
    show("Classifiers on the same folds", supervised.to_frame()[["model", "accuracy"]])
    if plot:
        save_figure(cluster_pairs(found), plot, [path])


if __name__ == "__main__":
    main(*sys.argv[1:])
