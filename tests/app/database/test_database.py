import sqlite3
from contextlib import closing
from uuid import uuid4

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect, make_url, text
from sqlalchemy.exc import DBAPIError

from tests.support.programs import eventually
from tests.support.proxy import slow_proxy
from wherenext.app.database.engine import Database, Timeouts
from wherenext.app.database.errors import Locked, as_problem
from wherenext.app.database.tables import metadata
from wherenext.app.problem import Problem


def test_the_migrations_build_exactly_the_declared_tables(database):
    with database.read() as connection:
        options = {"compare_server_default": True, "version_table": "wherenext_version"}
        context = MigrationContext.configure(connection, opts=options)
        assert compare_metadata(context, metadata) == []
        for table in metadata.tables.values():
            built = inspect(connection).get_pk_constraint(table.name)["constrained_columns"]
            assert built == table.primary_key.columns.keys()


def test_a_database_from_a_later_release_is_refused(settings, database):
    with database.transaction() as connection:
        connection.execute(text("UPDATE wherenext_version SET version_num = '9999'"))
    with pytest.raises(Problem, match="Upgrade wherenext"):
        Database.open(settings)


@pytest.mark.backend("sqlite")
def test_a_commit_is_synced_to_disk(database):
    with database.transaction() as connection:
        assert connection.scalar(text("PRAGMA journal_mode")) == "wal"
        assert connection.scalar(text("PRAGMA synchronous")) == 2
        assert connection.scalar(text("PRAGMA fullfsync")) == 1


@pytest.mark.backend("sqlite")
def test_no_write_starts_until_another_has_committed_and_checkpointed(settings, database):
    """SQLite frees its own lock before the checkpoint, which opens the WAL-reset bug."""
    with closing(Database.open(settings, Timeouts(0.05, 60))) as other:
        with database.transaction() as connection:
            connection.commit()
            with pytest.raises(Locked), other.transaction():
                pass
        with other.transaction():
            pass


@pytest.mark.backend("sqlite")
def test_an_old_sqlite_is_told_what_is_needed(settings, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(Problem, match=r"needs 3\.35"):
        Database.open(settings)


def test_it_shares_a_database_with_another_application(settings):
    url = make_url(settings.database_url or f"sqlite:///{settings.data_dir}/wherenext.db")
    with closing(Database(url)) as theirs:
        with theirs.transaction() as connection:
            connection.execute(text("CREATE TABLE alembic_version AS SELECT 'f3a9' AS version_num"))
            connection.execute(text("CREATE TABLE users (name text)"))
        with pytest.raises(Problem, match="another application's table `users`"):
            Database.open(settings)
        with theirs.transaction() as connection:
            connection.execute(text("ALTER TABLE users RENAME TO people"))
        for _ in range(2):
            Database.open(settings).close()
        with theirs.read() as connection:
            assert connection.scalar(text("SELECT * FROM alembic_version")) == "f3a9"


@pytest.mark.backend("postgresql")
def test_a_role_without_rights_is_told_the_fix(settings, postgresql):
    url, role = settings.database_url, f"role_{uuid4().hex}"
    postgresql.execute(f"CREATE ROLE {role} LOGIN; REVOKE ALL ON SCHEMA public FROM PUBLIC", url)
    limited = settings.model_copy(update={"database_url": url.replace("wherenext@", f"{role}@")})
    with pytest.raises(Problem, match="may not create tables") as refused:
        Database.open(limited)
    postgresql.execute(refused.value.detail.split("`")[1], url)
    # A schema of its own keeps it apart from the tables of others.
    postgresql.execute(f"CREATE TABLE users (name text); CREATE SCHEMA AUTHORIZATION {role}", url)
    with closing(Database.open(limited)) as database, database.read() as connection:
        assert connection.scalar(text("SELECT count(user_id) FROM users")) == 0


@pytest.mark.backend("postgresql")
def test_the_connect_timeout_of_the_url_counts(database, settings, postgresql):
    with slow_proxy(postgresql.port, waking=2.5) as port:
        url = settings.database_url.replace(f":{postgresql.port}/", f":{port}/")
        patient = settings.model_copy(update={"database_url": f"{url}?connect_timeout=30"})
        Database.open(patient).close()


def test_a_statement_has_a_limit(database, settings):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"
    with closing(Database.open(settings, Timeouts(1, 0.3))) as hasty:
        with pytest.raises(DBAPIError) as slow, hasty.snapshot() as connection:
            connection.execute(text(endless if hasty.is_sqlite else "SELECT pg_sleep(60)"))
        assert "a statement took" in as_problem(slow.value).detail
    with database.read() as connection:
        running = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
        eventually(lambda: database.is_sqlite or not connection.scalar(text(running)), 10)


@pytest.mark.backend("postgresql")
def test_a_slow_statement_is_not_taken_for_a_frozen_server(database, monkeypatch):
    monkeypatch.setattr("wherenext.app.database.postgresql.PROBE_EVERY_SECONDS", 0.1)
    monkeypatch.setattr("wherenext.app.database.postgresql.STALLED_SECONDS", 0.1)
    with database.change() as change:
        change.connection.execute(text("SELECT pg_sleep(0.6)"))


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
