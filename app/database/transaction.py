"""One transaction that changes users' data, and the revision that marks it."""

from dataclasses import dataclass

from sqlalchemy import Column, Connection, bindparam, case, update

from wherenext.app.database.clock import now
from wherenext.app.database.tables import state

# Following the clock keeps a revision from repeating after a backup is restored.
_NEXT_REVISION = (
    update(state)
    .values(
        revision=case(
            (state.c.revision < bindparam("now"), bindparam("now")), else_=state.c.revision + 1
        )
    )
    .returning(state.c.revision)
)


@dataclass(frozen=True)
class WriteTransaction:
    """Holds the lock on `state` until it commits, so revisions rise in commit order.

    Stamp `revision` on each user and place that the change touches.
    """

    connection: Connection
    revision: int

    @classmethod
    def begin(cls, connection: Connection) -> "WriteTransaction":
        return cls(connection, connection.execute(_NEXT_REVISION, {"now": now()}).scalar_one())

    def bump_catalogue_revision(self) -> None:
        """Makes every replica fetch the changed places before its next answer."""
        self.connection.execute(update(state).values(catalogue_revision=self.revision))

    def new_user_keys(self, count: int) -> range:
        return self._take(state.c.next_user_key, count)

    def new_poi_keys(self, count: int) -> range:
        return self._take(state.c.next_poi_key, count)

    def _take(self, counter: Column[int], count: int) -> range:
        advance = update(state).values({counter: counter + count}).returning(counter)
        stop = self.connection.execute(advance).scalar_one()
        return range(stop - count, stop)
