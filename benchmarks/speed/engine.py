"""Optimal flights, fuel and single estimates, beside pycontrails' `PSFlight`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import orjson

from app.core.flights import texts
from app.estimation.simulation import noisy_waypoints
from app.formats.writing import OutputOptions, write
from app.performance.optimiser import optimise
from app.performance.plans import FlightPlan
from benchmarks.harness import Row, best_s, compare
from benchmarks.peers.psflight import ps_fuel_kg
from tests.flying import fleet, windy_route
from tests.server import Server

TIMED_BY_PEER = 50  # plans; its time is in proportion to their number
TARGET_FLIGHTS_A_SECOND = 2_000


def measure(server: Server) -> Iterator[Row]:
    rng = np.random.default_rng(9)
    a320, route = fleet().find("A320"), windy_route(rng)
    cost_indexes, payloads = rng.uniform(0, 100, 10_000), rng.uniform(0, 1, 10_000)
    optimal = optimise(a320, route, cost_indexes, payloads)
    ours_s = best_s(lambda: optimise(a320, route, cost_indexes, payloads).flights)
    budget_s = len(payloads) / TARGET_FLIGHTS_A_SECOND
    yield Row(
        "optimal flights", "10,000", ours_s, "2,000 a second", budget_s, 1, note="in process, with points"
    )

    plans = noisy_waypoints(optimal, rng)
    plans = replace(plans, ids=texts(plans.ids))
    peer_s = best_s(lambda: [ps_fuel_kg(plans, i, 65_000.0) for i in range(TIMED_BY_PEER)]) / TIMED_BY_PEER
    for count in (100, 1_000, 10_000):
        file = write([plans.take(slice(count))], OutputOptions(format="parquet"))
        body = {"dataset": server.upload(b"".join(file.chunks))["id"], "payload_fraction": 0.7}
        ours = partial(server.call, "POST", "/v1/predictions/batch", json=body)
        assert ours()["failed"] == 0
        yield compare(server, "fuel", f"{count:,} plans", ours, "PSFlight", count * peer_s, 10)

    long_haul = optimise(fleet().find("B77W"), windy_route(rng, "KJFK", "OMDB"), 80, 0.6).flights
    for flights in (plans, optimal.flights, long_haul):
        plan = FlightPlan.from_flights(flights)
        content = orjson.dumps({"flight_plan": plan.model_dump(mode="json")})
        ours = partial(server.call, "POST", "/v1/estimates", content=content)
        peer_s = best_s(
            partial(ps_fuel_kg, flights, 0, 0.85 * fleet().find(plan.aircraft)["max_takeoff_mass_kg"])
        )
        yield compare(
            server, "one estimate", f"{len(plan.points)} points", ours, "PSFlight, 10 times", 10 * peer_s, 1
        )
