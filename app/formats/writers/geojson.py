"""GeoJSON: a feature a flight, as a collection, a sequence, lines, or kepler.gl's trips."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import orjson

from app.core.errors import InvalidInputError
from app.core.flights import Flights
from app.core.types import Floats, Json
from app.formats.writers.options import OutputOptions
from app.formats.writers.precision import DEGREE_PLACES, OTHER_PLACES, TIME_PLACES
from app.formats.writers.slices import slices

_OPENING = b'{"type":"Feature",'
_RECORD_SEPARATOR = b"\x1e"


def collection(batches: Iterator[Flights], options: OutputOptions) -> Iterator[bytes]:
    opening = lead = b'{"type":"FeatureCollection","features":['
    for features in _encoded(batches, options):
        yield lead + features
        lead = b","
    yield opening + b"]}\n" if lead is opening else b"]}\n"


def lines(batches: Iterator[Flights], options: OutputOptions, lead: bytes = b"") -> Iterator[bytes]:
    # No string can hold a feature's opening, because its quotes would be escaped.
    for features in _encoded(batches, options):
        yield b"".join([lead, features, b"\n"]).replace(b"," + _OPENING, b"\n" + lead + _OPENING)


def sequence(batches: Iterator[Flights], options: OutputOptions) -> Iterator[bytes]:
    return lines(batches, options, lead=_RECORD_SEPARATOR)


def feature_collection(flights: Flights) -> Json:
    """A few flights as plain JSON values, to embed in another document."""
    return orjson.loads(b"".join(collection(iter([flights] if len(flights) else []), OutputOptions())))


def _encoded(batches: Iterator[Flights], options: OutputOptions) -> Iterator[memoryview]:
    """Each slice's features, with commas between them."""
    trips = options.format == "kepler"
    for flights in slices(batches, options):
        yield memoryview(orjson.dumps(_features(flights, trips), option=orjson.OPT_SERIALIZE_NUMPY))[1:-1]


def _features(flights: Flights, trips: bool) -> list[Json]:
    axes = [(flights.longitude_deg, DEGREE_PLACES), (flights.latitude_deg, DEGREE_PLACES)]
    if flights.altitude_m is not None:
        axes.append((flights.altitude_m, OTHER_PLACES))
    if trips:  # kepler.gl reads Unix time from a fourth value
        if flights.time_s is None or flights.start_epoch_s is None:
            raise InvalidInputError(
                "kepler.gl animates by time, and these flights have none. Use format=geojson."
            )
        axes += [(np.zeros_like(flights.time_s), 0)] * (flights.altitude_m is None)
        axes.append((flights.time_s + np.repeat(flights.start_epoch_s, flights.point_counts), TIME_PLACES))
    coordinates = np.stack([values.round(places) for values, places in axes], axis=1)
    features = [
        {
            "type": "Feature",
            "id": id_,
            "geometry": {"type": "LineString", "coordinates": line},
            "properties": own,
        }
        for id_, line, own in zip(
            flights.ids.tolist(), _split(coordinates, flights), _properties(flights, trips), strict=True
        )
    ]
    for i in np.flatnonzero(flights.point_counts == 1):
        features[i]["geometry"] = {"type": "Point", "coordinates": coordinates[flights.offsets[i]]}
    return features


def _properties(flights: Flights, trips: bool) -> list[Json]:
    columns: dict[str, list[Any]] = {}
    if flights.time_s is not None and not trips:
        columns["time_s"] = _split(flights.time_s.round(TIME_PLACES), flights)
    if flights.start_epoch_s is not None:
        start = np.round(flights.start_epoch_s * 1000).astype(np.int64).astype("datetime64[ms]")
        columns["start_time"] = np.datetime_as_string(start, timezone="UTC").tolist()
    if flights.altitude_m is not None:
        columns["altitude_reference"] = [flights.altitude_reference] * len(flights)
    for name, values in flights.channels.items():
        columns[name] = _split(values.round(OTHER_PLACES), flights)
    for name, own in (flights.labels | flights.stated).items():
        columns.setdefault(name, own.tolist())
    properties: list[Json] = [{} for _ in range(len(flights))]
    for name, column in columns.items():
        for of_flight, value in zip(properties, column, strict=True):
            of_flight[name] = value
    return properties


def _split(values: Floats, flights: Flights) -> list[Floats]:
    return [values[start:stop] for start, stop in pairwise(flights.offsets.tolist())]
