"""Time to an event: the baseline hazard, curves, and hazard ratios."""
