"""What a flow's aircraft can fly, measured on the smooth curve through the nodes that `step_s` reads."""

import math

import numpy as np

from app.core.jit import kernel
from app.core.splines import fit_bends, monotone_slopes
from app.core.types import Bools, Floats, Schema
from app.core.units import GRAVITY_MS2, MS_PER_FPM, MS_PER_KT
from app.flows.motion.paths import Paths

# The columns of `peaks`, in m/s² and m/s. The least speed is negated, so that every limit is an upper one.
SIDEWAYS, HELD_SIDEWAYS, LENGTHWAYS, CLIMB, DESCENT, FAST, SLOW = range(7)
PEAKS = 7
# For the first five: what is never taken for a glitch, and what always is.
_ORDINARY = np.array([*GRAVITY_MS2 * np.tan(np.radians([30, 25])), 1.0, 15.0, 15.0])
_IMPOSSIBLE = np.array([*GRAVITY_MS2 * np.tan(np.radians([50, 45])), 1.7, 60.0, 60.0])
_FENCE = 2.0  # a glitch is past the 90th percentile by this many times that one's lead on the median
_SURGE_MS = 20.0  # a step this much faster or slower than those around it has a wrong time
_MENDING_ROUNDS, _PAST_MENDING = 200, 1.5
_JITTER = 1.3  # an acceleration is mostly noise in the times, which must not decide which samples stay
_FASTEST_MS = 400.0  # past any airliner's ground speed
# The curve's first and second derivative at an end, nearly, from the five nodes there.
_END_SLOPE = np.array([-23, 40, -24, 8, -1]) / 12
_END_BEND = np.array([2.25, -6.0, 5.5, -2.0, 0.25])


class Limits(Schema):
    """What samples keep to at every instant: the most that the real flights show, glitches aside."""

    max_bank_deg: float
    max_held_bank_deg: float
    """As a mean from node to node."""
    max_acceleration_kt_s: float
    max_climb_fpm: float
    max_descent_fpm: float
    max_speed_kt: float
    min_speed_kt: float

    @classmethod
    def of(cls, limits: Floats) -> "Limits":
        return cls(
            max_bank_deg=round(math.degrees(math.atan(limits[SIDEWAYS] / GRAVITY_MS2)), 1),
            max_held_bank_deg=round(math.degrees(math.atan(limits[HELD_SIDEWAYS] / GRAVITY_MS2)), 1),
            max_acceleration_kt_s=round(limits[LENGTHWAYS] / MS_PER_KT, 2),
            max_climb_fpm=round(limits[CLIMB] / MS_PER_FPM),
            max_descent_fpm=round(limits[DESCENT] / MS_PER_FPM),
            max_speed_kt=round(limits[FAST] / MS_PER_KT, 1),
            min_speed_kt=round(-limits[SLOW] / MS_PER_KT, 1),
        )


def peaks(paths: Paths, by_step: bool = False) -> Floats:
    """(flight, PEAKS) extremes of the motion, or (flight * step, PEAKS)."""
    offsets, time_s, nodes_m = paths.offsets, paths.time_s.ravel(), paths.nodes_m.reshape(-1, 3)
    bends, _ = fit_bends(offsets, time_s, nodes_m)
    slopes = monotone_slopes(offsets, time_s, nodes_m[:, 2].copy())
    return _peaks(nodes_m, bends, slopes, paths.step_s, paths.node_count, by_step)


def within(paths: Paths, limits: Floats) -> Bools:
    return np.asarray((peaks(paths) <= limits).all(axis=1))


def ease_ends(paths: Paths, limits: Floats) -> None:
    """The curve extrapolates noise to a flight's ends. Move the next nodes the little that keeps it in."""
    _ease_ends(paths.nodes_m, 0.85 * limits[LENGTHWAYS] * paths.step_s**2)


def mend(paths: Paths) -> tuple[Paths, Floats]:
    """Smooth the places where a flight jumps as no other does. Return the flights, and their limits.

    A few flights may be beyond mending, and so beyond the limits.
    """
    seen = peaks(paths)[:, :FAST]
    median, high = np.percentile(seen, [50, 90], axis=0)
    fence = np.clip(high + _FENCE * (high - median), _ORDINARY, _IMPOSSIBLE)
    most = np.maximum(np.where(seen <= fence, seen, 0).max(axis=0), np.minimum(high, fence))

    mended, rough = Paths(paths.nodes_m.copy(), paths.duration_s), np.arange(len(paths))
    for _ in range(_MENDING_ROUNDS):
        pull_m = _smoothing(mended.take(rough), most)
        mended.nodes_m[rough, 1:-1] += pull_m
        rough = rough[pull_m.any(axis=(1, 2))]
        if not len(rough):
            break

    left = peaks(mended)
    most[LENGTHWAYS] = min(_JITTER * most[LENGTHWAYS], seen[:, LENGTHWAYS].max())
    most = np.maximum(most, _ORDINARY / 8)  # a flow that never turns or climbs may do so gently
    sound = (left[:, :FAST] <= _PAST_MENDING * most).all(axis=1) & (left[:, FAST] <= _FASTEST_MS)
    limits = left[sound if sound.mean() > 0.75 else ...].max(axis=0)
    limits[:FAST] = np.maximum(limits[:FAST], most)
    margin = 0.01 + 2 / len(paths)  # the next real flight may go further, the more so after few
    return mended, limits + margin * np.abs(limits) + 1e-3


def _smoothing(paths: Paths, most: Floats) -> Floats:
    """A small move of each inner node that borders on a fault: across the track, along it, or up."""
    over = (peaks(paths, by_step=True)[:, :FAST] > most).reshape(len(paths), -1, FAST)
    steps_m = np.diff(paths.nodes_m, axis=1)
    speed_ms = np.linalg.norm(steps_m[..., :2], axis=2) / paths.step_s[:, None]
    over[:, 1:-1, LENGTHWAYS] |= np.abs(np.diff(speed_ms, 2)) > 2 * _SURGE_MS
    over = over[:, 1:] | over[:, :-1]

    pull_m, ahead = np.diff(steps_m, axis=1) / 8, (steps_m[:, 1:] + steps_m[:, :-1])[..., :2]
    pull_m[:, [0, -1], :2] -= pull_m[:, [1, -2], :2] / 2  # the curve extends these two bends to its ends
    ahead /= np.linalg.norm(ahead, axis=2, keepdims=True).clip(1e-6)
    along_m = (pull_m[..., :2] * ahead).sum(axis=2, keepdims=True) * ahead
    banked = over[..., SIDEWAYS, None] | over[..., HELD_SIDEWAYS, None]
    banked[:, [0, -1]] |= over[:, [0, -1], LENGTHWAYS, None]  # at an end, a turn's onset does it too
    pull_m[..., :2] = np.where(banked, pull_m[..., :2], along_m * over[..., LENGTHWAYS, None])
    pull_m[..., 2] *= over[..., CLIMB:].any(axis=2)
    return pull_m


@kernel
def _peaks(
    nodes_m: Floats, bends: Floats, slopes: Floats, step_s: Floats, count: int, by_step: bool
) -> Floats:
    result = np.empty((len(step_s) * (count - 1 if by_step else 1), PEAKS))
    row = 0
    for flight in range(len(step_s)):
        span, last = step_s[flight], (flight + 1) * count - 2
        sideways = held = lengthways = climb = descent = fast = 0.0
        slow = np.inf
        for k in range(flight * count, last + 1):
            ax, ay, jx, jy = (
                bends[k, 0],
                bends[k, 1],
                bends[k + 1, 0] - bends[k, 0],
                bends[k + 1, 1] - bends[k, 1],
            )
            vx = (nodes_m[k + 1, 0] - nodes_m[k, 0]) / span - span * (ax / 2 + jx / 6)
            vy = (nodes_m[k + 1, 1] - nodes_m[k, 1]) / span - span * (ay / 2 + jy / 6)
            for half in range(3 if by_step or k == last else 2):  # all are squared until the end
                u = half / 2
                east, north = vx + span * u * (ax + u * jx / 2), vy + span * u * (ay + u * jy / 2)
                to_east, to_north, speed = ax + u * jx, ay + u * jy, east * east + north * north
                along = (east * to_east + north * to_north) ** 2 / (speed + 1e-9)
                sideways = max(sideways, to_east * to_east + to_north * to_north - along)
                lengthways, fast, slow = max(lengthways, along), max(fast, speed), min(slow, speed)

            if k < last:
                east, north = nodes_m[k + 2, 0] - nodes_m[k, 0], nodes_m[k + 2, 1] - nodes_m[k, 1]
                across = (nodes_m[k + 1, 0] - nodes_m[k, 0]) * north - (
                    nodes_m[k + 1, 1] - nodes_m[k, 1]
                ) * east
                held = max(held, 4 * across * across / (east * east + north * north + 1e-9))

            start, end = slopes[k], slopes[k + 1]  # the vertical rate is a parabola
            arch = 6 * (nodes_m[k + 1, 2] - nodes_m[k, 2]) / span - 3 * (start + end)
            u = min(max(0.5 + (end - start) / (2 * arch), 0.0), 1.0) if arch != 0 else 0.0
            crest = start + u * (end - start + (1 - u) * arch)
            climb, descent = (
                max(climb, max(crest, max(start, end))),
                max(descent, -min(crest, min(start, end))),
            )

            if by_step or k == last:
                result[row, SIDEWAYS], result[row, LENGTHWAYS] = math.sqrt(sideways), math.sqrt(lengthways)
                result[row, HELD_SIDEWAYS] = math.sqrt(held) / (span * span)
                result[row, CLIMB], result[row, DESCENT] = climb, descent
                result[row, FAST], result[row, SLOW] = math.sqrt(fast), -math.sqrt(slow)
                sideways = held = lengthways = climb = descent = fast = 0.0
                slow, row = np.inf, row + 1
    return result


@kernel
def _ease_ends(nodes_m: Floats, most_m: Floats) -> None:
    for flight in range(len(nodes_m) if nodes_m.shape[1] >= 8 else 0):
        for end, inwards in ((0, 1), (nodes_m.shape[1] - 1, -1)):
            east = north = bend_east = bend_north = 0.0
            for k in range(5):
                x_m, y_m = nodes_m[flight, end + k * inwards, 0], nodes_m[flight, end + k * inwards, 1]
                east, north = east + _END_SLOPE[k] * x_m, north + _END_SLOPE[k] * y_m
                bend_east, bend_north = bend_east + _END_BEND[k] * x_m, bend_north + _END_BEND[k] * y_m
            length = math.sqrt(east * east + north * north + 1e-9)
            bend = (bend_east * east + bend_north * north) / length
            move = (min(max(bend, -most_m[flight]), most_m[flight]) - bend) / (_END_BEND[1] * length)
            nodes_m[flight, end + inwards, 0] += move * east
            nodes_m[flight, end + inwards, 1] += move * north
