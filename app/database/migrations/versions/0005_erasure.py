"""Erasures in progress, second ids of check-ins, and the size of the record of served lists."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("state", sa.Column("scrub", sa.Text))
    op.add_column(
        "served_lists", sa.Column("bytes_so_far", sa.BigInteger, nullable=False, server_default="0")
    )
    op.create_table(
        "checkin_aliases",
        sa.Column("checkin_id", sa.Text, primary_key=True),
        sa.Column("user_key", sa.Integer, nullable=False, index=True),
        sa.Column("poi_key", sa.Integer, nullable=False),
        sa.Column("time", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "running_imports",
        sa.Column("salt", sa.Text, primary_key=True),
        sa.Column("seen_at", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "tombstones",
        sa.Column("salt", sa.Text, primary_key=True),
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("merged_into", sa.Integer),
    )
