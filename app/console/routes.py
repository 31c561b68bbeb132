"""Serves the console's files, and the few things that its page cannot know by itself."""

import secrets
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from fastapi import FastAPI, Query, Request, Response
from fastapi.responses import JSONResponse
from pydantic import SecretStr
from starlette.exceptions import HTTPException
from tzfpy import get_tz
from xstatic.pkg import leaflet

from wherenext.app.console.shell import key_command, program, wherenext_command
from wherenext.app.settings import DEMO_KEY_PREFIX, Settings
from wherenext.recommender.groups import TREATMENTS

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


_STATIC = Path(__file__).parent / "static"
# Spelled out, because some systems' own tables call a script plain text.
_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def add_console(app: FastAPI) -> None:
    settings: Settings = app.state.settings
    files = {
        path.relative_to(_STATIC).as_posix(): path
        for path in _STATIC.rglob("*")
        if path.suffix in _TYPES
    } | {name: Path(leaflet.BASE_DIR, name) for name in ("leaflet.js", "leaflet.css")}
    headers = {
        "Content-Security-Policy": _policy(settings.tile_url),
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "no-cache",
    }

    @app.get("/", include_in_schema=False)
    def page() -> Response:
        return Response((_STATIC / "index.html").read_bytes(), 200, headers, "text/html")

    @app.get("/console/{name:path}", include_in_schema=False)
    def file(name: str) -> Response:
        if name not in files:
            raise HTTPException(404)
        return Response(files[name].read_bytes(), 200, headers, _TYPES[files[name].suffix])

    # A POST, because browsers always say which page sent one.
    @app.post("/console/session", include_in_schema=False)
    async def session(request: Request) -> Response:
        body = {"demo_key": demo_key_for(request, settings)}
        return JSONResponse(body, headers={"Cache-Control": "no-store"})

    # Behind the key, because a tile address may hold a token.
    @app.get("/admin/console/setup", include_in_schema=False)
    def setup(request: Request) -> dict[str, Any]:
        client = request.client.host if request.client else None
        local = client in _LOOPBACK_NAMES and request.url.hostname in _LOOPBACK_NAMES
        return {
            "tiles": {"url": settings.tile_url, "attribution": settings.tile_attribution},
            "program": program(),
            "wherenext": wherenext_command(settings),
            "set_key": {
                role: key_command(settings, role, same_machine=local) for role in ("api", "admin")
            },
            "groups": TREATMENTS,
            "category_groups": settings.category_groups,
        }

    @app.get("/admin/console/zone", include_in_schema=False)
    def zone(
        lat: Annotated[float, Query(ge=-90, le=90)], lon: Annotated[float, Query(ge=-180, le=180)]
    ) -> dict[str, str]:
        return {"zone": get_tz(lon, lat) or "UTC"}


def _policy(tile_url: str | None) -> str:
    tiles = urlsplit(tile_url or "")
    host = tiles.netloc.rpartition("@")[2]
    if "{s}" in host:
        host = "*." + host.partition("{s}")[2].partition(".")[2]
    tile_source = f" {tiles.scheme}://{host}" if tiles.scheme else ""
    # Leaflet cancels a tile's download by giving it a `data:` image.
    return (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        f"img-src 'self' data:{tile_source}; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )
