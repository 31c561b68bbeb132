"""The record of served lists."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "served_lists",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("request_id", sa.Text, nullable=False),
        sa.Column("time", sa.BigInteger, nullable=False),
        sa.Column("user_key", sa.Integer, index=True),
        sa.Column("model_version", sa.Text),
        sa.Column("strategy", sa.Text, nullable=False),
        sa.Column("pois", sa.Text),
    )
