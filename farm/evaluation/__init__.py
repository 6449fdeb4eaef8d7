"""Scores on rows that no fitting has seen."""
