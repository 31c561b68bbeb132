"""Training jobs, and the worker that runs them."""
