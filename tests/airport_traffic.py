"""Whole arrivals, departures and circuits at any runway, as raw tracks, for extraction to work on.

A route is a list of (metres past the threshold, metres left of the centreline, height in metres, m/s).
"""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from app.core.airports import airport, runways
from app.core.flights import Flights, offsets_of, texts
from app.core.geodesy import Plane

FIRST_EPOCH_S = 1_700_000_000.0


def runway_of(code, name):
    return next(runway for runway in runways(airport(code)) if runway.name == name)


def final(until_m=300, left_m=0, slope=0.0524):
    return [(along, left_m, 15 - slope * along, speed) for along, speed in ((-16_000, 90), (until_m, 70))]


def inbound(left_m=25_000):
    return [(-75_000, left_m, 3500, 140), (-25_000, np.sign(left_m) * 3000, 900, 105), (-20_000, 0, 900, 95)]


def roll_out(left_m=0):
    return [(1900, left_m, 0, 10), (2100, left_m + 100, 0, 6)]


TAKE_OFF = [(-100, 80, 0, 4), (0, 0, 0, 6), (400, 0, 0, 45), (1800, 0, 0, 78), (8000, 0, 700, 95)]
AWAY = [(25_000, -15_000, 2500, 130), (70_000, -40_000, 5000, 170)]
CLIMB_OUT = [(7000, 0, 900, 95)]
CIRCUIT = [
    (9000, 7000, 1100, 105),
    (-22_000, 7000, 1100, 105),
    (-23_000, 1500, 900, 100),
    (-19_000, 0, 900, 95),
]
ARRIVAL = inbound() + final() + roll_out()


def go_around(at_m=-1500):
    return (
        inbound()
        + final(at_m)
        + [(at_m + 7000, 0, 900 - 0.04 * at_m, 90)] * (at_m < -3000)
        + CLIMB_OUT
        + CIRCUIT
        + final()
        + roll_out()
    )


def fly(routes, runway, step_s=1, noise_m=0.0, spacing_s=600.0, seed=0):
    rng, tracks = np.random.default_rng(seed), []
    for route in routes:
        along, left, height, speed = np.array(route, float).T
        legs_s = np.hypot(np.diff(along), np.diff(left)) / ((speed[1:] + speed[:-1]) / 2)
        at_s = np.r_[0, np.cumsum(legs_s)]
        time_s = np.arange(at_s[-1])
        track = gaussian_filter1d(
            [np.interp(time_s, at_s, v) for v in (along, left, height)], 3, mode="nearest"
        )
        track += rng.normal(0, noise_m, track.shape) * [[1], [1], [0.3]]
        tracks.append(np.vstack([time_s, track])[:, ::step_s])
    time_s, along, left, height = np.hstack(tracks)
    place = (along + 1j * left) * 1j * np.exp(-1j * np.radians(runway.bearing_deg))
    plane = Plane(runway.longitude_deg, runway.latitude_deg)
    return Flights(
        texts(f"F{number}" for number in range(len(routes))),
        offsets_of(np.array([track.shape[1] for track in tracks])),
        *plane.unproject(place.real, place.imag),
        time_s=time_s,
        altitude_m=height + runway.elevation_m,
        altitude_reference="pressure",
        start_epoch_s=FIRST_EPOCH_S + spacing_s * np.arange(len(routes)),
    )


def keep(flights, points):
    """The flights with only these points, as if the others were never received."""
    offsets = offsets_of(np.bincount(flights.flight_of_point[points], minlength=len(flights)))
    arrays = {
        name: getattr(flights, name)[points]
        for name in ("longitude_deg", "latitude_deg", "time_s", "altitude_m")
    }
    thinned = replace(flights, offsets=offsets, **arrays)
    return thinned.cut(np.arange(len(flights)), offsets[:-1], offsets[1:])
