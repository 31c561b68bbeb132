"""What is known about each stored model. `state.model_version` names the active one."""

from sqlalchemy import JSON, BigInteger, Column, Table, Text

from app.database.tables import metadata

versions = Table(
    "versions",
    metadata,
    Column("version", Text, primary_key=True),
    Column("created_at", BigInteger, nullable=False),
    Column("retired_at", BigInteger),  # when it last stopped being the active one
    Column("rejection", Text),  # the quality gate's reason
    Column("metrics", JSON, nullable=False),
    Column("settings", JSON, nullable=False),
)
