"""Memory from 100,000 flights to 10 million. The peer is our own rate on the shortest stream."""

from collections.abc import Iterator
from functools import partial

from benchmarks.harness import Row, best_s, compare, drain, peak_memory
from benchmarks.speed.streaming import SAMPLES
from tests.server import Server

SHORT, LONG = 100_000, 10_000_000


def measure(server: Server) -> Iterator[Row]:
    for format in ("geojson", "parquet"):
        stream = partial(drain, server, SAMPLES, format=format, seed=1)
        with peak_memory(server) as peaks_mb:
            short_s = best_s(partial(stream, n=SHORT))
        yield compare(
            server, f"stream {format}", f"{LONG:,} flights", partial(stream, n=LONG),
            f"itself, {LONG // SHORT} times {SHORT:,}", short_s * LONG / SHORT,
            note=f"{max(peaks_mb):.0f} MB for {SHORT:,}",
        )  # fmt: skip
