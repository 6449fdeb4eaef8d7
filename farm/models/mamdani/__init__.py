"""Rules whose strongest degrees meet in a centroid."""
