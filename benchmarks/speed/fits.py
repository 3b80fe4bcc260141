"""Fitting over HTTP, held-out scores included, and the vine beside pyvinecopulib's defaults."""

import time
from collections.abc import Iterator
from functools import partial

import numpy as np
import pyvinecopulib as pv

from app.flows.paper.encoding import Encoding
from app.flows.paper.gates import Gates, best_reference
from app.flows.simulation import RUNWAY_14_END, go_arounds
from app.formats.writing import OutputOptions, write
from app.scoring.distances import energy_distance
from app.services.flows import load_flow
from app.settings import Settings
from app.store import Store
from benchmarks.harness import Row, best_s, compare, drain
from tests.server import Server

USUAL = 400
VINE = {"method": "vine", "representation": "gates", "dimensions": 2}
PEER = "pyvinecopulib's defaults"
PROBE_COLUMNS = slice(8, 12)
AUTO_BUDGET_S = 20.0


def measure(server: Server) -> Iterator[Row]:
    datasets = {count: upload(server, count) for count in (USUAL // 10, USUAL * 10, USUAL)}
    rows = gate_offsets(USUAL)
    began_s = time.perf_counter()
    copula = fit_defaults(rows)
    # At the other sizes the peer is timed on a few columns, and scaled as it scales at this one.
    whole_s = time.perf_counter() - began_s
    scale = whole_s / best_s(partial(fit_defaults, rows[:, PROBE_COLUMNS]))

    for count, dataset in datasets.items():
        fit = partial(server.finish, "/v1/flows/bench-vine/versions", {"dataset": dataset, **VINE})
        fit()  # the worker's imports
        if count == USUAL:
            peer_s, note = whole_s, compare_energy(server, copula, rows)
        else:
            probe = gate_offsets(count)[:, PROBE_COLUMNS]
            peer_s, note = scale * best_s(partial(fit_defaults, probe)), "peer scaled from 4 of 30 columns"
        yield compare(server, "vine fit", f"{count:,} flights", fit, PEER, peer_s, 20, note)

    for count in (1000, 10_000):
        ours = partial(drain, server, "/v1/flows/bench-vine/samples", n=count)
        yield compare(
            server, "vine samples", f"{count:,} flights", ours, PEER, partial(copula.sample, count), 5
        )

    for count, dataset in sorted(datasets.items()):
        fit = partial(server.finish, "/v1/flows/bench-auto/versions", {"dataset": dataset})
        target = 1 if count == USUAL else None
        yield compare(server, "auto fit", f"{count:,} flights", fit, "the 20 s budget", AUTO_BUDGET_S, target)


def upload(server: Server, count: int) -> str:
    file = write([go_arounds(count, seed=1, step_s=20)], OutputOptions(format="parquet"))
    return server.upload(b"".join(file.chunks))["id"]


def gate_offsets(count: int) -> np.ndarray:
    flights = go_arounds(count, seed=1, step_s=20)
    reference = flights.take(flights.ids == best_reference(flights, 30, RUNWAY_14_END, seed=0))
    return Encoding(RUNWAY_14_END, Gates.normal_to(reference, 30, RUNWAY_14_END), None).encode(flights)


def fit_defaults(rows: np.ndarray) -> pv.Vinecop:
    structure = pv.DVineStructure(list(range(1, rows.shape[1] + 1)))
    return pv.Vinecop.from_data(pv.to_pseudo_obs(rows), structure=structure)


def compare_energy(server: Server, copula: pv.Vinecop, rows: np.ndarray) -> str:
    """The mean e-distance of ten sets of 1,000 from the training flights, in the space of the gates."""
    model, _ = load_flow(Store(Settings(store=server.store)), "bench-vine")
    levels = copula.sample(10_000, seeds=[0])
    theirs = np.array(
        [np.quantile(*column, method="hazen") for column in zip(rows.T, levels.T, strict=True)]
    ).T
    ours = model.generator.density.sample(0, np.arange(10_000))
    a, b = (np.mean([energy_distance(part, rows) for part in np.split(both, 10)]) for both in (ours, theirs))
    return f"e-distance {a:,.0f}, the peer's {b:,.0f}"
