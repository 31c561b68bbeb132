"""Random writes through one replica and reads through either, against a brute-force model."""

from collections import Counter
from contextlib import ExitStack
from math import asin, cos, radians, sin, sqrt

from hypothesis import HealthCheck, Phase
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test
from sqlalchemy import delete, select, update

from tests.support.api import PLACES, START, get, history, ids, path, place, populate, post, without
from wherenext.app.database.tables import checkins, feedback, pois, served_lists, state, users

USERS = st.sampled_from(["u0", "u1", "u2", "new", "a/checkins"])
POIS = st.sampled_from(["p0", "p1", "p2", "p3", "new", "new/similar"])
CATEGORIES = st.sampled_from(["park", "Bar", "HOME"])
EDITS = st.fixed_dictionaries(
    {},
    optional={
        "category": CATEGORIES | st.none(),
        "hidden": st.booleans(),
        "private": st.booleans() | st.none(),
    },
)
FILTERS = st.fixed_dictionaries(
    {
        "include_visited": st.booleans(),
        "include_unlisted": st.just(True),
        "k": st.sampled_from([2, 100]),
    },
    optional={
        "category": st.lists(CATEGORIES, min_size=1, max_size=2),
        "exclude_category": st.lists(CATEGORIES, max_size=1),
        "exclude": st.lists(POIS, max_size=2),
        "radius_km": st.sampled_from([0.05, 0.4]),
        "bbox": st.just("7,50.0005,9,50.01"),
    },
)
HERE = {"lat": 50.001, "lon": 8.0}
BLANK = {"category": None, "hidden": False, "private": None, "provisional": False, "deleted": False}


def km_from_here(poi):
    a, b, east = radians(HERE["lat"]), radians(poi["lat"]), radians(poi["lon"] - HERE["lon"])
    return 2 * 6371 * asin(sqrt(sin((a - b) / 2) ** 2 + cos(a) * cos(b) * sin(east / 2) ** 2))


def passes(poi_id, poi, filters):
    category = (poi["category"] or "").lower()
    return (
        ("category" not in filters or category in map(str.lower, filters["category"]))
        and category not in map(str.lower, filters.get("exclude_category", []))
        and poi_id not in filters.get("exclude", [])
        and km_from_here(poi) <= filters.get("radius_km", 1e9)
        and ("bbox" not in filters or 50.0005 <= poi["lat"] <= 50.01)
    )


class Town(RuleBasedStateMachine):
    def __init__(self, database, open_replica):
        super().__init__()
        self.database, self.open = database, ExitStack()
        with database.change() as change:
            for table in (checkins, feedback, served_lists, users, pois):
                change.connection.execute(delete(table))
            change.connection.execute(update(state).values(next_user_key=0, next_poi_key=0))
        self.replicas = [self.open.enter_context(open_replica()) for _ in range(2)]
        self.api = self.replicas[0]
        self.checkins = {tuple(checkin.values()) for checkin in populate(self.api)}
        self.pois = {f"p{number}": BLANK | place(number) for number in range(PLACES)}
        self.dismissed = set()

    def teardown(self):
        self.open.close()

    def visited(self, user):
        return {poi for who, poi, _ in self.checkins if who == user}

    def visitors(self):
        return Counter(poi for _, poi in {checkin[:2] for checkin in self.checkins})

    def active(self):
        return {id for id, poi in self.pois.items() if not (poi["hidden"] or poi["deleted"])}

    def public(self):
        visitors, visits = self.visitors(), Counter(poi for _, poi, _ in self.checkins)

        def could_be_a_home(id):
            lived_in = visitors[id] <= 6 and visits[id] - visitors[id] >= max(3, visitors[id])
            return lived_in or (self.pois[id]["provisional"] and visitors[id] < 3)

        return {
            id
            for id in self.active()
            if not (poi := self.pois[id])["private"]
            and poi["category"] != "HOME"
            and (poi["category"] or poi["private"] is False or not could_be_a_home(id))
        }

    def eligible(self, user, filters):
        own = self.visited(user) & self.active()
        allowed = self.public() | own if filters["include_visited"] else self.public() - own
        allowed -= {poi for who, poi in self.dismissed if who == user}
        return {id for id in allowed if passes(id, self.pois[id], filters)}

    def check(self, page, eligible, k, nameable):
        assert len(set(ids(page))) == len(ids(page)) == min(k, len(eligible))
        assert set(ids(page)) <= eligible
        assert (page["next_cursor"] is not None) == (len(eligible) > k)
        assert {item["reason"]["poi_id"] for item in page["items"]} <= {None, *nameable}

    def exists(self, poi):
        return poi in self.pois and not self.pois[poi]["deleted"]

    @rule(people=st.lists(USERS, min_size=1, max_size=4), poi=POIS, second=st.integers(0, 1))
    def check_in(self, people, poi, second):
        sent = {"poi_id": poi, "timestamp": START + second} | HERE
        receipt = post(self.api, "/checkins", [sent | {"user_id": user} for user in people], 201)
        new = {(user, poi, START + second) for user in people} - self.checkins
        assert receipt["stored"] == len(new)
        self.checkins |= new
        self.pois.setdefault(poi, BLANK | HERE | {"provisional": True})

    @rule(user=USERS)
    def delete_newest_checkin(self, user):
        for row in history(self.api, user, limit=1):
            self.api.delete(path("users", user, "checkins", row["checkin_id"]))
            own = [c for c in self.checkins if c[:2] == (user, row["poi_id"])]
            self.checkins.remove(max(own))

    @rule(poi=POIS, fields=EDITS)
    def put(self, poi, fields):
        response = self.api.put(path("pois", poi), json=fields | HERE)
        assert response.status_code == (200 if self.exists(poi) else 201)
        old = self.pois.get(poi, BLANK)
        home = {"category": "HOME"} if old["category"] == "HOME" else {}
        given = {name: value for name, value in fields.items() if value is not None}
        held = old["provisional"] and "category" not in given
        self.pois[poi] = (
            BLANK
            | {"private": old["private"], "hidden": old["hidden"], "provisional": held}
            | home
            | given
            | HERE
        )

    @rule(poi=POIS, fields=EDITS)
    def patch(self, poi, fields):
        assert self.api.patch(path("pois", poi), json=fields).is_success == self.exists(poi)
        if self.exists(poi):
            was_home = self.pois[poi]["category"] == "HOME"
            self.pois[poi] |= fields | ({"provisional": False} if fields.get("category") else {})
            if was_home and fields.get("private") is None and not self.pois[poi]["category"]:
                self.pois[poi]["private"] = True

    @rule(poi=POIS)
    def delete_poi(self, poi):
        assert self.api.delete(path("pois", poi)).is_success == self.exists(poi)
        self.pois.get(poi, {})["deleted"] = True

    @rule(user=USERS, poi=POIS, undo=st.booleans())
    def dismiss(self, user, poi, undo):
        if undo:
            self.api.delete(path("users", user, "dismissals", poi))
            self.dismissed.discard((user, poi))
        elif poi in self.pois:
            post(self.api, path("users", user, "feedback"), {"poi_id": poi, "kind": "dismiss"}, 201)
            self.dismissed.add((user, poi))

    @rule(user=USERS, heir=USERS)
    def merge_or_erase(self, user, heir):
        if heir == user:
            assert self.api.delete(path("users", user)).status_code == 204
        else:
            post(self.api, path("users", heir, "merge"), {"from_user_id": user})
        for rows in (self.checkins, self.dismissed):
            rows |= {(heir, *rest) for who, *rest in rows if who == user}
            rows -= {row for row in rows if row[0] == user}

    @rule(user=USERS, poi=POIS, filters=FILTERS, replica=st.integers(0, 1))
    def ask(self, user, poi, filters, replica):
        api, sent, k = self.replicas[replica], filters | HERE, filters["k"]
        eligible, own = self.eligible(user, filters), self.visited(user) & self.active()
        for route in ("recommendations", "next"):
            self.check(get(api, path("users", user, route), **sent), eligible, k, own)
        assert set(ids(get(api, path("users", user, "tour"), **without(sent, "k")))) <= eligible
        ranked = post(api, path("users", user, "rank"), sent | {"poi_ids": [poi, "p0"]})
        self.check(ranked, eligible & {poi, "p0"}, k, own)

        similar = api.get(path("pois", poi, "similar"), params=sent | {"user_id": user})
        assert similar.is_success == (poi in self.public() | own)
        if similar.is_success:
            self.check(similar.json(), eligible - {poi}, k, {poi})

        for_anyone = self.eligible(None, filters)
        assert (
            set(ids(get(api, "/pois", **without(sent, "k", "include_visited", "include_unlisted"))))
            == for_anyone
        )
        anonymous = post(api, "/recommendations", sent | {"visited": [poi]})
        left_out = set() if filters["include_visited"] else {poi}
        self.check(anonymous, for_anyone - left_out, k, {poi} & self.public())

    @invariant()
    def a_repeated_request_is_never_stale(self):
        filters = {"include_visited": True, "include_unlisted": True, "k": 100}
        for user in ("u0", "new"):
            page = get(self.replicas[1], path("users", user, "recommendations"), **filters)
            self.check(page, self.eligible(user, filters), 100, self.visited(user) & self.active())

    @invariant()
    def counts_are_exact(self):
        with self.database.read() as connection:
            stored = dict(connection.execute(select(pois.c.poi_id, pois.c.visitors)).all())
            visits = dict(connection.execute(select(pois.c.poi_id, pois.c.checkins)).all())
        assert Counter(stored) == self.visitors()
        assert Counter(visits) == Counter(poi for _, poi, _ in self.checkins)


def test_who_sees_what(settings, database, open_client, either_way):
    run_state_machine_as_test(
        lambda: Town(database, lambda: open_client(settings)),
        settings=hypothesis_settings(
            max_examples=4,
            stateful_step_count=60,
            derandomize=True,
            deadline=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        ),
    )
