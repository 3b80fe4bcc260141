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
_SPAN_S = 20.0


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
            f"The positions and times give speeds of about {speed_ms / MS_PER_KT:,.0f} kt. Give times as dates, "
            "Unix times or seconds, positions in degrees, and each flight its own id (?id_column=)."
        )
    if "altitude" in values:
        _settle_other_altitude(points, legs)
        _check_altitude(points, legs, is_told=options.altitude_unit is not None)
    if "ground_speed" in values:
        straight = (legs.speed_ms > 40) & (legs.duration_s <= 120)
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


def _settle_other_altitude(points: Points, legs: _Legs) -> None:
    """Pressure and geometric altitude differ by a few percent, so one tells the unit of the other."""
    values = points.values
    other = next((role for role in ("pressure_altitude", "geometric_altitude") if role in values), None)
    if other is None:
        return
    known, unknown = ("altitude", other) if other == "geometric_altitude" else (other, "altitude")
    if not points.columns[unknown].unit_is_assumed:
        known, unknown = unknown, known
    column = points.columns[unknown]
    known_m = values[known][legs.starts]
    ratio = _ratio(known_m, values[unknown][legs.starts], known_m > 600)
    if column.unit_is_assumed and (better := _fitting(ratio, column.unit, ("ft", "m"))):
        values[unknown] *= SI_FACTORS.get(better, 1) / SI_FACTORS.get(column.unit, 1)
        points.columns[unknown] = replace(column, unit=better)


def _check_altitude(points: Points, legs: _Legs, is_told: bool) -> None:
    values, unit = points.values, points.columns["altitude"].unit
    altitude_m = values["altitude"]
    if "vertical_rate" in values:
        climb_ms = (altitude_m[legs.ends] - altitude_m[legs.starts]) / legs.duration_s
        ratio = _ratio(
            legs.mean(values["vertical_rate"]), climb_ms, (np.abs(climb_ms) > 0.7) & (legs.duration_s <= 120)
        )
        cause = f"the vertical rate is {ratio:.2g} times the altitude's own rate of change"
        if better := _fitting(ratio, unit, ("ft", "m", "fl")):
            raise _contradiction(points, "altitude", cause, f"altitude_unit={better}")
        rate_unit = points.columns["vertical_rate"].unit
        if not 1 / 30 < ratio < 30:
            remedy = f"vertical_rate_unit={'m/s' if rate_unit == 'ft/min' else 'ft/min'}"
            raise _contradiction(points, "vertical_rate", cause, remedy)
    sampled_m = legs.mean(altitude_m)
    known = np.isfinite(sampled_m)
    if is_told or known.sum() < _ENOUGH:
        return
    if (top_m := np.quantile(sampled_m[known], 0.8)) > 20_000:
        raise _contradiction(
            points, "altitude", f"the flights would be at {top_m:,.0f} m", "altitude_unit=ft"
        )
    # Jets are this fast only high up: 41,000 ft in metres, read as feet, is 12,500.
    fast_m = sampled_m[known & (legs.speed_ms > 200) & (legs.speed_ms < 350)]
    if unit == "ft" and len(fast_m) >= max(_ENOUGH, known.sum() / 10):
        ceiling_ft = np.quantile(fast_m, 0.95) / M_PER_FT
        if 0 < ceiling_ft < 13_800:
            cause = f"flights at over 390 kt would stay below {ceiling_ft:,.0f} ft"
            raise _contradiction(
                points, "altitude", cause, f"altitude_unit={'fl' if ceiling_ft < 600 else 'm'}"
            )
    steps = np.unique(altitude_m[legs.starts][known]) / (25 * M_PER_FT**2)
    if unit == "ft" and len(steps) >= 2 * _ENOUGH and (np.abs(steps - steps.round()) < 0.01).mean() > 0.8:
        raise _contradiction(
            points, "altitude", "it moves in steps of 7.62, which is 25 ft in metres", "altitude_unit=m"
        )


def _contradiction(points: Points, role: str, cause: str, remedy: str) -> InvalidInputError:
    column = points.columns[role]
    unit = {"ft": "feet", "m": "metres", "kt": "knots", "fl": "flight levels"}.get(column.unit, column.unit)
    return InvalidInputError(
        f"The column {column.name!r}, read in {unit}, contradicts the motion: {cause}. "
        f"Give its unit with ?{remedy}, or read the file as it is with ?clean=false."
    )
