"""The worker process: it takes jobs from the DBOS queues until it is told to stop."""

import importlib
import os
import pkgutil
import signal
import threading
import time
from typing import NoReturn

import structlog
from dbos import DBOS, DBOSPortableJSONSerializer, WorkflowSerializationFormat

import app.services
from app.jobs import queue
from app.jobs.running import Runner
from app.jobs.takeover import BEAT_EVERY_S, Pulse
from app.services import warm_up
from app.settings import Settings
from app.store import Store

_JOBS_AT_ONCE = 2  # so that a long training does not hold up a short fit
_POLL_EVERY_S = 0.05
_SWEEP_EVERY_S = 600
_log = structlog.get_logger()


def run_worker(settings: Settings, worker_id: str) -> NoReturn:
    """A worker that starts with the id of a dead one resumes its jobs at once."""
    os.nice(5)  # requests come before jobs
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    for module in pkgutil.iter_modules(app.services.__path__, "app.services."):
        importlib.import_module(module.name)  # each registers its tasks

    store = Store(settings)
    runner = Runner(store, queue.JobQueue(store, settings.max_queued_jobs))
    pulse = Pulse(store.database, worker_id, DBOS.recover_workflows)
    pulse.beat()
    _launch(store, runner, worker_id)
    _log.info("worker started", worker_id=worker_id, pid=os.getpid())

    threading.Thread(target=warm_up.run, args=[warm_up.IN_WORKER, store], daemon=True).start()

    next_sweep_s = 0.0
    while not stopping.is_set():
        try:
            pulse.take_over_from_the_silent()
            if settings.worker_pulse_file:
                settings.worker_pulse_file.touch()
            if time.monotonic() >= next_sweep_s:
                next_sweep_s = time.monotonic() + _SWEEP_EVERY_S
                store.sweep()
        except Exception as error:
            _log.warning("upkeep failed, and will be tried again", detail=str(error))
        stopping.wait(BEAT_EVERY_S)
    try:
        runner.release()
        pulse.leave()
    finally:
        os._exit(0)  # without waiting for the jobs' threads: another worker reruns them


def _launch(store: Store, runner: Runner, worker_id: str) -> None:
    DBOS(
        config={
            "name": queue.APPLICATION,
            "application_version": queue.APPLICATION_VERSION,
            "executor_id": worker_id,
            "system_database_url": store.database.url.render_as_string(hide_password=False),
            "system_database_engine": store.database.engine,
            "serializer": DBOSPortableJSONSerializer(),
            "run_migrations": False,
            "log_level": "WARNING",
        }
    )

    @DBOS.workflow(name=queue.WORKFLOW, serialization_type=WorkflowSerializationFormat.PORTABLE)
    def run_job(job_id: str) -> None:
        # A step, so that DBOS does not checkpoint what the job does: it is safe to run again.
        DBOS.run_step({"name": "run"}, runner.run, job_id)

    DBOS.launch()
    spare_cores = max(1, (os.cpu_count() or 1) - 1)
    for name, at_once in {queue.JOBS_QUEUE: _JOBS_AT_ONCE, queue.PARTS_QUEUE: spare_cores}.items():
        DBOS.register_queue(name, worker_concurrency=at_once, polling_interval_sec=_POLL_EVERY_S)
