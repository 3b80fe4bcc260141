"""Which flights are alike, and how each differs from another at the same stage of its path."""

import numpy as np

from app.core.jit import kernel
from app.core.types import Floats, Ints
from app.flows.motion.flying import CREEP_M
from app.flows.motion.paths import Paths

_MOST_NEIGHBOURS, _LEAST_NEIGHBOURS, _SHARE = 56, 8, 0.3
_BALANCING_ROUNDS = 12
_PLACES = 120  # about this many along a neighbour, and at least two a step, can be matched to a node
_SLIP = 0.25  # the share of a flight by which matched places can lie apart
_FASTEST = 3  # times its own pace
_POSITION_WEIGHT, _DIRECTION_WEIGHT, _PACE_WEIGHT = 0.1, 4.5, 0.5


def gaps_m(paths: Paths) -> Floats:
    """(flight, flight) RMS distances between ground tracks, at least a metre; infinite from itself."""
    rows = paths.vectors - paths.vectors.mean(axis=0)
    squares = (rows * rows).sum(axis=1)
    gaps = np.sqrt(np.maximum(squares[:, None] + squares - 2 * rows @ rows.T, 1.0))
    np.fill_diagonal(gaps, np.inf)
    return gaps


def neighbours_of(gaps: Floats) -> Ints:
    """(flight, neighbour) near flights, chosen so that every flight is a neighbour about equally often.

    The plain nearest lie towards the middle of the flow, and would draw all samples there. So flights
    in demand get a price, as in an auction.
    """
    count = min(max(round(_SHARE * len(gaps)), _LEAST_NEIGHBOURS), _MOST_NEIGHBOURS, len(gaps) - 2)
    cost, price = gaps**2, np.zeros(len(gaps))
    for _ in range(_BALANCING_ROUNDS):
        budget = np.partition(cost + price, [count - 1, count])[:, count - 1 : count + 1].mean(axis=1)
        price = -np.partition(cost - budget, [count - 1, count])[:, count - 1 : count + 1].mean(axis=1)
    return np.argsort(cost + price, axis=1)[:, :count]


def differences(paths: Paths, neighbours: Ints, scale_m: Floats) -> Floats:
    """(flight, neighbour, node, CHANNELS) from each node to the matching place of each neighbour.

    Dynamic time warping matches turn with turn and leg with leg, wherever in time they fall.
    """
    parts = max(2, round(_PLACES / paths.node_count))
    at = paths.places(parts)
    position_m, velocity_ms = paths.at(at)
    direction = velocity_ms[..., :2] / np.linalg.norm(velocity_ms[..., :2], axis=2, keepdims=True).clip(1e-6)
    features = np.concatenate([position_m[..., :2], direction], axis=2).transpose(0, 2, 1)
    weights = np.repeat(np.broadcast_arrays(_POSITION_WEIGHT / scale_m, _DIRECTION_WEIGHT), 2, axis=0).T
    places = _matches(np.ascontiguousarray(features), weights.copy(), neighbours.copy(), parts, _PACE_WEIGHT)

    steps_m = np.diff(paths.nodes_m[..., :2], axis=1)
    log_speed = np.log(np.sqrt((steps_m**2).sum(axis=2) + CREEP_M**2) / paths.step_s[:, None])
    middles = np.arange(paths.node_count - 1) + 0.5
    state = np.dstack([position_m, [np.interp(at, middles, row) for row in log_speed]])
    return state[neighbours[..., None], places] - state[:, None, ::parts]


@kernel
def _matches(features: Floats, weights: Floats, neighbours: Ints, parts: int, pace_weight: float) -> Ints:
    """For (flight, 4, place) features: the place of each neighbour that goes with each node of a flight."""
    places = features.shape[2]
    nodes, reach, longest = (places - 1) // parts + 1, int(_SLIP * places), _FASTEST * parts
    result = np.empty((len(neighbours), neighbours.shape[1], nodes), np.int64)
    penalty = np.zeros(longest + 1, np.float32)
    for stride in range(1, longest + 1):
        penalty[stride] = pace_weight * np.log(stride / parts) ** 2
    cost = np.full((nodes, longest + places), np.inf, np.float32)  # place p is column longest + p
    cost[0, longest] = 0
    for flight in range(len(neighbours)):
        for n in range(neighbours.shape[1]):
            for node in range(1, nodes):
                low, high = max(node * parts - reach, 0), min(node * parts + reach + 1, places)
                row = cost[node, longest + low : longest + high]
                row[:] = np.inf
                for stride in range(1, longest + 1):
                    before, extra = cost[node - 1, longest + low - stride :], penalty[stride]
                    for p in range(len(row)):
                        row[p] = before[p] + extra if before[p] + extra < row[p] else row[p]
                for f in range(4):
                    own, other = features[flight, f, node * parts], features[neighbours[flight, n], f, low:]
                    weight = weights[flight, f]
                    for p in range(len(row)):
                        row[p] += (weight * (other[p] - own)) ** 2
            place = places - 1
            for node in range(nodes - 1, 0, -1):
                result[flight, n, node] = place
                best, least = parts, np.inf
                for stride in range(1, longest + 1):
                    if cost[node - 1, longest + place - stride] + penalty[stride] < least:
                        best, least = stride, cost[node - 1, longest + place - stride] + penalty[stride]
                place = max(place - best, 0)
            result[flight, n, 0] = 0
    return result
