"""One router a resource, in the order that `/docs` shows them."""

from app.api.routes import health, jobs, weather

ROUTERS = [
    weather.router,
    jobs.router,
    health.router,
]
