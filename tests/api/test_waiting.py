"""Jobs that no worker has taken yet, and the clients that wait for them."""

from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from app.services.datasets import EXAMPLE_CSV
from tests.server import Process, Server, eventually
from tests.workloads import QUICK_FIT, tracks_csv


def test_waiting_holds_nothing_and_a_job_outlives_its_client(tmp_path, database):
    with (
        Server(tmp_path / "store", "--api-only", demo=False, **database) as api,
        ThreadPoolExecutor(3) as pool,
    ):
        path = "/v1/estimates/batch/jobs?wait=600"
        held = [pool.submit(api.call, "POST", path, content=EXAMPLE_CSV) for _ in range(3)]
        eventually(lambda: api.call("GET", "/v1/jobs")["total"] == 3)  # more than there are upload slots
        for job in api.call("GET", "/v1/jobs")["items"]:
            assert job["finished_at"] is None and api.call("DELETE", f"/v1/jobs/{job['id']}")["finished_at"]
        assert [reply.result()["state"] for reply in held] == ["cancelled"] * 3

        dataset = api.upload(tracks_csv(30))["id"]
        with pytest.raises(httpx.ReadTimeout):
            api.http.post("/v1/flows/a/versions?wait=3600", json=QUICK_FIT | {"dataset": dataset}, timeout=1)
        eventually(lambda: api.call("GET", "/v1/jobs")["total"] == 4 and api.in_flight() == 0)
        job = api.call("GET", "/v1/jobs")["items"][0]
        assert job["state"] == "queued"

        api.http.delete(f"/v1/datasets/{dataset}")
        with Process(tmp_path / "store", "worker", **database):
            error = api.call("GET", f"/v1/jobs/{job['id']}?wait=120")["error"]
        assert error["status"] == 404 and dataset in error["detail"]
