"""Go-arounds in simulated 1 Hz arrivals, beside traffic's `go_around`.

traffic needs an environment of its own. Where TRAFFIC_PYTHON names none, a plain script stands in.
"""

import os
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from importlib.metadata import distribution
from pathlib import Path

from app.core.airports import airport, runways
from app.core.flights import texts
from app.formats.writing import OutputOptions, write
from benchmarks.harness import Row, best_s, compare
from benchmarks.peers.plain_go_arounds import count_go_arounds
from tests.airport_traffic import ARRIVAL, fly, go_around, runway_of
from tests.other_programs import run
from tests.server import ROOT, Server

BLOCK = 50  # flights, of which one goes around


def measure(server: Server) -> Iterator[Row]:
    if "TRAFFIC_PYTHON" in os.environ:
        peer, block_s, target, note = "traffic", _traffic_s(_arrivals(BLOCK)), 20, ""
    else:
        peer, block_s, target = "plain script: pandas, pyproj", _plain_s(_arrivals(BLOCK)), None
        note = "set TRAFFIC_PYTHON to time traffic, against which the target is 20x"
    for count in (BLOCK, 10 * BLOCK, 100 * BLOCK):
        dataset = server.upload(_arrivals(count))
        path = f"/v1/datasets/{dataset['id']}/extractions"
        ours = partial(server.finish, path, {"kind": "go_around", "airport": "LSZH"})
        assert len(ours()["events"]) == count // BLOCK
        size = f"{count:,} flights, {dataset['points']:,} points"
        yield compare(server, "find go-arounds", size, ours, peer, block_s * count / BLOCK, target, note)


def _arrivals(count: int) -> bytes:
    routes = ([ARRIVAL] * (BLOCK - 1) + [go_around()]) * (count // BLOCK)
    flights = fly(routes, runway_of("LSZH", "14"), noise_m=3, spacing_s=120)
    named = replace(flights, labels={"icao24": texts(f"f{number:05x}" for number in range(count))})
    options = OutputOptions(format="parquet", kinematics=True, callsigns="SIM")
    return b"".join(write([named], options).chunks)


def _plain_s(content: bytes) -> float:
    script = partial(count_go_arounds, content, runways(airport("LSZH")))
    assert script() == 1
    return best_s(script)


def _traffic_s(content: bytes) -> float:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "flights.parquet"
        path.write_bytes(content)
        tables = distribution("ourairports").locate_file("ourairports/data")
        script = ROOT / "benchmarks/peers/traffic_go_arounds.py"
        seconds, found = run("TRAFFIC_PYTHON", script, path, "LSZH", tables).split()[-2:]
    assert found == "1"
    return float(seconds)
