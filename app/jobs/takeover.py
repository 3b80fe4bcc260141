"""Notice that a worker has gone, so that its jobs run elsewhere."""

import time
from collections.abc import Callable

from app.store.database import Database
from app.store.tables import workers

BEAT_EVERY_S = 2.0
SILENT_FOR_S = 20.0
_LEFT = -1


class Pulse:
    """Each worker counts beats in a row of its own, and watches the others' by its own clock."""

    def __init__(self, database: Database, worker_id: str, recover: Callable[[list[str]], object]) -> None:
        self._database = database
        self._worker_id = worker_id
        self._recover = recover
        self._first_seen_s: dict[tuple[str, int], float] = {}

    def beat(self) -> None:
        insert = self._database.upsert(workers).values(id=self._worker_id, beats=0)
        self._database.change(
            insert.on_conflict_do_update(index_elements=["id"], set_={"beats": workers.c.beats + 1})
        )

    def leave(self) -> None:
        """Tell the others not to wait out the silence."""
        self._database.change(workers.update().where(workers.c.id == self._worker_id).values(beats=_LEFT))

    def take_over_from_the_silent(self) -> None:
        now_s = time.monotonic()
        # Forgotten until the query returns: silence while the database is down proves nothing.
        seen_s, self._first_seen_s = self._first_seen_s, {}
        self.beat()
        others = self._database.rows(workers.select().where(workers.c.id != self._worker_id))
        self._first_seen_s = {(id, beats): seen_s.get((id, beats), now_s) for id, beats in others}
        for (id, beats), since_s in self._first_seen_s.items():
            if beats == _LEFT or now_s - since_s > SILENT_FOR_S:
                self._recover([id])
                self._database.change(workers.delete().where(workers.c.id == id, workers.c.beats == beats))
