"""Which rows to drop: those without a place or time, repeated times, stale positions and jumps."""

import numpy as np

from app.core.errors import InvalidInputError
from app.core.types import Bools, Floats
from app.formats.readers.cleaning.spikes import position_jumps
from app.formats.readers.cleaning.tracks import Tracks
from app.formats.readers.table import Tally
from app.formats.readers.times import LATEST_EPOCH_S

_SLOWEST_FLIGHT_MS = 15.0
_TAXI_S = 120.0
_M_PER_DEGREE = 111_000.0
_ROUNDINGS_DEG = (0.1, 1 / 60, 0.01, 0.001, 1 / 3600)


def is_on_earth(tracks: Tracks) -> Bools:
    return (np.abs(tracks.latitude_deg) <= 90) & (np.abs(tracks.longitude_deg) <= 360)


def is_timed(tracks: Tracks) -> Bools:
    return np.abs(tracks.time_s) < LATEST_EPOCH_S


def drop_incomplete(tracks: Tracks, tally: Tally) -> None:
    """A missing position is usual. Many impossible ones, or many unreadable times, mean a misread file."""
    tally.dropped["no_position"] += tracks.keep(np.isfinite(tracks.longitude_deg + tracks.latitude_deg))
    on_earth = is_on_earth(tracks)
    if _too_many(~on_earth):
        first = on_earth.argmin()
        raise InvalidInputError(
            f"Positions are out of range, such as latitude {tracks.latitude_deg[first]:g}, longitude "
            f"{tracks.longitude_deg[first]:g}. Give WGS 84 degrees, and check that the two are not swapped."
        )
    tally.dropped["position_out_of_range"] += tracks.keep(on_earth)
    timed = is_timed(tracks)
    if _too_many(~timed):
        raise InvalidInputError(
            f"{(~timed).sum():,} of {len(timed):,} points have no readable time, such as point "
            f"{tracks.rows[~timed].min() + 1:,}. Write every time one way, such as 2024-01-31T09:30:00Z."
        )
    tally.dropped["no_time"] += tracks.keep(timed)
    beyond = np.abs(tracks.longitude_deg) > 180
    tracks.longitude_deg[beyond] -= 360 * np.sign(tracks.longitude_deg[beyond])


def part_tied_times(tracks: Tracks, tally: Tally) -> None:
    """A plan's close waypoints can share a rounded time. Time them by distance between their neighbours."""
    tied = tracks.repeats(tracks.time_s) & ~tracks.repeats(tracks.longitude_deg, tracks.latitude_deg)
    for track in np.unique(tracks.track_of(np.flatnonzero(tied))).tolist():
        points = np.arange(tracks.offsets[track], tracks.offsets[track + 1])
        time_s = tracks.time_s[points]
        flown_m = np.append(0, np.cumsum(tracks.distance_m(points[:-1], points[1:])))
        trusted = np.append(True, np.diff(time_s) > 0) & (time_s < time_s[-1])
        trusted[-1] = True
        retimed_s = np.round(np.interp(flown_m, flown_m[trusted], time_s[trusted]), 3)
        tracks.time_s[points] = np.maximum.accumulate(np.where(trusted, time_s, retimed_s))
        tally.mended["tied_time"] += int((tracks.time_s[points] != time_s).sum())


def drop_repeated_times(tracks: Tracks, tally: Tally) -> None:
    """Times are kept to the millisecond, as the writers give them."""
    copied = tracks.repeats(tracks.time_s, tracks.longitude_deg, tracks.latitude_deg)
    tally.dropped["duplicate_row"] += tracks.keep(~copied)
    repeated = tracks.follows()
    repeated[1:] &= np.diff(tracks.time_s) < 0.0005
    tally.dropped["duplicate_time"] += tracks.keep(~repeated)


def drop_stale(tracks: Tracks, tally: Tally) -> None:
    tally.dropped["stale_position"] += tracks.keep(~_stale(tracks))


def drop_jumps(tracks: Tracks, tally: Tally) -> None:
    tally.dropped["position_jump"] += tracks.keep(~position_jumps(tracks, clock_error_s(tracks)))


def clock_error_s(tracks: Tracks) -> float:
    """How far the time between two points may be off: radar archives give whole minutes."""
    return 60.0 if _is_rounded(tracks.time_s, 60.0) else 2.0


def _too_many(is_bad: Bools) -> bool:
    return bool(is_bad.sum() > 1 + len(is_bad) / 3)


def _stale(tracks: Tracks) -> Bools:
    """A position that repeats, for longer than the rounding of the coordinates can explain."""
    longitude, latitude = tracks.longitude_deg, tracks.latitude_deg
    stale = tracks.repeats(longitude, latitude)
    rounding_deg = next(
        (r for r in _ROUNDINGS_DEG if _is_rounded(longitude, r) and _is_rounded(latitude, r)), 0
    )
    if rounding_deg and stale.any():
        since = np.maximum.accumulate(np.where(stale, 0, np.arange(len(stale))))
        stale &= tracks.time_s - tracks.time_s[since] > rounding_deg * _M_PER_DEGREE / _SLOWEST_FLIGHT_MS
    # A table of waypoints may give the airport twice, off-block and at take-off.
    second = tracks.offsets[:-1][np.diff(tracks.offsets) > 2] + 1
    stale[second] &= stale[second + 1] | (tracks.time_s[second] - tracks.time_s[second - 1] < _TAXI_S)
    return stale


def _is_rounded(values: Floats, step: float) -> bool:
    steps = values[:: len(values) // 500 + 1] / step
    return bool((np.abs(steps - np.round(steps)) < 0.005).all())
