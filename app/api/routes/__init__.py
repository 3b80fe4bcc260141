"""One router a resource, in the order that `/docs` shows them."""

from app.api.routes import health, jobs

ROUTERS = [
    jobs.router,
    health.router,
]
