"""Users, places, check-ins and feedback."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    state = op.create_table(
        "state",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("catalogue_revision", sa.BigInteger, nullable=False),
        sa.Column("next_user_key", sa.Integer, nullable=False),
        sa.Column("next_poi_key", sa.Integer, nullable=False),
        sa.Column("model_version", sa.Text),
        sa.Column("model_pinned", sa.Boolean, nullable=False, server_default=sa.false()),
    )
    op.execute(
        state.insert().values(
            id=1, revision=0, catalogue_revision=0, next_user_key=0, next_poi_key=0
        )
    )
    op.create_table(
        "users",
        sa.Column("key", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("user_id", sa.Text, nullable=False, unique=True),
        sa.Column("revision", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "pois",
        sa.Column("key", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("poi_id", sa.Text, nullable=False, unique=True),
        sa.Column("name", sa.Text),
        sa.Column("category", sa.Text),
        sa.Column("lat", sa.Double),
        sa.Column("lon", sa.Double),
        sa.Column("region", sa.Text),
        sa.Column("hidden", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("private", sa.Boolean),
        sa.Column("provisional", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("deleted", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("visitors", sa.Integer, nullable=False, server_default="0"),
        sa.Column("revision", sa.BigInteger, nullable=False, index=True),
    )
    op.create_table(
        "checkins",
        sa.Column("user_key", sa.Integer, primary_key=True),
        sa.Column("poi_key", sa.Integer, primary_key=True),
        sa.Column("time", sa.BigInteger, primary_key=True),
        sa.Column("visits", sa.Integer, nullable=False, server_default="1"),
        sa.Column("arrival", sa.BigInteger),
        sa.Column("checkin_id", sa.Text),
        sqlite_with_rowid=False,
    )
    given = sa.text("checkin_id IS NOT NULL")
    op.create_index(
        "ix_checkins_checkin_id",
        "checkins",
        ["checkin_id"],
        unique=True,
        sqlite_where=given,
        postgresql_where=given,
    )
    op.create_table(
        "feedback",
        sa.Column("user_key", sa.Integer, primary_key=True),
        sa.Column("kind", sa.Text, primary_key=True),
        sa.Column("poi_key", sa.Integer, primary_key=True),
        sa.Column("time", sa.BigInteger, primary_key=True),
        sa.Column("request_id", sa.Text),
        sqlite_with_rowid=False,
    )
