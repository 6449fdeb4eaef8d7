"""The one type for rules, mined or in a model, and all that can be read from it."""
