"""Each file format as a `TableReader` of text cells."""
