"""A stream beside deletions, departures, limits and shutdown."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.server import Server, eventually

ENDLESS = "/v1/flows/copy/samples?n=1000000000"
LONG = "/v1/flows/copy/samples?n=30000&seed=1"  # more than the sockets' buffers hold


@pytest.fixture
def own_server(server, tmp_path, database):
    with Server(tmp_path / "store", demo=False, max_open_streams=3, **database) as own:
        own.call(
            "POST",
            "/v1/flows/copy/imports",
            content=server.http.get("/v1/flows/demo/versions/1/export").content,
        )
        yield own


def test_streams_are_limited_and_a_client_that_leaves_frees_its_place(own_server):
    with ExitStack() as streams:
        for _ in range(3):
            assert streams.enter_context(own_server.http.stream("GET", ENDLESS)).status_code == 200
        assert "streams are open" in own_server.refusal("GET", ENDLESS, 429)
        assert own_server.refusal("POST", "/v1/estimates/batch", 429, content=b"refused before it is read")
        assert own_server.call("GET", "/v1/flows/copy/samples?n=1")["features"]
    eventually(lambda: own_server.in_flight() == 0)
    assert own_server.http.get(LONG).status_code == 200


def test_a_stream_outlives_its_version_and_a_shutdown(own_server):
    whole = own_server.http.get(LONG).content
    with own_server.http.stream("GET", LONG) as reply:
        assert own_server.http.delete("/v1/flows/copy").status_code == 204
        assert own_server.refusal("GET", LONG, 404)
        own_server.process.terminate()
        assert reply.read() == whole
    assert len(json.loads(whole)["features"]) == 30_000
    assert own_server.process.wait(30) == 0


def test_concurrent_fits_of_one_name_get_distinct_versions(server):
    fit = {"dataset": "demo-go-arounds", "method": "mvn", "representation": "points", "dimensions": 2}
    with ThreadPoolExecutor(20) as pool:
        results = pool.map(lambda _: server.finish("/v1/flows/contended/versions", fit), range(20))
    assert sorted(result["version"] for result in results) == list(range(1, 21))
