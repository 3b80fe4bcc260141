import csv
import io
import json

import pyarrow.parquet
import pytest

from app.api.routes.trajectories import EXAMPLE_PLAN
from tests.real_data import real_file

BATCH = "/v1/estimates/batch"
FORMULA = "=1+1"


def table_of(types):
    """A CSV file that has the example plan once for each flight and type."""
    lines = ["flight_id,typecode,timestamp,latitude,longitude,altitude"]
    for flight, code in types.items():
        lines += [
            f"{flight},{code},{p['time']},{p['latitude']},{p['longitude']},{p['altitude_ft']}"
            for p in EXAMPLE_PLAN["points"]
        ]
    return "\n".join(lines)


MIXED = (
    table_of({FORMULA: "A320", "unknown": "ZZZZ", "untyped": ""}) + "\nlone,A320,2018-06-01T06:00:00Z,49,2,0"
)


def rows_of(reply):
    assert reply.status_code == 200, reply.text
    return [json.loads(line) for line in reply.text.splitlines()]


def test_a_row_a_flight_with_errors_and_totals(server):
    rows = rows_of(
        server.http.post(BATCH, content=MIXED, params={"aircraft": "b738", "baseline_payload_fraction": 1})
    )
    named = {row["flight"]: row for row in rows}
    assert named.keys() == {FORMULA, "unknown", "untyped", "lone"}
    assert "nearest known types" in named["unknown"]["error"]
    assert "unreadable" in named["lone"]["error"]
    assert (named[FORMULA]["aircraft"], named["untyped"]["aircraft"]) == ("A320", "B738")
    assert named[FORMULA]["deltas"]["as_filed"]["fuel_kg"]["value"] < 0
    fuel_kg = sum(row["kpis"]["fuel_kg"] for row in rows if "error" not in row)
    assert (rows[-1]["total_fuel_kg"], rows[-1]["total_co2_kg"]) == pytest.approx(
        (fuel_kg, 3.16 * fuel_kg), abs=0.1
    )


def test_a_row_equals_the_single_estimate(server):
    dataset = server.upload(table_of({"one": "A320"}))["id"]
    (row,) = rows_of(server.http.post(BATCH, params={"dataset": dataset}))
    single = server.call("POST", "/v1/estimates", json={"dataset": dataset})
    assert {name: row[name] for name in single} == single


def test_tables_hold_the_same_figures_and_text_stays_text(server):
    replies = {
        name: server.http.post(BATCH, content=MIXED, params={"format": name})
        for name in ("ndjson", "csv", "parquet")
    }
    row = next(row for row in rows_of(replies["ndjson"]) if row["flight"] == FORMULA)
    lines = {line["flight"]: line for line in csv.DictReader(io.StringIO(replies["csv"].text))}
    records = {
        r["flight"]: r for r in pyarrow.parquet.read_table(io.BytesIO(replies["parquet"].content)).to_pylist()
    }
    high = row["takeoff_mass_kg"]["high"]
    assert (
        float(lines[f"'{FORMULA}"]["takeoff_mass_kg_high"])
        == records[FORMULA]["takeoff_mass_kg_high"]
        == high
    )
    assert "no aircraft type" in records["untyped"]["error"]
    assert (lines["untyped"]["fuel_kg"], records["untyped"]["fuel_kg"]) == ("", None)


def test_a_job_gives_the_streams_rows_and_their_totals(server):
    content = table_of({f"f{i}": "ZZZZ" if i % 20 else "A320" for i in range(130)})
    request = {"content": content, "params": {"wait": 600}, "headers": {"Idempotency-Key": "batch"}}
    job, retry = (server.call("POST", f"{BATCH}/jobs", **request) for _ in "12")
    result, streamed = job["result"], rows_of(server.http.post(BATCH, content=content))
    assert retry == job
    assert (result["estimated"], result["failed"], *result["errors"].values()) == (7, 123, 123)
    assert rows_of(server.http.get(result["rows_url"])) == streamed
    assert (
        result["fuel_kg"]["low"] < result["fuel_kg"]["value"] == pytest.approx(streamed[-1]["total_fuel_kg"])
    )
    assert server.http.delete(result["rows_url"]).status_code == 204
    server.refusal("GET", result["rows_url"], 404)


@pytest.mark.parametrize("path", [BATCH, f"{BATCH}/jobs"])
@pytest.mark.parametrize(
    ("content", "query", "status"),
    [
        ("", {}, 422),
        (MIXED, {"dataset": "demo-go-arounds"}, 422),
        ("", {"dataset": "demo-go-arounds", "altitude_unit": "m"}, 422),
        (MIXED, {"aircraft": "ZZZZ"}, 422),
        ("", {"dataset": "absent"}, 404),
        (MIXED, {"weather": "absent"}, 404),
        (MIXED, {"estimator": "absent"}, 404),
    ],
)
def test_a_bad_request_is_refused_before_the_first_row(server, path, content, query, status):
    server.refusal("POST", path, status, content=content, params=query)


def test_what_simbrief_states_is_shown_and_never_used(server):
    content = real_file("plans/simbrief/A320_LFBO_LFPO.json").read_bytes()
    plan = json.loads(content)
    plan["weights"]["est_tow"], plan["general"]["costindex"], plan["fuel"]["enroute_burn"] = (
        "70000",
        "99",
        "1",
    )
    true, changed = (server.call("POST", BATCH, content=c) for c in (content, json.dumps(plan)))
    assert (true.pop("stated")["takeoff_mass_kg"], changed.pop("stated")["takeoff_mass_kg"]) == (
        61_139,
        70_000,
    )
    assert true == changed


def test_the_cost_of_the_demos_go_around(server):
    def cost(**request):
        return server.call("POST", "/v1/estimates/go-around", json={"go_arounds": {"flow": "demo"}} | request)

    a320, light, b77w = (
        cost(aircraft="A320"),
        cost(aircraft="A320", payload_fraction=0),
        cost(aircraft="B77W"),
    )
    one, mean = a320["one"], a320["mean"]
    assert (
        30 < 60 * mean["fuel_kg"]["value"] / mean["time_s"]["value"] < 50
    )  # an A320 holds on about 40 kg a minute
    assert one["time_s"]["low"] < mean["time_s"]["low"] < mean["time_s"]["high"] < one["time_s"]["high"]
    assert (
        light["mean"]["fuel_kg"]["value"] < mean["fuel_kg"]["value"] < b77w["mean"]["fuel_kg"]["value"] / 2.5
    )
    departures = {"go_arounds": {"dataset": "demo-departures"}, "aircraft": "A320"}
    assert "not airliners' go-arounds" in server.refusal("POST", "/v1/estimates/go-around", json=departures)
