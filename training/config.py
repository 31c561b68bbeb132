"""The settings of a whole training run, and how it reports progress."""

from collections.abc import Callable

from pydantic import BaseModel, ConfigDict, Field

from wherenext.training.sstgl.config import SstglConfig

# Called with the stage's name and the share of it that is done.
Progress = Callable[[str, float], None]


def silent(stage: str, done: float) -> None:
    pass


class TrainingConfig(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    sstgl: SstglConfig = SstglConfig()
    # The most users, first visits in a context, and next check-ins that the rankers are fitted on.
    ranker_users: int = Field(8000, ge=0)
    context_checkins: int = Field(5000, ge=0)
    next_checkins: int = Field(12000, ge=0)
