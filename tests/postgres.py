"""A throwaway PostgreSQL server on loopback."""

import os
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from app.store.database import Database
from tests.server import free_port


class Postgres:
    def __enter__(self):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"))
        self._pg_ctl = debian[-1] if debian else shutil.which("pg_ctl")
        if not self._pg_ctl:
            pytest.fail("--postgres needs PostgreSQL's pg_ctl on PATH")
        self._user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        self._folder = Path(tempfile.mkdtemp(prefix="flightloom-postgres-"))
        if self._user:
            shutil.chown(self._folder, self._user)
        self._port = free_port()
        self._control("initdb", "-o", "--username=test --auth=trust --encoding=UTF8 --no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-p {self._port} -h 127.0.0.1 -k {self._folder} -N 200"
        self._control("start", "--wait", "--log", self._folder / "log", "-o", options)

    def crash(self):
        self._control("stop", "--mode", "immediate")

    def new_database(self):
        """The URL of a new, empty database."""
        name, server = f"test_{secrets.token_hex(6)}", f"postgresql://test@127.0.0.1:{self._port}"
        admin = Database(f"{server}/postgres").engine.execution_options(isolation_level="AUTOCOMMIT")
        with admin.connect() as connection:
            connection.exec_driver_sql(f"CREATE DATABASE {name}")
        admin.dispose()
        return f"{server}/{name}"

    def _control(self, *arguments):
        command = [self._pg_ctl, "--pgdata", self._folder / "data", "--silent", *arguments]
        subprocess.run(command, user=self._user, cwd=self._folder, check=True)
