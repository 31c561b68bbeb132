"""Serves the console's files."""

from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse

_STATIC = Path(__file__).parent / "static"


def add_console(app: FastAPI) -> None:
    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(_STATIC / "index.html")
