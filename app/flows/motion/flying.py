"""Fly a real flight along a changed path at changed speeds, and read it at equal times again."""

import math

import numpy as np

from app.core.jit import kernel
from app.core.types import Floats, Ints
from app.flows.motion.paths import Paths

CHANNELS = 4  # of a change at a node: metres east, north and up, and the logarithm of the speed's ratio
CREEP_M = 10.0  # added to a step's length in quadrature, so that a standstill has a speed and a duration
SHARP = 0.2


def fly(originals: Paths, which: Ints, changes: Floats) -> Paths:
    """Apply (sample, node * CHANNELS) changes to the flights `which`."""
    changes = changes.reshape(len(which), originals.node_count, CHANNELS)
    return Paths(*_fly(originals.nodes_m, originals.step_s, which, changes, SHARP))


@kernel
def _fly(
    originals_m: Floats, step_s: Floats, which: Ints, changes: Floats, sharp: float
) -> tuple[Floats, Floats]:
    """Between nodes, a slope leans to the side that is steady (as Akima's does). A spline would ring,
    and put small turns and climbs into straight and level flight."""
    count = originals_m.shape[1]
    nodes_m, duration_s = np.empty((len(which), count, 3)), np.empty(len(which))
    moved = np.empty((count, 3))
    # Of each step, with two more at each end that repeat the nearest:
    length, span, speed = np.empty(count + 3), np.empty(count + 3), np.empty(count + 3)
    east, north, rate, turn = (
        np.empty(count + 3),
        np.empty(count + 3),
        np.empty(count + 3),
        np.empty(count + 3),
    )
    slopes = np.empty((count, 4))  # at each node: direction east and north, speed, vertical rate
    for i in range(len(which)):
        original, change, total_s = originals_m[which[i]], changes[i], 0.0
        for k in range(count):
            for axis in range(3):
                moved[k, axis] = original[k, axis] + change[k, axis]
        for k in range(count + 3):
            s = min(max(k - 2, 0), count - 2)
            was = (original[s + 1, 0] - original[s, 0]) ** 2 + (original[s + 1, 1] - original[s, 1]) ** 2
            dx, dy = moved[s + 1, 0] - moved[s, 0], moved[s + 1, 1] - moved[s, 1]
            length[k] = math.sqrt(dx * dx + dy * dy + CREEP_M**2)
            half = min(max((change[s, 3] + change[s + 1, 3]) / 4, -0.5), 0.5)
            speed[k] = (
                math.sqrt(was + CREEP_M**2) * (1 + half) / ((1 - half) * step_s[which[i]])
            )  # e^(2 half)
            span[k] = length[k] / speed[k]
            east[k], north[k] = dx / length[k], dy / length[k]
            rate[k] = (moved[s + 1, 2] - moved[s, 2]) / span[k]
            total_s += span[k] if s == k - 2 else 0.0
        for k in range(count + 2):
            turn[k] = math.sqrt(
                math.sqrt((east[k + 1] - east[k]) ** 2 + (north[k + 1] - north[k]) ** 2 + 1e-8)
            )
        for k in range(count):  # node k lies between steps k + 1 and k + 2
            lean = turn[k] / (turn[k] + turn[k + 2])
            dx, dy = (
                east[k + 1] + lean * (east[k + 2] - east[k + 1]),
                north[k + 1] + lean * (north[k + 2] - north[k + 1]),
            )
            scale = 1 / math.sqrt(max(dx * dx + dy * dy, 0.5))
            slopes[k, 0], slopes[k, 1] = dx * scale, dy * scale
            slopes[k, 2] = (0.5 + sharp) * (speed[k + 1] + speed[k + 2]) - sharp * (speed[k] + speed[k + 3])
            before, after = rate[k + 1], rate[k + 2]
            steepest = min(abs(before + after) / 2, 3 * min(abs(before), abs(after)))
            slopes[k, 3] = math.copysign(steepest, before) if before * after > 0 else 0.0

        s, behind_s, duration_s[i] = 0, 0.0, total_s
        for k in range(count):
            at_s = total_s * k / (count - 1)
            while s < count - 2 and behind_s + span[s + 2] < at_s:
                behind_s, s = behind_s + span[s + 2], s + 1
            j = s + 2
            u = (at_s - behind_s) / span[j]
            first, second = (
                min(max(slopes[s, 2] / speed[j], 0.0), 3.0),
                min(max(slopes[s + 1, 2] / speed[j], 0.0), 3.0),
            )
            way = _hermite(u, 1.0, first, second)
            nodes_m[i, k, 0] = moved[s, 0] + length[j] * _hermite(
                way, east[j], slopes[s, 0], slopes[s + 1, 0]
            )
            nodes_m[i, k, 1] = moved[s, 1] + length[j] * _hermite(
                way, north[j], slopes[s, 1], slopes[s + 1, 1]
            )
            nodes_m[i, k, 2] = moved[s, 2] + span[j] * _hermite(u, rate[j], slopes[s, 3], slopes[s + 1, 3])
    return nodes_m, duration_s


@kernel
def _hermite(u: float, chord: float, start: float, end: float) -> float:
    """The cubic from 0 to `chord` with these slopes at its ends."""
    return u * (chord + (1 - u) * ((1 - u) * (start - chord) - u * (end - chord)))
