"""Cut a profile into short steps. A long leg takes the shape of a usual climb or descent."""

import math

import numpy as np

from app.core.jit import kernel
from app.core.types import Bools, Floats
from app.core.units import MS_PER_KT
from app.performance import dynamics
from app.performance.dynamics import STEP_M, Schedule
from app.performance.intake import SAME_LEVEL_M
from app.performance.profiles import Profile
from app.performance.tables import Tables

# The columns. The first three are at a step's end; until its leg is scaled, TIME holds a step's duration.
TIME, ALTITUDE, DISTANCE, TAS, WARMTH = range(5)
_COLUMNS = 5

_LONGEST_STEP_S = 180.0
_USUAL_CAS_MS = 295 * MS_PER_KT
_USUAL_THROTTLE = 0.9
_SLOWEST_CHANGE = 1.25  # a leg that lasts this many usual climbs or descents holds level flight too
_SLOWEST_MS = 50.0


def cut_into_steps(tables: Tables, profile: Profile) -> Floats:
    """(point, column), the first row being the profile's first point."""
    points = np.column_stack([profile.time_s, profile.altitude_m, profile.distance_m])
    most = np.abs(np.diff(profile.altitude_m)).sum() / STEP_M + profile.time_s[-1] / _LONGEST_STEP_S
    steps = np.zeros((int(most) + 3 * len(points), _COLUMNS))
    steps[0, :TAS] = points[0]
    warmth_k, fields_m = profile.leg_means(profile.warmth_k_s), (profile.start.field_m, profile.end.field_m)
    return steps[
        : _cut(tables, points, _reach_a_level(profile.altitude_m), profile.tas_ms, warmth_k, fields_m, steps)
    ]


def _reach_a_level(altitude_m: Floats) -> Bools:
    """(leg,) whether its upper end is the summit, or joins level flight."""
    level = np.zeros(len(altitude_m) + 1, bool)
    level[1:-1] = np.abs(altitude_m[1:] - altitude_m[:-1]) < SAME_LEVEL_M
    on_level = level[1:] | level[:-1] | (altitude_m > altitude_m.max() - SAME_LEVEL_M)
    return np.where(altitude_m[1:] > altitude_m[:-1], on_level[1:], on_level[:-1])


@kernel
def _cut(
    tables: Tables, points: Floats, reach_a_level: Bools, tas_ms: Floats, warmth_k: Floats,
    fields_m: tuple[float, float], steps: Floats,
) -> int:  # fmt: skip
    row = len(points[:1])  # 1, but a literal would compile each callee once more
    for leg in range(len(tas_ms)):
        from_m, to_m, first = points[leg, ALTITUDE], points[leg + 1, ALTITUDE], row
        climbing, duration_s = to_m > from_m, points[leg + 1, TIME] - points[leg, TIME]
        field_m, mach = fields_m[0] if climbing else fields_m[1], tables.max_operating_mach - 0.04
        schedule = Schedule(_USUAL_CAS_MS, mach, field_m, _USUAL_THROTTLE * climbing)
        row, usual_s = _usual_change(tables, schedule, from_m, to_m, steps, row)

        level_s = duration_s - _SLOWEST_CHANGE * usual_s
        if level_s < _LONGEST_STEP_S / 3 or not reach_a_level[leg]:
            level_s = 0.0
        elif abs(to_m - from_m) < SAME_LEVEL_M:  # the change is only noise, so it gets an even share
            level_s = duration_s - duration_s / math.ceil(duration_s / _LONGEST_STEP_S)
        for at in range(first, row):
            steps[at, TIME] *= (duration_s - level_s) / usual_s
        row = _insert_level(
            tables, schedule, max(from_m, to_m), level_s, steps, row if climbing else first, row
        )
        ground_m = points[leg + 1, DISTANCE] - points[leg, DISTANCE]
        _scale_leg(tables, tas_ms[leg] * duration_s, ground_m, warmth_k[leg], steps, first, row)
    return row


@kernel
def _usual_change(
    tables: Tables, schedule: Schedule, from_m: float, to_m: float, steps: Floats, row: int
) -> tuple[int, float]:
    """Add a step for about each 1,000 ft. Return the next row, and their duration."""
    usual_kg = 0.35 * tables.empty_mass_kg + 0.55 * tables.max_takeoff_mass_kg
    count = max(int(abs(to_m - from_m) / STEP_M + 0.5), 1)
    rise_m, usual_s = (to_m - from_m) / count, 0.0
    for step in range(count):
        low_m = from_m + step * rise_m + min(rise_m, 0.0)
        high_m = low_m + abs(rise_m) + 1e-3
        low_ms = dynamics.scheduled_tas_ms(tables, schedule, low_m, 0.0)
        high_ms = dynamics.scheduled_tas_ms(tables, schedule, high_m, 0.0)
        step_s, _ = dynamics.fly_step(
            tables, schedule.throttle, 1.0, usual_kg, low_m, high_m, low_ms, high_ms, 0.0
        )
        steps[row + step, TIME] = min(step_s, (high_m - low_m) / dynamics.RESIDUAL_CLIMB_MS)
        steps[row + step, ALTITUDE], steps[row + step, TAS] = (
            from_m + (step + 1) * rise_m,
            (low_ms + high_ms) / 2,
        )
        usual_s += steps[row + step, TIME]
    return row + count, usual_s


@kernel
def _insert_level(
    tables: Tables, schedule: Schedule, level_m: float, level_s: float, steps: Floats, where: int, row: int
) -> int:
    """Insert level steps before the row `where`, and return the next free row."""
    count = math.ceil(level_s / _LONGEST_STEP_S - 1e-6)
    for at in range(row - 1, where - 1, -1):
        for column in range(_COLUMNS):
            steps[at + count, column] = steps[at, column]
    for at in range(where, where + count):
        steps[at, TIME], steps[at, ALTITUDE] = level_s / count, level_m
        steps[at, TAS] = dynamics.scheduled_tas_ms(tables, schedule, level_m, 0.0)
    return row + count


@kernel
def _scale_leg(
    tables: Tables, air_m: float, ground_m: float, warmth_k: float, steps: Floats, first: int, stop: int
) -> None:
    """Scale the steps' speeds to the leg's distance, within the type's limit."""
    usual_m = 0.0
    for at in range(first, stop):
        usual_m += steps[at, TIME] * steps[at, TAS]
    for at in range(first, stop):
        steps[at, DISTANCE] = steps[at - 1, DISTANCE] + ground_m * steps[at, TIME] * steps[at, TAS] / usual_m
        steps[at, TIME] += steps[at - 1, TIME]
        altitude_m = (steps[at - 1, ALTITUDE] + steps[at, ALTITUDE]) / 2
        fastest_ms = dynamics.sound_ms(altitude_m, warmth_k) * dynamics.max_mach(tables, altitude_m)
        steps[at, TAS] = min(max(steps[at, TAS] * air_m / usual_m, _SLOWEST_MS), fastest_ms)
        steps[at, WARMTH] = warmth_k
