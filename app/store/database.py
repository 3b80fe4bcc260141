"""The SQL database, and the few places where SQLite and PostgreSQL differ."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import orjson
import sqlalchemy as sa
from filelock import FileLock
from sqlalchemy.dialects import postgresql, sqlite

_MIGRATION_LOCK = 0x466C6F6F6D  # any number that no other application on the server locks
_BUSY_TIMEOUT_S = 30


class Database:
    def __init__(self, url: str) -> None:
        self.url = sa.make_url(url)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        if self.is_sqlite:
            connect_args: dict[str, Any] = {"timeout": _BUSY_TIMEOUT_S, "isolation_level": "IMMEDIATE"}
        else:
            self.url = self.url.set(drivername="postgresql+psycopg")
            connect_args = {"connect_timeout": 5}
        self.engine = sa.create_engine(
            self.url,
            connect_args=connect_args,
            pool_pre_ping=not self.is_sqlite,
            max_overflow=15,
            json_serializer=lambda value: orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode(),
            json_deserializer=orjson.loads,
        )
        self._watcher_lock = threading.Lock()

    def migrate(self) -> None:
        """Bring the schema up to date, wholly or not at all. Processes that start together take turns."""
        from alembic import command
        from alembic.config import Config

        config = Config()
        config.set_main_option("script_location", "app.store:migrations")
        with self._alone() as connection:
            config.attributes["connection"] = connection
            command.upgrade(config, "head")

    def rows(self, query: sa.Select) -> list[sa.Row]:
        with self.engine.connect() as connection:
            return list(connection.execute(query))

    def row(self, query: sa.Select) -> sa.Row | None:
        return next(iter(self.rows(query.limit(1))), None)

    def page(self, query: sa.Select, limit: int, offset: int) -> tuple[list[sa.Row], int]:
        """Some rows of a query, and how many it has in all."""
        return self.rows(query.limit(limit).offset(offset)), self.count(query)

    def count(self, query: sa.Select) -> int:
        return self.rows(sa.select(sa.func.count()).select_from(query.order_by(None).subquery()))[0][0]

    def change(self, statement: sa.Insert | sa.Update | sa.Delete) -> int:
        """Commit one statement, and return the number of rows that it touched."""
        with self.engine.begin() as connection:
            return connection.execute(statement).rowcount

    def upsert(self, table: sa.Table) -> postgresql.Insert | sqlite.Insert:
        """An insert that takes `on_conflict_*`."""
        return sqlite.insert(table) if self.is_sqlite else postgresql.insert(table)

    def revision(self) -> int | None:
        """A number that changes whenever anyone commits, or None where asking costs as much as a query."""
        if not self.is_sqlite:
            return None
        with self._watcher_lock:
            return self._watcher.execute("PRAGMA data_version").fetchone()[0]

    @cached_property
    def _watcher(self) -> sqlite3.Connection:
        return sqlite3.connect(str(self.url.database), timeout=_BUSY_TIMEOUT_S, check_same_thread=False)

    @contextmanager
    def _alone(self) -> Iterator[sa.Connection]:
        if self.is_sqlite:
            with FileLock(Path(f"{self.url.database}.lock")), self.engine.begin() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
                connection.exec_driver_sql("BEGIN IMMEDIATE")  # the driver would commit each DDL statement
                yield connection
        else:
            with self.engine.begin() as connection:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
                yield connection
