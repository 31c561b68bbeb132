"""Generated keys. They are kept in SQL so that replicas agree."""

from sqlalchemy import BigInteger, Column, Table, Text

from app.database.tables import metadata

api_keys = Table(
    "api_keys",
    metadata,
    Column("key", Text, primary_key=True),
    Column("role", Text, nullable=False),
    Column("expires_at", BigInteger),  # set once a rotation has replaced the key
)
