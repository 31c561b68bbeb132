"""SQL, HTTP, file import, the worker, the command line and the console."""
