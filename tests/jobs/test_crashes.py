"""`kill -9` of real processes: nothing acknowledged is lost, and every job ends."""

import os
import random
import signal
import threading
import time
from contextlib import suppress
from itertools import count

import httpx
import psutil
import pytest

from app.jobs.running import MAX_ATTEMPTS
from tests.server import Process, Server, eventually
from tests.workloads import QUICK_FIT, start_long_fit, tracks_csv


def listed(server, path):
    items, offset = [], 0
    while offset is not None:
        page = server.call("GET", path, params={"limit": 500, "offset": offset})
        items, offset = items + page["items"], page["next_offset"]
    return items


class Client(threading.Thread):
    """Uploads, fits and deletes without pause, and remembers what the server acknowledged."""

    def __init__(self, server):
        super().__init__()
        self.http, self.csv = server.http, tracks_csv(30)
        self.base = server.upload(self.csv)["id"]
        self.datasets, self.jobs, self.deleted, self.maybe_deleted, self.faults = [], [], set(), set(), []
        self.stopping = threading.Event()

    def run(self):
        for turn in count():
            if self.stopping.is_set():
                return
            try:
                self.take_turn(turn)
            except httpx.TransportError:
                time.sleep(0.05)
            except httpx.HTTPStatusError as error:
                self.faults.append(error.response.text)

    def take_turn(self, turn):
        self.datasets.append(self.send("POST", "/v1/datasets", content=self.csv).json()["id"])
        fit = QUICK_FIT | {"dataset": self.base, "seed": turn}
        self.jobs.append(job := self.send("POST", "/v1/flows/a/versions", json=fit).json()["id"])
        result = self.send("GET", f"/v1/jobs/{job}?wait=0.5").json()["result"]
        if turn % 2:
            self.delete(f"/v1/datasets/{self.datasets[-1]}")
            if result:
                self.delete(f"/v1/flows/a/versions/{result['version']}")

    def delete(self, path):
        self.maybe_deleted.add(path)
        self.send("DELETE", path)
        self.deleted.add(path)

    def send(self, method, path, **request):
        return self.http.request(method, path, **request).raise_for_status()


@pytest.mark.parametrize("kills", [4, pytest.param(100, marks=pytest.mark.slow)])
def test_random_kills_lose_nothing(tmp_path, database, kills):
    chance = random.Random(0)
    with (
        Server(tmp_path / "store", "--api-only", demo=False, **database) as api,
        Process(tmp_path / "store", "worker", **database) as worker,
    ):
        client = Client(api)
        client.start()
        try:
            for kill in range(kills):
                started = len(eventually(worker.worker_pids))
                time.sleep(chance.uniform(0.2, 1.5))
                if kill % 2:
                    api.kill()
                    api.launch().wait_until_ready()
                else:
                    os.kill(worker.worker_pids()[-1], signal.SIGKILL)
                    eventually(lambda started=started: len(worker.worker_pids()) > started)
        finally:
            client.stopping.set()
            client.join()
        assert client.faults == []

        jobs = [api.call("GET", f"/v1/jobs/{job['id']}?wait=120") for job in listed(api, "/v1/jobs")]
        assert set(client.jobs) <= {job["id"] for job in jobs}
        assert all(job["state"] == "succeeded" or "worker died" in job["error"]["detail"] for job in jobs)

        made = [f"/v1/flows/a/versions/{job['result']['version']}" for job in jobs if job["result"]]
        versions = listed(api, "/v1/flows/a/versions")
        stored = {f"/v1/flows/a/versions/{version['version']}" for version in versions}
        assert len(made) == len(set(made)) and stored <= set(made)
        datasets = {f"/v1/datasets/{dataset['id']}" for dataset in listed(api, "/v1/datasets")}
        acknowledged = {*made, *(f"/v1/datasets/{id}" for id in client.datasets)}
        assert acknowledged - client.maybe_deleted <= stored | datasets
        assert not client.deleted & (stored | datasets)
        for version in versions:
            assert api.call("GET", f"/v1/flows/a/samples?n=1&version={version['version']}")["features"]
        for dataset in datasets:
            assert len(api.call("GET", f"{dataset}/trajectories")["features"]) == 30


def test_the_job_of_a_worker_that_never_returns_is_taken_over(tmp_path, database):
    with Server(tmp_path / "store", "--api-only", demo=False, **database) as api:
        with Process(tmp_path / "store", "worker", **database):
            job = start_long_fit(api)
            eventually(lambda: api.call("GET", job)["state"] == "running")
        with Process(tmp_path / "store", "worker", **database):
            assert api.call("GET", f"{job}?wait=180")["result"]["version"] == 1


def test_a_job_whose_worker_always_dies_fails_with_a_reason(tmp_path, database, store):
    with Server(tmp_path / "store", demo=False, **database) as server:
        job = start_long_fit(server)
        for attempt in range(1, MAX_ATTEMPTS + 1):
            eventually(lambda attempt=attempt: store.jobs.get(job.split("/")[-1]).attempts == attempt)
            os.kill(
                eventually(lambda attempt=attempt: server.worker_pids()[attempt - 1 :])[0], signal.SIGKILL
            )
        assert "worker died" in server.call("GET", f"{job}?wait=120")["error"]["detail"]


def test_no_process_outlives_a_killed_serve(tmp_path, database):
    with Server(tmp_path / "store", "--workers", "2", demo=False, **database) as server:
        children = psutil.Process(server.process.pid).children(recursive=True)
        server.process.kill()

        def is_gone(child):
            with suppress(psutil.NoSuchProcess):
                return child.status() == psutil.STATUS_ZOMBIE
            return True

        assert len(children) >= 3 and eventually(lambda: all(map(is_gone, children)))
