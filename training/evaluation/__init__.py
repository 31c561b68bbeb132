"""Held-out check-ins, baselines and metrics."""
