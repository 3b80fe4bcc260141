"""A plain pandas and pyproj script on traffic's plan: two alignments with a runway, and a climb between."""

import io

import numpy as np
import pandas as pd
from pyproj import Geod

from app.core.airports import Runway

_WGS84 = Geod(ellps="WGS84")


def count_go_arounds(parquet: bytes, runways: tuple[Runway, ...]) -> int:
    flights = pd.read_parquet(io.BytesIO(parquet)).groupby("flight_id")
    return sum(_on_runway(flight, runway) for _, flight in flights for runway in runways)


def _on_runway(flight: pd.DataFrame, runway: Runway) -> int:
    threshold = (np.full(len(flight), value) for value in (runway.longitude_deg, runway.latitude_deg))
    bearing_deg, _, distance_m = _WGS84.inv(flight.longitude, flight.latitude, *threshold)
    aligned = flight[(np.cos(np.radians(bearing_deg - runway.bearing_deg)) > 0.9998) & (distance_m < 15_000)]
    attempts = aligned.groupby((aligned.timestamp.diff() > pd.Timedelta(minutes=2)).cumsum()).altitude
    return int((attempts.first().shift(-1) - attempts.last() > 400).sum())
