"""Varied routes and weather, for a corpus whose user has brought none."""

import numpy as np

from app.core.airports import Airport
from app.core.geodesy import Plane, unit_vectors
from app.core.types import Floats
from app.performance.atmosphere import isa_temperature_k, pressure_altitude_m
from app.performance.weather import WeatherField

_LEVELS_PA = np.array([1000, 850, 700, 500, 400, 300, 250, 200, 150, 100]) * 100.0
_GRID_DEG = 2.5
_WAVES = 6
_WAVENUMBER = 7.0  # per Earth radius: weather systems are some thousands of kilometres across


def synthetic_route(origin: Airport, destination: Airport, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The longitudes and latitudes of waypoints that stray from the great circle, as airways do."""
    plane = Plane(origin.longitude_deg, origin.latitude_deg)
    x_m, y_m = plane.project(np.array([destination.longitude_deg]), np.array([destination.latitude_deg]))
    count = rng.integers(6, 14)
    along = (np.arange(1, count + 1) + rng.uniform(-0.3, 0.3, count)) / (count + 1)
    bows = np.sin(np.pi * along[:, None] * np.arange(1, 4)) @ rng.normal(0, [0.06, 0.02, 0.01])
    across = (bows + rng.normal(0, 0.005, count)) * rng.uniform(0, 1.4)  # some are nearly direct
    return plane.unproject(along * x_m - across * y_m, along * y_m + across * x_m)


def synthetic_weather(epoch_s: float, rng: np.random.Generator) -> WeatherField:
    """A global field that holds for a day: westerly jets and warm tropics, with random weather systems."""
    latitude, longitude = np.arange(-90, 90.1, _GRID_DEG), np.arange(-180, 180.1, _GRID_DEG)
    places = unit_vectors(longitude, latitude[:, None])
    altitude_km = pressure_altitude_m(_LEVELS_PA) / 1000

    def systems() -> Floats:
        """A smooth random pattern of unit variance, as (row, column, 1)."""
        angles = places @ rng.normal(0, _WAVENUMBER / 3**0.5, (3, _WAVES)) + rng.uniform(0, 2 * np.pi, _WAVES)
        return np.sin(angles.astype(np.float32)).sum(axis=-1, keepdims=True) * (2 / _WAVES) ** 0.5

    def layers() -> Floats:
        """A pattern that also changes with altitude, as fronts and inversions do."""
        return systems() * np.sin(altitude_km * rng.uniform(0.3, 1.0) + rng.uniform(0, 2 * np.pi))

    poleward = np.abs(latitude)[:, None, None]
    storminess = 0.3 + 0.7 * np.exp(-(((poleward - 45) / 25) ** 2))
    jet_km = rng.uniform(9, 12.5)
    jet = 0.1 + 0.9 * np.exp(-(((altitude_km - jet_km) / np.where(altitude_km < jet_km, 6, 4)) ** 2))
    east = storminess * (jet * (rng.uniform(5, 25) + 15 * systems()) + 5 * layers())
    north = storminess * (jet * 15 * systems() + 5 * layers())
    # A warm troposphere has a high, cold tropopause.
    warmth = 15 - 0.28 * poleward + storminess * (rng.uniform(-8, 8) + 4 * systems())
    lean = np.interp(altitude_km, [0, 9, 12, 16], [1, 0.9, 0, -1])
    temperature = (
        isa_temperature_k(altitude_km * 1000) + warmth * lean + 3.5 * (1 - lean).clip(max=1) * systems()
    )
    values = np.stack(
        [east, north, temperature + 2.5 * storminess * layers(), 0 * east], axis=-1, dtype=np.float32
    )
    day_s = epoch_s + np.array([0, 24 * 3600.0])
    return WeatherField(day_s, latitude, longitude, _LEVELS_PA, np.stack([values] * 2), has_height=False)
