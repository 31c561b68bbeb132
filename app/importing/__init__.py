"""Reads the files that people have, checks every row, then stores them."""
