"""Crisp against fuzzy."""
