"""The columns of SQL that make a place as the recommender and training know it."""

from app.database.tables import pois
from recommender.places import Place

# The fields of `Place`, in order.
PLACE = [
    (pois.c.hidden | pois.c.deleted).label("inactive") if field == "hidden" else pois.c[field]
    for field in Place._fields
]
