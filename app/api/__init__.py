"""The HTTP API: its routes, middleware and server."""
