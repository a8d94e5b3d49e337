"""The loop beside each engine."""
