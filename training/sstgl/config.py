"""SSTGL's settings."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

Variant = Literal["lightgcn", "sgl", "sep", "tep", "scl", "tcl", "step"]


class SstglConfig(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    variant: Variant = "step"
    seed: int = Field(0, ge=0)
    dimensions: int = Field(64, ge=1, le=1024)
    layers: int = Field(3, ge=0, le=8)

    drop_ratio: float = Field(0.1, ge=0, lt=1)
    spatial_ratio: float = Field(0.1, ge=0, le=4)
    temporal_ratio: float = Field(0.1, ge=0, le=4)
    geohash_precision: int = Field(6, ge=1, le=12)
    window_hours: float = Field(2, gt=0)

    temperature: float = Field(0.2, gt=0)
    poi_weight: float = Field(1, ge=0)
    ssl_weight: float = Field(0.02, ge=0)
    l2_weight: float = Field(0.01, ge=0)
    contrast_nodes: int = Field(1024, ge=2)

    learning_rate: float = Field(0.02, gt=0)
    steps_per_epoch: int = Field(8, ge=1)
    max_epochs: int = Field(30, ge=1)
    patience: int = Field(5, ge=1)
    stop_cutoff: int = Field(20, ge=1)
    validation_users: int | None = Field(2000, ge=1)

    @classmethod
    def paper(cls, **changes: Any) -> Self:
        published = {
            "variant": "tep",
            "learning_rate": 0.005,
            "ssl_weight": 0.05,
            "l2_weight": 0.00005,
            "patience": 10,
            "stop_cutoff": 5,
        }
        return cls.model_validate(published | changes)
