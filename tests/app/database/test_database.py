import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect, text
from sqlalchemy.exc import DBAPIError

from wherenext.app.database.engine import Database
from wherenext.app.database.errors import as_problem
from wherenext.app.database.tables import metadata
from wherenext.app.problem import Problem


def test_the_migrations_build_exactly_the_declared_tables(database):
    with database.read() as connection:
        context = MigrationContext.configure(connection, opts={"compare_server_default": True})
        assert compare_metadata(context, metadata) == []
        for table in metadata.tables.values():
            built = inspect(connection).get_pk_constraint(table.name)["constrained_columns"]
            assert built == table.primary_key.columns.keys()


def test_a_database_from_a_later_release_is_refused(settings, database):
    with database.transaction() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(Problem, match="Upgrade wherenext"):
        Database.open(settings)


@pytest.mark.backend("sqlite")
def test_a_commit_is_synced_to_disk(database):
    with database.transaction() as connection:
        assert connection.scalar(text("PRAGMA journal_mode")) == "wal"
        assert connection.scalar(text("PRAGMA synchronous")) == 2


def test_a_full_disk_is_507_and_a_bug_is_not_disguised(database):
    with pytest.raises(DBAPIError) as full, database.transaction() as connection:
        if database.is_sqlite:
            connection.execute(text("PRAGMA max_page_count = 1"))
            connection.execute(text("CREATE TABLE filler AS SELECT zeroblob(1000000)"))
        else:
            connection.execute(text("DO $$ BEGIN RAISE disk_full; END $$"))
    assert as_problem(full.value).status == as_problem(full.value.orig).status == 507
    with pytest.raises(DBAPIError) as bug, database.read() as connection:
        connection.execute(text("SELECT nothing FROM nowhere"))
    assert as_problem(bug.value) is None
