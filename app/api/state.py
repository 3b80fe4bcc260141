"""What an API process holds, and how it gets ready to serve."""

import asyncio
import threading
import time
from itertools import count
from typing import Annotated

import anyio
import structlog
from fastapi import Depends, Request

from app.core.errors import UnavailableError
from app.core.types import Schema
from app.jobs.queue import JobQueue
from app.services import warm_up
from app.services.demo import create_demo
from app.settings import Settings
from app.store import Store
from app.store.jobs import OPEN_STATES
from app.store.outages import outlast_outages

_START_PATIENCE_S = 300
_log = structlog.get_logger()


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = Store(settings)
        self.queue = JobQueue(self.store, settings.max_queued_jobs)
        self.open_streams = 0
        # Few threads, however many clients: each one competes with the event loop for the GIL.
        self.encoders = anyio.CapacityLimiter(2)
        self.uploads = anyio.Semaphore(2)
        self.started = False

    def start(self) -> None:
        threading.Thread(target=self._start, name="start-up", daemon=True).start()

    async def wait_until_started(self) -> None:
        """Hold an early request, so that the first curl after the first start just works."""
        deadline_s = time.monotonic() + _START_PATIENCE_S
        while not self.started:
            if time.monotonic() > deadline_s:
                raise UnavailableError("The service is still starting. Check that a worker is running.")
            await asyncio.sleep(0.05)

    def _start(self) -> None:
        began_s = time.monotonic()
        demo = outlast_outages(self._request_demo) if self.settings.demo else None
        warm_up.run(warm_up.BEFORE_READY, self.store)
        while demo and outlast_outages(lambda: self.store.jobs.get(demo)).state in OPEN_STATES:
            time.sleep(0.05)
        self.started = True
        _log.info("ready", after_s=round(time.monotonic() - began_s, 2))
        warm_up.run(warm_up.AFTER_READY, self.store)

    def _request_demo(self) -> str:
        """The demo's job has a fixed id, so that it succeeds once in a store's life, whoever asks."""
        ids = (f"demo-{attempt}" for attempt in count(1))
        id = next(id for id in ids if not (job := self.store.jobs.find(id)) or job.state != "failed")
        self.queue.offer(create_demo, {id: Schema()})
        return id


def service_of(request: Request) -> Service:
    return request.app.state.service


async def _store(request: Request) -> Store:
    return service_of(request).store


StoreDep = Annotated[Store, Depends(_store)]
