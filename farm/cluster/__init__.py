"""Fuzzy clusters of rows, and what each cluster holds."""
