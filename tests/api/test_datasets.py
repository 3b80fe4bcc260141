import gzip

from app.services.datasets import EXAMPLE_CSV

CSV = EXAMPLE_CSV.encode()


def test_upload_describe_download_and_delete(server):
    reply = server.http.post("/v1/datasets", content=CSV + b"LONE,2026-06-01T08:00:00Z,47.4,8.5,2000\n")
    dataset, path = reply.json(), f"/v1/datasets/{reply.json()['id']}"
    assert (reply.status_code, dataset["format"], dataset["flights"], dataset["points"]) == (201, "csv", 2, 6)
    assert dataset["units"]["altitude"] == "ft"
    assert dataset["skipped"] == [{"flight": "LONE", "reason": "it has only one distinct point"}]
    assert server.call("GET", path) == dataset
    feature = server.call("GET", f"{path}/trajectories")["features"][0]
    assert (feature["id"], feature["geometry"]["coordinates"][0]) == ("SWR12", [8.5686, 47.4586, 701.04])
    assert server.upload(server.http.get(f"{path}/trajectories?format=parquet").content)["points"] == 6
    assert server.http.delete(path).status_code == 204
    assert dataset["id"] in server.refusal("GET", f"{path}/trajectories", 404)


def test_multipart_gzip_and_options(server):
    file = {"file": ("../any name.bin", gzip.compress(CSV.replace(b"altitude", b"z")))}
    options = {"altitude_column": "z", "altitude_unit": "m", "altitude": "geometric", "name": "Zürich, June"}
    dataset = server.call("POST", "/v1/datasets", files=file, params=options)
    assert (dataset["units"]["altitude"], dataset["altitude_reference"]) == ("m", "geometric")
    assert dataset["name"] == "Zürich, June"


def test_some_of_the_flights(server):
    path = f"/v1/datasets/{server.upload(CSV)['id']}/trajectories"
    wanted = {"n=1": ["SWR12"], "offset=1": ["EDW34"], "flight=EDW34": ["EDW34"], "offset=2": []}
    for query, ids in wanted.items():
        assert [feature["id"] for feature in server.call("GET", f"{path}?{query}")["features"]] == ids
    assert "such as SWR12" in server.refusal("GET", f"{path}?flight=none", 404)


def test_the_demo_stays_marked_as_simulated(server):
    content = server.http.get("/v1/datasets/demo-go-arounds/trajectories?n=3&format=csv").content
    assert (server.upload(content)["simulated"], server.upload(CSV)["simulated"]) == (True, False)


def test_refusals(server):
    assert "no latitude column" in server.refusal(
        "POST", "/v1/datasets", content=CSV.replace(b"latitude", b"y")
    )
    assert "altitude_unit" in server.refusal("POST", "/v1/datasets?altitude_unit=yards", content=CSV)
    assert "bomb" in server.refusal("POST", "/v1/datasets", 413, content=gzip.compress(b"0" * 2**26))


def test_a_download_resumed_from_an_offset_keeps_its_traffic(server):
    path = "/v1/datasets/demo-go-arounds/trajectories?rate_per_hour=30&callsigns=SWR,DLH"
    whole, rest = (server.call("GET", f"{path}&{part}")["features"] for part in ("n=6", "offset=4&n=2"))
    assert rest == whole[4:]


def test_downloads_are_named(server):
    names = {
        "datasets/demo-go-arounds/trajectories?n=1&format=csv": "demo-go-arounds.csv",
        "flows/demo/samples?n=1&version=1&format=bluesky": "demo-v1.scn",
    }
    for path, name in names.items():
        assert server.http.get(f"/v1/{path}").headers["content-disposition"] == f'inline; filename="{name}"'
