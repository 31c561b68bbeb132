"""Admin routes for model versions: list, roll back, unpin."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Path, Request
from pydantic import BaseModel, Field
from sqlalchemy import Connection, select

from wherenext.app.database.clock import StoredTime
from wherenext.app.database.engine import Database
from wherenext.app.database.tables import versions
from wherenext.app.models.registry import activate, active_and_pinned, find_version, unpin
from wherenext.app.problem import Problem
from wherenext.app.runtime.redis_client import notify_model_changed
from wherenext.recommender.types import UnusableModel

router = APIRouter(tags=["Models"])


class Version(BaseModel):
    version: str = Field(examples=["20270102T101500Z-3f9a"])
    created_at: StoredTime
    active: bool
    pinned: bool
    rejection: str | None = Field(description="Why the quality gate refused it, if it did.")
    metrics: dict[str, Any] = Field(
        description="The size of its data, its recall beside popularity's, and its learning curve.",
        examples=[{"users": 1083, "pois": 5135, "checkins": 147480, "ratio_to_popularity": 1.9}],
    )
    settings: dict[str, Any] = Field(description="The training settings that made it.")


class Versions(BaseModel):
    active: str | None = Field(description="The version that should serve.")
    serving: str | None = Field(description="What this replica serves: another if that is damaged.")
    pinned: bool = Field(description="Whether new versions are kept from becoming active.")
    items: list[Version] = Field(description="Newest first.")


@router.get("/admin/models")
async def list_models(request: Request) -> Versions:
    """The stored versions, with their data, settings and metrics."""
    listing = await asyncio.to_thread(_read_versions, request.app.state.database)
    await request.app.state.model_loader.sync_to(listing.active)
    listing.serving = request.app.state.model_loader.version
    return listing


@router.post("/admin/models/{version}/activate")
async def activate_model(
    request: Request, version: Annotated[str, Path(pattern=r"^[\w-]+$", max_length=64)]
) -> Versions:
    """Rolls every replica to this version, and pins it until it is unpinned."""
    return await switch_to(request, version, pin=True)


@router.post("/admin/models/unpin")
async def unpin_model(request: Request) -> Versions:
    """Lets the next model that passes the gate replace the active one."""
    await _in_transaction(request, unpin)
    return await list_models(request)


async def switch_to(request: Request, version: str, *, pin: bool) -> Versions:
    state = request.app.state
    await _in_transaction(request, partial(find_version, version=version))
    try:
        await state.model_loader.check(version)
    except UnusableModel as error:
        raise Problem(f"Cannot serve {version}: {error}. Choose another.", status=409) from None
    except OSError as error:
        raise Problem(f"The model store is unavailable: {error}", status=503) from None
    await _in_transaction(request, partial(activate, version=version, pin=pin))
    await asyncio.to_thread(notify_model_changed, state.settings.redis_url)
    await state.model_loader.refresh()
    return await list_models(request)


async def _in_transaction(request: Request, work: Callable[[Connection], object]) -> None:
    def run() -> None:
        with request.app.state.database.exclusive() as connection:
            work(connection)

    await asyncio.to_thread(run)


def _read_versions(database: Database) -> Versions:
    with database.snapshot() as connection:
        active, pinned = active_and_pinned(connection)
        rows = connection.execute(select(versions).order_by(versions.c.created_at.desc())).all()
    items = [
        Version.model_validate(
            row._asdict()
            | {"active": row.version == active, "pinned": pinned and row.version == active}
        )
        for row in rows
    ]
    return Versions(active=active, serving=None, pinned=pinned, items=items)
