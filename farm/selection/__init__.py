"""scikit-learn selectors that take a raw table."""
