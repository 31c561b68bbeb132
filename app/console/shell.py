"""The start of a command that reaches this service's data from any shell and folder."""

import json
import shlex
import sys
from pathlib import Path

from sqlalchemy import URL, make_url

from wherenext.app.settings import Settings

_POLICY = ("private_categories", "unlisted_categories", "category_groups", "listed_groups")
_SECRETS = ("password", "sslpassword")


def program() -> str:
    """By its whole path, since a new shell has no virtual environment."""
    script = Path(sys.executable).with_name("wherenext")
    words = [str(script)] if script.exists() else [sys.executable, "-m", "wherenext.app.cli"]
    return shlex.join(words)


def wherenext_command(settings: Settings) -> str:
    """Holds no secret: it asks for the database's password, if the URL has one."""
    variables = {"data_dir": str(settings.data_dir.resolve())}
    variables |= {name: json.dumps(value) for name in _POLICY if (value := getattr(settings, name))}
    asking = ""
    if settings.database_url:
        url = make_url(settings.database_url)
        variables["database_url"] = _without_secrets(url)
        if file := settings.database_password_file:
            variables["database_password_file"] = str(file.resolve())
        elif url.password or "password" in url.query:
            asking = _ask("Database password", "PASSWORD") + ' && PGPASSWORD="$PASSWORD" '
    words = [f"WHERENEXT_{name.upper()}={shlex.quote(text)}" for name, text in variables.items()]
    return asking + " ".join([*words, program()])


def key_command(settings: Settings, role: str, *, same_machine: bool) -> str:
    """Sets KEY. It asks where `wherenext keys` could not know the key."""
    if not same_machine or settings.database_url or getattr(settings, f"{role}_key"):
        return _ask("API key" if role == "api" else "Admin key", "KEY")
    return f"KEY=$({wherenext_command(settings)} keys {role})"


def _ask(prompt: str, variable: str) -> str:
    return f"printf '{prompt}: ' >&2 && read -r {variable}"


def _without_secrets(url: URL) -> str:
    if url.drivername == "sqlite":
        return f"sqlite:///{Path(url.database or '').resolve()}"
    return str(url._replace(password=None).difference_update_query(_SECRETS))
