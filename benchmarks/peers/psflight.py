"""A flight's fuel from pycontrails' own `PSFlight`: the reference for the engine's accuracy and speed."""

from functools import cache

import numpy as np
from pycontrails import Flight
from pycontrails.models.ps_model import PSFlight

from app.core.flights import Flights

_model = cache(PSFlight)


def ps_fuel_kg(flights: Flights, index: int, takeoff_mass_kg: float) -> float:
    """The flight's points must carry wind and temperature."""
    assert flights.time_s is not None and flights.altitude_m is not None
    points = flights.points_of(index)
    east_ms, north_ms, temperature_k = (
        flights.channels[name][points] for name in ("wind_east_ms", "wind_north_ms", "temperature_k")
    )
    flight = Flight(
        longitude=flights.longitude_deg[points],
        latitude=flights.latitude_deg[points],
        altitude=flights.altitude_m[points],
        time=(flights.time_s[points] * 1e9).astype("datetime64[ns]"),
        aircraft_type=flights.labels["aircraft"][index],
        takeoff_mass=takeoff_mass_kg,
        flight_id=index,
    )
    flight["air_temperature"] = temperature_k
    leg_winds = (np.append((wind[1:] + wind[:-1]) / 2, wind[-1]) for wind in (east_ms, north_ms))
    flight["true_airspeed"] = flight.segment_true_airspeed(*leg_winds, smooth=False)
    return _model().eval(flight).attrs["total_fuel_burn"]
