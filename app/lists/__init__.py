"""Lists of places, from a request to its answer."""
