"""Start-up beside importing traffic (where TRAFFIC_PYTHON is set), first requests, and two API processes."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.harness import Row, best_s, drain
from tests.api.test_schema import example_requests
from tests.server import Server

PEER_IMPORTS = "import traffic.core, traffic.algorithms.generation, sklearn.mixture"
CLIENTS, STREAMS, FLIGHTS = 8, 64, 10_000


def measure(server: Server) -> Iterator[Row]:
    server.kill()  # its store is now warm
    with tempfile.TemporaryDirectory() as bytecode:
        # Both sides get compiled bytecode, as after any installation with pip.
        compiled = {"PYTHONPYCACHEPREFIX": bytecode, "PYTHONDONTWRITEBYTECODE": ""}
        yield _start_up(server.store, compiled)
    yield _first_requests(server.store)
    one_s, two_s = (_streams_s(server.store, workers) for workers in (1, 2))
    size = f"{STREAMS} streams of {FLIGHTS:,}, {CLIENTS} at once"
    note = f"the clients share the {os.cpu_count()} cores"
    yield Row("two API processes", size, two_s, "one", one_s, 1.8, note=note)


def _start_up(store: Path, environment: dict[str, str]) -> Row:
    def start_s() -> float:
        server = Server(store)
        server.environment |= environment
        began_s = time.perf_counter()
        with server:
            return time.perf_counter() - began_s

    has_traffic = "TRAFFIC_PYTHON" in os.environ
    script = PEER_IMPORTS if has_traffic else "import sklearn.mixture"
    command = [os.environ.get("TRAFFIC_PYTHON", sys.executable), "-c", script]

    def import_peer() -> None:
        subprocess.run(command, env=os.environ | environment, check=True)

    import_peer()
    peer = "importing traffic and scikit-learn" if has_traffic else "importing scikit-learn"
    ours_s = min(start_s() for _ in range(4))
    return Row(
        "start to ready", "a warm store", ours_s, peer, best_s(import_peer, 10), 3 if has_traffic else None
    )


def _first_requests(store: Path) -> Row:
    """The example of `/docs` that loses most by being the first of its kind, from the moment of ready."""
    rows = []
    with Server(store) as server:
        for example in example_requests():
            method, path, request = example.values
            times_s = []
            for _ in range(2):
                began_s = time.perf_counter()
                server.http.request(method, path, **request).raise_for_status()
                times_s.append(time.perf_counter() - began_s)
            rows.append(Row("the worst first request", example.id, times_s[0], "its second", times_s[1]))
    return max(rows, key=lambda row: row.ours_s - row.peer_s)


def _streams_s(store: Path, workers: int) -> float:
    with Server(store, "--api-only", f"--workers={workers}") as server, ThreadPoolExecutor(CLIENTS) as pool:
        server.http.headers["Connection"] = "close"  # a kept connection stays with one process

        def stream(seed: int) -> int:
            return drain(server, "/v1/flows/demo/samples", n=FLIGHTS, seed=seed)

        return min(best_s(lambda: sum(pool.map(stream, range(STREAMS)))) for _ in range(2))
