"""The kinds of plan that an estimator tells apart. Each gets its own regressor, domain and intervals.

A regressor that has seen only exact flights is confidently wrong on a coarse or noisy one.
"""

from typing import Literal

from app.estimation.priors import Assume
from app.performance.profiles import Profile

Grade = Literal["exact", "econ", "operational", "no_weather"]

DESCRIPTIONS: dict[Grade, str] = {
    "exact": "the engine's own optimal flights, with all their points and exact weather",
    "econ": "optimal flights at coarse waypoints, with errors in wind, drag and thrust",
    "operational": "flights at coarse waypoints, with derates, speeds off ECON, capped levels and errors in "
    "wind, drag and thrust",
    "no_weather": "operational flights whose wind or temperature is unknown",
}


def grades_for(profile: Profile, assume: Assume) -> tuple[Grade, ...]:
    """Those that may read a plan, the sharpest first."""
    if not (profile.has_wind and profile.has_temperature):
        return ("no_weather",)
    return ("exact", "econ", "operational") if assume == "econ" else ("exact", "operational")
