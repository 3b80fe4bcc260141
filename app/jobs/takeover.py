"""See that every open job is in the queue or in the hands of a living worker."""

import time
from collections.abc import Callable, Container, Hashable

from app.jobs.queue import JobQueue
from app.store.database import Database
from app.store.tables import workers

BEAT_EVERY_S = 2.0
SILENT_FOR_S = 20.0


class Pulse:
    """Each worker counts beats in a row of its own, and watches the others' by its own clock."""

    def __init__(self, database: Database, worker_id: str, recover: Callable[[list[str]], object]) -> None:
        self._database = database
        self._worker_id = worker_id
        self._recover = recover
        self._first_seen_s: dict[Hashable, float] = {}

    def beat(self) -> None:
        insert = self._database.upsert(workers).values(id=self._worker_id, beats=0)
        self._database.change(
            insert.on_conflict_do_update(index_elements=["id"], set_={"beats": workers.c.beats + 1})
        )

    def leave(self) -> None:
        """Tell the others not to wait out the silence."""
        self._database.change(workers.delete().where(workers.c.id == self._worker_id))

    def look(self, queue: JobQueue, in_hand: Container[str]) -> None:
        """Beat, and put back the jobs of workers that have gone, and those that the engine has dropped."""
        # Forgotten until this look ends: silence while the database is down proves nothing.
        earlier_s, self._first_seen_s = self._first_seen_s, {}
        now_s, seen_s = time.monotonic(), {}

        def has_lasted(sign: Hashable) -> bool:
            seen_s[sign] = earlier_s.get(sign, now_s)
            return now_s - seen_s[sign] > SILENT_FOR_S

        self.beat()
        claims = queue.claims()  # before the workers are read, since a worker beats before it claims
        living = set()
        for id, beats in self._database.rows(workers.select()):
            if has_lasted((id, beats)):
                self._database.change(workers.delete().where(workers.c.id == id, workers.c.beats == beats))
            else:
                living.add(id)
        if gone := set(claims.values()) - living:
            self._recover(sorted(gone))
        mine = (id for id, worker_id in claims.items() if worker_id == self._worker_id)
        queue.revoke([id for id in mine if id not in in_hand and has_lasted(id)])
        queue.mend()
        self._first_seen_s = seen_s
