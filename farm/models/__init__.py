"""Classifiers whose predictions a person can check."""
