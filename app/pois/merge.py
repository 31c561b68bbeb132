"""Joins a duplicate to the place that it repeats."""

from sqlalchemy import func, select, update

from wherenext.app.database.merging import move_events
from wherenext.app.database.tables import checkins, feedback, pois
from wherenext.app.database.transaction import WriteTransaction
from wherenext.app.database.users import bump_user_revisions
from wherenext.app.pois.schemas import PoiDetails
from wherenext.app.pois.store import find_poi, is_unvouched, update_pois
from wherenext.app.problem import Problem
from wherenext.recommender.policy import Policy


def merge_pois(
    change: WriteTransaction, from_poi_id: str, into_poi_id: str, policy: Policy
) -> None:
    """The duplicate fills the gaps in the other's details. A retry is safe."""
    if from_poi_id == into_poi_id:
        raise Problem("Name another place than the one in the path.", field="from_poi_id")
    target = find_poi(change, into_poi_id)
    source = find_poi(change, from_poi_id, or_deleted=True, field="from_poi_id")
    if source.key == target.key:
        return
    connection = change.connection
    for table in (checkins, feedback):
        users = select(table.c.user_key).filter_by(poi_key=source.key).distinct()
        bump_user_revisions(change, list(connection.scalars(users)))
    move_events(connection, "poi_key", source.key, target.key)

    counts = func.count(checkins.c.user_key.distinct()), func.sum(checkins.c.visits)
    visitors, visits = connection.execute(select(*counts).filter_by(poi_key=target.key)).one()
    kept = {name: target._mapping[name] for name in PoiDetails.model_fields}
    row = {name: source._mapping[name] if value is None else value for name, value in kept.items()}
    # They are one place, so if either is private, it is.
    if source.private or policy.kind_of(source.category, source.categories).private:
        row["private"] = True
    row |= {"visitors": visitors, "checkins": visits or 0, "poi_key": target.key}
    # A place with no position cannot vouch for the one that it takes from the duplicate.
    vouches = target.lat is not None and not is_unvouched(target, policy)
    update_pois(change, [row | {"provisional": is_unvouched(source, policy) and not vouches}])
    connection.execute(
        update(pois)
        .where((pois.c.key == source.key) | (pois.c.merged_into == source.poi_id))
        .values(merged_into=target.poi_id, deleted=True, visitors=0, checkins=0)
        .values(revision=change.revision)
    )
