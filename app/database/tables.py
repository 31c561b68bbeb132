"""Every SQL table."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    false,
    text,
)

from wherenext.app.database.types import Instant, JsonText

metadata = MetaData()

# Times are Unix microseconds. This one marks a count of visits that came without a time.
NO_TIME = -1

# One row. Every change of users' data updates it first, which puts all writers in one order.
state = Table(
    "state",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("revision", BigInteger, nullable=False),
    Column("catalogue_revision", BigInteger, nullable=False),
    # Keys are handed out from here, so that they have no gaps and are never reused.
    Column("next_user_key", Integer, nullable=False),
    Column("next_poi_key", Integer, nullable=False),
    Column("model_version", Text),
    Column("model_pinned", Boolean, nullable=False, server_default=false()),
    Column("scrub", Text),  # where SQLite's files may still hold erased ids
)

users = Table(
    "users",
    metadata,
    Column("key", Integer, primary_key=True, autoincrement=False),
    Column("user_id", Text, nullable=False, unique=True),
    Column("revision", BigInteger, nullable=False),
)

pois = Table(
    "pois",
    metadata,
    Column("key", Integer, primary_key=True, autoincrement=False),
    Column("poi_id", Text, nullable=False, unique=True),
    Column("name", Text),
    Column("category", Text),
    Column("lat", Double),
    Column("lon", Double),
    Column("region", Text),
    Column("categories", JsonText),
    Column("tags", JsonText),
    Column("chain", Text),
    Column("price", Integer),
    Column("opening_hours", Text),
    Column("ends_at", Instant),
    Column("attributes", JsonText),
    Column("closed", Boolean, nullable=False, server_default=false()),
    Column("hidden", Boolean, nullable=False, server_default=false()),
    Column("private", Boolean),
    Column("provisional", Boolean, nullable=False, server_default=false()),
    # A deleted place keeps its key and id, so that histories stay whole and replicas hear of it.
    Column("deleted", Boolean, nullable=False, server_default=false()),
    # The id of the place that this deleted one was a duplicate of, and now stands for.
    Column("merged_into", Text),
    Column("visitors", Integer, nullable=False, server_default="0"),
    Column("checkins", BigInteger, nullable=False, server_default="0"),  # the sum of `visits`
    # Of the last change to the row, its counts included.
    Column("revision", BigInteger, nullable=False, index=True),
)

checkins = Table(
    "checkins",
    metadata,
    Column("user_key", Integer, primary_key=True),
    Column("poi_key", Integer, primary_key=True),
    Column("time", BigInteger, primary_key=True),
    Column("visits", Integer, nullable=False, server_default="1"),
    # Orders one user's check-ins that have the same time, or none.
    Column("arrival", BigInteger),
    Column("checkin_id", Text),
    Column("rating", Double),
    Index(
        "ix_checkins_checkin_id",
        "checkin_id",
        unique=True,
        sqlite_where=text("checkin_id IS NOT NULL"),
        postgresql_where=text("checkin_id IS NOT NULL"),
    ),
    sqlite_with_rowid=False,
)

# Further ids of a stored check-in, which came with its duplicates.
checkin_aliases = Table(
    "checkin_aliases",
    metadata,
    Column("checkin_id", Text, primary_key=True),
    Column("user_key", Integer, nullable=False, index=True),
    Column("poi_key", Integer, nullable=False),
    Column("time", BigInteger, nullable=False),
)

feedback = Table(
    "feedback",
    metadata,
    Column("user_key", Integer, primary_key=True),
    Column("kind", Text, primary_key=True),  # one of FEEDBACK_KINDS
    Column("poi_key", Integer, primary_key=True),
    Column("time", BigInteger, primary_key=True),
    Column("request_id", Text),
    sqlite_with_rowid=False,
)


# The impression log.
served_lists = Table(
    "served_lists",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("request_id", Text, nullable=False),
    Column("time", BigInteger, nullable=False),
    Column("user_key", Integer, index=True),  # null for a visitor with no stored data
    Column("model_version", Text),
    Column("strategy", Text, nullable=False),
    Column("pois", Text),  # their keys, as ",3,17,"; null with no user
    # The running total of the lengths of `pois`, by which the oldest are dropped.
    Column("bytes_so_far", BigInteger, nullable=False, server_default="0"),
)


running_imports = Table(
    "running_imports",
    metadata,
    Column("salt", Text, primary_key=True),
    Column("seen_at", BigInteger, nullable=False),
)

# The users who were erased or merged during an import that is still running.
tombstones = Table(
    "tombstones",
    metadata,
    Column("salt", Text, primary_key=True),
    Column("digest", Text, primary_key=True),
    Column("merged_into", Integer),  # a user's key
)


# Generated keys. They are kept in SQL so that replicas agree.
api_keys = Table(
    "api_keys",
    metadata,
    Column("key", Text, primary_key=True),
    Column("role", Text, nullable=False),
    Column("expires_at", BigInteger),  # set once a rotation has replaced the key
)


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

# The settings that tuning chose: at most one row.
tuning = Table(
    "tuning",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("settings", JSON, nullable=False),
)


# Each stored model. `state.model_version` names the active one.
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
