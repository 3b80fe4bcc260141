"""The polynomials behind `curves`, for many flights laid end to end.

Piece `k` runs from point `k` to point `k + 1`, and `u` is the share of it that lies behind.
"""

import math

import numpy as np

from app.core.jit import kernel
from app.core.types import Floats, Ints

# A piece of degree n bends only within about 1/n of its ends. That reach is limited in two ways.
REACH_STEPS = 10.0  # times the shorter neighbour: noise beside a gap swings the curve by about this multiple
REACH_S = 25.0  # about half a turn; or the usual step, in a flight that is evenly sparse
EVEN_SPREAD = 0.4  # the mean deviation of the steps' logarithms; a track simplified to its corners has more
MAX_DEGREE = 100_000


@kernel
def weights(u: float, span: float, degree: int) -> tuple[float, float, float, float]:
    """What the second derivatives at a piece's two ends add to its chord, and then to the chord's slope."""
    v = 1 - u
    if degree == 3:
        u_power, v_power, scale = u * u, v * v, span * (1 / 6)
    else:
        u_power, v_power, scale = u ** (degree - 1.0), v ** (degree - 1.0), span / (degree * (degree - 1))
    start, end = span * scale * v * (v_power - 1), span * scale * u * (u_power - 1)
    return start, end, scale * (1 - degree * v_power), scale * (degree * u_power - 1)


@kernel
def fit_bends(offsets: Ints, knots: Floats, values: Floats) -> tuple[Floats, Ints]:
    """The spline's second derivatives at (point, 3) values, and the degree of each piece."""
    bends, degrees, upper = np.zeros(values.shape), np.empty(len(knots), np.int64), np.zeros(len(knots))
    for flight in range(len(offsets) - 1):
        first, last = offsets[flight], offsets[flight + 1] - 1
        _choose_degrees(knots[first : last + 1], degrees[first : last + 1])
        if last - first < 2:
            continue
        # An end's bend is `near` times the next one's less `far` times the one after.
        head_near, head_far = _end_rule(knots, degrees, first, first + 1, last - first)
        tail_near, tail_far = _end_rule(knots, degrees, last - 1, last - 2, last - first)
        for k in range(first + 1, last):  # the tridiagonal system, by elimination
            before, after = knots[k] - knots[k - 1], knots[k + 1] - knots[k]
            left, right = before / degrees[k - 1], after / degrees[k]
            low, middle, high = left / (degrees[k - 1] - 1), left + right, right / (degrees[k] - 1)
            head, tail = (low if k == first + 1 else 0.0), (high if k == last - 1 else 0.0)
            middle += head * head_near + tail * tail_near
            low, high = low - head - tail * tail_far, high - tail - head * head_far
            pivot = 1 / (middle - low * upper[k - 1])
            upper[k] = high * pivot
            for axis in range(3):
                kink = (values[k + 1, axis] - values[k, axis]) / after - (
                    values[k, axis] - values[k - 1, axis]
                ) / before
                bends[k, axis] = (kink - low * bends[k - 1, axis]) * pivot
        for axis in range(3):
            for k in range(last - 2, first, -1):
                bends[k, axis] -= upper[k] * bends[k + 1, axis]
            bends[first, axis] = head_near * bends[first + 1, axis] - head_far * bends[first + 2, axis]
            bends[last, axis] = tail_near * bends[last - 1, axis] - tail_far * bends[last - 2, axis]
    return bends, degrees


@kernel
def _choose_degrees(knots: Floats, degrees: Ints) -> None:
    pieces, even_step = len(knots) - 1, -1.0
    degrees[pieces] = 3
    for k in range(pieces):
        span = knots[k + 1] - knots[k]
        before = knots[k] - knots[k - 1] if k > 0 else np.inf
        after = knots[k + 2] - knots[k + 1] if k + 1 < pieces else np.inf
        if even_step < 0 and span > 3 * REACH_S:  # most flights never need it
            even_step = _even_step(knots)
        reach = min(REACH_STEPS * min(before, after), max(REACH_S, min(before, after, even_step)))
        degrees[k] = int(min(max(span / reach, 3.0), MAX_DEGREE))


@kernel
def _even_step(knots: Floats) -> float:
    """The geometric mean of the steps if they are even, and otherwise zero."""
    pieces, mean, spread = len(knots) - 1, 0.0, 0.0
    for k in range(pieces):
        mean += math.log(knots[k + 1] - knots[k]) / pieces
    for k in range(pieces):
        spread += abs(math.log(knots[k + 1] - knots[k]) - mean) / pieces
    return math.exp(mean) if spread < EVEN_SPREAD else 0.0


@kernel
def _end_rule(knots: Floats, degrees: Ints, outer: int, inner: int, pieces: int) -> tuple[float, float]:
    """Not-a-knot, unless the two end pieces are so long or so unlike that it would extrapolate noise."""
    ratio = (knots[outer + 1] - knots[outer]) / (knots[inner + 1] - knots[inner])
    if not 1 / 3 <= ratio <= 3 or max(degrees[outer], degrees[inner]) > 3:
        return 0.0, 0.0
    return (1.0, 0.0) if pieces == 2 else (1 + ratio, ratio)


@kernel
def monotone_slopes(offsets: Ints, knots: Floats, values: Floats) -> Floats:
    """PCHIP's slope at each point: a weighted harmonic mean of the chords, and level at an extreme."""
    slopes = np.zeros(len(knots))
    for flight in range(len(offsets) - 1):
        first, last = offsets[flight], offsets[flight + 1] - 1
        if last == first + 1:
            slopes[first] = slopes[last] = (values[last] - values[first]) / (knots[last] - knots[first])
        for k in range(first + 1, last):
            before, after = knots[k] - knots[k - 1], knots[k + 1] - knots[k]
            left, right = (values[k] - values[k - 1]) / before, (values[k + 1] - values[k]) / after
            if left * right > 0:
                mix = (2 * after + before) * right + (after + 2 * before) * left
                slopes[k] = 3 * (before + after) * left * right / mix
            if k == first + 1:
                slopes[first] = _end_slope(left, right, before / (before + after))
            if k == last - 1:
                slopes[last] = _end_slope(right, left, after / (before + after))
    return slopes


@kernel
def _end_slope(outer: float, inner: float, outer_share: float) -> float:
    slope = outer + outer_share * (outer - inner)
    return min(max(slope, min(0.0, 3 * outer)), max(0.0, 3 * outer))


@kernel
def read_altitudes(
    knots: Floats, values: Floats, slopes: Floats, piece: Ints, share: Floats, rates: bool
) -> tuple[Floats, Floats]:
    """The Hermite cubic, and on request its slope. A negative share marks a flight of one point."""
    read, rate = np.empty(len(piece)), np.zeros(len(piece) * rates)
    for i in range(len(piece)):
        k, u = piece[i], share[i]
        if u < 0:
            read[i] = values[k]
            continue
        span, rise = knots[k + 1] - knots[k], values[k + 1] - values[k]
        start, end = slopes[k] * span, slopes[k + 1] * span
        square, cube = 3 * rise - 2 * start - end, start + end - 2 * rise
        read[i] = values[k] + u * (start + u * (square + u * cube))
        if rates:
            rate[i] = (start + u * (2 * square + 3 * u * cube)) / span
    return read, rate
