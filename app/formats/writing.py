"""Flights out, in any format: batches of `Flights` in, chunks of bytes out, in flat memory."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from app.core import curves
from app.core.errors import InvalidInputError, TooLargeError
from app.core.flights import Flights
from app.core.types import Ints
from app.formats.writers import geojson, tables
from app.formats.writers.options import Format, OutputOptions
from app.formats.writers.traffic import as_traffic

__all__ = ["WRITERS", "Output", "OutputOptions", "write"]

FIRST_SLICE_POINTS = 4_000  # small, so that the first byte leaves early
SLICE_POINTS = 32_000  # its arrays stay in the processor's cache
MAX_POINTS_A_FLIGHT = 1_000_000  # after resampling


@dataclass(frozen=True)
class Writer:
    media_type: str
    extension: str
    encode: Callable[[Iterator[Flights]], Iterator[bytes]]
    needs_traffic: bool = False  # every flight must have a start time and a name


WRITERS: dict[Format, Writer] = {
    "geojson": Writer("application/geo+json", "geojson", geojson.collection),
    "geojsonseq": Writer("application/geo+json-seq", "geojsons", geojson.sequence),
    "ndjson": Writer("application/x-ndjson", "ndjson", geojson.lines),
    "kepler": Writer("application/geo+json", "geojson", geojson.kepler_trips, needs_traffic=True),
    "csv": Writer("text/csv; charset=utf-8", "csv", tables.csv, needs_traffic=True),
    "parquet": Writer("application/vnd.apache.parquet", "parquet", tables.parquet, needs_traffic=True),
}


@dataclass(frozen=True)
class Output:
    media_type: str
    extension: str
    chunks: Iterator[bytes]


def write(batches: Iterable[Flights], options: OutputOptions, seed: int = 0, first_index: int = 0) -> Output:
    """Start a stream. The first chunk is encoded at once, so a request that cannot be met fails here.

    Later batches are pulled only as chunks are. `seed` drives the traffic options.
    """
    writer = WRITERS[options.format]
    traffic = as_traffic(batches, options, seed, writer.needs_traffic)
    chunks = writer.encode(_slices(traffic, options))
    return Output(writer.media_type, writer.extension, chain([next(chunks, b"")], chunks))


def _slices(batches: Iterable[Flights], options: OutputOptions) -> Iterator[Flights]:
    """Cut batches so that each slice, once resampled, has a bounded number of points."""
    budget = FIRST_SLICE_POINTS
    for flights in batches:
        ends, start = np.cumsum(_point_counts(flights, options)), 0
        while start < len(flights):
            done = ends[start - 1] if start else 0
            stop = max(start + 1, int(np.searchsorted(ends, done + budget, side="right")))
            yield _resampled(
                flights if stop - start == len(flights) else flights.take(slice(start, stop)), options
            )
            start, budget = stop, SLICE_POINTS


def _point_counts(flights: Flights, options: OutputOptions) -> Ints:
    if options.step_s is None:
        return flights.point_counts
    counts = curves.counts_every(flights, options.step_s)
    if counts.max() > MAX_POINTS_A_FLIGHT:
        raise TooLargeError(
            f"At step_s={options.step_s:g} a flight would have {counts.max():,} points, and the limit is "
            f"{MAX_POINTS_A_FLIGHT:,}. Raise step_s."
        )
    return np.maximum(counts, flights.point_counts)


def _resampled(flights: Flights, options: OutputOptions) -> Flights:
    if options.step_s is not None:
        return curves.every(flights, options.step_s, kinematics=options.kinematics)
    return curves.with_kinematics(flights) if options.kinematics else flights
