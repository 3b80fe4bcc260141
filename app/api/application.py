"""Assemble the FastAPI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from app.api.guard import Guard
from app.api.observability import Observe
from app.api.problems import answer_with_problems
from app.api.routes import ROUTERS
from app.api.state import Service
from app.core.types import Json
from app.settings import Settings

_DESCRIPTION = """
Learn air-traffic flows from real tracks, stream synthetic flights and score them; estimate cost index
and payload from a flight plan. A field's unit is in its name. The examples use the simulated demo.
"""


def create_app(settings: Settings) -> FastAPI:
    """The store must be migrated already."""

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        app.state.service = Service(settings)
        app.state.service.start()
        yield

    app = FastAPIOffline(
        title="Flightloom",
        version=version("flightloom"),
        description=_DESCRIPTION,
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None, "tryItOutEnabled": True},
        lifespan=lifespan,
    )
    for router in ROUTERS:
        app.include_router(router)
    answer_with_problems(app)
    app.add_middleware(Guard, settings=settings)
    app.add_middleware(Observe)
    if settings.api_key:
        _offer_key_entry(app)
    return app


def _offer_key_entry(app: FastAPI) -> None:
    describe = app.openapi

    def describe_with_key() -> Json:
        document = describe()
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        return document | {"security": [{"key": []}]}

    app.openapi = describe_with_key  # type: ignore[method-assign]
