"""Every setting, read from WHERENEXT_* environment variables."""

import os
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, Self

from cronsim import CronSim, CronSimError
from pydantic import Field, SecretStr, ValidationInfo, field_validator, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from wherenext.recommender.groups import TREATMENTS
from wherenext.recommender.policy import Policy
from wherenext.training.config import TrainingConfig

_PREFIX = "WHERENEXT_"
DEMO_KEY_PREFIX = "wn_demo_"
_LOCATIONS = {
    "database_url": (
        r"postgres(ql)?(\+\w+)?://|sqlite:///(?!:memory:).",
        "postgresql://user:password@host/name or sqlite:///path",
    ),
    "redis_url": (r"(rediss?|unix)://", "redis://host:port"),
    "model_store": (r"s3://.|(?!\w+://)", "a folder or s3://bucket/prefix"),
}


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=_PREFIX,
        env_nested_delimiter="__",
        env_ignore_empty=True,
        hide_input_in_errors=True,
    )

    data_dir: Path = Path("wherenext-data")
    database_url: str | None = None
    database_password_file: Path | None = None
    redis_url: str | None = None
    model_store: str | None = None
    # Several keys, separated by commas, all work. That is how one set here is rotated.
    api_key: SecretStr | None = None
    admin_key: SecretStr | None = None
    demo: bool = False  # see `is_demo`

    rate_limit: int = Field(50_000, ge=1)  # requests a second, for each of the two keys
    max_body_bytes: int = Field(8 << 20, ge=1024)
    access_log: bool = True
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    private_categories: list[str] = []
    unlisted_categories: list[str] = []
    category_groups: dict[str, str] = {}
    listed_groups: list[str] = []
    diversity: float = Field(0.0, ge=0, le=1)
    served_retention_days: float = Field(30, ge=0)
    served_max_lists: int = Field(1_000_000, ge=0)
    tile_url: str | None = None
    tile_attribution: str = ""

    retrain_interval_seconds: float = Field(6 * 3600, gt=0)
    retrain_cron: str | None = None  # in UTC; replaces the interval
    job_time_limit_seconds: float = Field(6 * 3600, gt=0)
    job_lease_seconds: float = Field(15, ge=1)
    training_niceness: int = Field(10, ge=0, le=19)
    gate_min_held_out_users: int = Field(100, ge=1)
    gate_min_ratio_to_popularity: float = Field(1.0, ge=0)
    gate_min_share_of_predecessor: float = Field(0.95, ge=0)
    models_kept: int = Field(5, ge=0)  # beside the active one
    model_retention_days: float = Field(28, gt=0, le=29)

    training: TrainingConfig = TrainingConfig()

    @property
    def policy(self) -> Policy:
        return Policy(
            tuple(self.private_categories),
            tuple(self.unlisted_categories),
            tuple(self.category_groups.items()),
            tuple(self.listed_groups),
        )

    @property
    def is_demo(self) -> bool:
        """Opens the non-admin routes. It takes the demo's own key too, so no one variable can."""
        keys = split_keys(self.admin_key)
        return self.demo and len(keys) == 1 and keys[0].startswith(DEMO_KEY_PREFIX)

    @property
    def sqlite_file(self) -> Path:
        """The database, unless `database_url` names another."""
        return self.data_dir / "wherenext.db"

    @property
    def model_location(self) -> str:
        return self.model_store or str(self.data_dir / "models")

    @field_validator("database_url", "redis_url", "model_store")
    @classmethod
    def _known_scheme(cls, url: str | None, info: ValidationInfo) -> str | None:
        pattern, expected = _LOCATIONS[str(info.field_name)]
        if url is not None and not re.match(pattern, url):
            raise ValueError(f"expected {expected}")
        return url

    @field_validator("api_key", "admin_key")
    @classmethod
    def _fits_a_header(cls, keys: SecretStr | None) -> SecretStr | None:
        if keys is not None and not all(re.fullmatch("[!-~]+", key) for key in split_keys(keys)):
            raise ValueError("a key is printable ASCII with no spaces, and is never empty")
        return keys

    @field_validator("category_groups", "listed_groups")
    @classmethod
    def _known_groups(cls, given: Any) -> Any:
        for group in given.values() if isinstance(given, dict) else given:
            if group not in TREATMENTS:
                raise ValueError(f"{group!r} is not one of the groups {', '.join(TREATMENTS)}")
        return given

    @field_validator("retrain_cron")
    @classmethod
    def _is_cron(cls, line: str | None) -> str | None:
        try:
            CronSim(line or "* * * * *", datetime.now(UTC))
        except CronSimError as error:
            raise ValueError(f"{error}; expected a cron line such as '0 3 * * *'") from None
        return line

    @model_validator(mode="after")
    def _keys_differ(self) -> Self:
        if set(split_keys(self.api_key)) & set(split_keys(self.admin_key)):
            raise ValueError("WHERENEXT_API_KEY and WHERENEXT_ADMIN_KEY must differ")
        return self


def split_keys(keys: SecretStr | None) -> list[str]:
    return [] if keys is None else [key.strip() for key in keys.get_secret_value().split(",")]


def forget_environment(*other_prefixes: str) -> None:
    """Puts the user's own service out of reach of this process and its children."""
    prefixes = (_PREFIX, *other_prefixes)
    for name in [name for name in os.environ if name.upper().startswith(prefixes)]:
        del os.environ[name]
