"""Go-arounds in simulated 1 Hz arrivals, beside traffic's `go_around` where TRAFFIC_PYTHON names a Python."""

import os
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from importlib.metadata import distribution
from pathlib import Path

from app.core.flights import texts
from app.formats.writing import OutputOptions, write
from benchmarks.harness import Row, compare
from tests.airport_traffic import ARRIVAL, fly, go_around, runway_of
from tests.other_programs import run
from tests.server import ROOT, Server

BLOCK = 50  # flights, of which one goes around


def measure(server: Server) -> Iterator[Row]:
    if "TRAFFIC_PYTHON" not in os.environ:
        return
    block_s = _traffic_s(_arrivals(BLOCK))
    for count in (BLOCK, 10 * BLOCK, 100 * BLOCK):
        dataset = server.upload(_arrivals(count))
        path = f"/v1/datasets/{dataset['id']}/extractions"
        ours = partial(server.finish, path, {"kind": "go_around", "airport": "LSZH"})
        assert len(ours()["events"]) == count // BLOCK
        size = f"{count:,} flights, {dataset['points']:,} points"
        yield compare(server, "find go-arounds", size, ours, "traffic", block_s * count / BLOCK, 20)


def _arrivals(count: int) -> bytes:
    routes = ([ARRIVAL] * (BLOCK - 1) + [go_around()]) * (count // BLOCK)
    flights = fly(routes, runway_of("LSZH", "14"), noise_m=3, spacing_s=120)
    named = replace(flights, labels={"icao24": texts(f"f{number:05x}" for number in range(count))})
    options = OutputOptions(format="parquet", kinematics=True, callsigns="SIM")
    return b"".join(write([named], options).chunks)


def _traffic_s(content: bytes) -> float:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "flights.parquet"
        path.write_bytes(content)
        tables = distribution("ourairports").locate_file("ourairports/data")
        script = ROOT / "benchmarks/peers/traffic_go_arounds.py"
        seconds, found = run("TRAFFIC_PYTHON", script, path, "LSZH", tables).split()[-2:]
    assert found == "1"
    return float(seconds)
