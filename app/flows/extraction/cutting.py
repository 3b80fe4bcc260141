"""Cut flights at given times, which need not fall on their points."""

from dataclasses import replace

import numpy as np

from app.core import curves
from app.core.flights import Flights
from app.core.types import Floats, Ints

CLEARANCE_S = 0.5  # a point nearer than this to a new end gives way to it
LONG_GAP_S, LONG_GAP_STEPS = 180.0, 10  # a long gap exceeds both: seconds, and the flight's usual steps


def has_long_gap(flights: Flights, flight: int, start_s: float, end_s: float) -> bool:
    assert flights.time_s is not None
    time_s = flights.time_s[flights.points_of(flight)]
    steps_s = np.diff(time_s)
    within_s = steps_s[(time_s[1:] > start_s) & (time_s[:-1] < end_s)]
    return bool(within_s.max() > max(LONG_GAP_S, LONG_GAP_STEPS * np.median(steps_s)))


def cut_between(flights: Flights, which: Ints, spans_s: Floats) -> Flights:
    """Flight `which[i]` over the (first, last) seconds `spans_s[i]`: its own points, and two on its curve."""
    whole = flights.take(which)
    assert whole.time_s is not None and whole.altitude_m is not None
    on_curve = curves.at_times(whole, 2 * np.arange(len(which) + 1), spans_s.ravel())
    # All flights on one rising axis, so that one search or interpolation serves them all.
    origin_s = np.cumsum(curves.durations_s(whole) + 1) - curves.durations_s(whole)
    axis_s, ends_s = whole.time_s + np.repeat(origin_s, whole.point_counts), spans_s + origin_s[:, None]
    first, last = np.searchsorted(axis_s, ends_s + np.array([CLEARANCE_S, -CLEARANCE_S])).T
    replaced = np.column_stack([first - 1, last]).ravel()
    for name in ("time_s", "longitude_deg", "latitude_deg", "altitude_m"):
        getattr(whole, name)[replaced] = getattr(on_curve, name)
    for name, values in whole.channels.items():
        if name not in ("track_deg", "on_ground"):  # these keep the value of the point that gave way
            values[replaced] = np.interp(ends_s.ravel(), axis_s, values)
    return replace(whole.cut(np.arange(len(which)), first - 1, last + 1), stated={})
