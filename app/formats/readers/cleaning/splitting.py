"""Cuts an aircraft's day into flights, at stops on the ground and at hours of silence."""

import numpy as np

from app.core.types import Floats, Ints
from app.formats.readers.cleaning.tracks import Tracks

_STRIDE_S = 30.0  # speed is judged over this long, so that jitter on a stand is not flight
_FLYING_MS = 25.0  # faster than any taxi
_SEEN_STOP_S = 120.0
_LOW_STOP_S, _LOW_M = 20 * 60.0, 2_500.0  # unseen, but longer than a circuit, and low at one end
_UNSEEN_STOP_S = 40 * 60.0  # longer than a hold
_SILENCE_S, _CRUISE_MS = 2 * 3600.0, 150.0  # an ocean crossing is silent too, but covers the distance
_HIGHEST_AIRPORT_M = 4_600.0
_LEVEL_M = 100.0  # holds the middle half of the altitudes seen on the ground


def split_into_flights(tracks: Tracks) -> Ints:
    """Return the offsets of the flights."""
    altitude_m, on_ground = (tracks.values.get(role, np.empty(0)) for role in ("altitude", "on_ground"))
    is_mark = ~tracks.follows()
    is_mark[1:] |= np.diff(np.floor(tracks.time_s / _STRIDE_S)) > 0
    is_mark[:-1] |= np.diff(tracks.time_s) > _STRIDE_S
    marks = np.flatnonzero(is_mark)
    starts, ends = marks[:-1], marks[1:]
    within = tracks.follows()[ends]
    starts, ends = starts[within], ends[within]
    duration_s = tracks.time_s[ends] - tracks.time_s[starts]
    distance_m = tracks.distance_m(starts, ends)
    speed_ms = distance_m / duration_s
    cuts = [*ends[(duration_s > _SILENCE_S) & (speed_ms < _CRUISE_MS)]]

    is_long = duration_s > _UNSEEN_STOP_S
    flying = (distance_m > _FLYING_MS * np.maximum(duration_s, _STRIDE_S)) & ~is_long
    # Across a long gap an aircraft flew on if it kept half its speed.
    track = tracks.track_of(starts)
    last_flown = np.maximum.accumulate(np.where(flying, np.arange(len(flying)), 0))
    own_ms = np.where(flying[last_flown] & (track[last_flown] == track), speed_ms[last_flown], 0)
    flying |= is_long & (speed_ms > np.maximum(own_ms / 2, _FLYING_MS))

    landed, airborne, track = ends[flying][:-1], starts[flying][1:], track[flying]
    pauses = (track[1:] == track[:-1]) & (tracks.time_s[airborne] - tracks.time_s[landed] >= _SEEN_STOP_S)
    for first, last in zip(landed[pauses].tolist(), airborne[pauses].tolist(), strict=True):
        span = slice(first, last + 1)
        steps_s = np.diff(tracks.time_s[span])
        if _is_stop(steps_s, altitude_m[span], on_ground[span]):
            cuts.append(first + 1 + _parked_step(steps_s))
    return np.unique(np.concatenate([tracks.offsets, np.array(cuts, np.int64)]))


def _is_stop(steps_s: Floats, altitude_m: Floats, on_ground: Floats) -> bool:
    """Whether a time without headway was spent on the ground, rather than in a hold, a hover or a thermal."""
    altitude_m = np.sort(altitude_m[np.isfinite(altitude_m)])
    lowest_m = altitude_m[0] if len(altitude_m) else np.nan
    if steps_s.max() >= (_UNSEEN_STOP_S if lowest_m > _LOW_M else _LOW_STOP_S):
        return True
    if (on_ground == 1).any():
        return not lowest_m > _HIGHEST_AIRPORT_M or (on_ground == 1).mean() > 0.5
    if (on_ground == 0).any() or lowest_m > _HIGHEST_AIRPORT_M:
        return False
    quarter = len(altitude_m) // 4
    is_level = not len(altitude_m) or altitude_m[-1 - quarter] - altitude_m[quarter] < _LEVEL_M
    return is_level and steps_s[steps_s <= 2 * _STRIDE_S].sum() >= _SEEN_STOP_S


def _parked_step(steps_s: Floats) -> int:
    """The longest step, since a parked aircraft's repeats are dropped; of equal ones, the middle."""
    longest = np.flatnonzero(steps_s == steps_s.max())
    return int(longest[len(longest) // 2])
