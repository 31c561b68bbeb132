"""Users as callers see them."""

from datetime import datetime

from pydantic import BaseModel, ConfigDict, Field

from wherenext.app.checkins.schemas import StoredCheckIn
from wherenext.app.feedback.schemas import StoredFeedback
from wherenext.app.fields import Id, Input


class Merge(Input):
    model_config = ConfigDict(json_schema_extra={"examples": [{"from_user_id": "visitor-7f3a"}]})

    from_user_id: Id = Field(description="This id's data moves over, and the id is forgotten.")


class Merged(BaseModel):
    checkins: int = Field(description="How many moved, without those that both ids had.")


class ServedList(BaseModel):
    request_id: str
    timestamp: datetime | None
    model_version: str | None
    strategy: str
    poi_ids: list[str]


class UserExport(BaseModel):
    user_id: str
    checkins: list[StoredCheckIn]
    feedback: list[StoredFeedback]
    served_lists: list[ServedList]


class User(BaseModel):
    user_id: str
    checkins: int


class Users(BaseModel):
    items: list[User]
