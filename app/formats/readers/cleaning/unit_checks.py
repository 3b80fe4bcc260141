"""Refuses a file whose units contradict its motion, and says which unit would fit."""

from dataclasses import dataclass, replace

import numpy as np

from app.core.errors import InvalidInputError
from app.core.types import Floats, Ints
from app.core.units import M_PER_FT, MS_PER_KT
from app.formats.readers.cleaning.tracks import Tracks
from app.formats.readers.columns import SI_FACTORS
from app.formats.readers.options import ReadOptions
from app.formats.readers.points import Points

_SAMPLES, _ENOUGH = 2_000, 8
_SPAN_S, _STRAIGHT_S = 20.0, 120.0
_CRUISE_LEVELS = {"m": (5_500, 14_500), "fl": (180, 480)}  # where jets fly fast, written in other units


@dataclass(frozen=True)
class _Legs:
    """Short stretches spread over the file, as rows of their two ends."""

    starts: Ints
    ends: Ints
    duration_s: Floats
    speed_ms: Floats

    def mean(self, values: Floats) -> Floats:
        return (values[self.starts] + values[self.ends]) / 2


def check_units(tracks: Tracks, points: Points, options: ReadOptions) -> None:
    legs, values = _legs(tracks), points.values
    if len(legs.starts) >= _ENOUGH and (speed_ms := np.median(legs.speed_ms)) > 700:
        raise InvalidInputError(
            f"The positions and times give speeds of about {speed_ms / MS_PER_KT:,.0f} kt. Give times as "
            "dates, Unix times or seconds, positions in degrees, and each flight its own id (?id_column=); "
            "or read the file as it is with ?clean=false."
        )
    if "altitude" in values and "vertical_rate" in values:
        _check_climb(points, legs)
    if "altitude" in values and not options.altitude_unit:  # odd but possible, so the user's word stands
        _check_levels(points, legs)
    if "ground_speed" in values:
        straight = (legs.speed_ms > 40) & (legs.duration_s <= _STRAIGHT_S)
        ratio = _ratio(legs.speed_ms, legs.mean(values["ground_speed"]), straight)
        unit = points.columns["ground_speed"].unit
        if abs(np.log(ratio)) > 0.4 and (better := _fitting(ratio, unit, ("kt", "m/s", "km/h"))):
            cause = f"the positions move {ratio:.2g} times as fast as it says"
            raise _contradiction(points, "ground_speed", cause, f"speed_unit={better}")


def _legs(tracks: Tracks) -> _Legs:
    starts = np.flatnonzero(tracks.follows()[1:])
    starts = starts[:: len(starts) // _SAMPLES + 1]
    step_s = np.maximum(tracks.time_s[starts + 1] - tracks.time_s[starts], 0.01)
    last = tracks.offsets[tracks.track_of(starts) + 1] - 1
    ends = np.minimum(starts + np.ceil(_SPAN_S / step_s).astype(np.int64), last)
    duration_s = tracks.time_s[ends] - tracks.time_s[starts]
    return _Legs(
        tracks.rows[starts], tracks.rows[ends], duration_s, tracks.distance_m(starts, ends) / duration_s
    )


def _ratio(seen: Floats, said: Floats, usable: np.ndarray) -> float:
    """The typical ratio; 1 unless there are enough pairs and they agree on it."""
    usable = usable & (seen * said > 0)
    if usable.sum() < _ENOUGH:
        return 1.0
    low, middle, high = np.quantile(seen[usable] / said[usable], [0.25, 0.5, 0.75])
    return float(middle) if high < 1.6 * low else 1.0


def _fitting(ratio: float, unit: str, units: tuple[str, ...]) -> str | None:
    """The other unit in which the values would be `ratio` times as large."""
    errors = {
        other: abs(np.log(SI_FACTORS.get(other, 1) / SI_FACTORS.get(unit, 1) / ratio)) for other in units
    }
    best = min(errors, key=errors.__getitem__)
    return best if best != unit and errors[best] < 0.25 else None


def settle_geometric_unit(points: Points) -> None:
    """Pressure and geometric altitude differ by a few percent, so the first tells the second's unit."""
    values, column = points.values, points.columns.get("geometric_altitude")
    known_m = values.get("pressure_altitude", values.get("altitude"))
    if known_m is None or column is None or not column.unit_is_assumed:
        return
    some = slice(None, None, len(known_m) // _SAMPLES + 1)
    ratio = _ratio(known_m[some], values["geometric_altitude"][some], known_m[some] > 600)
    if better := _fitting(ratio, column.unit, ("ft", "m")):
        values["geometric_altitude"] *= SI_FACTORS.get(better, 1) / SI_FACTORS.get(column.unit, 1)
        points.columns["geometric_altitude"] = replace(column, unit=better)


def _check_climb(points: Points, legs: _Legs) -> None:
    altitude_m = points.values["altitude"]
    climb_ms = (altitude_m[legs.ends] - altitude_m[legs.starts]) / legs.duration_s
    steady = (np.abs(climb_ms) > 0.7) & (legs.duration_s <= _STRAIGHT_S)
    ratio = _ratio(legs.mean(points.values["vertical_rate"]), climb_ms, steady)
    cause = f"the vertical rate is {ratio:.2g} times the altitude's own rate of change"
    if better := _fitting(ratio, points.columns["altitude"].unit, ("ft", "m", "fl")):
        raise _contradiction(points, "altitude", cause, f"altitude_unit={better}")
    if not 1 / 30 < ratio < 30:
        better = "m/s" if points.columns["vertical_rate"].unit == "ft/min" else "ft/min"
        raise _contradiction(points, "vertical_rate", cause, f"vertical_rate_unit={better}")


def _check_levels(points: Points, legs: _Legs) -> None:
    altitude_m = points.values["altitude"][legs.starts]
    known = np.isfinite(altitude_m)
    if known.sum() >= _ENOUGH and (top_m := np.quantile(altitude_m[known], 0.8)) > 20_000:
        cause = f"the flights would be at {top_m:,.0f} m"
        raise _contradiction(points, "altitude", cause, "altitude_unit=ft")
    written = altitude_m / SI_FACTORS.get(points.columns["altitude"].unit, 1)
    flying_m = altitude_m[known & (legs.speed_ms > 60)]
    if len(flying_m) >= _ENOUGH and 0 < np.median(flying_m) < 15 and (written[known].round(3) % 1).any():
        raise InvalidInputError(
            f"The column {points.columns['altitude'].name!r} puts fast flights at an altitude of about "
            f"{np.median(written[known]):.3f}. Write it without points between thousands, or name it "
            "altitude_km, or confirm its unit with ?altitude_unit=."
        )
    if points.columns["altitude"].unit != "ft":
        return
    fast = written[known & (legs.speed_ms > 200) & (legs.speed_ms < 350)]
    levels = np.unique(written[known].round(3))
    in_steps_of_feet = len(levels) >= 3 and not (levels % 25).any()
    if len(fast) >= max(_ENOUGH, known.sum() / 10) and not in_steps_of_feet:
        usual, top = np.quantile(fast, [0.5, 0.95])
        for unit, (lowest, highest) in _CRUISE_LEVELS.items():
            if lowest < usual and top < highest:
                cause = f"flights at over 390 kt would stay below {top:,.0f} ft"
                raise _contradiction(points, "altitude", cause, f"altitude_unit={unit}")
    steps = levels / (25 * M_PER_FT)
    if len(steps) >= 3 * _ENOUGH and (np.abs(steps - steps.round()) < 0.07).mean() > 0.8:
        cause = "it moves in steps of 7.62, which is a transponder's 25 ft in metres"
        raise _contradiction(points, "altitude", cause, "altitude_unit=m")


def _contradiction(points: Points, role: str, cause: str, remedy: str) -> InvalidInputError:
    column = points.columns[role]
    unit = {"ft": "feet", "m": "metres", "kt": "knots", "fl": "flight levels"}.get(column.unit, column.unit)
    return InvalidInputError(
        f"The column {column.name!r}, read in {unit}, contradicts the motion: {cause}. "
        f"Give its unit with ?{remedy}, or read the file as it is with ?clean=false."
    )
