"""The shell around the routes: keys, limits, errors, logs, metrics and the server."""
