"""Writes checked rows to SQL in short transactions that can be repeated."""
