"""Fit flows, and stream synthetic flights from them."""

import secrets
from functools import partial
from typing import Annotated

from fastapi import Body, Path, Query, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from app.api.catalogue import add_version_routes
from app.api.jobs import StartJob, Wait, job_route
from app.api.routing import make_router
from app.api.state import StoreDep
from app.api.streaming import Stream
from app.core.types import Json
from app.flows.model import FlowModel
from app.flows.random import MAX_SEED
from app.flows.settings import FitSettings
from app.formats.writing import WRITERS, OutputOptions, write
from app.services import flows
from app.services.catalogue import Name, VersionChoice

router = make_router("/flows", "Flows")


class FitRequest(FitSettings):
    dataset: Name
    """The id of the real flights to learn from."""


class SampleQuery(OutputOptions):
    n: int = Field(100, ge=1, le=10**9)
    """How many flights."""
    seed: int | None = Field(None, ge=0, le=MAX_SEED)
    """By default a fresh one, which the `Flightloom-Seed` header gives back."""
    offset: int = Field(0, ge=0, le=10**12)
    """The index of the first flight, to resume or shard a stream."""
    version: VersionChoice = "latest"
    """The `Flightloom-Version` header gives back its number."""


@router.get(
    "/{name}/samples",
    response_class=Response,
    responses={200: {"content": {writer.media_type: {} for writer in WRITERS.values()}}},
    summary="Stream synthetic flights",
)
def sample(
    store: StoreDep, name: Annotated[Name, Path(examples=["demo"])], query: Annotated[SampleQuery, Query()]
) -> Response:
    """Flight *i* depends only on the version, the seed and *i*, which is its id."""
    model, record = flows.load_flow(store, name, query.version)
    seed = secrets.randbits(48) if query.seed is None else query.seed
    output = write(flows.sample_batches(partial(model.sample, seed), query.offset, query.n), query, seed)
    headers = {"Flightloom-Version": str(record.version), "Flightloom-Seed": str(seed)}
    if query.n == 1:  # as a simulator asks: one piece is quicker than a stream
        return Response(b"".join(output.chunks), headers=headers, media_type=output.media_type)
    return Stream(output.chunks, output.media_type, headers)


@router.post("/{name}/versions", **job_route(flows.FlowInfo), summary="Fit a new version")
async def fit(
    store: StoreDep,
    start: StartJob,
    name: Annotated[Name, Path(examples=["my-flow"])],
    body: Annotated[FitRequest, Body(examples=[{"dataset": "demo-go-arounds"}])],
    wait: Wait = 0,
) -> Json:
    """Learn a flow from a dataset, and score it on held-out flights. Only `dataset` is required."""
    await run_in_threadpool(store.datasets.get, body.dataset)
    settings = FitSettings(**body.model_dump(exclude={"dataset"}))
    return await start(flows.fit, flows.FitJob(name=name, dataset=body.dataset, settings=settings), wait)


add_version_routes(router, lambda store: store.flows, flows.FlowInfo, FlowModel.from_artefact, example="demo")
