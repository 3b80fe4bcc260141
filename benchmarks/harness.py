"""Time a call over HTTP and its peer in the same run."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import psutil

from tests.server import Server


@dataclass(frozen=True)
class Row:
    call: str
    size: str
    ours_s: float
    peer: str
    peer_s: float
    target: float | None = None  # the least ratio that counts as met
    peak_mb: float | None = None
    note: str = ""

    @property
    def ratio(self) -> float:
        return self.peer_s / self.ours_s


def best_s(action: Callable[[], object], budget_s: float = 1.5) -> float:
    """The shortest wall time of as many runs as fit in the budget, and of at least one."""
    times_s: list[float] = []
    while sum(times_s) < budget_s:
        began_s = time.perf_counter()
        action()
        times_s.append(time.perf_counter() - began_s)
    return min(times_s)


def compare(
    server: Server,
    call: str,
    size: str,
    ours: Callable[[], object],
    peer_name: str,
    peer: Callable[[], object] | float,
    target: float | None = None,
    note: str = "",
) -> Row:
    """Time both sides. A peer that was timed apart, or on a share of the input, is given in seconds."""
    with peak_memory(server) as peaks_mb:
        ours_s = best_s(ours)
    peer_s = best_s(peer) if callable(peer) else peer
    return Row(call, size, ours_s, peer_name, peer_s, target, max(peaks_mb), note)


def drain(server: Server, path: str, **query: object) -> int:
    """Read a streamed reply to its end, keeping none of it, and return its length in bytes."""
    with server.http.stream("GET", path, params=query) as reply:
        reply.raise_for_status()
        return sum(len(chunk) for chunk in reply.iter_raw())


@contextmanager
def peak_memory(server: Server) -> Iterator[list[float]]:
    """Samples, in MB, of the resident memory of the server's largest process."""
    root = psutil.Process(server.process.pid)
    processes, samples_mb, done = [root, *root.children()], [], threading.Event()

    def sample() -> None:
        while not samples_mb or not done.wait(0.05):
            samples_mb.append(max(process.memory_info().rss for process in processes) / 1e6)

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield samples_mb
    finally:
        done.set()
        sampler.join()
