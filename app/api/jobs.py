"""Answer long work with a job, and hold the reply for as long as the client asks."""

import asyncio
import hashlib
import secrets
import time
from datetime import UTC, datetime
from typing import Annotated, Any, Generic, Literal, TypeVar

from fastapi import Depends, Header, Query, Request, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from app.api.problems import Problem
from app.api.state import service_of
from app.core.types import Schema
from app.services.work import Task
from app.store import Store
from app.store.jobs import OPEN_STATES

Result = TypeVar("Result")

WaitSeconds = Annotated[
    float, Field(ge=0, le=3600, description="Hold the reply until the job ends, for at most these seconds.")
]
Wait = Annotated[WaitSeconds, Query(examples=[60])]


class Job(Schema, Generic[Result]):
    id: str
    task: str
    state: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    progress: float
    """From 0 to 1."""
    result: Result | None
    error: Problem | None
    created_at: datetime

    @classmethod
    def of(cls, row: Any) -> "Job[Result]":
        return cls(
            id=row.id,
            task=row.task,
            state=row.state,
            progress=round(row.progress, 3),
            result=row.result,
            error=Problem.of(**row.error) if row.error else None,
            created_at=datetime.fromtimestamp(row.created_epoch_s, UTC),
        )


def job_route(result: type[Schema]) -> dict[str, Any]:
    """The arguments of `router.post` for a call that starts a job."""
    model = Job[result]  # type: ignore[valid-type]
    ended = {200: {"model": model, "description": "The job has ended within `wait`; see its `state`."}}
    return {"status_code": 202, "response_model": model, "responses": ended}


async def await_job(store: Store, id: str, wait_s: float) -> Job[Any]:
    began_s = time.monotonic()
    while True:
        row = await run_in_threadpool(store.jobs.get, id)
        waited_s = time.monotonic() - began_s
        if row.state not in OPEN_STATES or waited_s >= wait_s:
            return Job[Any].of(row)
        await asyncio.sleep(min(0.01 + waited_s / 50, 0.5, wait_s - waited_s))


class JobStarter:
    def __init__(
        self,
        request: Request,
        response: Response,
        idempotency_key: Annotated[
            str | None, Header(max_length=200, description="A retry with the same key gets the same job.")
        ] = None,
    ) -> None:
        self._service = service_of(request)
        self._response = response
        keyed = idempotency_key and hashlib.sha256(idempotency_key.encode()).hexdigest()[:24]
        self.job_id = keyed or secrets.token_hex(12)

    async def __call__(self, task: Task, request: Schema, wait_s: float) -> dict[str, Any]:
        await run_in_threadpool(self._service.queue.submit, self.job_id, task, request)
        job = await await_job(self._service.store, self.job_id, wait_s)
        self._response.status_code = 202 if job.state in OPEN_STATES else 200
        self._response.headers["Location"] = f"/v1/jobs/{job.id}"
        return job.model_dump()


StartJob = Annotated[JobStarter, Depends()]
