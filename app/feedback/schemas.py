"""Feedback as callers send and see it."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from wherenext.app.fields import Id, Input
from wherenext.recommender.types import FEEDBACK_KINDS

Kind: Any = Literal[*FEEDBACK_KINDS]


class Feedback(Input):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"poi_id": "p17", "kind": "dismiss"}]}
    )

    poi_id: Id
    kind: Kind
    request_id: Id | None = Field(None, description="Of the list that showed the place.")


class StoredFeedback(BaseModel):
    poi_id: str
    kind: Kind
    request_id: str | None
    timestamp: datetime | None


class FeedbackList(BaseModel):
    items: list[StoredFeedback]


class Rates(BaseModel):
    model_version: str | None
    strategy: str
    lists: int
    click_rate: float | None = Field(description="The share of these lists that were clicked.")
    visit_rate: float | None = Field(
        description="The share of known users' lists whose user went to a listed place in a week."
    )
