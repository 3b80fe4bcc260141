import pytest

SAMPLES = "/v1/flows/demo/samples"
STATE = {"latitude": 47.447, "longitude": 8.584, "altitude_ft": 3900, "ground_speed_kt": 185}


def test_a_version_lists_what_can_be_asked_for(server):
    motion = server.call("GET", "/v1/flows/demo-departures/versions/1")["motion"]
    assert [branch["branch"] for branch in motion["branches"]] == [1, 2]
    assert 0 < motion["redrawn_unflyable"] < 0.5 and motion["limits"]["max_held_bank_deg"] < 32
    aircraft = next(iter(motion["labels"]["aircraft"]))
    query = {"branch": 2, "label": f"aircraft:{aircraft}"}
    reply = server.http.get("/v1/flows/demo-departures/samples", params=query).raise_for_status()
    found = {(f["properties"]["branch"], f["properties"]["aircraft"]) for f in reply.json()["features"]}
    assert found == {("2", aircraft)}
    assert 3 <= int(reply.headers["flightloom-base-flights"]) < motion["base_flights"] / 2


def test_flights_go_on_from_a_state_and_a_stream_resumes(server):
    whole = server.call("POST", SAMPLES, params={"seed": 1, "n": 80}, json={"state": STATE})["features"]
    for feature in whole:
        assert feature["geometry"]["coordinates"][0] == pytest.approx([8.584, 47.447, 1188.7], abs=0.05)
    rest = server.call("POST", SAMPLES, params={"seed": 1, "n": 10, "offset": 70}, json={"state": STATE})
    assert rest["features"] == whole[70:]


def test_flights_go_on_from_a_track(server):
    (flown,) = server.call("GET", SAMPLES, params={"seed": 1, "n": 1, "step_s": 5})["features"]
    track = [
        {"time_s": time_s, "longitude": lon, "latitude": lat, "altitude_ft": altitude_m / 0.3048}
        for time_s, (lon, lat, altitude_m) in zip(
            flown["properties"]["time_s"][:50], flown["geometry"]["coordinates"], strict=False
        )
    ]
    for feature in server.call("POST", SAMPLES, json={"track": track})["features"]:
        assert feature["geometry"]["coordinates"][0] == pytest.approx(flown["geometry"]["coordinates"][49])


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({}, "either"),
        ({"state": STATE | {"altitude_ft": 20_000}}, "this altitude"),
        ({"state": STATE | {"latitude": -47.447, "longitude": -171.4}}, "near this position"),
        ({"track": [{"time_s": 0, "latitude": 47, "longitude": 8, "altitude_ft": 0}] * 2}, "must rise"),
    ],
)
def test_a_bad_start_is_refused(server, body, cause):
    assert cause in server.refusal("POST", SAMPLES, json=body)


@pytest.mark.parametrize("query", [{"branch": 7}, {"label": "A320"}, {"label": "aircraft:none"}])
def test_a_bad_selection_is_refused(server, query):
    assert next(iter(query)) in server.refusal("GET", SAMPLES, params=query).replace("aircraft", "label")
