"""Candidates, counting and itemsets. Knows nothing of files or terms."""
