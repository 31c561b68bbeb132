"""Each file format as a `Grid` of text cells."""
