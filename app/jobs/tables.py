"""Training jobs, and the settings that tuning chose."""

from sqlalchemy import JSON, BigInteger, Column, Double, Integer, Table, Text

from app.database.tables import metadata

jobs = Table(
    "jobs",
    metadata,
    Column("job_id", Text, primary_key=True),
    Column("status", Text, nullable=False, index=True),
    Column("trigger", Text, nullable=False),
    Column("stage", Text),
    Column("progress", Double, nullable=False, server_default="0"),
    Column("reason", Text),
    Column("version", Text),
    Column("created_at", BigInteger, nullable=False),
    Column("started_at", BigInteger),
    Column("finished_at", BigInteger),
    Column("attempts", Integer, nullable=False, server_default="0"),
    # Only the holder of this token may report on the job, so a worker that stalled cannot publish.
    Column("lease", Text),
    Column("lease_ends_at", BigInteger),
    # The data as the job started: `state.revision`, and the number of user-place pairs.
    Column("data_revision", BigInteger),
    Column("data_size", BigInteger),
)

# At most one row.
tuning = Table(
    "tuning",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("settings", JSON, nullable=False),
)
