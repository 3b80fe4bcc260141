"""Shared fixtures. With `--postgres`, every store is a fresh database on a real PostgreSQL."""

import pytest
from hypothesis import settings

from app.jobs.queue import migrate
from app.settings import Settings
from app.store import Store
from tests.postgres import Postgres
from tests.server import Server

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--postgres", action="store_true", help="start a PostgreSQL and use it in place of SQLite"
    )


@pytest.fixture(scope="session")
def postgres(request):
    """The PostgreSQL server, or None on SQLite."""
    if request.config.getoption("postgres"):
        with Postgres() as server:
            yield server
    else:
        yield None


def _fresh_database(postgres):
    return {"database_url": postgres.new_database()} if postgres else {}


@pytest.fixture
def database(postgres):
    """The settings that select an empty database."""
    return _fresh_database(postgres)


@pytest.fixture
def store(tmp_path, database):
    """An empty store, for calling services without HTTP."""
    store = Store(Settings(store=tmp_path / "store", **database))
    migrate(store)
    yield store
    store.database.engine.dispose()


@pytest.fixture(scope="session")
def server(tmp_path_factory, postgres):
    """One server with the demo, shared by all tests: use names of your own, and leave the demo alone."""
    with Server(tmp_path_factory.mktemp("store"), **_fresh_database(postgres)) as server:
        yield server
