"""Alembic's entry point. `database.schema.migrate` supplies the connection."""

from alembic import context

context.configure(**context.config.attributes, transactional_ddl=True)
context.run_migrations()
