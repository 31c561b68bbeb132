"""The routes that answer with a ranked list of places."""

from typing import Any

from fastapi import APIRouter, Request, Response

from wherenext.app.api.metrics import count_response
from wherenext.app.api.openapi import or_geojson
from wherenext.app.api.routing import (
    list_headers,
    openapi_parameters,
    parse_query,
    wants_geojson,
    with_query,
)
from wherenext.app.api.state import AppState, state_of
from wherenext.app.database.clock import now
from wherenext.app.feedback.impressions import Impression
from wherenext.app.fields import TextId
from wherenext.app.recommendations.cache import ANONYMOUS
from wherenext.app.recommendations.params import (
    AnonymousParams,
    BatchParams,
    ListParams,
    NextParams,
    RankParams,
    RecommendParams,
    SimilarParams,
    TourParams,
)
from wherenext.app.recommendations.schemas import Item, PoiList, UserLists
from wherenext.app.recommendations.service import ListRequest, ListResult

router = APIRouter(tags=["Lists"])
_PREVIEW = {
    "name": "X-Preview",
    "in": "header",
    "description": "With any value: no user sees this list, so it leaves no impression.",
    "schema": {"type": "string"},
}


def _takes(params: type[ListParams] | None = None) -> dict[str, Any]:
    return {"parameters": [*(openapi_parameters(params)["parameters"] if params else ()), _PREVIEW]}


_LIST: dict[str, Any] = {
    "response_model": PoiList,
    "responses": {200: or_geojson(Item)},
}


@router.get("/users/{user_id}/recommendations", openapi_extra=_takes(RecommendParams), **_LIST)
async def recommend(request: Request, user_id: TextId) -> Response:
    """Places that the user has not visited, best first. An unknown user gets popular ones."""
    return await _respond(
        request, parse_query(RecommendParams, request.scope["query_string"]), user_id
    )


@router.get("/users/{user_id}/next", openapi_extra=_takes(NextParams), **_LIST)
async def predict_next(request: Request, user_id: TextId) -> Response:
    """Where the user goes next, revisits included."""
    return await _respond(request, parse_query(NextParams, request.scope["query_string"]), user_id)


@router.get("/users/{user_id}/tour", openapi_extra=_takes(TourParams), **_LIST)
async def plan_tour(request: Request, user_id: TextId) -> Response:
    """Varied stops for a walk from `lat` and `lon`, in walking order."""
    return await _respond(request, parse_query(TourParams, request.scope["query_string"]), user_id)


@router.get("/pois/{poi_id}/similar", openapi_extra=_takes(SimilarParams), **_LIST)
async def find_similar(request: Request, poi_id: TextId) -> Response:
    """Places like this one."""
    params = parse_query(SimilarParams, request.scope["query_string"])
    return await _respond(request, params, params.user_id or ANONYMOUS, poi_id)


@router.post("/users/{user_id}/rank", openapi_extra=_takes(), **_LIST)
async def rank_places(request: Request, user_id: TextId, body: RankParams) -> Response:
    """Puts your own list, such as search results, in this user's order."""
    return await _respond(request, with_query(body, request.scope["query_string"]), user_id)


@router.post("/recommendations", openapi_extra=_takes(), **_LIST)
async def recommend_anonymously(request: Request, body: AnonymousParams) -> Response:
    """For a visitor with no account. Stores no history."""
    return await _respond(request, with_query(body, request.scope["query_string"]), ANONYMOUS)


@router.post("/recommendations/batch", openapi_extra=_takes(), response_model=UserLists)
async def recommend_for_many(request: Request, body: BatchParams) -> Response:
    """One list for each user, in the order given."""
    body = with_query(body, request.scope["query_string"])
    state, bodies = state_of(request), []
    results = await state.recommendations.respond_to_each(
        body, body.user_ids, wants_geojson(request)
    )
    for number, (user_id, result) in enumerate(zip(body.user_ids, results, strict=True)):
        request_id = f"{request.scope['state']['request_id']}-{number}"
        _record(request, state, request_id, result)
        bodies.append(result.response.body(user_id=user_id, request_id=request_id))
    return Response(b'{"results":[%b]}' % b",".join(bodies), media_type="application/json")


async def _respond(
    request: Request, params: ListParams, user_id: str, poi_id: str | None = None
) -> Response:
    scope, state, geojson = request.scope, state_of(request), wants_geojson(request)
    query_string = scope["query_string"] if scope["method"] == "GET" else None
    result = await state.recommendations.respond(
        ListRequest(params, user_id, poi_id, geojson, query_string)
    )
    request_id = scope["state"]["request_id"]
    _record(request, state, request_id, result)
    body = result.response.body(request_id=request_id)
    return Response(body, headers=list_headers(geojson))


def _record(request: Request, state: AppState, request_id: str, result: ListResult) -> None:
    count_response(result.response.strategy, result.cached)
    # The console's lists are an operator's look, which the user never saw.
    if "x-preview" not in request.headers:
        response, user_key = result.response, result.user_key
        pois = None if user_key is None else response.pois
        state.impressions.add(
            Impression(request_id, now(), user_key, response.model_version, response.strategy, pois)
        )
