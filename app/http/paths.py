"""Routing on the raw path, so that an id may hold a slash, and what each path requires."""

from urllib.parse import quote, unquote, unquote_to_bytes

from fastapi import FastAPI
from fastapi.routing import APIRoute
from starlette.convertors import StringConvertor

from app.keys.keys import Role
from app.problem import Problem

_OPEN = frozenset(
    {"/", "/healthz", "/readyz", "/docs", "/openapi.json", "/favicon.ico", "/console"}
)
_OPEN_FOLDERS = ("/docs/", "/console/")


def required_role(path: str) -> Role | None:
    """A path that is not listed needs a key, so a new route starts out protected."""
    if path.startswith(("/admin", "/metrics")):
        return "admin"
    return None if path in _OPEN or path.startswith(_OPEN_FOLDERS) else "api"


def routable(raw_path: bytes) -> str:
    """One spelling for each path, with its segments still escaped."""
    try:
        segments = [unquote_to_bytes(segment).decode() for segment in raw_path.split(b"/")]
    except UnicodeDecodeError:
        raise Problem("The path is not percent-encoded UTF-8.", status=400) from None
    return "/".join(quote(segment, safe="") for segment in segments)


class _Unescaping(StringConvertor):
    def convert(self, value: str) -> str:
        return unquote(value)


def unescape_parameters(app: FastAPI) -> None:
    for route in app.routes:
        if isinstance(route, APIRoute):
            for name, convertor in route.param_convertors.items():
                if isinstance(convertor, StringConvertor):
                    route.param_convertors[name] = _Unescaping()
