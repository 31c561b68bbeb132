"""The settings of a whole training run."""

from pydantic import BaseModel, ConfigDict


class TrainingConfig(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")
