"""A few made-up places and people, and short ways to call the API about them."""

from random import Random
from urllib.parse import quote

CATEGORIES = ["Café", "Park", "Museum", "Bar"]
START = 1_700_000_000
PLACES, PEOPLE = 24, 24


def path(*segments):
    return "".join("/" + quote(segment, safe="") for segment in segments)


def place(number, **fields):
    """Places lie in a row going north, 111 m apart."""
    return {
        "poi_id": f"p{number}",
        "name": f"Place {number}",
        "category": CATEGORIES[number % 4],
        "lat": 50 + number / 1000,
        "lon": 8.0,
    } | fields


def post(client, url, body, status=200):
    response = client.post(url, json=body)
    assert response.status_code == status, response.text
    return response.json()


def get(client, url, **params):
    response = client.get(url, params=params)
    assert response.status_code == 200, response.text
    return response.json()


def add_places(client, count):
    post(client, "/pois", [place(number) for number in range(count)])


def visit(client, user_id, *poi_ids):
    return post(client, "/checkins", [{"user_id": user_id, "poi_id": id} for id in poi_ids], 201)


def ids(page):
    return [item["poi_id"] for item in page["items"]]


def recommended(client, user_id, **params):
    return ids(get(client, path("users", user_id, "recommendations"), **params))


def history(client, user_id, **params):
    return get(client, path("users", user_id, "checkins"), **params)["items"]


def problem(response):
    """The status and the field at fault."""
    assert response.headers["content-type"] == "application/problem+json", response.text
    return response.status_code, response.json().get("field")


def without(params, *names):
    return {name: value for name, value in params.items() if name not in names}


def every_list(client, user_id, source, **filters):
    """Each route's answer, with room for every place."""
    user = path("users", user_id)
    many = filters | {"k": 100}
    start = {"lat": 50, "lon": 8, "stops": 20, "max_km": 100}
    all_places = [f"p{number}" for number in range(100)]
    batch = post(client, "/recommendations/batch", many | {"user_ids": [user_id]})
    return {
        "recommendations": get(client, f"{user}/recommendations", **many),
        "next": get(client, f"{user}/next", **many),
        "tour": get(client, f"{user}/tour", **start | filters),
        "rank": post(client, f"{user}/rank", many | {"poi_ids": all_places}),
        "similar": get(client, path("pois", source, "similar"), **many),
        "anonymous": post(client, "/recommendations", many | {"visited": [source]}),
        "batch": batch["results"][0],
        "catalogue": get(
            client, "/pois", **without(filters, "include_visited", "include_unlisted", "at")
        ),
    }


def populate(client):
    """Gives the same keys in any empty service, so one trained model fits them all."""
    add_places(client, PLACES)
    random = Random(0)
    checkins = [
        {
            "user_id": f"u{user}",
            "poi_id": f"p{(user + random.randrange(10)) % PLACES}",
            "timestamp": START + 3000 * hour,
        }
        for user in range(PEOPLE)
        for hour in range(8)
    ]
    post(client, "/checkins", checkins, 201)
    return checkins
