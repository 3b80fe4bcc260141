"""Record this release's store, with one model of each kind: `python -m tests.released.record`."""

import json
import sqlite3
import tempfile
import zipfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from tests.server import Server
from tests.weather_files import write_netcdf
from tests.workloads import tracks_csv

FLOWS = {
    "motion": {"method": "motion"},
    "mvn": {"method": "mvn", "representation": "points", "points": 10},
    "gmm": {"method": "gmm", "representation": "gates", "points": 10, "components": 2},
    "vine": {"method": "vine", "representation": "gates", "points": 10, "dimensions": 2},
}
ESTIMATORS = {"gbm": {"trees": 25, "max_leaves": 8}, "gcn": {"epochs": 10, "batch_size": 32}}
FLIGHT = {"aircraft": "A320", "origin": "LFPG", "destination": "LTBA"}
INPUTS = {"departure_time": "2018-06-01T12:30:00Z", "cost_index_kg_min": 40, "payload_fraction": 0.6}


def fill(server, folder):
    """Store one of everything, and return the calls that read it all back."""
    dataset = server.upload(tracks_csv(20))["id"]
    calls = [("GET", f"/v1/datasets/{dataset}{tail}", None) for tail in ("", "/trajectories?n=1")]
    for name, settings in FLOWS.items():
        server.finish(f"/v1/flows/{name}/versions", settings | {"dataset": dataset, "seed": 1})
        calls += [("GET", f"/v1/flows/{name}/{tail}", None) for tail in ("versions/1", "samples?n=3&seed=1")]

    weather = server.call("POST", "/v1/weather", content=write_netcdf(folder / "weather.nc").read_bytes())[
        "id"
    ]
    calls += [("GET", f"/v1/weather/{weather}", None)]
    plan = server.call("POST", "/v1/trajectories", json=FLIGHT | INPUTS | {"weather": weather})["flight_plan"]
    for name, settings in ESTIMATORS.items():
        small = {"method": name, "base_flights": 30, "cost_indexes": 6, "payloads": 4}
        server.finish(f"/v1/estimators/{name}/versions", FLIGHT | small | settings)
        calls += [("GET", f"/v1/estimators/{name}/versions/1", None)]
        calls += [("POST", "/v1/estimates", {"flight_plan": plan, "estimator": name, "weather": weather})]

    sources = {"a": {"flow": "motion", "n": 20}, "b": {"dataset": dataset}, "seed": 1, "closest": 1}
    limits = {"offset_s": {"uniform": [-60, 60]}, "horizontal_m": 500, "vertical_ft": 500}
    server.finish("/v1/encounters", sources | limits)
    study = server.call("GET", "/v1/jobs")["items"][0]["id"]
    return [*calls, ("GET", f"/v1/jobs/{study}", None), ("GET", f"/v1/encounters/{study}/pairs", None)]


def record(folder, target):
    with Server(folder / "store", demo=False) as server:
        replies = [
            {"method": method, "path": path, "body": body, "reply": server.call(method, path, json=body)}
            for method, path, body in fill(server, folder)
        ]
        export = server.http.get("/v1/flows/gmm/versions/1/export").content
        with closing(sqlite3.connect(server.store / "flightloom.db")) as live:
            live.execute("VACUUM INTO ?", [str(folder / "flightloom.db")])
    with zipfile.ZipFile(target, "x", zipfile.ZIP_LZMA) as archive:
        archive.writestr("replies.json", json.dumps(replies))
        archive.writestr("gmm-export.zip", export)
        archive.write(folder / "flightloom.db", "store/flightloom.db")
        for path in sorted((server.store / "artefacts").iterdir()):
            archive.write(path, path.relative_to(folder))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        record(Path(scratch), Path(__file__).with_name(f"{version('flightloom')}.zip"))
