"""The closest approach of two flights at a given offset, in continuous time."""

import math

import numpy as np

from app.core.jit import kernel
from app.core.types import Floats, Ints
from app.scoring.encounters.polylines import ALTITUDE, TIME, Limits, Polylines

APPROACH = np.dtype(
    [
        # The moment that is deepest within the limits, or nearest to them:
        (
            "separation",
            float,
        ),  # the greater of the two distances, each over its limit: under 1 is an encounter
        ("time_s", float),  # since a's start
        ("horizontal_m", float),
        ("vertical_m", float),
        ("place_m", float, 3),  # half-way between the two, in the polylines' frame
        ("altitude_m", float),
        # The moment that is closest horizontally:
        ("least_horizontal_m", float),
        ("vertical_there_m", float),
    ]
)
_BISECTIONS = 30


def closest_approaches(
    a: Polylines, b: Polylines, which_a: Ints, which_b: Ints, offset_s: Floats, limits: Limits
) -> np.ndarray:
    """An `APPROACH` a pair. All of it is infinite for flights that are never in the air together."""
    approaches = np.full((len(offset_s), APPROACH.itemsize // 8), np.inf)
    _walk(
        a.offsets, a.points, b.offsets, b.points, which_a, which_b, offset_s,
        float(limits.horizontal_m), limits.strict_vertical_m, approaches,
    )  # fmt: skip
    return approaches.view(APPROACH)[:, 0]


@kernel
def _walk(
    a_offsets: Ints, a: Floats, b_offsets: Ints, b: Floats, which_a: Ints, which_b: Ints, offsets_s: Floats,
    horizontal_m: float, vertical_m: float, approaches: Floats,
) -> None:  # fmt: skip
    """Follow each pair through the spans of time in which both fly straight."""
    gap, change, middle = np.empty(TIME), np.empty(TIME), np.empty(TIME)
    for pair in range(len(offsets_s)):
        i, a_last = a_offsets[which_a[pair]], a_offsets[which_a[pair] + 1] - 1
        j, b_last = b_offsets[which_b[pair]], b_offsets[which_b[pair] + 1] - 1
        offset_s, best, out = offsets_s[pair], np.inf, approaches[pair]
        while i < a_last and j < b_last:
            a_end_s, b_end_s = a[i + 1, TIME], b[j + 1, TIME] + offset_s
            now_s = max(a[i, TIME], b[j, TIME] + offset_s)
            span_s = min(a_end_s, b_end_s) - now_s
            if span_s >= 0:
                a_rate, b_rate = (
                    1 / max(a_end_s - a[i, TIME], 1e-9),
                    1 / max(b[j + 1, TIME] - b[j, TIME], 1e-9),
                )
                for axis in range(TIME):
                    a_speed, b_speed = (
                        (a[i + 1, axis] - a[i, axis]) * a_rate,
                        (b[j + 1, axis] - b[j, axis]) * b_rate,
                    )
                    a_now = a[i, axis] + a_speed * (now_s - a[i, TIME])
                    gap[axis] = a_now - b[j, axis] - b_speed * (now_s - offset_s - b[j, TIME])
                    change[axis], middle[axis] = a_speed - b_speed, a_now - gap[axis] / 2
                closing = gap[0] * change[0] + gap[1] * change[1] + gap[2] * change[2]
                speed_squared = change[0] ** 2 + change[1] ** 2 + change[2] ** 2
                after_s = min(max(-closing / max(speed_squared, 1e-18), 0.0), span_s)
                across_m, up_m = _distances(gap, change, after_s)
                if across_m < out[8]:
                    out[8], out[9] = across_m, up_m
                if across_m / horizontal_m < best:
                    after_s = _deepest_s(gap, change, after_s, span_s, vertical_m / horizontal_m)
                    across_m, up_m = _distances(gap, change, after_s)
                    separation = max(across_m / horizontal_m, up_m / vertical_m)
                    rank = (
                        separation + 1e-6 * across_m / horizontal_m
                    )  # for level flights, the nearest moment
                    if rank < best:
                        best, out[0], out[1], out[2], out[3] = (
                            rank,
                            separation,
                            now_s + after_s,
                            across_m,
                            up_m,
                        )
                        for axis in range(TIME):
                            a_speed = (a[i + 1, axis] - a[i, axis]) * a_rate
                            out[4 + axis] = middle[axis] + (a_speed - change[axis] / 2) * after_s
            i, j = (i + 1, j) if a_end_s <= b_end_s else (i, j + 1)


@kernel
def _distances(gap: Floats, change: Floats, after_s: float) -> tuple[float, float]:
    squared = 0.0
    for axis in range(ALTITUDE):
        squared += (gap[axis] + change[axis] * after_s) ** 2
    return math.sqrt(squared), abs(gap[ALTITUDE] + change[ALTITUDE] * after_s)


@kernel
def _deepest_s(gap: Floats, change: Floats, nearest_s: float, span_s: float, aspect: float) -> float:
    """From the horizontally nearest moment, go towards equal altitude while the vertical distance rules."""
    across_m, up_m = _distances(gap, change, nearest_s)
    if up_m <= aspect * across_m or abs(change[ALTITUDE]) < 1e-9:
        return nearest_s
    level_s = min(max(-gap[ALTITUDE] / change[ALTITUDE], 0.0), span_s)
    across_m, up_m = _distances(gap, change, level_s)
    for _ in range(_BISECTIONS if up_m < aspect * across_m else 0):
        middle_s = (nearest_s + level_s) / 2
        across_m, up_m = _distances(gap, change, middle_s)
        nearest_s, level_s = (middle_s, level_s) if up_m > aspect * across_m else (nearest_s, middle_s)
    return level_s
