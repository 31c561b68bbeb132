"""The routes for feedback."""

from typing import Annotated

from fastapi import APIRouter, Query, Request

from wherenext.app.api.state import state_of
from wherenext.app.database.users import find_user
from wherenext.app.feedback.schemas import Feedback, FeedbackList, Kind, StoredFeedback
from wherenext.app.feedback.stats import Overview, read_overview
from wherenext.app.feedback.store import read_feedback, store_feedback, undo_feedback
from wherenext.app.fields import TextId

router = APIRouter(tags=["Feedback"])


@router.post("/users/{user_id}/feedback", status_code=201)
async def give_feedback(request: Request, user_id: TextId, body: Feedback) -> StoredFeedback:
    """Steers this user's lists at once. A dismissed or disliked place leaves them all."""
    writer = state_of(request).writer
    return await writer.edit(lambda change: store_feedback(change, user_id, body))


@router.get("/users/{user_id}/dismissals")
async def list_dismissals(request: Request, user_id: TextId) -> FeedbackList:
    """The places that the user has dismissed, newest first."""
    return await list_feedback(request, user_id, "dismiss")


@router.delete("/users/{user_id}/dismissals/{poi_id}", status_code=204)
async def remove_dismissal(request: Request, user_id: TextId, poi_id: TextId) -> None:
    """Undoes a dismissal."""
    await remove_feedback(request, user_id, "dismiss", poi_id)


@router.get("/users/{user_id}/feedback")
async def list_feedback(
    request: Request, user_id: TextId, kind: Kind | None = None
) -> FeedbackList:
    """The user's feedback, or that of one kind, newest first."""
    items = await state_of(request).read(
        lambda sql: read_feedback(sql, find_user(sql, user_id), kind)
    )
    return FeedbackList(items=items)


@router.delete("/users/{user_id}/feedback/{kind}/{poi_id}", status_code=204)
async def remove_feedback(request: Request, user_id: TextId, kind: Kind, poi_id: TextId) -> None:
    """Undoes the user's feedback of this kind on the place."""
    await state_of(request).writer.edit(lambda change: undo_feedback(change, user_id, poi_id, kind))


@router.get("/admin/overview")
async def get_overview(
    request: Request, days: Annotated[int, Query(ge=1, le=10_980)] = 90
) -> Overview:
    """Totals, check-ins per day, the share of fallback answers, and click and visit rates."""
    return await state_of(request).read(lambda sql: read_overview(sql, days), "overview")
