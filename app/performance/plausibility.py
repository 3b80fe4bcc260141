"""Refuse a profile that the aircraft cannot have flown, and name the likely mistake."""

import numpy as np

from app.core.errors import InvalidInputError
from app.core.units import M_PER_FT, MS_PER_FPM, MS_PER_KT
from app.performance.aircraft import Aircraft
from app.performance.atmosphere import isa_temperature_k, speed_of_sound_ms
from app.performance.profiles import HIGHEST_IN_METRES_M, Profile
from app.performance.tables import FINE_ALTITUDE_M

_CEILING_MARGIN_M = 2_500 * M_PER_FT
_MOST_WARMTH_K = 40.0
_FASTEST_LEG_MS = 700.0
_STEEPEST_LEG_MS = 12_000 * MS_PER_FPM
_UNKNOWN_WIND_MS = 90.0
_ALTITUDES_M = FINE_ALTITUDE_M.nodes
_UNITS = "Altitudes must be in feet: check that they are not metres or flight levels."


def check_flyable(aircraft: Aircraft, profile: Profile) -> None:
    altitude_m, durations_s = profile.altitude_m, np.diff(profile.time_s)
    summit_ft = altitude_m.max() / M_PER_FT
    if altitude_m.min() < _ALTITUDES_M[0]:
        raise InvalidInputError(
            f"The plan sinks to {altitude_m.min() / M_PER_FT:,.0f} ft. Check its altitudes."
        )
    if altitude_m.max() > aircraft["ceiling_m"] + _CEILING_MARGIN_M:
        raise InvalidInputError(
            f"The plan reaches {summit_ft:,.0f} ft, and the {aircraft.code}'s ceiling is "
            f"{aircraft['ceiling_m'] / M_PER_FT:,.0f} ft. Check the type, and the altitudes' unit."
        )
    for rates, limit, what in (
        (profile.leg_means(profile.distance_m), _FASTEST_LEG_MS, "position"),
        (np.abs(profile.leg_means(altitude_m)), _STEEPEST_LEG_MS, "altitude"),
    ):
        if rates.max() > limit:
            raise InvalidInputError(
                f"The {what} jumps faster than an airliner can fly, "
                f"{profile.time_s[rates.argmax()]:,.0f} s into the flight. Check the points there."
            )

    middle_m = (altitude_m[1:] + altitude_m[:-1]) / 2
    tas_ms, warmth_k = profile.tas_ms, profile.leg_means(profile.warmth_k_s)
    limit_ms = np.interp(middle_m, _ALTITUDES_M, aircraft.tables["max_mach"])
    limit_ms *= speed_of_sound_ms(isa_temperature_k(middle_m) + warmth_k)
    mean_kt, half_s = tas_ms @ durations_s / profile.time_s[-1] / MS_PER_KT, profile.time_s[-1] / 2
    if durations_s @ (np.abs(warmth_k) > _MOST_WARMTH_K) > half_s:
        raise InvalidInputError(
            f"The temperatures are over {_MOST_WARMTH_K:.0f} K from ISA at the plan's altitudes, which reach "
            f"{summit_ft:,.0f} ft. {_UNITS} Temperatures must be in Celsius."
        )
    if altitude_m.max() < HIGHEST_IN_METRES_M and durations_s @ (tas_ms > 1.06 * limit_ms) > half_s:
        raise InvalidInputError(
            f"The plan averages {mean_kt:,.0f} kt at no more than {summit_ft:,.0f} ft, which is beyond the "
            f"{aircraft.code}'s speed limit. {_UNITS} The cruise needs a point of its own."
        )
    slack_ms = 0.0 if profile.has_wind else _UNKNOWN_WIND_MS
    too_fast, too_slow = tas_ms > 1.2 * limit_ms + slack_ms, tas_ms < 0.3 * limit_ms - slack_ms / 9
    if durations_s @ (too_fast | too_slow) > half_s:
        raise InvalidInputError(
            f"The plan averages {mean_kt:,.0f} kt through the air, which the {aircraft.code} cannot fly. "
            "Check the times, the winds, and that latitude and longitude are not swapped."
        )
