"""Finds values that no aircraft could have reached from their neighbours: altitude spikes, position jumps.

A track is cut into runs at every steep step. The runs that are kept form the heaviest chain in which
each can be reached from the one before, so a spike may last for many points, or begin or end the track.
"""

import math
from typing import NamedTuple

import numpy as np

from app.core.geodesy import EQUATORIAL_RADIUS_M
from app.core.jit import kernel
from app.core.types import Bools, Floats, Ints
from app.formats.readers.cleaning.tracks import Tracks

_REPEAT_WEIGHT = 0.25  # a value that only repeats may be stale, so it is weak evidence
_BREAK_SHARE, _MAX_BREAK_WEIGHT = 0.2, 60.0  # of a track's weight: dropping more is worse than a step left in
_STRAIN_WEIGHT = 0.1  # of two chains as heavy, the gentler wins
_LOOK_BACK_RUNS = 300


class _Limits(NamedTuple):
    on_sphere: bool  # positions, not altitudes
    slack_m: float  # of any step, for noise and for error in its times
    max_ms: float
    steep_ms: float  # possible, but not there and straight back
    far_s: float  # points further apart than this do not vouch for each other


def position_jumps(tracks: Tracks, clock_error_s: float) -> Bools:
    limits = _Limits(True, slack_m=200 + 420 * clock_error_s, max_ms=420.0, steep_ms=200.0, far_s=4.0)
    return _spikes(tracks, tracks.latitude_deg, tracks.longitude_deg, limits)


def altitude_spikes(tracks: Tracks, altitude_m: Floats, clock_error_s: float) -> Bools:
    limits = _Limits(False, slack_m=50 + 25 * clock_error_s, max_ms=50.0, steep_ms=12.0, far_s=30.0)
    return _spikes(tracks, altitude_m, altitude_m, limits)


def _spikes(tracks: Tracks, a: Floats, b: Floats, limits: _Limits) -> Bools:
    """`a` and `b` are latitude and longitude, or altitude twice. NaN is passed over."""
    is_spike = np.zeros(len(a), bool)
    _mark_spikes(is_spike, tracks.offsets, tracks.time_s, a, b, limits)
    return is_spike


@kernel
def _mark_spikes(
    is_spike: Bools, offsets: Ints, time_s: Floats, a: Floats, b: Floats, limits: _Limits
) -> None:
    for track in range(len(offsets) - 1):
        start, stop = offsets[track], offsets[track + 1]
        firsts, lasts = np.empty(stop - start, np.int64), np.empty(stop - start, np.int64)
        weights = np.empty(stop - start)
        runs, last, any_steep = 0, -1, False
        for i in range(start, stop):
            if math.isnan(a[i]):
                continue
            step_m, step_s = 0.0, math.inf
            if last >= 0:
                step_m, step_s = (
                    _apart_m(a[last], b[last], a[i], b[i], limits.on_sphere),
                    time_s[i] - time_s[last],
                )
            is_steep, is_far = step_m > limits.slack_m + limits.steep_ms * step_s, step_s > limits.far_s
            if is_steep or is_far:
                firsts[runs], weights[runs] = i, 0.0
                runs += 1
            weights[runs - 1] += 1.0 if step_m > 0 or is_far else _REPEAT_WEIGHT
            lasts[runs - 1], last, any_steep = i, i, any_steep or is_steep
        if any_steep and not _is_steadily_fast(start, stop, time_s, a, b, limits):
            kept = _heaviest_chain(firsts, lasts, weights[:runs], time_s, a, b, limits)
            for run in range(runs):
                for i in range(firsts[run], lasts[run] + 1):
                    is_spike[i] = not (kept[run] or math.isnan(a[i]))
            _mark_darts(is_spike, start, stop, time_s, a, b, limits)


@kernel
def _is_steadily_fast(start: int, stop: int, time_s: Floats, a: Floats, b: Floats, limits: _Limits) -> bool:
    """A spike is an exception. Where most points pass straight on beyond the limit, that is the motion."""
    before, last, inner, fast = -1, -1, 0, 0
    for i in range(start, stop):
        if math.isnan(a[i]):
            continue
        if before >= 0:
            inner += 1
            in_m = _apart_m(a[before], b[before], a[last], b[last], limits.on_sphere)
            if in_m > limits.max_ms * (time_s[last] - time_s[before]):
                out_m = _apart_m(a[last], b[last], a[i], b[i], limits.on_sphere)
                across_m = _apart_m(a[before], b[before], a[i], b[i], limits.on_sphere)
                fast += out_m > limits.max_ms * (time_s[i] - time_s[last]) and across_m > max(in_m, out_m)
        before, last = last, i
    return 2 * fast >= inner


@kernel
def _heaviest_chain(
    firsts: Ints, lasts: Ints, weights: Floats, time_s: Floats, a: Floats, b: Floats, limits: _Limits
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
            i, j = lasts[other], firsts[run]
            reach_m = limits.slack_m + limits.max_ms * (time_s[j] - time_s[i])
            strain = _apart_m(a[i], b[i], a[j], b[j], limits.on_sphere) / reach_m
            if strain <= 1 and heaviest[other] - _STRAIN_WEIGHT * strain > best:
                best, previous[run] = heaviest[other] - _STRAIN_WEIGHT * strain, other
        heaviest[run] = best + weights[run]
        leader[run] = run if run == 0 or heaviest[run] > heaviest[leader[run - 1]] else leader[run - 1]
    kept = np.zeros(runs, np.bool_)
    run = leader[runs - 1]
    while run >= 0:
        kept[run] = True
        run = previous[run]
    return kept


@kernel
def _mark_darts(
    is_spike: Bools, start: int, stop: int, time_s: Floats, a: Floats, b: Floats, limits: _Limits
) -> None:
    """Mark lone points that could be reached, but only by leaving steeply and coming straight back.

    A track's end has no way back, so there one step twice as steep is enough, if the next one is not steep.
    """
    before, last, out_m, count = -1, -1, 0.0, 0
    for i in range(start, stop):
        if is_spike[i] or math.isnan(a[i]):
            continue
        back_m = _apart_m(a[last], b[last], a[i], b[i], limits.on_sphere) if last >= 0 else 0.0
        count += 1
        if count >= 3:
            out = (out_m - limits.slack_m) / (limits.steep_ms * (time_s[last] - time_s[before]))
            back = (back_m - limits.slack_m) / (limits.steep_ms * (time_s[i] - time_s[last]))
            if (
                out > 1
                and back > 1
                and _apart_m(a[before], b[before], a[i], b[i], limits.on_sphere) < 0.5 * max(out_m, back_m)
            ):
                is_spike[last], last, back_m = True, before, 0.0
            elif count == 3 and out > 2 and back < 1:
                is_spike[before] = True
            elif i == stop - 1 and back > 2 and out < 1:
                is_spike[i] = True
        before, last, out_m = last, i, back_m


@kernel
def _apart_m(a0: float, b0: float, a1: float, b1: float, on_sphere: bool) -> float:
    if not on_sphere:
        return abs(a1 - a0)
    north, east = math.radians(a1 - a0), math.radians(b1 - b0)
    if abs(north) + abs(east) < 1e-4:  # most steps: well within any slack, so the cosine is spared
        return EQUATORIAL_RADIUS_M * math.sqrt(north**2 + east**2)
    across = math.cos(math.radians(a0)) * math.cos(math.radians(a1)) * math.sin(east / 2) ** 2
    return 2 * EQUATORIAL_RADIUS_M * math.asin(math.sqrt(min(1.0, math.sin(north / 2) ** 2 + across)))
