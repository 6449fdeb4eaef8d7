"""Study A: fuzzy association rules and two fuzzy clusterings of the Ljubljana table."""

import farm
from benchmarks.studies.printing import show

SUPPORT, CONFIDENCE = 0.25, 0.9
QUANTITIES = ["age", "tumour size", "involved nodes", "degree of malignancy"]
COLUMNS = ["antecedent", "consequent", "support", "confidence", "lift"]


def rules_of(degrees, title, t_norm="product"):
    itemsets = farm.frequent_itemsets(degrees, min_support=SUPPORT, t_norm=t_norm)
    rules = farm.association_rules(itemsets, min_confidence=CONFIDENCE, max_consequent=None)
    frame = rules.to_frame()
    print(
        f"{title}: {len(itemsets)} itemsets and {len(rules)} rules, of which "
        f"{(~frame.consequent.str.contains(' AND ')).sum()} have one consequent, "
        f"{frame.consequent.str.contains('outcome').sum()} conclude the class, and the most "
        f"confident has {frame.confidence.max():.3f}."
    )
    return frame


def main():
    table = farm.load_dataset("ljubljana")
    crisp = rules_of(farm.Fuzzifier(categorical=QUANTITIES).fit_transform(table), "Crisp")
    for t_norm in ("product", "min"):
        rules_of(farm.Fuzzifier().fit_transform(table), f"Fuzzy, {t_norm}", t_norm)
    show("The crisp rules with the most support", crisp.nlargest(16, "support")[COLUMNS])

    among = farm.mine(
        table[QUANTITIES], min_support=SUPPORT, min_confidence=0, t_norm="min", prune=False
    )
    show(
        "The most confident fuzzy rules among the four quantities (claimed: 1.0)",
        among.to_frame().nlargest(5, "confidence")[COLUMNS],
    )

    print("\nc-means with m = 2 (claimed: overlapping clusters of 130, 218, 130, 130, 218 rows)")
    print(farm.cluster_table(table, n_clusters=5, m=2))
    cmeans = farm.cluster_table(table, n_clusters=5, cut=0.2)
    kmeans = farm.cluster_table(table, n_clusters=5, cut=0.2, method="k-means")
    for found in (cmeans, kmeans):
        show(f"{found}; overlapping from degree 0.2", found.sizes().T.round().astype(int), True)
        show("The share of each term", found.profile())
        print(f"Adjusted Rand index with the outcome: {found.agreement().adjusted_rand:.2f}")
    show("What c-means and k-means have in common", cmeans.common(kmeans))
    matched = cmeans.agreement(kmeans)
    print(f"{matched.n_matched} of {matched.n_rows} rows are in matched clusters.")


if __name__ == "__main__":
    main()
