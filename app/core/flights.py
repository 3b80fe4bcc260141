"""A set of flights as a few flat arrays, from reader to writer."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from app.core.artefact import Artefact
from app.core.types import Bools, Floats, Ints, Texts

AltitudeReference = Literal["pressure", "geometric", "unknown"]


@dataclass(frozen=True)
class Flights:
    """Tracks of any lengths, laid end to end: flight `i` owns points `offsets[i]:offsets[i + 1]`.

    Positions, and times and altitudes where present, are finite. Time strictly increases in a flight.
    """

    ids: Texts | Ints  # (flight,) names of real flights, or the indexes of samples
    offsets: Ints  # (flight + 1,)
    longitude_deg: Floats  # (point,) from -180 to 180
    latitude_deg: Floats  # (point,)
    time_s: Floats | None = None  # (point,) since the flight's first point
    altitude_m: Floats | None = None  # (point,)
    altitude_reference: AltitudeReference = "unknown"
    start_epoch_s: Floats | None = None  # (flight,) Unix time of the first point
    # (point,) each, NaN where unknown: pressure_altitude_m and geometric_altitude_m (whichever is not
    # altitude_m), on_ground, ground_speed_ms, track_deg, vertical_rate_ms, wind_east_ms,
    # wind_north_ms, temperature_k.
    channels: dict[str, Floats] = field(default_factory=dict)
    # (flight,) each, "" where unknown: callsign, icao24, aircraft, origin, destination, runway, ...
    labels: dict[str, Texts] = field(default_factory=dict)
    # (flight,) each, NaN where unknown: what a plan states of itself, such as takeoff_mass_kg.
    stated: dict[str, Floats] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def point_counts(self) -> Ints:
        return np.diff(self.offsets)

    @property
    def flight_of_point(self) -> Ints:
        return np.repeat(np.arange(len(self)), self.point_counts)

    @property
    def is_4d(self) -> bool:
        return self.time_s is not None and self.altitude_m is not None

    def points_of(self, flight: int) -> slice:
        return slice(self.offsets[flight], self.offsets[flight + 1])

    def take(self, which: Ints | Bools | slice) -> "Flights":
        """Select whole flights by index, mask or slice."""
        if isinstance(which, slice):
            flights = np.arange(*which.indices(len(self)))
        else:
            flights = np.flatnonzero(which) if which.dtype == bool else which.astype(np.int64)
        return self.cut(flights, self.offsets[flights], self.offsets[flights + 1])

    def cut(self, flights: Ints, starts: Ints, stops: Ints) -> "Flights":
        """Make a flight of each run of points `starts[i]:stops[i]`, which lies within `flights[i]`."""
        counts = stops - starts
        offsets = offsets_of(counts)
        points = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], counts)
        time_s, start_epoch_s = self.time_s, _pick(self.start_epoch_s, flights)
        if time_s is not None:
            start_epoch_s = None if start_epoch_s is None else start_epoch_s + time_s[starts]
            time_s = time_s[points] - np.repeat(time_s[starts], counts)
        return Flights(
            ids=self.ids[flights],
            offsets=offsets,
            longitude_deg=self.longitude_deg[points],
            latitude_deg=self.latitude_deg[points],
            time_s=time_s,
            altitude_m=_pick(self.altitude_m, points),
            altitude_reference=self.altitude_reference,
            start_epoch_s=start_epoch_s,
            channels={name: values[points] for name, values in self.channels.items()},
            labels={name: values[flights] for name, values in self.labels.items()},
            stated={name: values[flights] for name, values in self.stated.items()},
        )

    def to_artefact(self) -> Artefact:
        document = {
            "ids": self.ids.tolist(),
            "altitude_reference": self.altitude_reference,
            "labels": {name: values.tolist() for name, values in self.labels.items()},
        }
        nested = Artefact.of(
            document, channels=Artefact(arrays=self.channels), stated=Artefact(arrays=self.stated)
        )
        arrays = {name: array for name in _ARRAYS if (array := getattr(self, name)) is not None}
        return Artefact(nested.document, nested.arrays | arrays)

    @classmethod
    def from_artefact(cls, artefact: Artefact) -> "Flights":
        document = artefact.document
        return cls(
            ids=texts(document["ids"]),
            altitude_reference=document["altitude_reference"],
            channels=artefact.part("channels").arrays,
            labels={name: texts(values) for name, values in document["labels"].items()},
            stated=artefact.part("stated").arrays,
            **{name: artefact.arrays[name] for name in _ARRAYS if name in artefact.arrays},
        )


_ARRAYS = ("offsets", "longitude_deg", "latitude_deg", "time_s", "altitude_m", "start_epoch_s")


def offsets_of(point_counts: Ints) -> Ints:
    return np.concatenate([[0], np.cumsum(point_counts)]).astype(np.int64)


def texts(values: Any) -> Texts:
    """Make an array of Python strings, so that one long name does not widen every element."""
    return np.array([str(value) for value in values], dtype=object)


def _pick(values: NDArray[Any] | None, which: Ints) -> NDArray[Any] | None:
    return None if values is None else values[which]
