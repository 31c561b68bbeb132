"""The file format of a model, and a store of immutable versions."""
