"""One router a resource, in the order that `/docs` shows them."""

from app.api.routes import (
    batch,
    datasets,
    encounters,
    estimates,
    estimators,
    extractions,
    flows,
    health,
    jobs,
    maps,
    page,
    scores,
    trajectories,
    weather,
)

ROUTERS = [
    datasets.router,
    extractions.router,
    flows.router,
    scores.router,
    encounters.router,
    trajectories.router,
    weather.router,
    estimates.router,
    batch.router,
    estimators.router,
    maps.router,
    jobs.router,
    health.router,
    page.router,
]
