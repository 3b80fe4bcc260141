"""The compose file's own processes and settings, started without containers."""

import shutil
import subprocess
from contextlib import ExitStack

import httpx
import pytest
import yaml

from tests.server import ROOT, Process, Server, eventually

SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


def make_secrets(folder):
    folder.mkdir(exist_ok=True)
    script = [word.replace("$$", "$") for word in SERVICES["secrets"]["entrypoint"]]
    subprocess.run(script, cwd=folder, check=True)
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_secrets_are_random_and_kept(tmp_path):
    first = make_secrets(tmp_path / "one")
    assert make_secrets(tmp_path / "one") == first
    assert len({*first.values(), *make_secrets(tmp_path / "other").values()}) == 8
    assert first["postgres_password"] in first["flightloom_database_url"]


def test_compose_accepts_the_file():
    if not (compose := shutil.which("docker-compose")):
        pytest.skip("docker-compose is not on PATH")
    services = subprocess.check_output([compose, "config", "--services"], cwd=ROOT, text=True)
    assert set(services.split()) == {"secrets", "db", "api", "worker"}


def test_the_api_and_two_workers_start_together_and_turn_healthy(tmp_path, postgres):
    if not postgres:
        pytest.skip("compose runs on PostgreSQL: pass --postgres")
    secrets = make_secrets(tmp_path / "secrets")
    (tmp_path / "secrets" / "flightloom_database_url").write_text(postgres.new_database() + "\n")

    def local(text):
        """Move the containers' paths into the test's folder, and their address onto loopback."""
        text = text.replace("/tmp/", f"{tmp_path}/").replace("/secrets", f"{tmp_path}/secrets")
        return text.replace("0.0.0.0", "127.0.0.1")

    def settings(service):
        environment = SERVICES[service]["environment"]
        return {name.removeprefix("FLIGHTLOOM_"): local(value) for name, value in environment.items()}

    store = tmp_path / "data"
    api = Server(store, *map(local, SERVICES["api"]["command"][1:]), **settings("api"))
    with ExitStack() as running:
        for _ in range(2):
            running.enter_context(Process(store, *SERVICES["worker"]["command"], **settings("worker")))
        running.enter_context(api)

        probe = SERVICES["api"]["healthcheck"]["test"][-1].replace("http://127.0.0.1:8000", api.url)
        subprocess.run([api.command[0], "-c", probe], check=True)
        subprocess.run(local(SERVICES["worker"]["healthcheck"]["test"][-1]), shell=True, check=True)
        assert eventually(lambda: len(api.worker_pids()) == 2)
        assert api.http.get("/v1/flows/demo/samples").status_code == httpx.codes.UNAUTHORIZED
        key = {"Authorization": f"Bearer {secrets['flightloom_read_only_key']}"}
        assert len(api.call("GET", "/v1/flows/demo/samples", headers=key)["features"]) == 100
