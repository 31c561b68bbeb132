"""The routes of the catalogue."""

from collections import Counter
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
import orjson
from fastapi import APIRouter, Body, Request, Response

from wherenext.app.api.openapi import or_geojson
from wherenext.app.api.routing import list_headers, openapi_parameters, parse_query, wants_geojson
from wherenext.app.api.state import state_of
from wherenext.app.fields import TextId, one_or_many
from wherenext.app.pois.merge import merge_pois
from wherenext.app.pois.replica import CatalogueReplica
from wherenext.app.pois.schemas import (
    Categories,
    FoundPoi,
    NewPoi,
    Poi,
    PoiFields,
    PoiMerge,
    PoiPage,
    PoiPatch,
    Upserted,
)
from wherenext.app.pois.search import Scope, Search, count_categories, page_of_pois
from wherenext.app.pois.store import edit_poi, no_such_poi, put_pois, remove_poi
from wherenext.app.problem import Problem

router = APIRouter(tags=["Catalogue"])


@router.get(
    "/pois",
    response_model=PoiPage,
    responses={200: or_geojson(FoundPoi)},
    openapi_extra=openapi_parameters(Search),
)
async def search_pois(request: Request) -> Response:
    """Public places by name, category and area: nearest first given a position, or oldest."""
    search, geojson = parse_query(Search, request.scope["query_string"]), wants_geojson(request)
    replica = await _replica(request)
    dead = state_of(request).recommendations.recommender.dead
    page = await replica.scan(lambda: page_of_pois(replica, search, geojson, dead))
    return Response(orjson.dumps(page), headers=list_headers(geojson))


@router.post("/pois")
async def upsert_pois(
    request: Request, body: Annotated[NewPoi | list[NewPoi], Body(), one_or_many(NewPoi)]
) -> Upserted:
    """Does a PUT for each place, all or nothing."""
    sent = body if isinstance(body, list) else [body]
    places = {place.poi_id: place for place in sent}
    if len(places) < len(sent):
        [(poi_id, _)] = Counter(place.poi_id for place in sent).most_common(1)
        raise Problem(f"The place {poi_id!r} is in the list twice.", field="poi_id")
    return await _put(request, places)


@router.get("/pois/{poi_id}", response_model=Poi)
async def get_poi(request: Request, poi_id: TextId) -> dict[str, Any]:
    """The record of any place, private or hidden too. Check `visibility` before you show it."""
    return await _as_stored(request, poi_id)


@router.put(
    "/pois/{poi_id}", response_model=Poi, responses={201: {"model": Poi, "description": "Created"}}
)
async def put_poi(
    request: Request, response: Response, poi_id: TextId, body: PoiFields
) -> dict[str, Any]:
    """Creates or replaces a place, or brings a deleted one back."""
    if body.poi_id not in (None, poi_id):
        raise Problem("The poi_id in the body differs from the path's.", field="poi_id")
    done = await _put(request, {poi_id: body})
    if done.created:
        response.status_code = 201
    return await _as_stored(request, poi_id)


@router.patch("/pois/{poi_id}", response_model=Poi)
async def patch_poi(request: Request, poi_id: TextId, body: PoiPatch) -> dict[str, Any]:
    """Edits, hides or shows a place."""
    state = state_of(request)
    await state.writer.edit(lambda change: edit_poi(change, poi_id, body, state.policy))
    return await _as_stored(request, poi_id)


@router.delete("/pois/{poi_id}", status_code=204)
async def delete_poi(request: Request, poi_id: TextId) -> None:
    """Takes a place out of the catalogue and every list. Its check-ins stay in histories."""
    await state_of(request).writer.edit(lambda change: remove_poi(change, poi_id))


@router.post("/pois/{poi_id}/merge", response_model=Poi)
async def merge_poi(request: Request, poi_id: TextId, body: PoiMerge) -> dict[str, Any]:
    """Joins a duplicate, its check-ins and its feedback to this place. Its id keeps working."""
    state = state_of(request)
    await state.writer.edit(
        lambda change: merge_pois(change, body.from_poi_id, poi_id, state.policy)
    )
    return await _as_stored(request, poi_id)


@router.get("/categories", openapi_extra=openapi_parameters(Scope))
async def list_categories(request: Request) -> Categories:
    """The categories of public places, largest first, and how each is understood."""
    scope = parse_query(Scope, request.scope["query_string"])
    replica = await _replica(request)
    return await replica.scan(lambda: count_categories(replica, scope))


async def _put(request: Request, places: Mapping[str, PoiFields]) -> Upserted:
    state = state_of(request)
    return await state.writer.edit(lambda change: put_pois(change, places, state.policy))


async def _replica(request: Request) -> CatalogueReplica:
    service = state_of(request).recommendations
    await service.sync()
    return service.replica


async def _as_stored(request: Request, poi_id: str) -> dict[str, Any]:
    replica = await _replica(request)
    key = replica.keys.get(poi_id)
    if key is None or replica.records.deleted[key]:
        raise no_such_poi(poi_id)
    return replica.describe(np.array([key]), state_of(request).recommendations.recommender.dead)[0]
