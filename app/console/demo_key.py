"""Lets the demo's own page, and no other, sign in with no typing."""

import secrets

from fastapi import Request
from pydantic import SecretStr

from app.settings import DEMO_KEY_PREFIX, Settings

_LOOPBACK_NAMES = ("127.0.0.1", "localhost")


def new_demo_key() -> SecretStr:
    return SecretStr(DEMO_KEY_PREFIX + secrets.token_hex(20))


def demo_key_for(request: Request, settings: Settings) -> str | None:
    """Another site fails on `Origin`; one that points its own name at 127.0.0.1, on `Host`."""
    key = settings.admin_key.get_secret_value() if settings.admin_key else ""
    host = request.headers.get("host", "")
    own_page = (
        host.partition(":")[0] in _LOOPBACK_NAMES
        and request.headers.get("origin") == f"http://{host}"
    )
    return key if settings.is_demo and own_page else None
