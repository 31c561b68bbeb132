"""The details of places, their counts of check-ins, and ratings."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    for name in ("categories", "tags", "chain", "opening_hours", "attributes", "merged_into"):
        op.add_column("pois", sa.Column(name, sa.Text))
    op.add_column("pois", sa.Column("price", sa.Integer))
    op.add_column("pois", sa.Column("ends_at", sa.BigInteger))
    op.add_column(
        "pois", sa.Column("closed", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.add_column("pois", sa.Column("checkins", sa.BigInteger, nullable=False, server_default="0"))
    op.add_column("checkins", sa.Column("rating", sa.Double))
    op.execute(
        "UPDATE pois SET checkins = counted.total"
        " FROM (SELECT poi_key, sum(visits) AS total FROM checkins GROUP BY poi_key) AS counted"
        " WHERE counted.poi_key = pois.key"
    )
