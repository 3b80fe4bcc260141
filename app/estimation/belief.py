"""What an estimator believes of one flight, as equally likely draws. Any estimator ends in one of these."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

import numpy as np

from app.core.types import Floats, Interval
from app.performance.aircraft import MAX_COST_INDEX_KG_MIN, Aircraft
from app.performance.prediction import burn
from app.performance.profiles import End, Profile

DRAWS = 1024
Z_90 = NormalDist().inv_cdf(0.95)

# Evenly spread numbers from 0 to 1, (4, draw), each row independent of the others: no seed, and little scatter.
UNIFORMS = (0.5 + np.outer(np.sqrt([2, 3, 5, 7]), np.arange(DRAWS))) % 1
UNIFORMS = (UNIFORMS.argsort().argsort() + 0.5) / DRAWS
NORMALS = np.vectorize(NormalDist().inv_cdf)(UNIFORMS)

Fit = Literal["close", "loose", "poor", "not_cost_index", "unchecked"]

_UNKNOWN_REST_M = 500_000.0  # of a flight beyond an end that is aloft, where no airport is named
_KINETIC_SHARE = 0.25  # speed adds this much to the energy of a climb
_GLIDE_RATIO = 20.0


@dataclass(frozen=True)
class Belief:
    cost_index_kg_min: Floats  # (draw,)
    payload_fraction: Floats  # may lie a little outside 0 to 1
    first_mass_kg: Floats  # at the profile's first point
    fuel_factor: Floats  # the true fuel over the model's
    profile: Profile  # with any wind that the estimator has inferred
    loading: "Loading"  # on that profile
    fit: Fit = "unchecked"
    notes: tuple[str, ...] = ()

    @classmethod
    def from_intervals(
        cls,
        aircraft: Aircraft,
        profile: Profile,
        cost_index_kg_min: Interval,
        payload_fraction: Interval,
        fuel_error: float = 0.03,
        notes: tuple[str, ...] = (),
    ) -> "Belief":
        """For an estimator that gives 90% intervals. They are taken to be independent, and normal on each side."""
        cost_index, payload = (
            given.value
            + normals * np.where(normals < 0, given.value - given.low, given.high - given.value) / Z_90
            for given, normals in zip((cost_index_kg_min, payload_fraction), NORMALS, strict=False)
        )
        cost_index, payload = cost_index.clip(0, MAX_COST_INDEX_KG_MIN), payload.clip(0, 1)
        loading, fuel_factor = Loading.of(aircraft, profile), 1 + fuel_error * NORMALS[2]
        return cls(
            cost_index, payload, loading.first_mass_kg(payload), fuel_factor, profile, loading, notes=notes
        )


@dataclass(frozen=True)
class Loading:
    """How payload, mass and fuel go together on one profile, allowing for the parts of the flight that it lacks."""

    aircraft: Aircraft
    first_masses_kg: Floats  # (node,)
    fuels_kg: Floats  # (node,) along the profile
    before: float  # the fuel burnt before the first point, and after the last, over the mass there
    after: float

    @classmethod
    def of(cls, aircraft: Aircraft, profile: Profile) -> "Loading":
        flown = burn(aircraft, profile, payload_fraction=np.linspace(-0.25, 1.5, 8))

        def unseen(end: End, altitude_m: float, sign: int) -> float:
            if end.unseen_m == 0:
                return 0.0
            height_m = max(altitude_m - end.field_m, 0)
            distance_m = _UNKNOWN_REST_M * height_m / 11_000 if np.isnan(end.unseen_m) else end.unseen_m
            cruise = aircraft["cruise_fuel_per_m"] * max(distance_m, _GLIDE_RATIO * height_m)
            return max(
                cruise + sign * (1 + _KINETIC_SHARE) * height_m * aircraft["lift_fuel_per_m"], 0.3 * cruise
            )

        before, after = (
            unseen(profile.start, profile.altitude_m[0], 1),
            unseen(profile.end, profile.altitude_m[-1], -1),
        )
        return cls(aircraft, flown.takeoff_mass_kg, flown.fuel_kg, before, after)

    def fuel_kg(self, first_mass_kg: Floats) -> Floats:
        return np.interp(first_mass_kg, self.first_masses_kg, self.fuels_kg)

    def takeoff_mass_kg(self, first_mass_kg: Floats) -> Floats:
        return first_mass_kg * (1 + self.before)

    def payload_fraction(self, first_mass_kg: Floats, fuel_factor: Floats | float = 1.0) -> Floats:
        takeoff_kg = self.takeoff_mass_kg(first_mass_kg)
        landing_kg = (first_mass_kg - self.fuel_kg(first_mass_kg) * fuel_factor) * (1 - self.after)
        return self.aircraft.payload_fraction(takeoff_kg, takeoff_kg - landing_kg)

    def first_mass_kg(self, payload_fraction: Floats) -> Floats:
        return np.interp(payload_fraction, self.payload_fraction(self.first_masses_kg), self.first_masses_kg)
