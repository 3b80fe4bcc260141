"""Fly a real flight along a changed path at changed speeds, and read it at equal times again."""

import math

import numpy as np

from app.core.jit import kernel
from app.core.types import Floats, Ints
from app.flows.motion.paths import Paths

CHANNELS = 4  # of a change at a node: metres east, north and up, and the logarithm of the speed's ratio
CREEP_M = 10.0  # added to a step's length in quadrature, so that a standstill has a speed and a duration
# Reading between nodes blurs. These give changes of speed and of direction their contrast back.
_SPEED_CONTRAST, _TURN_CONTRAST, _ONSET_CONTRAST = 0.6, 1.1, 1.4
_WOBBLE_CONTRAST, _WOBBLE_RAD = 0.6, 0.02  # more still for the small turns of a straight leg
_LEAN, _STRAIGHT_RAD_S = 0.2, 0.0005  # towards Akima's direction, which suits turns of a step or two


def fly(originals: Paths, which: Ints, changes: Floats) -> Paths:
    """Apply (sample, node * CHANNELS) changes to the flights `which`."""
    changes = changes.reshape(len(which), originals.node_count, CHANNELS)
    return Paths(*_fly(originals.nodes_m, originals.step_s, which, changes))


@kernel
def _fly(originals_m: Floats, step_s: Floats, which: Ints, changes: Floats) -> tuple[Floats, Floats]:
    """Between nodes, the ground track is straight legs and steady turns, which may begin anywhere.

    A spline would ring, and put small turns and climbs into straight and level flight.
    """
    count = originals_m.shape[1]
    nodes_m, duration_s = np.empty((len(which), count, 3)), np.empty(len(which))
    moved, slopes = np.empty((count, 3)), np.empty((count, 4))  # slopes: two angles, speed, vertical rate
    steps = np.empty((7, count + 3))  # step s is column s + 2; those outside repeat the nearest
    length, span, speed, east, north = steps[0], steps[1], steps[2], steps[3], steps[4]
    rate, turn = steps[5], steps[6]  # turn: rad/s, from a column to the next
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
        for j in range(count + 2):
            cosine = east[j] * east[j + 1] + north[j] * north[j + 1]
            half = (east[j] * north[j + 1] - north[j] * east[j + 1]) / max(1 + cosine, 0.5)
            angle = 2 * half * (15 + 4 * half * half) / (15 + 9 * half * half)  # 2 atan(half), by Padé
            turn[j] = 2 * angle / (span[j] + span[j + 1])
        turn[1] = _median(0.0, turn[2], 2 * turn[2] - turn[3])  # a flight may begin or end in a turn
        turn[count] = _median(0.0, turn[count - 1], 2 * turn[count - 1] - turn[count - 2])

        for k in range(count):
            before, after = k + 1, k + 2
            slopes[k, 0], slopes[k, 1] = _split(turn[k], turn[k + 1], turn[k + 2], span[before], span[after])
            near, far = speed[before] + speed[after], speed[k] + speed[k + 3]
            mean = (rate[before] + rate[after]) / 2
            steepest = min(abs(mean), 3 * min(abs(rate[before]), abs(rate[after])))
            slopes[k, 2] = near / 2 + _SPEED_CONTRAST * (near - far)
            slopes[k, 3] = math.copysign(steepest, mean) if rate[before] * rate[after] > 0 else 0.0

        s, behind_s, duration_s[i] = 0, 0.0, total_s
        for k in range(count):
            at_s = total_s * k / (count - 1)
            while s < count - 2 and behind_s + span[s + 2] < at_s:
                behind_s, s = behind_s + span[s + 2], s + 1
            j = s + 2
            u = (at_s - behind_s) / span[j]
            first = min(max(slopes[s, 2] / speed[j], 0.0), 3.0)
            way = u + _bulge(u, 1.0, first, min(max(slopes[s + 1, 2] / speed[j], 0.0), 3.0))
            start, end = slopes[s, 1], slopes[s + 1, 0]
            right = _aside(way, start, end)
            way += _bulge(way, 0.0, -start * start / 3, -end * end / 3)  # an arc is longer than its chord
            dx, dy = way * east[j] + right * north[j], way * north[j] - right * east[j]
            dz = u * rate[j] + _bulge(u, rate[j], slopes[s, 3], slopes[s + 1, 3])
            nodes_m[i, k, 0], nodes_m[i, k, 1] = moved[s, 0] + length[j] * dx, moved[s, 1] + length[j] * dy
            nodes_m[i, k, 2] = moved[s, 2] + span[j] * dz
    return nodes_m, duration_s


@kernel
def _split(earlier: float, own: float, later: float, before_s: float, after_s: float) -> tuple[float, float]:
    """From the rates of turn at three nodes, the middle one's angle to the chord before it and that after.

    Either side may go on as at its other node, or both as here. The median is exact for a steady turn.
    """
    angle = own * (before_s + after_s) / 2
    first = _median(earlier * before_s / 2, own * before_s / 2, angle - later * after_s / 2)
    akima = angle * (abs(earlier) + _STRAIGHT_RAD_S) / (abs(earlier) + abs(later) + 2 * _STRAIGHT_RAD_S)
    first += _LEAN * (akima - first)
    return first, angle - first


@kernel
def _aside(u: float, start: float, end: float) -> float:
    """How far right of a unit chord a step lies that turns left by these angles at its start and its end.

    It flies straight on from the end that turns less, and then turns steadily.
    """
    if abs(start) > abs(end):
        u, start, end = 1 - u, end, start
    if start * end > 0:
        turning = 2 * start / (start + end)
        sharp = start * (u - (max(u - 1 + turning, 0.0) / turning) ** 2)
    else:
        sharp = _bulge(u, 0.0, start, -_median(end, 2 * start, -2 * start))
    smooth = _bulge(u, 0.0, start, -end)
    contrast = _TURN_CONTRAST + _WOBBLE_CONTRAST * _WOBBLE_RAD / (_WOBBLE_RAD + abs(start) + abs(end))
    return contrast * (smooth + _ONSET_CONTRAST * (sharp - smooth))


@kernel
def _median(a: float, b: float, c: float) -> float:
    return max(min(a, b), min(max(a, b), c))


@kernel
def _bulge(u: float, chord: float, start: float, end: float) -> float:
    """How far the cubic with these slopes at 0 and 1 lies off its chord."""
    return u * (1 - u) * ((1 - u) * (start - chord) - u * (end - chord))
