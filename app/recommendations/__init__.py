"""Serves lists of places: their parameters, caches and responses."""
