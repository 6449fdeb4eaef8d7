"""Rules whose weighted degrees add up to a score."""
