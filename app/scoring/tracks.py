"""Sets of flights made comparable: the same number of points each, on one plane."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from app.core.curves import DenseTracks, spaced
from app.core.errors import InvalidInputError, TooLargeError
from app.core.flights import Flights
from app.core.geodesy import Plane
from app.core.types import Bools, Floats, Ints

Alignment = Literal["distance", "time", "index"]

DEFAULT_POINTS, LEAST_POINTS, MOST_POINTS = 30, 3, 500
MOST_FLIGHTS_IN_A_SET, MOST_POINTS_IN_A_SET = 200_000, 6_000_000
_BATCH_FLIGHTS = 2000


class FlightSource(Protocol):
    """Flights by index: `Flights` itself, or samples that are drawn only when asked for."""

    def __len__(self) -> int: ...

    def take(self, which: Ints, /) -> Flights: ...


def batches(source: FlightSource) -> Iterator[Flights]:
    for start in range(0, len(source), _BATCH_FLIGHTS):
        yield source.take(np.arange(start, min(start + _BATCH_FLIGHTS, len(source))))


def glimpse(source: FlightSource, count: int = 50) -> Flights:
    """A few flights from all over a source, to learn where it lies and what it holds."""
    return source.take(np.linspace(0, len(source) - 1, min(count, len(source))).astype(np.int64))


@dataclass(frozen=True)
class Tracks:
    xy_m: Floats  # (flight, point, 2)
    time_s: Floats | None = None  # (flight, point)
    altitude_m: Floats | None = None  # (flight, point)

    def __len__(self) -> int:
        return len(self.xy_m)

    def take(self, which: Ints | Bools | slice) -> "Tracks":
        time_s, altitude_m = (None if a is None else a[which] for a in (self.time_s, self.altitude_m))
        return Tracks(self.xy_m[which], time_s, altitude_m)

    def at_most(self, count: int, seed: int = 0) -> "Tracks":
        return self if len(self) <= count else self.take(some_of(len(self), count, seed))

    @property
    def vectors(self) -> Floats:
        """(flight, 2 * point): each track's horizontal positions as one row."""
        return self.xy_m.reshape(len(self), -1)

    @property
    def turn_rad(self) -> Floats:
        """(flight, point - 2): the change of direction at each inner point, positive to the left."""
        legs = np.diff(self.xy_m[..., 0] + 1j * self.xy_m[..., 1])
        return np.angle(legs[:, 1:] * legs[:, :-1].conj())

    @property
    def step_s(self) -> Floats:
        assert self.time_s is not None
        return np.maximum(np.diff(self.time_s), 1e-6)

    @property
    def speed_ms(self) -> Floats:
        return np.linalg.norm(np.diff(self.xy_m, axis=1), axis=2) / self.step_s


def some_of(total: int, count: int, seed: int = 0) -> Ints:
    """At most `count` of the indexes below `total`, chosen at random, in order."""
    return np.sort(np.random.default_rng(seed).permutation(total)[:count])


def align(
    sets: Sequence[FlightSource], by: Alignment = "distance", points: int = DEFAULT_POINTS
) -> list[Tracks]:
    """Put the sets on a plane around the last of them. Time and altitude stay where all sets have them.

    `index` takes the points as they are, so it ignores `points`.
    """
    if not all(len(flights) for flights in sets):
        raise InvalidInputError("A set of flights is empty. Give at least one flight in each.")
    glimpses = [glimpse(flights, 1) for flights in sets[:-1]] + [last := glimpse(sets[-1])]
    has_time = all(flights.time_s is not None for flights in glimpses)
    has_altitude = all(flights.altitude_m is not None for flights in glimpses)
    if by == "time" and not has_time:
        raise InvalidInputError('A set of flights has no times, so use "align": "distance" or "index".')
    points = int(last.point_counts[0]) if by == "index" else points
    _check_size(max(len(flights) for flights in sets), points)
    plane = Plane.around(last.longitude_deg, last.latitude_deg)

    def aligned(source: FlightSource) -> Tracks:
        shape = (len(source), points)
        xy_m, time_s, altitude_m = np.empty((*shape, 2)), np.empty(shape), np.empty(shape)
        rows = slice(0, 0)
        for batch in batches(source):
            dense = _as_given(batch, points, plane) if by == "index" else spaced(batch, points, by, plane)
            rows = slice(rows.stop, rows.stop + len(batch))
            xy_m[rows, :, 0], xy_m[rows, :, 1] = dense.x_m, dense.y_m
            if has_time:
                time_s[rows] = dense.time_s
            if has_altitude:
                altitude_m[rows] = dense.altitude_m
        return Tracks(xy_m, time_s if has_time else None, altitude_m if has_altitude else None)

    return [aligned(source) for source in sets]


def is_within_limits(flights: int, points: int) -> bool:
    return flights <= MOST_FLIGHTS_IN_A_SET and flights * points <= MOST_POINTS_IN_A_SET


def _check_size(flights: int, points: int) -> None:
    if not LEAST_POINTS <= points <= MOST_POINTS:
        raise InvalidInputError(
            f"Flights are compared at {LEAST_POINTS} to {MOST_POINTS} points, and these have {points}. "
            'Use "align": "distance" or "time", which resample them.'
        )
    if not is_within_limits(flights, points):
        raise TooLargeError(
            f"{flights:,} flights of {points} points are over the limit of {MOST_FLIGHTS_IN_A_SET:,} flights "
            f"and {MOST_POINTS_IN_A_SET:,} points a set. Score fewer flights, or fewer points."
        )


def _as_given(flights: Flights, points: int, plane: Plane) -> DenseTracks:
    if (other := np.flatnonzero(flights.point_counts != points)).size:
        raise InvalidInputError(
            f'"align": "index" pairs points as given, but flight {flights.ids[other[0]]} has '
            f"{flights.point_counts[other[0]]} points and the first reference flight has {points}. "
            'Use "distance" or "time", which resample them.'
        )
    x_m, y_m = plane.project(flights.longitude_deg, flights.latitude_deg)
    time_s, altitude_m = (
        None if values is None else values.reshape(-1, points)
        for values in (flights.time_s, flights.altitude_m)
    )
    return DenseTracks(x_m.reshape(-1, points), y_m.reshape(-1, points), time_s, altitude_m)
