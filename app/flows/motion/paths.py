"""Flights on a plane, each at the same number of equally spaced times."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.core.curves import durations_s, spaced
from app.core.flights import Flights
from app.core.geodesy import Plane
from app.core.splines import fit_bends
from app.core.types import Bools, Floats, Ints

_NODE_EVERY_S = 12.0  # a tenth of a circle at the standard rate of turn
_LEAST_NODES, _MOST_NODES = 24, 128


@dataclass(frozen=True)
class Paths:
    nodes_m: Floats  # (flight, node, 3) x, y and altitude
    duration_s: Floats  # (flight,)

    @classmethod
    def of(cls, flights: Flights, nodes: int, plane: Plane) -> Self:
        dense = spaced(flights, nodes, "time", plane)
        assert dense.altitude_m is not None
        return cls(np.stack([dense.x_m, dense.y_m, dense.altitude_m], axis=2), durations_s(flights))

    def __len__(self) -> int:
        return len(self.duration_s)

    def take(self, which: Ints | Bools) -> "Paths":
        return Paths(self.nodes_m[which], self.duration_s[which])

    def put(self, which: Ints | Bools, paths: "Paths") -> None:
        self.nodes_m[which], self.duration_s[which] = paths.nodes_m, paths.duration_s

    @property
    def node_count(self) -> int:
        return self.nodes_m.shape[1]

    @property
    def step_s(self) -> Floats:
        return self.duration_s / (self.node_count - 1)

    @property
    def time_s(self) -> Floats:
        return self.step_s[:, None] * np.arange(self.node_count)

    @property
    def offsets(self) -> Ints:
        return np.arange(len(self) + 1) * self.node_count

    @property
    def vectors(self) -> Floats:
        """Each ground track as one row, scaled so that a distance between rows is the RMS gap in metres."""
        return self.nodes_m[..., :2].reshape(len(self), -1) / np.sqrt(self.node_count)

    def places(self, parts: int) -> Floats:
        """Fractional node numbers from end to end, `parts` to a step."""
        return np.arange((self.node_count - 1) * parts + 1) / parts

    def at(self, places: Floats) -> tuple[Floats, Floats]:
        """(flight, place, 3) positions and velocities at (flight, place) or (place,) fractional nodes.

        The ground track is the smooth curve; altitude is linear between nodes.
        """
        bends, _ = fit_bends(self.offsets, self.time_s.ravel(), self.nodes_m.reshape(-1, 3))
        step_s, flight = self.step_s[:, None, None], np.arange(len(self))[:, None]
        bends = bends.reshape(self.nodes_m.shape) * (step_s**2 / 6 * [1, 1, 0])
        piece = np.minimum(places.astype(np.int64), self.node_count - 2)
        u = (places - piece)[..., None]
        v = 1 - u
        start, end, first, second = (a[flight, piece + k] for a in (self.nodes_m, bends) for k in (0, 1))
        position_m = v * start + u * end + (v**3 - v) * first + (u**3 - u) * second
        return position_m, (end - start + (1 - 3 * v * v) * first + (3 * u * u - 1) * second) / step_s

    def to_flights(self, ids: Ints, plane: Plane) -> Flights:
        x_m, y_m, altitude_m = np.ascontiguousarray(self.nodes_m.reshape(-1, 3).T)
        return Flights(ids, self.offsets, *plane.unproject(x_m, y_m), self.time_s.ravel(), altitude_m)


def nodes_for(flights: Flights) -> int:
    """Enough nodes to follow a turn, but none closer together than the flights' own closest points."""
    assert flights.time_s is not None
    some = range(0, len(flights), len(flights) // 200 + 1)
    times_s = [flights.time_s[flights.points_of(flight)] for flight in some]
    steps = [time_s[-1] / max(np.diff(time_s).min(), _NODE_EVERY_S) for time_s in times_s]
    return int(np.clip(round(np.median(steps)) + 1, _LEAST_NODES, _MOST_NODES))
