"""Model versions: the quality gate, which one is active, and their expiry."""
