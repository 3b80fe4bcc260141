"""One router a resource, in the order that `/docs` shows them."""

from app.api.routes import datasets, extractions, flows, health, jobs, weather

ROUTERS = [
    datasets.router,
    extractions.router,
    flows.router,
    weather.router,
    jobs.router,
    health.router,
]
