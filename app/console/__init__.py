"""The console: static files that use the same HTTP API as everyone else."""
