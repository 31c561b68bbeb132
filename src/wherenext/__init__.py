"""Recommends places from check-ins."""
