import pytest
from sqlalchemy import func, select, update

from wherenext.app.database.clock import DAY, now
from wherenext.app.database.tables import running_imports, tombstones
from wherenext.app.database.tombstones import expire_imports, retired_users, running_import
from wherenext.app.problem import Problem
from wherenext.app.users.privacy import erase_user, merge_users


def rows(database):
    with database.read() as connection:
        counts = (select(func.count()).select_from(t) for t in (running_imports, tombstones))
        return [connection.scalar(count) for count in counts]


def test_an_import_learns_who_went_since_it_began_and_then_nothing_is_kept(database):
    with database.change() as change:
        erase_user(change, "earlier")
    with running_import(database) as salt:
        with database.change() as change:
            erase_user(change, "a")
            merge_users(change, "b", "c")
            merge_users(change, "c", "d")
            merge_users(change, "e", "f")
            erase_user(change, "f")
            merge_users(change, "a", "d")
        with database.change() as change:
            retired = retired_users(change, salt, ["earlier", *"abcdefg"])
        assert retired == {"a": None, "b": "d", "c": "d", "e": None, "f": None}
    assert rows(database) == [0, 0]


def test_the_tombstones_of_a_killed_import_expire_and_it_cannot_go_on_without_them(database):
    with running_import(database) as salt:
        with database.change() as change:
            erase_user(change, "a")
        expire_imports(database)
        assert rows(database) == [1, 1]
        with database.transaction() as connection:
            connection.execute(update(running_imports).values(seen_at=now() - 2 * DAY))
        expire_imports(database)
        assert rows(database) == [0, 0]
        with pytest.raises(Problem, match="Run it again"), database.change() as change:
            retired_users(change, salt, ["a"])
