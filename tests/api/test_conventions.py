"""What every call has in common."""

import io
import json
import zipfile
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

FIT = {"dataset": "demo-go-arounds", "method": "mvn", "representation": "points"}
DEMO_CSV = "/v1/datasets/demo-go-arounds/trajectories?format=csv"


def test_unknown_names_are_refused(server):
    assert "'count'" in server.refusal("GET", "/v1/flows/demo/samples?count=3")
    assert "methd: unknown field" in server.refusal("POST", "/v1/flows/a/versions", json=FIT | {"methd": 1})
    assert "/docs" in server.refusal("GET", "/v1/nothing", 404)
    assert "/docs" in server.refusal("GET", "/v1/flows/", 404)
    assert "/docs" in server.refusal("PUT", "/v1/flows", 405)


@pytest.mark.parametrize(
    "body", [b"", b"{", b'{"seed": NaN}', b"\xff", b"[" * 100_000, b'{"dataset": "\\ud800"}']
)
def test_a_malformed_body_is_refused(server, body):
    assert server.refusal("POST", "/v1/flows/a/versions", content=body)


@pytest.mark.parametrize("name", ["a%20b", "%2e%2e", "a%00", "a%0a", "x" * 81])
def test_a_name_is_plain(server, name):
    assert "name" in server.refusal("GET", f"/v1/flows/{name}/samples")


def test_a_weather_id_is_plain(server):
    batch = {"dataset": "demo-go-arounds", "payload_fraction": 0.5, "weather": "a\x00"}
    assert "weather" in server.refusal("POST", "/v1/predictions/batch", json=batch)


def test_a_batch_jobs_file_is_described_as_an_upload_is(server):
    csv = server.http.get(f"{DEMO_CSV}&n=1").content
    job = server.call("POST", "/v1/estimates/batch/jobs?wait=300", content=csv)
    stored, uploaded = server.call("GET", f"/v1/datasets/{job['result']['dataset']}"), server.upload(csv)
    assert {key for key in uploaded if uploaded[key] != stored[key]} == {"id", "created_at"}


def test_json_is_read_whatever_curl_calls_it(server):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    job = server.call("POST", "/v1/flows/by-curl/versions?wait=300", content=json.dumps(FIT), headers=form)
    assert job["state"] == "succeeded"


def test_a_file_is_the_body_or_a_multipart_upload(server):
    csv = server.http.get(DEMO_CSV).content
    as_form = server.call("POST", "/v1/datasets", files={"file": ("../../tracks.csv", csv)})
    assert as_form["sha256"] == server.upload(csv)["sha256"]
    assert "one file" in server.refusal("POST", "/v1/datasets", files={"a": csv, "b": csv})


def test_a_retry_with_a_key_is_the_same_job(server):
    key, path = {"Idempotency-Key": "retry-1"}, "/v1/flows/retried/versions"
    first = server.http.post(path, json=FIT, headers=key)
    again = server.call("POST", path, json=FIT, headers=key, params={"wait": 300})
    assert first.headers["location"] == f"/v1/jobs/{again['id']}"
    assert server.call("GET", "/v1/flows/retried") == {"name": "retried", "latest_version": 1, "versions": 1}
    assert "Idempotency-Key" in server.refusal("POST", path, 409, json=FIT | {"seed": 9}, headers=key)


@pytest.mark.parametrize("path", ["/v1/datasets", "/v1/flows/keyed/imports", "/v1/estimates/batch/jobs"])
def test_retries_of_a_file_at_the_same_moment_store_it_once(server, path):
    exports = [f"/v1/flows/{name}/versions/1/export" for name in ("demo", "demo-departures")]
    sources = exports if "imports" in path else [f"{DEMO_CSV}&n=1", f"{DEMO_CSV}&n=2"]
    file, other = (server.http.get(source).content for source in sources)
    key = {"Idempotency-Key": "retry-2"}
    with ThreadPoolExecutor(4) as pool:
        replies = pool.map(lambda _: server.call("POST", path, content=file, headers=key), range(4))
    assert len({(reply.get("id"), reply.get("version")) for reply in replies}) == 1
    assert "Idempotency-Key" in server.refusal("POST", path, 409, content=other, headers=key)


def test_a_cancelled_fit_leaves_no_version(server):
    job = server.call("POST", "/v1/flows/cancelled/versions", json={"dataset": "demo-go-arounds"})
    assert server.call("DELETE", f"/v1/jobs/{job['id']}")["state"] == "cancelled"
    server.finish("/v1/flows/after-cancelling/versions", FIT)
    assert server.refusal("GET", "/v1/flows/cancelled", 404)


def test_pages_cover_a_list_once(server):
    whole = server.call("GET", "/v1/flows", params={"limit": 500})["items"]
    paged, offset = [], 0
    while offset is not None:
        page = server.call("GET", "/v1/flows", params={"limit": 1, "offset": offset})
        paged, offset = paged + page["items"], page["next_offset"]
    assert paged == whole and len(whole) >= 2


def test_a_request_id_ties_a_reply_to_its_log_line(server):
    assert (
        server.http.get("/v1/flows", headers={"X-Request-ID": "mine-7"}).headers["x-request-id"] == "mine-7"
    )
    assert server.http.get("/v1/flows", headers={"X-Request-ID": 'a" b'}).headers["x-request-id"].isalnum()
    lines = [json.loads(line) for line in server.log.read_text().splitlines() if "mine-7" in line]
    assert [(line["path"], line["status"]) for line in lines] == [("/v1/flows", 200)]


def test_metrics_count_by_route(server):
    server.http.get("/v1/flows/demo/samples?n=1")
    metrics = server.http.get("/metrics").text
    assert 'flightloom_requests_total{method="GET",route="/v1/flows/{name}/samples",status="200"}' in metrics
    assert 'flightloom_jobs{state="succeeded"}' in metrics


def test_the_docs_page_loads_nothing_from_outside(server):
    page = server.http.get("/docs").text
    assert "://" not in page and '"validatorUrl": null' in page
    assert server.http.get("/static-offline-docs/swagger-ui-bundle.js").status_code == httpx.codes.OK


def repacked(export, **members):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(export)) as old, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, members.get(name.split(".")[0], lambda content: content)(old.read(name)))
    return file.getvalue()


def test_an_export_imports_as_the_same_model(server):
    export = server.http.get("/v1/flows/demo/versions/1/export").content
    copy, original = (
        server.call("POST", "/v1/flows/imported/imports", content=repacked(export)),
        server.call("GET", "/v1/flows/demo/versions/1"),
    )
    assert {key for key in original if original[key] != copy[key]} == {"name", "created_at"}
    samples = [server.http.get(f"/v1/flows/{name}/samples?seed=1").content for name in ("demo", "imported")]
    assert samples[0] == samples[1]


@pytest.mark.parametrize(
    ("damage", "status", "cause"),
    [
        (lambda export: export[:-30], 422, "not a whole"),
        (lambda export: repacked(export, model=lambda old: old[:-1] + b"!"), 422, "checksum"),
        (
            lambda export: repacked(export, version=lambda old: old.replace(b'"settings"', b'"x"')),
            422,
            "description",
        ),
        (lambda export: repacked(export, version=lambda old: old.replace(b'"flow"', b'"x"', 1)), 422, "kind"),
        (lambda export: repacked(export, version=lambda old: bytes(2**26)), 413, "limit"),
    ],
)
def test_a_damaged_export_is_refused(server, damage, status, cause):
    export = server.http.get("/v1/flows/demo/versions/1/export").content
    assert cause in server.refusal("POST", "/v1/flows/damaged/imports", status, content=damage(export))
    assert server.refusal("GET", "/v1/flows/damaged", 404)
