"""Flights out, in any format: batches of `Flights` in, chunks of bytes out, in flat memory."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from app.core.flights import Flights
from app.formats.writers import bluesky, geojson, tables
from app.formats.writers.options import Format, OutputOptions
from app.formats.writers.traffic import as_traffic

__all__ = ["WRITERS", "Output", "OutputOptions", "write"]


@dataclass(frozen=True)
class Writer:
    media_type: str
    extension: str
    encode: Callable[[Iterator[Flights], OutputOptions], Iterator[bytes]]
    # For a format in which every flight has a start and a name: the gap between samples by default.
    spacing_s: float | None = None


WRITERS: dict[Format, Writer] = {
    "geojson": Writer("application/geo+json", "geojson", geojson.collection),
    "geojsonseq": Writer("application/geo+json-seq", "geojsons", geojson.sequence),
    "ndjson": Writer("application/x-ndjson", "ndjson", geojson.lines),
    "kepler": Writer("application/geo+json", "geojson", geojson.collection, spacing_s=0),
    "csv": Writer("text/csv; charset=utf-8", "csv", tables.csv, spacing_s=0),
    "parquet": Writer("application/vnd.apache.parquet", "parquet", tables.parquet, spacing_s=0),
    "bluesky": Writer("text/plain; charset=utf-8", "scn", bluesky.scenario, spacing_s=60),
}


@dataclass(frozen=True)
class Output:
    media_type: str
    extension: str
    chunks: Iterator[bytes]


def write(
    batches: Iterable[Flights], options: OutputOptions, seed: int = 0, part: slice | None = None
) -> Output:
    """Start a stream. The first chunk is encoded at once, so a request that cannot be met fails here.

    Later batches are pulled only as chunks are. `seed` drives the traffic options. `part` takes some
    flights of each batch, with the starts and names that they have in the whole.
    """
    writer = WRITERS[options.format]
    traffic = as_traffic(batches, options, seed, writer.spacing_s)
    if part:
        traffic = filter(len, (flights.take(part) for flights in traffic))
    chunks = writer.encode(traffic, options)
    return Output(writer.media_type, writer.extension, chain([next(chunks, b"")], chunks))
