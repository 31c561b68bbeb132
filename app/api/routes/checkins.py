"""The routes for check-ins."""

from typing import Annotated

import orjson
from fastapi import APIRouter, Body, Path, Query, Request, Response

from wherenext.app.api.state import state_of
from wherenext.app.checkins.schemas import CheckIn, CheckInPage, Receipt
from wherenext.app.checkins.store import delete_checkin, page_of_checkins
from wherenext.app.fields import NO_NUL, TextId, one_or_many

router = APIRouter(tags=["Check-ins"])


@router.post(
    "/checkins",
    status_code=201,
    response_model=Receipt,
    responses={409: {"description": "A `checkin_id` already names another check-in."}},
)
async def check_in(
    request: Request, body: Annotated[CheckIn | list[CheckIn], Body(), one_or_many(CheckIn)]
) -> Response:
    """Stores one check-in or a list, all or nothing, and answers once that is durable.

    A retry is safe if each has a `timestamp` or a `checkin_id`.
    """
    checkins = body if isinstance(body, list) else [body]
    receipt = await state_of(request).writer.check_in(checkins)
    return Response(orjson.dumps(receipt), 201, media_type="application/json")


@router.get("/users/{user_id}/checkins")
async def list_checkins(
    request: Request,
    user_id: TextId,
    limit: Annotated[int, Query(ge=1, le=5000)] = 100,
    cursor: Annotated[str, Query(description="The `next_cursor` of the page before.")] = "",
) -> CheckInPage:
    """The user's history, newest first. An unknown user's is empty."""
    return await state_of(request).read(lambda sql: page_of_checkins(sql, user_id, limit, cursor))


@router.delete("/users/{user_id}/checkins/{checkin_id}", status_code=204)
async def remove_checkin(
    request: Request, user_id: TextId, checkin_id: Annotated[str, Path(pattern=NO_NUL)]
) -> None:
    """Deletes one check-in, by the id that the history gives it."""
    await state_of(request).writer.edit(lambda change: delete_checkin(change, user_id, checkin_id))
