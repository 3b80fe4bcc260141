"""The parts of flights that are near an airport, read at one even step whatever the source's rate."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from app.core import curves
from app.core.flights import Flights
from app.core.types import Bools, Floats, Ints
from app.flows.extraction.airfield import Airfield

STEP_S = 4.0
NEAR_M = 30_000.0
LONGEST_GAP_S = 600.0  # time enough to land and take off unseen
SMOOTHING_STEPS = 2  # on each side of a point

# The funnel around a centreline in which a flight counts as lined up.
FINAL_M, CLIMB_OUT_M = 18_000.0, 8_000.0
FUNNEL_M, FUNNEL_SLOPE, FUNNEL_DEG = 450.0, 0.12, 30.0
TAXI_MS = 15.0
LAPSE_STEPS = 5  # out of the funnel for less than this, it is still the same pass


def steps(duration_s: float) -> int:
    return round(duration_s / STEP_S)


@dataclass(frozen=True)
class Visit:
    flight: int
    time_s: Floats  # (point,) since the flight's first point
    altitude_m: Floats  # (point,) without spikes
    speed_ms: Floats  # (point,)
    along_m: Floats  # (runway, point) past the threshold
    across_m: Floats  # (runway, point) from the centreline, either side
    lined_up: Bools  # (runway, point)

    def passes(self) -> Iterator[slice]:
        """Each stretch that is lined up with some runway."""
        points = np.flatnonzero(self.lined_up.any(axis=0))
        for run in np.split(points, np.flatnonzero(np.diff(points) > LAPSE_STEPS) + 1):
            if len(run) >= 3:
                yield slice(int(run[0]), int(run[-1]) + 1)

    def runway_of(self, points: slice) -> int:
        """The runway whose centreline these points follow most closely."""
        return int(np.where(self.lined_up[:, points], self.across_m[:, points], 3000).mean(axis=1).argmin())


def visits(flights: Flights, places: np.ndarray, airfield: Airfield) -> Iterator[Visit]:
    assert flights.time_s is not None
    owners, starts, stops = _stretches(flights, abs(places) < NEAR_M)
    bare = replace(flights, channels={}, labels={}, stated={})
    even = curves.every(bare.cut(owners, starts, stops), STEP_S)
    assert even.time_s is not None and even.altitude_m is not None
    even_places = airfield.places(even.longitude_deg, even.latitude_deg)
    for i in np.flatnonzero(even.point_counts > 4 * SMOOTHING_STEPS):
        points = even.points_of(i)
        time_s = even.time_s[points] + flights.time_s[starts[i]]
        yield _visit(int(owners[i]), time_s, even_places[points], even.altitude_m[points], airfield)


def _stretches(flights: Flights, near: Bools) -> tuple[Ints, Ints, Ints]:
    """The flight, first point and stop of each run of legs that touch the airport's surroundings."""
    assert flights.time_s is not None
    kept = (near[:-1] | near[1:]) & (np.diff(flights.time_s) < LONGEST_GAP_S)
    kept[flights.offsets[1:-1] - 1] = False
    starts, ends = np.flatnonzero(np.diff(kept, prepend=False, append=False)).reshape(-1, 2).T
    return np.searchsorted(flights.offsets, starts, side="right") - 1, starts, ends + 1


def _visit(flight: int, time_s: Floats, places: np.ndarray, altitude_m: Floats, airfield: Airfield) -> Visit:
    around = np.arange(len(places))[:, None] + np.arange(-SMOOTHING_STEPS, SMOOTHING_STEPS + 1)
    around = around.clip(0, len(places) - 1)
    before, after = around[:, 0], around[:, -1]
    frames = airfield.frames(places)
    velocity_ms = (frames[:, after] - frames[:, before]) / (time_s[after] - time_s[before])
    along_m, across_m, speed_ms = frames.real, abs(frames.imag), abs(velocity_ms[0])
    beyond_m = along_m - airfield.lengths_m
    lined_up = (
        (along_m > -FINAL_M)
        & (beyond_m < CLIMB_OUT_M)
        & (across_m < FUNNEL_M + FUNNEL_SLOPE * np.maximum(-along_m, beyond_m).clip(0))
        & (velocity_ms.real > speed_ms * np.cos(np.radians(FUNNEL_DEG)))
        & (speed_ms > TAXI_MS)
    )
    median_m = np.sort(altitude_m[around], axis=1)[:, SMOOTHING_STEPS]
    return Visit(flight, time_s, median_m, speed_ms, along_m, across_m, lined_up)
