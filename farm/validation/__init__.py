"""Saved rules and models, measured on a cohort that took no part in making them."""
