"""Safe by default: keys, origins and limits."""

import httpx
import pytest

from tests.server import Process, Server


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "localhost.example:8000"},
        {"Origin": "https://page.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"X-Forwarded-For": "192.0.2.1"},
    ],
)
def test_without_a_key_a_web_page_cannot_drive_the_server(server, headers):
    assert "FLIGHTLOOM_API_KEY" in server.refusal("GET", "/v1/flows", 403, headers=headers)


@pytest.mark.parametrize("host", ["localhost:8000", "LOCALHOST", "127.0.0.1:1", "[::1]:8000", "[::1]"])
def test_the_servers_own_page_may_call(server, host):
    assert server.call("GET", "/v1/flows", headers={"Host": host, "Origin": f"http://{host}"})["total"]


def test_an_open_address_needs_a_key(tmp_path):
    with Process(tmp_path / "store", "serve", "--host", "0.0.0.0") as refused:
        assert refused.process.wait(60) == 1
    assert "FLIGHTLOOM_API_KEY" in refused.log.read_text()


def test_keys_and_limits(tmp_path, database):
    limits = {"max_upload_bytes": 1000, "max_json_bytes": 500}
    with Server(
        tmp_path / "store", api_key="full", read_only_key="read", demo=False, **limits, **database
    ) as server:

        def status(method, path, key=None):
            headers = {"Authorization": f"Bearer {key}"} if key else {}
            return httpx.request(method, server.url + path, headers=headers, trust_env=False).status_code

        assert [status("GET", "/v1/flows", key) for key in (None, "ful", "read", "full")] == [
            401,
            401,
            200,
            200,
        ]
        assert [status("DELETE", "/v1/flows/a", key) for key in (None, "read", "full")] == [401, 403, 404]
        assert [status("POST", path, "read") for path in ("/v1/scores", "/v1/datasets")] == [422, 403]
        for path in ("/v1/estimates/batch", "/v1/estimates/go-around", "/v1/predictions/batch"):
            assert [status("POST", path, "read"), status("POST", f"{path}/jobs", "read")] == [422, 403]
        proxied = {"Host": "loom.example", "Origin": "https://loom.example", "X-Forwarded-For": "192.0.2.1"}
        assert server.call("GET", "/v1/flows", headers=proxied)["total"] == 0
        assert [status("GET", path) for path in ("/readyz", "/docs", "/metrics")] == [200, 200, 401]
        assert server.call("GET", "/openapi.json")["security"] == [{"key": []}]

        assert "1,000 bytes" in server.refusal("POST", "/v1/datasets", 413, content=bytes(1001))
        assert "1,000 bytes" in server.refusal("POST", "/v1/datasets", 413, content=iter([bytes(600)] * 2))
        assert "500 bytes" in server.refusal("POST", "/v1/scores", 413, content=iter([bytes(501)]))
        assert list((server.store / "scratch").iterdir()) == []
