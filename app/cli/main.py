"""The `wherenext` command."""

import signal
import sys


def main() -> None:
    # Ctrl+C amid imports would print a traceback, and there is nothing to clean up yet.
    on_ctrl_c = signal.signal(signal.SIGINT, signal.SIG_DFL)
    from wherenext.app.cli.commands import cli

    signal.signal(signal.SIGINT, on_ctrl_c)
    # So that a command cleans up after `kill` as it does after Ctrl+C.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        cli(prog_name="wherenext")
    except Exception as error:
        if (message := _one_line(error)) is None:
            raise
        sys.exit(f"Error: {message}")


def _one_line(error: Exception) -> str | None:
    """None for a bug, which keeps its traceback."""
    from pydantic import ValidationError
    from pydantic_settings import SettingsError

    from wherenext.app.database.errors import as_problem

    if problem := as_problem(error):
        return problem.detail
    if isinstance(error, ValidationError) and error.title == "Settings":
        first = error.errors()[0]
        variable = "__".join(map(str, first["loc"])).upper()
        reason = first["msg"].removeprefix("Value error, ")
        return f"WHERENEXT_{variable}: {reason}" if variable else reason
    if isinstance(error, SettingsError):
        return f'{error}. A list is written as JSON, such as ["Office", "Subway"].'
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}" if error.filename else str(error)
    return None
