"""The routes of the catalogue."""

from collections import Counter
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
import orjson
from fastapi import APIRouter, Body, Request, Response

from app.fields import TextId, one_or_many
from app.geojson import GEOJSON, or_geojson, wants_geojson
from app.pois.directory import Directory
from app.pois.schemas import (
    Categories,
    FoundPoi,
    NewPoi,
    Poi,
    PoiFields,
    PoiPage,
    PoiPatch,
    Upserted,
)
from app.pois.search import Search, count_categories, page_of_places
from app.pois.store import delete_place, no_such_place, patch_place, put_places
from app.problem import Problem
from app.query_string import documented, parse_query
from app.service import service_of

router = APIRouter(tags=["Catalogue"])


@router.get(
    "/pois",
    response_model=PoiPage,
    responses={200: or_geojson(FoundPoi)},
    openapi_extra=documented(Search),
)
async def search_pois(request: Request) -> Response:
    """Public places by name, category and area: nearest first given a position, or oldest."""
    search, geojson = parse_query(Search, request.scope["query_string"]), wants_geojson(request)
    directory = await _directory(request)
    page = await directory.scan(lambda: page_of_places(directory, search, geojson))
    return Response(orjson.dumps(page), media_type=GEOJSON if geojson else "application/json")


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
    directory = await _directory(request)
    key = directory.keys.get(poi_id)
    if key is None or directory.cards.deleted[key]:
        raise no_such_place(poi_id)
    return _described(directory, poi_id)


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
    service = service_of(request)
    is_private = service.lists.directory.is_private
    await service.writer.edit(lambda change: patch_place(change, poi_id, body, is_private))
    return await _as_stored(request, poi_id)


@router.delete("/pois/{poi_id}", status_code=204)
async def delete_poi(request: Request, poi_id: TextId) -> None:
    """Takes a place out of the catalogue and every list. Its check-ins stay in histories."""
    await service_of(request).writer.edit(lambda change: delete_place(change, poi_id))


@router.get("/categories")
async def list_categories(request: Request) -> Categories:
    """The categories of public places, largest first."""
    directory = await _directory(request)
    return await directory.scan(lambda: count_categories(directory))


async def _put(request: Request, places: Mapping[str, PoiFields]) -> Upserted:
    service = service_of(request)
    is_private = service.lists.directory.is_private
    return await service.writer.edit(lambda change: put_places(change, places, is_private))


async def _directory(request: Request) -> Directory:
    lists = service_of(request).lists
    await lists.catch_up()
    return lists.directory


async def _as_stored(request: Request, poi_id: str) -> dict[str, Any]:
    return _described(await _directory(request), poi_id)


def _described(directory: Directory, poi_id: str) -> dict[str, Any]:
    return directory.describe(np.array([directory.keys[poi_id]]))[0]
