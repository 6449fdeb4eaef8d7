"""K-means partitions, the vocabulary, and degrees."""
