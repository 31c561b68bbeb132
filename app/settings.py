"""Every setting, read from WHERENEXT_* environment variables."""

from pathlib import Path

from pydantic import Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from recommender.policy import HOME_CATEGORIES, Policy
from training.config import TrainingConfig


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="WHERENEXT_", env_nested_delimiter="__", env_ignore_empty=True
    )

    data_dir: Path = Path("wherenext-data")
    database_url: str | None = None
    redis_url: str | None = None
    model_store: str | None = None
    api_key: SecretStr | None = None
    admin_key: SecretStr | None = None
    # Opens the non-admin routes. Only `wherenext demo`, whose data is made up, sets it.
    demo: bool = False

    private_categories: list[str] = list(HOME_CATEGORIES)
    unlisted_categories: list[str] = []
    diversity: float = Field(0.0, ge=0, le=1)
    served_retention_days: float = Field(30, ge=0)
    served_max_lists: int = Field(1_000_000, ge=0)
    tile_url: str | None = None
    tile_attribution: str = ""

    training: TrainingConfig = TrainingConfig()

    @property
    def policy(self) -> Policy:
        return Policy(tuple(self.private_categories), tuple(self.unlisted_categories))
