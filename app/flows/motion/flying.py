"""Fly a real flight along a changed path at changed speeds, and read it at equal times again."""

import math

import numpy as np

from app.core.jit import kernel
from app.core.types import Floats, Ints
from app.flows.motion.paths import Paths

CHANNELS = 4  # of a change at a node: metres east, north and up, and the logarithm of the speed's ratio
CREEP_M = 10.0  # added to a step's length in quadrature, so that a standstill has a speed and a duration
# Reading between nodes blurs. These give changes of speed and of direction their contrast back.
_SPEED_CONTRAST, _TURN_CONTRAST = 0.6, 1.1
_FLANK, _PEAK, _STRAIGHT_RAD = 0.1, 0.05, 0.02


def fly(originals: Paths, which: Ints, changes: Floats) -> Paths:
    """Apply (sample, node * CHANNELS) changes to the flights `which`."""
    changes = changes.reshape(len(which), originals.node_count, CHANNELS)
    return Paths(*_fly(originals.nodes_m, originals.step_s, which, changes))


@kernel
def _fly(originals_m: Floats, step_s: Floats, which: Ints, changes: Floats) -> tuple[Floats, Floats]:
    """The direction at a node leans to the side that is straight, as Akima's slope does.

    A spline would ring, and put small turns and climbs into straight and level flight.
    """
    count = originals_m.shape[1]
    nodes_m, duration_s = np.empty((len(which), count, 3)), np.empty(len(which))
    moved, slopes = np.empty((count, 3)), np.empty((count, 4))  # slopes: east, north, speed, vertical rate
    steps = np.empty((8, count + 3))  # step s is column s + 2; those outside repeat the nearest
    length, span, speed, east, north = steps[0], steps[1], steps[2], steps[3], steps[4]
    rate, turn, blur = steps[5], steps[6], steps[7]
    for i in range(len(which)):
        original, change, total_s = originals_m[which[i]], changes[i], 0.0
        for k in range(count):
            for axis in range(3):
                moved[k, axis] = original[k, axis] + change[k, axis]

        for j in range(count + 3):
            s = min(max(j - 2, 0), count - 2)
            was = (original[s + 1, 0] - original[s, 0]) ** 2 + (original[s + 1, 1] - original[s, 1]) ** 2
            half = min(max((change[s, 3] + change[s + 1, 3]) / 4, -0.5), 0.5)
            faster = (1 + half) / (1 - half)  # exp(2 half), by Padé
            dx, dy = moved[s + 1, 0] - moved[s, 0], moved[s + 1, 1] - moved[s, 1]
            length[j] = math.sqrt(dx * dx + dy * dy + CREEP_M**2)
            speed[j] = math.sqrt(was + CREEP_M**2) * faster / step_s[which[i]]
            span[j], east[j], north[j] = length[j] / speed[j], dx / length[j], dy / length[j]
            rate[j] = (moved[s + 1, 2] - moved[s, 2]) / span[j]
            total_s += span[j] if s == j - 2 else 0.0
        for j in range(count + 2):  # the angle to the power of 3/4, which leans a little less than Akima
            root = math.sqrt(math.sqrt((east[j + 1] - east[j]) ** 2 + (north[j + 1] - north[j]) ** 2 + 2e-4))
            turn[j] = root * math.sqrt(root)

        for k in range(count):
            before, after, lean = k + 1, k + 2, turn[k] / (turn[k] + turn[k + 2])
            dx = east[before] + lean * (east[after] - east[before])
            dy = north[before] + lean * (north[after] - north[before])
            scale = 1 / math.sqrt(max(dx * dx + dy * dy, 0.5))
            near, far = speed[before] + speed[after], speed[k] + speed[k + 3]
            mean = (rate[before] + rate[after]) / 2
            steepest = min(abs(mean), 3 * min(abs(rate[before]), abs(rate[after])))
            slopes[k, 0], slopes[k, 1] = dx * scale, dy * scale
            slopes[k, 2] = near / 2 + _SPEED_CONTRAST * (near - far)
            slopes[k, 3] = math.copysign(steepest, mean) if rate[before] * rate[after] > 0 else 0.0

        s, behind_s, duration_s[i] = 0, 0.0, total_s
        for k in range(count):
            at_s = total_s * k / (count - 1)
            while s < count - 2 and behind_s + span[s + 2] < at_s:
                behind_s, s = behind_s + span[s + 2], s + 1
            j = s + 2
            u = (at_s - behind_s) / span[j]
            blur[k] = 6 * u * (1 - u)
            first = min(max(slopes[s, 2] / speed[j], 0.0), 3.0)
            way = u + _bulge(u, 1.0, first, min(max(slopes[s + 1, 2] / speed[j], 0.0), 3.0))
            dx = way * east[j] + _TURN_CONTRAST * _bulge(way, east[j], slopes[s, 0], slopes[s + 1, 0])
            dy = way * north[j] + _TURN_CONTRAST * _bulge(way, north[j], slopes[s, 1], slopes[s + 1, 1])
            dz = u * rate[j] + _bulge(u, rate[j], slopes[s, 3], slopes[s + 1, 3])
            nodes_m[i, k, 0], nodes_m[i, k, 1] = moved[s, 0] + length[j] * dx, moved[s, 1] + length[j] * dy
            nodes_m[i, k, 2] = moved[s, 2] + span[j] * dz
        _steady_turns(nodes_m[i], blur, turn, east, north)
    return nodes_m, duration_s


@kernel
def _steady_turns(nodes_m: Floats, blur: Floats, turn: Floats, east: Floats, north: Floats) -> None:
    """Reading between nodes rounds a steady turn into a peak. Square it again, as far as each was blurred.

    A node on a flank moves outwards and one on a peak inwards, by metres, and no new extreme arises.
    The last three arrays are room to work in.
    """
    last = len(nodes_m) - 1
    turn[0] = turn[last] = 0.0
    for k in range(1, last):
        ax, ay = nodes_m[k, 0] - nodes_m[k - 1, 0], nodes_m[k, 1] - nodes_m[k - 1, 1]
        bx, by = nodes_m[k + 1, 0] - nodes_m[k, 0], nodes_m[k + 1, 1] - nodes_m[k, 1]
        lengths = math.sqrt((ax * ax + ay * ay) * (bx * bx + by * by)) + CREEP_M**2
        turn[k] = 2 * (ax * by - ay * bx) / (lengths + max(ax * bx + ay * by, 0.0))
        east[k], north[k] = (ax + bx) / 2, (ay + by) / 2
    for k in range(1, last):
        side = math.copysign(1.0, turn[k])
        own, before, after = side * turn[k], side * turn[k - 1], side * turn[k + 1]
        low, high = max(min(before, after) - _STRAIGHT_RAD, 0.0), max(before, after)
        outwards = max(min(min(_FLANK * (own - low), low / 3), (high - own) / 3), 0.0)
        move = side * blur[k] * (outwards - _PEAK * max(min(own - high, low), 0.0))
        nodes_m[k, 0] += move * north[k]
        nodes_m[k, 1] -= move * east[k]


@kernel
def _bulge(u: float, chord: float, start: float, end: float) -> float:
    """How far the cubic with these slopes at 0 and 1 lies off its chord."""
    return u * (1 - u) * ((1 - u) * (start - chord) - u * (end - chord))
