"""One router a resource, in the order that `/docs` shows them."""

from app.api.routes import flows, health, jobs, weather

ROUTERS = [
    flows.router,
    weather.router,
    jobs.router,
    health.router,
]
