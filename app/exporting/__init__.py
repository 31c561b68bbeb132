"""Writes what users stored to files that `wherenext import` reads back."""
