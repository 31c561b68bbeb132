"""The routes for users' data, with the busiest first because they are matched in order."""

from app.checkins.routes import router as checkins
from app.feedback.routes import router as feedback
from app.lists.routes import router as lists
from app.pois.routes import router as pois
from app.users.routes import router as users

routers = [lists, checkins, feedback, pois, users]
