"""What a flow's aircraft can fly, measured on the smooth curve through the nodes that `step_s` reads."""

import math

import numpy as np

from app.core.jit import kernel
from app.core.splines import fit_bends, monotone_slopes
from app.core.types import Floats, Schema
from app.core.units import GRAVITY_MS2, MS_PER_FPM, MS_PER_KT
from app.flows.motion.paths import Paths

# The columns of `peaks`, in m/s² and m/s. The least speed is negated, so that every limit is an upper one.
SIDEWAYS, LENGTHWAYS, CLIMB, DESCENT, FAST, SLOW = range(6)
PEAKS = 6
# For the first four: what is never taken for a glitch, and what always is.
_ORDINARY = np.array([GRAVITY_MS2 * math.tan(math.radians(30)), 1.0, 15.0, 15.0])
_IMPOSSIBLE = np.array([GRAVITY_MS2 * math.tan(math.radians(45)), 3.0, 60.0, 60.0])
_FENCE = (
    2.5  # a glitch lies beyond the 90th percentile by this many times that percentile's lead on the median
)
_MENDING_ROUNDS = 200


class Limits(Schema):
    """What samples keep to at every instant: the most that the real flights show, glitches aside."""

    max_bank_deg: float
    max_acceleration_kt_s: float
    max_climb_fpm: float
    max_descent_fpm: float
    max_speed_kt: float
    min_speed_kt: float

    @classmethod
    def of(cls, limits: Floats) -> "Limits":
        return cls(
            max_bank_deg=round(math.degrees(math.atan(limits[SIDEWAYS] / GRAVITY_MS2)), 1),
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


def mend(paths: Paths) -> tuple[Paths, Floats]:
    """Smooth the places where a flight jumps as no other does. Return the flights, and their limits."""
    seen = peaks(paths)[:, :FAST]
    median, high = np.percentile(seen, [50, 90], axis=0)
    fence = np.clip(high + _FENCE * (high - median), _ORDINARY, _IMPOSSIBLE)
    most = np.maximum(np.where(seen <= fence, seen, 0).max(axis=0), np.minimum(high, fence))

    mended, rough = Paths(paths.nodes_m.copy(), paths.duration_s), np.arange(len(paths))
    for _ in range(_MENDING_ROUNDS):
        over = (peaks(mended.take(rough), by_step=True)[:, :FAST] > most).reshape(len(rough), -1, FAST)
        still = over.any(axis=(1, 2))
        rough, over = rough[still], over[still, 1:] | over[still, :-1]
        if not len(rough):
            break
        level, vertical = over[..., :CLIMB].any(axis=2), over[..., CLIMB:].any(axis=2)
        pull_m = np.diff(mended.nodes_m[rough], 2, axis=1) / 8
        mended.nodes_m[rough, 1:-1] += pull_m * np.stack([level, level, vertical], axis=2)

    limits = np.concatenate([most, peaks(mended)[:, FAST:].max(axis=0)])
    margin = 0.01 + 2 / len(paths)  # the next real flight may go further, the more so after few
    return mended, limits + margin * np.abs(limits)


@kernel
def _peaks(
    nodes_m: Floats, bends: Floats, slopes: Floats, step_s: Floats, count: int, by_step: bool
) -> Floats:
    result = np.empty((len(step_s) * (count - 1 if by_step else 1), PEAKS))
    row = 0
    for flight in range(len(step_s)):
        span, last = step_s[flight], (flight + 1) * count - 2
        sideways = lengthways = climb = descent = fast = 0.0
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
                result[row, CLIMB], result[row, DESCENT] = climb, descent
                result[row, FAST], result[row, SLOW] = math.sqrt(fast), -math.sqrt(slow)
                sideways = lengthways = climb = descent = fast = 0.0
                slow, row = np.inf, row + 1
    return result
