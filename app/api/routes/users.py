"""The routes for people's data."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from wherenext.app.api.state import state_of
from wherenext.app.fields import Text, TextId
from wherenext.app.problem import Problem
from wherenext.app.users.privacy import erase_user, export_json, merge_users
from wherenext.app.users.schemas import Merge, Merged, UserExport, Users
from wherenext.app.users.search import find_users

router = APIRouter(tags=["Users"])


@router.delete("/users/{user_id}", status_code=204)
async def delete_user(request: Request, user_id: TextId) -> None:
    """Erases the user's check-ins, feedback and served lists, at once. A retry is safe."""
    await state_of(request).writer.edit(lambda change: erase_user(change, user_id))


@router.get("/users/{user_id}/export", response_model=UserExport)
async def export_user(request: Request, user_id: TextId) -> Response:
    """Everything that is stored about the user."""
    export = await state_of(request).read(lambda sql: export_json(sql, user_id), "export")
    return Response(export, media_type="application/json")


@router.post("/users/{user_id}/merge")
async def merge_user(request: Request, user_id: TextId, body: Merge) -> Merged:
    """Moves another id's data to this user, as when a visitor signs up. A retry is safe."""
    if body.from_user_id == user_id:
        raise Problem("Name another user than the one in the path.", field="from_user_id")
    writer = state_of(request).writer
    return await writer.edit(lambda change: merge_users(change, body.from_user_id, user_id))


@router.get("/admin/users")
async def search_users(
    request: Request,
    prefix: Annotated[Text, Query(description="Only ids that start with this.")] = "",
    random: Annotated[bool, Query(description="A random choice, not the first by id.")] = False,
    limit: Annotated[int, Query(ge=1, le=1000)] = 20,
) -> Users:
    """Some users, with their numbers of check-ins."""
    return await state_of(request).read(lambda sql: find_users(sql, prefix, random, limit))
