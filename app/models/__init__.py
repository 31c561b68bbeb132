"""Model versions: the quality gate, the registry and the loader."""
