"""Prediction mode: the fuel that a given plan burns at a given mass."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from app.core.errors import InvalidInputError
from app.core.jit import kernel
from app.core.types import Floats
from app.core.units import GRAVITY_MS2, MS_PER_FPM, MS_PER_KT
from app.performance import dynamics
from app.performance.aircraft import CONTINGENCY, HEAVIEST_VARIANT, Aircraft
from app.performance.dynamics import STEP_M, Schedule
from app.performance.kpis import Kpis, Phases, Taxi
from app.performance.plausibility import check_flyable
from app.performance.profiles import SAME_LEVEL_M, Profile
from app.performance.tables import FINE_ALTITUDE_M, Tables, place, read_1d

# The columns of the steps that a profile is cut into. Time, altitude and distance are at the step's end.
_TIME, _ALTITUDE, _DISTANCE, _TAS, _WARMTH = range(5)
_LONGEST_STEP_S = 180.0
_USUAL_CAS_MS = 295 * MS_PER_KT
_SLOWEST_CLIMB = 1.25  # a leg that lasts longer than this many usual climbs holds level flight too
_DESCENDING_MS, _LOWEST_CRUISE_M = -250 * MS_PER_FPM, 20 * STEP_M  # as pycontrails tells a descent


@dataclass(frozen=True)
class Prediction:
    """A plan flown at several masses."""

    steps: Floats  # (point, column)
    mass_kg: Floats  # (case, point)

    @property
    def takeoff_mass_kg(self) -> Floats:
        """At the plan's first point."""
        return self.mass_kg[:, 0]

    @property
    def fuel_kg(self) -> Floats:
        return self.mass_kg[:, 0] - self.mass_kg[:, -1]

    @property
    def time_s(self) -> Floats:
        return self.steps[:, _TIME]

    def kpis(self, taxi: Taxi, case: int = 0) -> Kpis:
        return Kpis.of(self.fuel_kg[case], self.steps[-1, _TIME], self.steps[-1, _DISTANCE], taxi)

    def phases(self, case: int = 0, fuel_kg: float | None = None) -> Phases:
        """`fuel_kg` scales the phases' fuel to another total."""
        mass_kg = self.mass_kg[case] * (1 if fuel_kg is None else fuel_kg / self.fuel_kg[case])
        return Phases.of(self.time_s, self.steps[:, _ALTITUDE], self.steps[:, _DISTANCE], mass_kg)


def predict(
    aircraft: Aircraft,
    profile: Profile,
    *,
    payload_fraction: ArrayLike | None = None,
    takeoff_mass_kg: ArrayLike | None = None,
) -> Prediction:
    """Check the plan, and fly it once for each payload or for each take-off mass."""
    check_flyable(aircraft, profile)
    return burn(aircraft, profile, payload_fraction=payload_fraction, takeoff_mass_kg=takeoff_mass_kg)


def burn(
    aircraft: Aircraft,
    profile: Profile,
    *,
    payload_fraction: ArrayLike | None = None,
    takeoff_mass_kg: ArrayLike | None = None,
) -> Prediction:
    """`predict` for a profile that has been checked."""
    steps = _cut_into_steps(
        aircraft.tables, profile.time_s, profile.altitude_m, profile.distance_m, profile.tas_ms,
        profile.leg_means(profile.warmth_k_s), profile.start.field_m, profile.end.field_m,
    )  # fmt: skip
    by_payload = payload_fraction is not None
    given_kg = aircraft.landing_mass_kg(np.asarray(payload_fraction)) if by_payload else takeoff_mass_kg
    return Prediction(
        steps, _burn_all(aircraft.tables, steps, np.array(given_kg, np.float64, ndmin=1), by_payload)
    )


def check_masses(aircraft: Aircraft, takeoff_mass_kg: float, fuel_kg: float) -> list[str]:
    """Refuse masses that no variant of the type has, and say what is unusual about the others."""
    code, limit_kg = aircraft.code, aircraft["max_takeoff_mass_kg"]
    if takeoff_mass_kg > HEAVIEST_VARIANT * limit_kg:
        raise InvalidInputError(
            f"A take-off mass of {takeoff_mass_kg:,.0f} kg is beyond any {code}, whose limit is about "
            f"{limit_kg:,.0f} kg. Lower the mass or the payload, and check that it is not in pounds."
        )
    if takeoff_mass_kg - fuel_kg < 0.9 * aircraft["empty_mass_kg"]:
        raise InvalidInputError(
            f"A take-off mass of {takeoff_mass_kg:,.0f} kg does not cover an empty {code} "
            f"({aircraft['empty_mass_kg']:,.0f} kg) and this trip's fuel. Give the whole mass, in kilograms."
        )
    if takeoff_mass_kg > limit_kg:
        return [
            f"The take-off mass of {takeoff_mass_kg:,.0f} kg is over the modelled {code}'s limit of "
            f"{limit_kg:,.0f} kg, so a heavier variant with the same aerodynamics is assumed."
        ]
    return []


@kernel
def _cut_into_steps(
    tables: Tables, time_s: Floats, altitude_m: Floats, distance_m: Floats, tas_ms: Floats, warmth_k: Floats,
    origin_m: float, destination_m: float,
) -> Floats:  # fmt: skip
    """Fill in long legs with the shape of a usual climb or descent, scaled to each leg's time and mean speed."""
    room, summit_m = 1, altitude_m[0]
    for leg in range(len(tas_ms)):
        rise_m, summit_m = abs(altitude_m[leg + 1] - altitude_m[leg]), max(summit_m, altitude_m[leg + 1])
        room += int(rise_m / STEP_M + (time_s[leg + 1] - time_s[leg]) / _LONGEST_STEP_S) + 3
    steps, row = np.zeros((room, 5)), 1
    steps[0, _TIME], steps[0, _ALTITUDE], steps[0, _DISTANCE] = time_s[0], altitude_m[0], distance_m[0]
    usual_kg = 0.35 * tables.empty_mass_kg + 0.55 * tables.max_takeoff_mass_kg
    for leg in range(len(tas_ms)):
        from_m, to_m, first = altitude_m[leg], altitude_m[leg + 1], row
        climbing, duration_s = to_m > from_m, time_s[leg + 1] - time_s[leg]
        schedule = Schedule(
            _USUAL_CAS_MS,
            tables.max_operating_mach - 0.04,
            origin_m if climbing else destination_m,
            0.9 * climbing,
        )
        # Until the leg is scaled, the time column holds each step's usual duration.
        rungs, usual_s = max(int(abs(to_m - from_m) / STEP_M + 0.5), 1), 0.0
        for rung in range(rungs):
            a_m, b_m = from_m + (to_m - from_m) * rung / rungs, from_m + (to_m - from_m) * (rung + 1) / rungs
            low_m, high_m = min(a_m, b_m), max(a_m, b_m) + 1e-3
            low_ms = dynamics.scheduled_tas_ms(tables, schedule, low_m, 0.0)
            high_ms = dynamics.scheduled_tas_ms(tables, schedule, high_m, 0.0)
            step_s = dynamics.fly_step(
                tables, schedule.throttle, 1.0, usual_kg, low_m, high_m, low_ms, high_ms, 0.0
            )[0]
            step_s = min(step_s, (high_m - low_m) / dynamics.RESIDUAL_CLIMB_MS)
            steps[row, _TIME], steps[row, _ALTITUDE], steps[row, _TAS] = step_s, b_m, (low_ms + high_ms) / 2
            usual_s, row = usual_s + step_s, row + 1
        top_m, beyond = max(from_m, to_m), leg + 2 if climbing else leg - 1
        plateau = top_m > summit_m - SAME_LEVEL_M or (
            0 <= beyond < len(altitude_m) and abs(altitude_m[beyond] - top_m) < SAME_LEVEL_M
        )
        moving_s = min(duration_s, _SLOWEST_CLIMB * usual_s) if plateau or rungs == 1 else duration_s
        if duration_s - moving_s < _LONGEST_STEP_S / 3 or (rungs == 1 and duration_s < _LONGEST_STEP_S):
            moving_s = duration_s
        if rungs == 1 and abs(to_m - from_m) < SAME_LEVEL_M:
            moving_s = duration_s / math.ceil(duration_s / _LONGEST_STEP_S)
        for at in range(first, row):
            steps[at, _TIME] *= moving_s / usual_s
        levels = math.ceil((duration_s - moving_s) / _LONGEST_STEP_S - 1e-6)
        level_at = row if climbing else first  # a climb comes early in its leg, a descent late
        for at in range(row - 1, level_at - 1, -1):
            for column in range(5):
                steps[at + levels, column] = steps[at, column]
        for at in range(level_at, level_at + levels):
            steps[at, _TIME], steps[at, _ALTITUDE] = (duration_s - moving_s) / levels, top_m
            steps[at, _TAS] = dynamics.scheduled_tas_ms(tables, schedule, top_m, 0.0)
        row += levels
        _scale_leg(
            tables,
            steps,
            first,
            row,
            tas_ms[leg] * duration_s,
            distance_m[leg + 1] - distance_m[leg],
            warmth_k[leg],
        )
    return steps[:row]


@kernel
def _scale_leg(
    tables: Tables, steps: Floats, first: int, stop: int, air_m: float, ground_m: float, warmth_k: float
) -> None:
    usual_m = 0.0
    for at in range(first, stop):
        usual_m += steps[at, _TIME] * steps[at, _TAS]
    for at in range(first, stop):
        steps[at, _DISTANCE] = (
            steps[at - 1, _DISTANCE] + ground_m * steps[at, _TIME] * steps[at, _TAS] / usual_m
        )
        steps[at, _TIME] += steps[at - 1, _TIME]
        altitude_m = (steps[at - 1, _ALTITUDE] + steps[at, _ALTITUDE]) / 2
        fastest_ms = dynamics.sound_ms(altitude_m, warmth_k) * dynamics.max_mach(tables, altitude_m)
        steps[at, _TAS], steps[at, _WARMTH] = (
            min(max(steps[at, _TAS] * air_m / usual_m, 50.0), fastest_ms),
            warmth_k,
        )


@kernel
def _burn_all(tables: Tables, steps: Floats, given_kg: Floats, are_landing_masses: bool) -> Floats:
    mass_kg = np.empty((len(given_kg), len(steps)))
    for case in range(len(given_kg)):
        masses, reserved_kg = mass_kg[case], given_kg[case]
        masses[0] = reserved_kg
        for _ in range(12):
            _burn(tables, steps, masses)
            short_kg = reserved_kg + CONTINGENCY * (masses[0] - masses[-1]) - masses[-1]
            if not are_landing_masses or abs(short_kg) < 1e-5 * reserved_kg:
                break
            masses[0] += (
                short_kg * min(masses[0] / max(masses[-1], 1.0), 2.0) ** 0.7
            )  # fuel costs fuel to carry
    return mass_kg


@kernel
def _burn(tables: Tables, steps: Floats, mass_kg: Floats) -> None:
    """Fill in the mass after each step: the thrust is whatever the step's drag and gain in energy ask for."""
    from_ms = steps[1, _TAS]
    for at in range(1, len(steps)):
        duration_s, tas_ms, warmth_k = (
            steps[at, _TIME] - steps[at - 1, _TIME],
            steps[at, _TAS],
            steps[at, _WARMTH],
        )
        from_m, to_m, to_ms = steps[at - 1, _ALTITUDE], steps[at, _ALTITUDE], tas_ms
        if at + 1 < len(steps):
            to_ms += (
                (steps[at + 1, _TAS] - tas_ms) * duration_s / (steps[at + 1, _TIME] - steps[at - 1, _TIME])
            )
        altitude_m, now_kg = (from_m + to_m) / 2, max(mass_kg[at - 1], 0.5 * tables.empty_mass_kg)
        mach = tas_ms / dynamics.sound_ms(altitude_m, warmth_k)
        gain_m = dynamics.energy_gain_m(from_m, to_m, from_ms, to_ms, warmth_k)
        thrust_n = dynamics.forces_n(tables, now_kg, altitude_m, mach, warmth_k)[0]
        thrust_n += now_kg * GRAVITY_MS2 * gain_m / (tas_ms * duration_s)
        flow = dynamics.fuel_flow_kg_s(tables, thrust_n, altitude_m, mach, warmth_k)
        if to_m - from_m < _DESCENDING_MS * duration_s or (to_m < from_m - 1 and from_m <= _LOWEST_CRUISE_M):
            flow = min(flow, read_1d(tables.max_descent_flow_kg_s, place(altitude_m, FINE_ALTITUDE_M)))
        mass_kg[at], from_ms = mass_kg[at - 1] - flow * duration_s, to_ms
