"""The routes that answer with a ranked list of places."""

from typing import Any

from fastapi import APIRouter, Request, Response

from app.fields import TextId
from app.geojson import GEOJSON, or_geojson, wants_geojson
from app.http.metrics import count_answer
from app.lists.heads import NOBODY
from app.lists.lists import Asked, Outcome
from app.lists.questions import Anonymous, ManyUsers, Next, Question, Rank, Recommend, Similar, Tour
from app.lists.schemas import Item, PoiList, UserLists
from app.query_string import documented, parse_query, with_query
from app.service import Service, service_of

router = APIRouter(tags=["Lists"])
_LIST: dict[str, Any] = {
    "response_model": PoiList,
    "responses": {200: or_geojson(Item)},
}


@router.get("/users/{user_id}/recommendations", openapi_extra=documented(Recommend), **_LIST)
async def recommend(request: Request, user_id: TextId) -> Response:
    """Places that the user has not visited, best first. An unknown user gets popular ones."""
    return await _respond(request, parse_query(Recommend, request.scope["query_string"]), user_id)


@router.get("/users/{user_id}/next", openapi_extra=documented(Next), **_LIST)
async def predict_next(request: Request, user_id: TextId) -> Response:
    """Where the user goes next, revisits included."""
    return await _respond(request, parse_query(Next, request.scope["query_string"]), user_id)


@router.get("/users/{user_id}/tour", openapi_extra=documented(Tour), **_LIST)
async def plan_tour(request: Request, user_id: TextId) -> Response:
    """Varied stops for a walk from `lat` and `lon`, in walking order."""
    return await _respond(request, parse_query(Tour, request.scope["query_string"]), user_id)


@router.get("/pois/{poi_id}/similar", openapi_extra=documented(Similar), **_LIST)
async def find_similar(request: Request, poi_id: TextId) -> Response:
    """Places like this one."""
    question = parse_query(Similar, request.scope["query_string"])
    return await _respond(request, question, question.user_id or NOBODY, poi_id)


@router.post("/users/{user_id}/rank", **_LIST)
async def rank_places(request: Request, user_id: TextId, body: Rank) -> Response:
    """Puts your own list, such as search results, in this user's order."""
    return await _respond(request, with_query(body, request.scope["query_string"]), user_id)


@router.post("/recommendations", **_LIST)
async def recommend_anonymously(request: Request, body: Anonymous) -> Response:
    """For a visitor with no account. Stores no history."""
    return await _respond(request, with_query(body, request.scope["query_string"]), NOBODY)


@router.post("/recommendations/batch", response_model=UserLists)
async def recommend_for_many(request: Request, body: ManyUsers) -> Response:
    """One list for each user, in the order given."""
    body = with_query(body, request.scope["query_string"])
    service, results = service_of(request), []
    outcomes = await service.lists.answer_each(body, body.user_ids, wants_geojson(request))
    for number, (user_id, outcome) in enumerate(zip(body.user_ids, outcomes, strict=True)):
        request_id = f"{request.scope['state']['request_id']}-{number}"
        _record(request, service, request_id, outcome)
        results.append(outcome.answer.body(user_id=user_id, request_id=request_id))
    return Response(b'{"results":[%b]}' % b",".join(results), media_type="application/json")


async def _respond(
    request: Request, question: Question, user_id: str, poi_id: str | None = None
) -> Response:
    scope, service, geojson = request.scope, service_of(request), wants_geojson(request)
    query_string = scope["query_string"] if scope["method"] == "GET" else None
    outcome = await service.lists.answer(Asked(question, user_id, poi_id, geojson, query_string))
    request_id = scope["state"]["request_id"]
    _record(request, service, request_id, outcome)
    body = outcome.answer.body(request_id=request_id)
    return Response(body, media_type=GEOJSON if geojson else "application/json")


def _record(request: Request, service: Service, request_id: str, outcome: Outcome) -> None:
    count_answer(outcome.answer.strategy, outcome.cached)
    # The console's lists are an operator's look, which the user never saw.
    if "x-preview" not in request.headers:
        service.served.record(request_id, outcome.user_key, outcome.answer)
