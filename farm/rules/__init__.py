"""Rules from itemsets: measures, pruning, significance and export."""
