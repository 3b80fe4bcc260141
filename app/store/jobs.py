"""The state of every job. The job engine only delivers their ids to workers."""

import time
from collections.abc import Sequence

import sqlalchemy as sa

from app.core.errors import NotFoundError
from app.core.types import Json
from app.store.database import Database
from app.store.tables import jobs

OPEN_STATES = ("queued", "running")
_IS_OPEN = jobs.c.state.in_(OPEN_STATES)
_IS_WHOLE = jobs.c.parent_id.is_(None)  # and not a part of another job


class Jobs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(
        self, connection: sa.Connection, id: str, task: str, request: Json, parent_id: str | None
    ) -> bool:
        """Add a queued job in the caller's transaction. False if the id is taken."""
        fresh = {"state": "queued", "progress": 0.0, "attempts": 0, "created_epoch_s": time.time()}
        insert = self._database.upsert(jobs).values(
            id=id, task=task, request=request, parent_id=parent_id, **fresh
        )
        return connection.scalar(insert.on_conflict_do_nothing().returning(jobs.c.id)) is not None

    def find(self, id: str) -> sa.Row | None:
        return self._database.row(jobs.select().where(jobs.c.id == id))

    def get(self, id: str) -> sa.Row:
        if job := self.find(id):
            return job
        raise NotFoundError(f"There is no job with the id {id!r}. GET /v1/jobs lists them.")

    def page(self, limit: int, offset: int) -> tuple[list[sa.Row], int]:
        newest_first = jobs.select().where(_IS_WHOLE).order_by(jobs.c.created_epoch_s.desc(), jobs.c.id)
        return self._database.page(newest_first, limit, offset)

    def count(self, *states: str) -> int:
        return self._database.count(sa.select(jobs.c.id).where(_IS_WHOLE, jobs.c.state.in_(states)))

    def start(self, id: str) -> bool:
        return self._update(id, _IS_OPEN, state="running", attempts=jobs.c.attempts + 1)

    def report(self, id: str, share: float) -> bool:
        """Record progress, which never falls. False once the job has ended."""
        share = min(share, 0.99)  # 1 is kept for a job that has stored its result
        progress = sa.case((jobs.c.progress < share, share), else_=jobs.c.progress)
        return self._update(id, jobs.c.state == "running", progress=progress)

    def succeed(self, id: str, result: Json) -> None:
        self._update(id, _IS_OPEN, state="succeeded", progress=1.0, result=result)

    def fail(self, id: str, code: str, detail: str) -> None:
        self._update(id, _IS_OPEN, state="failed", error={"code": code, "detail": detail})

    def cancel(self, id: str) -> None:
        """Cancel a job, unless it has ended or has stored its result."""
        self._update(id, _IS_OPEN & (jobs.c.progress < 1), state="cancelled")

    def withdraw(self, id: str) -> bool:
        """Cancel a job only if no worker has started it."""
        return self._update(id, jobs.c.state == "queued", state="cancelled")

    def release(self, ids: Sequence[str]) -> None:
        """Put running jobs back, without holding the attempt against them."""
        for id in ids:
            self._update(id, jobs.c.state == "running", state="queued", attempts=jobs.c.attempts - 1)

    def drop_parts(self, parent_id: str) -> list[str]:
        """Forget a job's parts, and return their ids."""
        with self._database.engine.begin() as connection:
            return list(
                connection.scalars(jobs.delete().where(jobs.c.parent_id == parent_id).returning(jobs.c.id))
            )

    def _update(self, id: str, condition: sa.ColumnElement[bool], **values: object) -> bool:
        return self._database.change(jobs.update().where(jobs.c.id == id, condition).values(**values)) > 0
