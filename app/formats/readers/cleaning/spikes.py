"""Finds values that no aircraft could have reached from their neighbours: altitude spikes, position jumps.

A track is cut into runs at every impossible step. The runs that are kept form the heaviest chain in which
each can be reached from the one before, so a spike may last for many points, or begin or end the track.
"""

import math

import numpy as np

from app.core.jit import kernel
from app.core.types import Bools, Floats, Ints
from app.formats.readers.cleaning.tracks import Tracks

_EARTH_RADIUS_M = 6_371_000.0
_REPEAT_WEIGHT = 0.25  # a value that only repeats may be stale, so it is weak evidence
_BREAK_SHARE, _MAX_BREAK_WEIGHT = 0.2, 60.0  # of a track's weight: dropping more is worse than a step left in
_LOOK_BACK_RUNS = 300


def position_jumps(tracks: Tracks, clock_error_s: float) -> Bools:
    """Points over 420 m/s (816 kt) from the track, or that dart off it and back at over 200 m/s."""
    series = tracks.offsets, tracks.time_s, tracks.latitude_deg, tracks.longitude_deg
    return _spikes(*series, 200.0 + 420.0 * clock_error_s, 420.0, 200.0)


def altitude_spikes(tracks: Tracks, altitude_m: Floats, clock_error_s: float) -> Bools:
    """Altitudes over 50 m/s (9,800 ft/min) from the track, or that leave it and return at over 12 m/s."""
    return _spikes(
        tracks.offsets, tracks.time_s, altitude_m, np.empty(0), 50.0 + 25.0 * clock_error_s, 50.0, 12.0
    )


@kernel
def _spikes(
    offsets: Ints, time_s: Floats, a: Floats, b: Floats, slack_m: float, max_ms: float, darting_ms: float
) -> Bools:
    """`a` and `b` are latitude and longitude, or altitude and an empty array. NaN is passed over."""
    is_spike = np.zeros(len(a), np.bool_)
    longest = 0
    for track in range(len(offsets) - 1):
        longest = max(longest, offsets[track + 1] - offsets[track])
    firsts, lasts, weights = np.empty(longest, np.int64), np.empty(longest, np.int64), np.empty(longest)
    for track in range(len(offsets) - 1):
        runs, before, last, last_step_m = 0, -1, -1, 0.0
        for i in range(offsets[track], offsets[track + 1]):
            if math.isnan(a[i]):
                continue
            step_m = _apart_m(a, b, last, i) if last >= 0 else math.inf
            if before >= 0 and step_m > slack_m + darting_ms * (time_s[i] - time_s[last]):
                darted = last_step_m > slack_m + darting_ms * (time_s[last] - time_s[before])
                if darted and _apart_m(a, b, before, i) < 0.5 * min(step_m, last_step_m):
                    is_spike[last] = True
            if step_m > slack_m + max_ms * (time_s[i] - time_s[last]):
                firsts[runs], weights[runs] = i, 0.0
                runs += 1
            lasts[runs - 1] = i
            weights[runs - 1] += 1.0 if step_m > 0 else _REPEAT_WEIGHT
            before, last, last_step_m = last, i, step_m
        if runs > 1:
            kept = _heaviest_chain(firsts[:runs], lasts[:runs], weights[:runs], time_s, a, b, slack_m, max_ms)
            for run in range(runs):
                for i in range(firsts[run], lasts[run] + 1):
                    if not kept[run]:
                        is_spike[i] = not math.isnan(a[i])
                    elif firsts[run] == lasts[run]:
                        is_spike[i] = False  # it only seemed to dart, between two true spikes
    return is_spike


@kernel
def _heaviest_chain(
    firsts: Ints,
    lasts: Ints,
    weights: Floats,
    time_s: Floats,
    a: Floats,
    b: Floats,
    slack_m: float,
    max_ms: float,
) -> Bools:
    runs, total = len(weights), 0.0
    for run in range(runs):
        total += weights[run]
    break_weight = min(1.0 + _BREAK_SHARE * total, _MAX_BREAK_WEIGHT)
    heaviest = np.empty(runs)  # of the chains that end with each run
    previous, leader = np.empty(runs, np.int64), np.empty(runs, np.int64)  # leader: the best run so far
    for run in range(runs):
        best, previous[run] = 0.0, -1
        if run > 0 and heaviest[leader[run - 1]] > break_weight:
            best, previous[run] = heaviest[leader[run - 1]] - break_weight, leader[run - 1]
        for other in range(run - 1, max(run - _LOOK_BACK_RUNS, -1), -1):
            if heaviest[leader[other]] <= best:
                break
            reach_m = slack_m + max_ms * (time_s[firsts[run]] - time_s[lasts[other]])
            if heaviest[other] > best and _apart_m(a, b, lasts[other], firsts[run]) <= reach_m:
                best, previous[run] = heaviest[other], other
        heaviest[run] = best + weights[run]
        leader[run] = run if run == 0 or heaviest[run] > heaviest[leader[run - 1]] else leader[run - 1]
    kept = np.zeros(runs, np.bool_)
    run = leader[runs - 1]
    while run >= 0:
        kept[run] = True
        run = previous[run]
    return kept


@kernel
def _apart_m(a: Floats, b: Floats, i: int, j: int) -> float:
    if len(b) == 0:
        return abs(a[j] - a[i])
    north, east = math.radians(a[j] - a[i]), math.radians(b[j] - b[i])
    if abs(north) + abs(east) < 0.01:
        return _EARTH_RADIUS_M * math.sqrt(north**2 + (east * math.cos(math.radians(a[i]))) ** 2)
    across = math.cos(math.radians(a[i])) * math.cos(math.radians(a[j])) * math.sin(east / 2) ** 2
    return 2 * _EARTH_RADIUS_M * math.asin(math.sqrt(min(1.0, math.sin(north / 2) ** 2 + across)))
