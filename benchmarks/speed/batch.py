"""Estimates in batch, streamed and as a job, beside three evaluations of pycontrails' `PSFlight` a flight."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from app.core.flights import texts
from app.estimation.simulation import draw_deviations, noisy_waypoints
from app.formats.writing import OutputOptions, write
from app.performance.optimiser import optimise
from benchmarks.harness import Row, best_s, compare
from benchmarks.peers.psflight import ps_fuel_kg
from tests.flying import fleet, windy_route
from tests.server import Server

PLANS = 1_000
TIMED_BY_PEER = 50  # plans; its time is in proportion to their number
PEER = "PSFlight, 3 times"


def measure(server: Server) -> Iterator[Row]:
    rng = np.random.default_rng(5)
    targets = rng.uniform(0, 100, PLANS), rng.uniform(0, 1, PLANS)
    deviations = draw_deviations(PLANS, rng, operational=True)
    plans = noisy_waypoints(optimise(fleet().find("A320"), windy_route(rng), *targets, deviations), rng)
    plans = replace(plans, ids=texts(plans.ids))
    peer_s = (
        3 * best_s(lambda: [ps_fuel_kg(plans, i, 65_000.0) for i in range(TIMED_BY_PEER)]) / TIMED_BY_PEER
    )

    def stream(file: bytes, count: int) -> None:
        rows = server.http.post("/v1/estimates/batch", content=file).content
        assert rows.count(b'"kpi_intervals"') == 2 * count  # the flight's, and its baseline's

    def run_job(file: bytes, count: int) -> None:
        job = server.call("POST", "/v1/estimates/batch/jobs", content=file, params={"wait": 600})
        assert job["result"]["estimated"] == count

    calls = [("estimates in batch", stream, count) for count in (10, 100, PLANS)]
    for name, call, count in (*calls, ("estimates as a job", run_job, PLANS)):
        file = b"".join(write([plans.take(slice(count))], OutputOptions(format="parquet")).chunks)
        yield compare(server, name, f"{count:,} plans", partial(call, file, count), PEER, count * peer_s, 1)
