"""Start the API and the job worker. Heavy imports wait until a process knows its role."""

import multiprocessing
import os
import secrets
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING

import structlog

from app.core.errors import InvalidInputError
from app.logs import configure_logs
from app.settings import Settings

if TYPE_CHECKING:
    from fastapi import FastAPI

_log = structlog.get_logger()


def serve(settings: Settings, host: str, port: int, workers: int, api_only: bool) -> None:
    import uvicorn

    from app.api.guard import is_loopback

    if not settings.api_key and (settings.read_only_key or not is_loopback(host)):
        reason = "A read-only key" if settings.read_only_key else f"Listening on {host}"
        raise InvalidInputError(f"{reason} needs an API key. Set FLIGHTLOOM_API_KEY to a long random text.")
    _migrate(settings)
    # uvicorn lets its streams end, then raises the signal again: unwind from there.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with tempfile.TemporaryDirectory() as metrics, nullcontext() if api_only else _supervised_worker():
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = metrics
        _log.info("listening", url=f"http://{host}:{port}", store=str(settings.store))
        uvicorn.run(
            f"{__name__}:api",
            factory=True,
            host=host,
            port=port,
            workers=workers,
            ws="none",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            timeout_graceful_shutdown=settings.shutdown_grace_s,
            timeout_worker_healthcheck=60,
        )


def work(settings: Settings) -> None:
    _migrate(settings)
    with _supervised_worker():
        stopping = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stopping.set())
        stopping.wait()


def api() -> "FastAPI":
    """The application, in each API process."""
    from app.api.application import create_app

    sys.setswitchinterval(0.001)  # so that busy threads do not keep the event loop waiting
    return create_app(_enter_child())


def _worker(worker_id: str) -> None:
    settings = _enter_child()
    from app.jobs.worker import run_worker

    run_worker(settings, worker_id)


def _migrate(settings: Settings) -> None:
    from app.jobs.queue import migrate
    from app.store import Store
    from app.store.outages import explain

    try:
        store = Store(settings)
        migrate(store)
        store.database.engine.dispose()
    except Exception as error:
        _log.error("the store cannot be opened", detail=str(error))
        raise explain(error) or error from None


@contextmanager
def _supervised_worker() -> Iterator[None]:
    """Keep a worker process running. Each restart has the same id, and so resumes the last one's jobs."""
    worker_id, stopping = secrets.token_hex(8), threading.Event()

    def supervise() -> None:
        while not stopping.is_set():
            process = multiprocessing.get_context("spawn").Process(target=_worker, args=[worker_id])
            process.start()
            while process.is_alive() and not stopping.wait(0.1):
                pass
            process.terminate()
            process.join(10)
            process.kill()
            if not stopping.wait(0.5):
                _log.warning("the worker died and is restarted", exit_code=process.exitcode)

    supervisor = threading.Thread(target=supervise, name="supervisor")
    supervisor.start()
    try:
        yield
    finally:
        stopping.set()
        supervisor.join()


def _enter_child() -> Settings:
    """Set up logs, and arrange to stop with the parent process even if that is killed outright."""
    if parent := multiprocessing.parent_process():

        def follow_parent() -> None:
            parent.join()
            os.kill(os.getpid(), signal.SIGTERM)

        threading.Thread(target=follow_parent, name="follow-parent", daemon=True).start()
    settings = Settings()
    configure_logs(settings.log_level)
    return settings
