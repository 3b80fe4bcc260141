"""Tracks that the project makes itself, as tables in the spelling of real sources."""

import numpy as np
import pyarrow as pa

START_S = 1_780_000_000


def state_vectors(aircraft, seconds, seed=0):
    """OpenSky state vectors at 1 Hz, in order of time, with 10% stale positions and a few altitude spikes."""
    random = np.random.default_rng(seed)
    elapsed_s = np.arange(seconds, dtype=float)[:, None]
    speed_ms, track = random.uniform(120, 240, aircraft), random.uniform(0, 2 * np.pi, aircraft)
    is_stale = random.random((seconds, aircraft)) < 0.1
    flown_m = speed_ms * np.maximum.accumulate(np.where(is_stale, 0, elapsed_s))
    latitude = random.uniform(35, 55, aircraft) + flown_m * np.cos(track) / 111_200
    longitude = random.uniform(-5, 25, aircraft) + flown_m * np.sin(track) / 111_200 / np.cos(
        np.radians(latitude)
    )
    phase = elapsed_s / 900 + random.uniform(0, 6, aircraft)
    altitude_m = np.round((7000 + 4000 * np.sin(phase)) / 7.62) * 7.62
    is_spike = random.random((seconds, aircraft)) < 0.001
    which = np.tile(np.arange(aircraft), seconds)
    return pa.table(
        {
            "time": np.repeat(START_S + np.arange(seconds), aircraft),
            "icao24": pa.array([f"{0x3C0000 + 37 * index:06x}" for index in range(aircraft)]).take(which),
            "lat": latitude.round(6).ravel(),
            "lon": longitude.round(6).ravel(),
            "velocity": speed_ms.round(2)[which],
            "heading": np.degrees(track).round(2)[which],
            "vertrate": (4000 / 900 * np.cos(phase)).round(2).ravel(),
            "callsign": pa.array([f"TST{index:<5}" for index in range(aircraft)]).take(which),
            "onground": np.zeros(len(which), bool),
            "baroaltitude": np.where(is_spike, altitude_m + 3000, altitude_m).round(2).ravel(),
            "geoaltitude": (altitude_m + 99.06).round(2).ravel(),
        }
    )
