"""The routes for users' data, with the busiest first because they are matched in order."""

from fastapi.routing import APIRoute

from app.checkins.routes import router as checkins
from app.feedback.routes import router as feedback
from app.lists.routes import router as lists
from app.pois.routes import router as pois
from app.users.routes import router as users

routers = [lists, checkins, feedback, pois, users]

# A generated client then has `recommend`, not `recommend_users__user_id__recommendations_get`.
for router in routers:
    for route in router.routes:
        if isinstance(route, APIRoute):
            route.operation_id = route.name
