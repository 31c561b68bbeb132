"""Each way to ask for a list: its parameters, and the call to the recommender that they mean."""

from dataclasses import replace
from datetime import UTC, datetime
from time import time
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import ConfigDict, Field, ValidatorFunctionWrapHandler, WrapValidator

from wherenext.app.fields import TIME_FORMATS, Flag, Id, Latitude, Longitude, Number, Time
from wherenext.app.pois.filters import MAX_IDS, Filters, Ids
from wherenext.app.pois.replica import CatalogueReplica
from wherenext.app.problem import Problem
from wherenext.app.recommendations.response import read_cursor
from wherenext.recommender.recommender import Recommender
from wherenext.recommender.types import History, Query, Ranking

MAX_K = 500
MAX_STOPS = 20
Count = Annotated[int, Field(strict=True, ge=1, le=MAX_K, description="How many places.")]
# A history that ended longer ago than this is an archive, to which the clock means nothing.
_LIVE_SECONDS = 30 * 86400


class Context(NamedTuple):
    recommender: Recommender
    replica: CatalogueReplica
    history: History
    diversity: float  # the operator's default
    poi_id: str | None  # from the path


def _now_or_time(value: object, read_time: ValidatorFunctionWrapHandler) -> object:
    return "now" if isinstance(value, str) and value.lower() == "now" else read_time(value)


# Opening hours are read a few days past it, which the calendar must have room for.
_Foreseeable = Annotated[Time, Field(lt=datetime(9999, 1, 1, tzinfo=UTC))]
TimeOrNow = Annotated[_Foreseeable, WrapValidator(_now_or_time, json_schema_input_type=str | float)]


class ListParams(Filters):
    at: TimeOrNow | None = Field(
        None,
        description=f"The time that the list is for: `now`, {TIME_FORMATS} With a position,"
        " it is now unless given. With neither, the list is for no particular hour.",
    )
    include_visited: Flag = Field(False, description="Also list places already visited.")
    include_closed: Flag = Field(False, description="Also list places that are closed `at`.")
    include_unlisted: Flag = Field(
        False, description="Also list errands, and dead or nameless places. Never private ones."
    )
    max_per_chain: int = Field(
        1, strict=True, ge=0, le=10, description="In any ten results in a row. 0 is no limit."
    )
    strategy: Literal["personalized", "popular"] = Field(
        "personalized", description="`popular` ignores the user's taste, as a control."
    )

    @property
    def time_dependent(self) -> bool:
        """Whether the same request may get another list a minute later."""
        return self.at == "now" or (self.at is None and self.lat is not None)

    def list_time(self, history: History) -> float | None:
        if isinstance(self.at, datetime):
            return self.at.timestamp()
        return time() if self.time_dependent else None

    def query(self, context: Context, **rest: Any) -> Query:
        return self.to_query(
            context.replica,
            at=self.list_time(context.history),
            include_visited=self.include_visited,
            include_closed=self.include_closed,
            include_unlisted=self.include_unlisted,
            max_per_chain=self.max_per_chain,
            personalized=self.strategy != "popular",
            **rest,
        )

    def rank(self, context: Context, query: Query) -> Ranking:
        return context.recommender.recommend(context.history, query)


class RecommendParams(ListParams):
    k: Count = 10
    diversity: Number | None = Field(
        None, ge=0, le=1, description="From 0 to 1: how hard to avoid repeating a category."
    )
    cursor: str | None = Field(None, description="The `next_cursor` of the page before.")

    def query(self, context: Context, **rest: Any) -> Query:
        return super().query(
            context,
            k=self.k,
            diversity=context.diversity if self.diversity is None else self.diversity,
            shown=read_cursor(self.cursor, len(context.replica.records)),
            **rest,
        )


class NextParams(RecommendParams):
    include_visited: Flag = Field(True, description="False leaves out revisits.")

    @property
    def time_dependent(self) -> bool:
        return not isinstance(self.at, datetime)

    def list_time(self, history: History) -> float | None:
        is_live = len(history) and time() - history.times[-1] < _LIVE_SECONDS
        return super().list_time(history) if self.at or is_live else None

    def rank(self, context: Context, query: Query) -> Ranking:
        return context.recommender.next(context.history, query)


class SimilarParams(RecommendParams):
    user_id: Id | None = Field(
        None, description="Who is asking. Leaves out what they visited or dismissed."
    )

    def rank(self, context: Context, query: Query) -> Ranking:
        replica, history = context.replica, context.history
        key = replica.keys.get(context.poi_id or "")
        # One answer for all cases, or it would tell a stranger that a private place exists.
        if key is None or not (
            replica.catalogue.public[key]
            or (replica.catalogue.active[key] and key in history.visited)
        ):
            raise Problem(
                "There is no public place with this id. A private or held-back place needs the"
                " user_id of someone who has visited it.",
                status=404,
                field="poi_id",
            )
        return context.recommender.similar(key, history, query)


class TourParams(ListParams):
    lat: Latitude = Field(description="With `lon`: where the walk starts.")
    lon: Longitude
    stops: int = Field(4, ge=1, le=MAX_STOPS, description="Fewer come only where no more fit.")
    max_km: Number = Field(3, gt=0, le=100, description="The whole walk, in straight lines.")

    def rank(self, context: Context, query: Query) -> Ranking:
        return context.recommender.tour(context.history, replace(query, k=self.stops), self.max_km)


class AnonymousParams(RecommendParams):
    model_config = ConfigDict(json_schema_extra={"examples": [{"visited": ["p3"], "k": 5}]})

    visited: Ids = Field((), description="Oldest first. Only public places count.")
    poi_ids: list[Id] | None = Field(None, max_length=MAX_IDS, description="Rank only these.")

    def query(self, context: Context, **rest: Any) -> Query:
        candidates = None if self.poi_ids is None else context.replica.keys_of(self.poi_ids)
        return super().query(context, candidates=candidates)

    def rank(self, context: Context, query: Query) -> Ranking:
        # Even unnamed, a private place would give its position away by what is listed near it.
        public = context.replica.catalogue.public
        visited = [key for key in context.replica.keys_of(self.visited) if public[key]]
        return context.recommender.recommend(History.of(visited, verified=False), query)


class RankParams(RecommendParams):
    model_config = ConfigDict(json_schema_extra={"examples": [{"poi_ids": ["p3", "p17"]}]})

    poi_ids: list[Id] = Field(max_length=MAX_IDS, description="The places to put in order.")
    k: Count = MAX_K
    include_visited: Flag = Field(True, description="False leaves out places already visited.")

    def query(self, context: Context, **rest: Any) -> Query:
        return super().query(context, candidates=context.replica.keys_of(self.poi_ids))


class BatchParams(RecommendParams):
    model_config = ConfigDict(json_schema_extra={"examples": [{"user_ids": ["u1", "u2"], "k": 5}]})

    user_ids: list[Id] = Field(max_length=1000)
    k: Count = Field(10, le=100)
