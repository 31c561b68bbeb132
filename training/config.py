"""The settings of a whole training run."""

from pydantic import BaseModel, ConfigDict, Field

from training.sstgl.config import SstglConfig


class TrainingConfig(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    sstgl: SstglConfig = SstglConfig()
    # The most users, and the most check-ins, that the two rankers are fitted on.
    ranker_users: int = Field(8000, ge=0)
    next_checkins: int = Field(12000, ge=0)
