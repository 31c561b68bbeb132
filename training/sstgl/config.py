"""SSTGL's settings. docs/sstgl.md sets them beside the paper's."""

from typing import Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field

# "step" is SEP and TEP together, with whichever of the two the data allows, and with links.
Variant = Literal["lightgcn", "sgl", "sep", "tep", "scl", "tcl", "step"]
VARIANTS: tuple[Variant, ...] = get_args(Variant)
SPATIAL: tuple[Variant, ...] = ("sep", "scl", "step")
TEMPORAL: tuple[Variant, ...] = ("tep", "tcl", "step")
# These use similarity to choose negatives; the others, to add edges.
PRETEXT: tuple[Variant, ...] = ("scl", "tcl")


class SstglConfig(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    variant: Variant = "step"
    seed: int = Field(0, ge=0)
    device: Literal["auto", "cpu"] = "auto"  # "auto" is CUDA where there is one
    # Of propagation only, which waits on memory. The weights and the losses are always float32.
    precision: Literal["bfloat16", "float32"] = "bfloat16"

    # The backbone and the ranking loss
    dimensions: int = Field(64, ge=1, le=1024)
    layers: int = Field(3, ge=0, le=8)  # L
    negatives: int = Field(32, ge=1, le=1024)  # for each edge; 1 is BPR

    # Space and time in the scored graph
    links: bool | None = None  # None is yes for "step", and no for the paper's variants
    spatial_weight: float = Field(3, ge=0, le=1000)
    temporal_weight: float = Field(0.3, ge=0, le=1000)
    recency: float = Field(1.5, ge=0, le=10)

    # The similarity matrices and the views
    geohash_precision: int = Field(6, ge=1, le=12)  # K_S
    window_hours: float = Field(2, gt=0, le=24 * 366)  # K_T
    drop_ratio: float = Field(0.1, ge=0, lt=1)
    drop_when_adding: bool = True  # in equations 9 and 11, SEP and TEP only add edges
    spatial_ratio: float = Field(0.3, ge=0, le=4)  # r
    temporal_ratio: float = Field(0.3, ge=0, le=4)
    # The paper's r is a share of all implicit edges, which is quadratic in a crowded cell.
    ratio_of: Literal["edges", "implicit"] = "edges"

    # The contrastive loss
    temperature: float = Field(0.07, gt=0)  # τ
    positives: int | None = Field(None, ge=1, le=64)  # Q_S and Q_T; see `positive_count`
    negative_share: float = Field(0.05, gt=0, le=1)  # ρ
    cosine: bool = True  # or the paper's dot product
    positives_in_denominator: bool = True  # as in equation 14, but not in 12 and 13
    contrast_nodes: int = Field(1024, ge=2)  # users, and places, sampled for each step
    full_denominator: bool = False  # equation 14 over all nodes, not just the sampled ones

    # The objective
    poi_weight: float = Field(1, ge=0)  # α
    ssl_weight: float | None = Field(None, ge=0)  # λ1; see `contrast_weight`
    l2_weight: float = Field(0.015, ge=0)  # λ2
    weigh_by_degree: bool = True  # a node counts once for each edge in the two terms above

    # Optimizing and stopping
    learning_rate: float = Field(0.05, gt=0)
    steps_per_epoch: int = Field(8, ge=1)
    averaging: float = Field(0.9, ge=0, lt=1)  # the decay of the weights' moving average
    max_epochs: int = Field(30, ge=1)
    patience: int = Field(10, ge=1)
    stop_cutoff: int = Field(20, ge=1)  # the k of the Recall@k that is watched
    validation_users: int | None = Field(2000, ge=1)  # None for all

    @property
    def linked(self) -> bool:
        return self.variant == "step" if self.links is None else self.links

    @property
    def contrast_weight(self) -> float:
        """λ1. Links do part of the contrast's work, so by default it is lighter with them."""
        default = 0.03 if self.linked else 0.05
        return default if self.ssl_weight is None else self.ssl_weight

    @property
    def positive_count(self) -> int:
        """Q, of which the first is the place itself. Links make the others needless."""
        return self.positives or (1 if self.linked else 3)

    @classmethod
    def paper(cls, **changes: Any) -> "SstglConfig":
        """The paper to the letter. What it tunes starts on its grid, and stays open to tuning."""
        return cls.model_construct(set(PAPER), **PAPER, **TUNED_IN_PAPER).replace(**changes)

    def replace(self, **changes: Any) -> Self:
        """A validated copy. It remembers which settings were given, since tuning leaves those."""
        checked = self.model_validate(dict(self) | changes)
        return self.model_copy(update={name: getattr(checked, name) for name in changes})


TUNED_IN_PAPER: dict[str, Any] = {
    "variant": "tep",
    "temperature": 0.2,
    "drop_ratio": 0.1,
    "spatial_ratio": 0.1,
    "temporal_ratio": 0.1,
    "negative_share": 0.05,
}
PAPER: dict[str, Any] = {
    "precision": "float32",
    "negatives": 1,
    "links": False,
    "drop_when_adding": False,
    "ratio_of": "implicit",
    "positives": 1,
    "cosine": False,
    "positives_in_denominator": False,
    "full_denominator": True,
    "poi_weight": 1,
    "ssl_weight": 0.05,
    "l2_weight": 0.00005,
    "weigh_by_degree": False,
    "learning_rate": 0.005,
    "averaging": 0,
    "max_epochs": 1000,
    "patience": 10,
    "stop_cutoff": 5,
    "validation_users": None,
}
