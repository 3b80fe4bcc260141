"""Shared fixtures. With `TEST_POSTGRES_URL` set, every store is a fresh database on that server."""

import os
import secrets
from contextlib import contextmanager

import pytest
import sqlalchemy as sa
from hypothesis import settings

from app.settings import Settings
from app.store import Store
from app.store.database import Database
from tests.server import Server

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@contextmanager
def fresh_database():
    """The settings that select an empty database."""
    if not (url := os.environ.get("TEST_POSTGRES_URL")):
        yield {}
        return
    name = f"flightloom_test_{secrets.token_hex(6)}"
    admin = Database(url).engine.execution_options(isolation_level="AUTOCOMMIT")
    with admin.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
    try:
        yield {"database_url": sa.make_url(url).set(database=name).render_as_string(hide_password=False)}
    finally:
        with admin.connect() as connection:
            connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
        admin.dispose()


@pytest.fixture
def database():
    with fresh_database() as database:
        yield database


@pytest.fixture
def store(tmp_path, database):
    """An empty store, for calling services without HTTP."""
    store = Store(Settings(store=tmp_path / "store", **database))
    store.database.migrate()
    yield store
    store.database.engine.dispose()


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server with the demo, shared by all tests: use names of your own, and leave the demo alone."""
    with fresh_database() as database, Server(tmp_path_factory.mktemp("store"), **database) as server:
        yield server
