"""The second stage: its tables, its training lists and its fit."""
