"""One router a resource, in the order that `/docs` shows them."""

from app.api.routes import datasets, encounters, extractions, flows, health, jobs, scores, weather

ROUTERS = [
    datasets.router,
    extractions.router,
    flows.router,
    scores.router,
    encounters.router,
    weather.router,
    jobs.router,
    health.router,
]
