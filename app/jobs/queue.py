"""Put jobs on DBOS queues. A job's row and its place in the queue are committed together."""

from collections.abc import Mapping

from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, WorkflowSerializationFormat

from app.core.errors import BusyError, ConflictError
from app.core.types import Schema
from app.services.work import Task, name_of
from app.store import Store
from app.store.jobs import OPEN_STATES

APPLICATION = "flightloom"
# DBOS would derive this from the source, and an upgrade would strand the jobs of the old one.
APPLICATION_VERSION = "1"
WORKFLOW = "run-job"
JOBS_QUEUE, PARTS_QUEUE = "jobs", "parts"


def migrate(store: Store) -> None:
    """Create or upgrade the store's tables and the job engine's."""
    store.database.migrate()
    DBOS.migrate(store.database.url.render_as_string(hide_password=False))


class JobQueue:
    def __init__(self, store: Store, capacity: int) -> None:
        self._store = store
        self._capacity = capacity
        self._client = DBOSClient(
            system_database_engine=store.database.engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
            lazy=True,
            retry_connection_errors=False,
        )

    def submit(self, id: str, task: Task, request: Schema) -> None:
        """Queue a job. Submitting the same id and request again changes nothing."""
        jobs = self._store.jobs
        if not jobs.find(id) and jobs.count(*OPEN_STATES) >= self._capacity:
            raise BusyError(
                f"{self._capacity} jobs are waiting, which is the limit. Try again when some end."
            )
        self.offer(task, {id: request})
        job = jobs.get(id)
        if job.task != name_of(task) or type(request).model_validate(job.request) != request:
            raise ConflictError("This Idempotency-Key was used for another request. Send a new key.")

    def offer(self, task: Task, requests: Mapping[str, Schema], parent_id: str | None = None) -> None:
        """Queue the requests whose ids are new, as jobs or as parts of one."""
        with self._store.database.engine.begin() as connection:
            for id, request in requests.items():
                fields = request.model_dump(mode="json", by_alias=True)
                if self._store.jobs.add(connection, id, name_of(task), fields, parent_id):
                    self._client.enqueue_in_transaction(
                        connection,
                        {
                            "workflow_name": WORKFLOW,
                            "queue_name": PARTS_QUEUE if parent_id else JOBS_QUEUE,
                            "app_version": APPLICATION_VERSION,
                            "serialization_type": WorkflowSerializationFormat.PORTABLE,
                        },
                        id,
                    )
