"""The ways in which a flight goes on from a state: the rest of each real flight that was in one like it."""

from functools import partial

import numpy as np

from app.core.types import Floats, Ints
from app.flows.motion.flying import CHANNELS, fly
from app.flows.motion.limits import within
from app.flows.motion.matching import ALTITUDE_M, POSITION_M, SPEED_SHARE, Observation, match, outside
from app.flows.motion.paths import Paths
from app.flows.motion.repertoire import LEAST_BASE_FLIGHTS, Repertoire

_LEAST_NODES = 8
_ENOUGH_FLIGHTS = 30  # the weights are evened out until about this many count
_SETTLING_S, _SETTLING_STEPS = 120.0, 6  # a velocity returns to the flow's in the longer of these


def continued(repertoire: Repertoire, seen: Observation) -> tuple[Ints, Repertoire]:
    """The flights that match, and a repertoire of them whose every sample starts in the state."""
    places, cost = match(repertoire, seen)
    kept = np.flatnonzero(np.isfinite(cost))
    paths, modes = _remainders(repertoire.take(kept), places[kept])
    modes = _given(modes, paths, seen)

    finish = partial(_start_in, seen)
    each = np.arange(len(kept))
    paths = fly(paths, each, modes[:, 0].copy())
    modes[:, 0] = 0  # the drift is in the paths now
    offset_m = seen.position_m - paths.nodes_m[:, 0]
    onto_state = np.pad(_fading(paths, offset_m) * offset_m[:, None], [(0, 0), (0, 0), (0, 1)])
    paths = finish(fly(paths, each, onto_state))  # flown, so that the speeds stay the flight's own
    flyable = within(paths, repertoire.limits)
    if flyable.sum() < LEAST_BASE_FLIGHTS:
        raise outside("can be joined from it within the flow's limits of bank, acceleration and climb")

    cost = cost[kept] - cost[kept[flyable]].min()
    temper = max(1.0, np.sort(cost[flyable])[:_ENOUGH_FLIGHTS][-1] / 4)
    weights = repertoire.weights[kept] * np.exp(-cost.clip(0) / (2 * temper))
    rest = Repertoire(paths, modes.astype(np.float32), weights, repertoire.limits, None, finish)
    return kept[flyable], rest.take(flyable)


def _remainders(repertoire: Repertoire, starts: Floats) -> tuple[Paths, Floats]:
    """Each flight and its modes from its fractional node on, at about the same steps as before."""
    paths, count = repertoire.paths, len(starts)
    last = paths.node_count - 1
    places = np.linspace(starts, last, max(round(last - np.median(starts)) + 1, _LEAST_NODES), axis=1)
    piece = np.minimum(places.astype(np.int64), last - 1)[:, None, :, None]
    modes = repertoire.modes.reshape(count, -1, paths.node_count, CHANNELS)
    before, after = (np.take_along_axis(modes, piece + k, axis=2) for k in (0, 1))
    modes = before + (places[:, None, :, None] - piece) * (after - before)
    return Paths(paths.at(places)[0], (last - starts) * paths.step_s), modes.reshape(
        count, modes.shape[1], -1
    )


def _given(modes: Floats, paths: Paths, seen: Observation) -> Floats:
    """Condition the Gaussian amounts of the modes on the state: the drift moves, and the modes narrow."""
    velocity_ms = _first_velocity_ms(paths)
    faster = np.log(((seen.speed_ms or 0) + 1) / (np.linalg.norm(velocity_ms[:, :2], axis=1) + 1))
    precision = 1 / np.array([POSITION_M, POSITION_M, ALTITUDE_M, SPEED_SHARE if seen.speed_ms else np.inf])
    wanted = np.column_stack([seen.position_m - paths.nodes_m[:, 0], faster])
    miss = (wanted - modes[:, 0, :CHANNELS]) * precision
    response = modes[:, 1:, :CHANNELS] * precision
    covariance = np.linalg.inv(np.eye(response.shape[1]) + response @ response.mT)
    drift = modes[:, :1] + (covariance @ response @ miss[..., None]).mT @ modes[:, 1:]
    return np.concatenate([drift, np.linalg.cholesky(covariance).mT @ modes[:, 1:]], axis=1)


def _fading(paths: Paths, offset_m: Floats) -> Floats:
    """(flight, node, 3) the share left of a first offset. It is worked off in turns, climbs and descents."""
    steps_m = np.diff(paths.nodes_m, axis=1)
    legs = steps_m[..., 0] + 1j * steps_m[..., 1]
    turned = np.cumsum(np.abs(np.angle(legs[:, 1:] * legs[:, :-1].conj())) + 0.005, axis=1)
    climbed_m = np.cumsum(np.abs(steps_m[:, 1:, 2]), axis=1)
    left = np.ones_like(paths.nodes_m)
    left[:, 2:, :2] -= (turned / turned[:, -1:])[..., None]
    left[:, 2:, 2] -= climbed_m / np.maximum(climbed_m[:, -1:], 2 * np.abs(offset_m[:, 2:]) + 1)
    return left


def _start_in(seen: Observation, paths: Paths) -> Paths:
    """Put the first node and the curve's first velocity on the state exactly."""
    offset_m = seen.position_m - paths.nodes_m[:, 0]
    left = _fading(paths, offset_m)
    paths = Paths(paths.nodes_m + left * offset_m[:, None], paths.duration_s)

    own_ms = _first_velocity_ms(paths)
    speed_ms = np.hypot(own_ms[:, 0], own_ms[:, 1]) if seen.speed_ms is None else seen.speed_ms
    angle = np.arctan2(own_ms[:, 1], own_ms[:, 0]) if seen.direction_rad is None else seen.direction_rad
    wanted_ms = own_ms.copy()
    wanted_ms[:, 0], wanted_ms[:, 1] = speed_ms * np.cos(angle), speed_ms * np.sin(angle)
    if seen.vertical_rate_ms is not None:
        wanted_ms[:, 2] = seen.vertical_rate_ms
    settled_s = np.minimum(np.maximum(_SETTLING_S, _SETTLING_STEPS * paths.step_s), paths.duration_s)
    unsettled = np.maximum(1 - paths.time_s / settled_s[:, None], 0) ** 3
    # The ground track swings out and returns. Height that is gained or lost stays until a climb or descent.
    swing = paths.time_s * unsettled
    shapes = Paths(np.dstack([swing, swing, (1 - unsettled**2) * left[..., 2]]), paths.duration_s)
    gain = (wanted_ms - own_ms) / _first_velocity_ms(shapes)
    return Paths(paths.nodes_m + shapes.nodes_m * gain[:, None], paths.duration_s)


def _first_velocity_ms(paths: Paths) -> Floats:
    velocity_ms, altitude_m = paths.at(np.zeros(1))[1][:, 0], paths.nodes_m[..., 2]
    velocity_ms[:, 2] = (4 * altitude_m[:, 1] - 3 * altitude_m[:, 0] - altitude_m[:, 2]) / (2 * paths.step_s)
    return velocity_ms
