"""The change nearest to a wanted one that keeps legs straight, turns steady and level flight level.

Each profile is a least-squares fit. It pays for missing the wanted change, the more so where neighbours
agree, and for every change of bank, acceleration or vertical rate, the more so where these are nil.
"""

import numpy as np

from app.core.types import Bools, Floats
from app.flows.motion.flying import CREEP_M

_TRUST = 85.0  # a whole flight's weight on a miss of one standard deviation of its neighbours
_END_TRUST = 15.0  # times that of another node
_AGREED = 0.5  # neighbours within this many usual gaps are on a published track: stay on it
# What a step may change by: in steady flight, and in proportion to its own turn, acceleration or climb.
_LEG_BEND_RAD, _BANK_CHANGE = 0.001, 0.055
_LEG_STRETCH, _TURN_STRETCH = 0.03, 0.4
_STEADY_SPEED, _ACCELERATION_CHANGE = 0.001, 0.25
_LEVEL_CHANGE_M, _RATE_CHANGE = 0.01, 0.15
_SPEED_SMOOTHING = 0.07  # of the flight
# The share taken of the neighbours' variation. Overall pace and altitude belong to the aircraft and the day.
_SPEED_GAIN, _PACE_GAIN, _ALTITUDE_GAIN = 0.6, 0.15, 0.3
_CENTRING = 0.8  # takes most of the pull towards the neighbours' mean out of those two


def reshape(nodes_m: Floats, wanted: Floats, usual_gap_m: float, floor_m: float, assigned: Bools) -> Floats:
    """Turn (neighbour, node, CHANNELS) wishes for one flight into changes that it can fly.

    No altitude nears `floor_m`, and those that are `assigned` stay as they are.
    """
    changes = np.empty_like(wanted)
    changes[..., 3] = faster = _speed(nodes_m[:, :2], wanted[..., 3])
    changes[..., :2], longer = _ground_track(nodes_m[:, :2], wanted[..., :2], faster, usual_gap_m)
    slower = longer - (faster[:, 1:] + faster[:, :-1]) / 2
    changes[..., 2] = _altitude(nodes_m[:, 2], wanted[..., 2], slower, floor_m, assigned)
    return changes


def _speed(xy_m: Floats, wanted: Floats) -> Floats:
    place = np.linspace(0, 1, len(xy_m)) / _SPEED_SMOOTHING
    blur = np.exp(-0.5 * (place[:, None] - place) ** 2)
    pace = wanted.mean(axis=1, keepdims=True)
    wanted = _SPEED_GAIN * (wanted - pace) @ (blur / blur.sum(axis=0))
    wanted += _PACE_GAIN * (pace - _CENTRING * pace.mean())
    log_speed = np.log(np.linalg.norm(np.gradient(xy_m, axis=0), axis=1) + CREEP_M)
    trust = np.full(len(xy_m), _TRUST / len(xy_m) / ((wanted**2).mean() + 1e-6))
    slack = _STEADY_SPEED + _ACCELERATION_CHANGE * np.abs(np.diff(log_speed))
    return _profile(wanted, trust, np.zeros_like(wanted[:, 1:]), slack)


def _ground_track(xy_m: Floats, wanted_m: Floats, faster: Floats, gap_m: float) -> tuple[Floats, Floats]:
    """The change of each node's position, and the share by which each step grows."""
    neighbours, count, _ = wanted_m.shape
    spread = np.einsum("nki,nkj->kij", wanted_m, wanted_m) / neighbours + (0.02 * gap_m) ** 2 * np.eye(2)
    free = spread @ np.linalg.inv(spread + (_AGREED * gap_m) ** 2 * np.eye(2))
    wanted_m = (free @ wanted_m.transpose(1, 2, 0)).reshape(2 * count, neighbours)
    blocks = np.zeros((count, 2, count, 2))
    blocks[np.arange(count), :, np.arange(count)] = np.linalg.inv(spread) * _trust(count)[:, None, None]
    trust = blocks.reshape(2 * count, 2 * count)

    # Each step's growth and rotation, as linear functions of the changes.
    steps_m = np.diff(xy_m, axis=0)
    along = steps_m / ((steps_m**2).sum(axis=1, keepdims=True) + CREEP_M**2)
    stretch, rotation = (
        (np.diff(np.eye(count), axis=0)[..., None] * direction[:, None]).reshape(count - 1, -1)
        for direction in (along, along[:, ::-1] * [-1, 1])
    )
    # At the same bank, a turn's angle grows with its length, and falls with the square of the speed.
    turn = np.diff(np.unwrap(np.arctan2(steps_m[:, 1], steps_m[:, 0])))[:, None]
    slack = np.hypot(_LEG_BEND_RAD, _BANK_CHANGE * turn)
    bend = (np.diff(rotation, axis=0) - turn * (stretch[1:] + stretch[:-1]) / 2) / slack
    same_bank = -2 * turn * faster[:, 1:-1].T / slack
    uneven = np.diff(stretch, axis=0) / np.hypot(_LEG_STRETCH, _TURN_STRETCH * turn)

    normal = trust + bend.T @ bend + uneven.T @ uneven
    change_m = np.linalg.solve(normal, trust @ wanted_m + bend.T @ same_bank)
    return change_m.T.reshape(neighbours, count, 2), (stretch @ change_m).T


def _altitude(
    altitude_m: Floats, wanted_m: Floats, slower: Floats, floor_m: float, assigned: Bools
) -> Floats:
    """A step that lasts longer climbs further, at the same rate."""
    spread_m = np.sqrt((wanted_m**2).mean(axis=0) + 1)
    gain = np.minimum(_ALTITUDE_GAIN, (altitude_m - floor_m) / (4 * spread_m))
    wanted_m = np.where(assigned, 0, gain * (wanted_m - _CENTRING * wanted_m.mean(axis=0)))
    trust = np.where(assigned, 1e4, _trust(len(altitude_m)) / (spread_m * gain / _ALTITUDE_GAIN) ** 2)
    rise_m = np.diff(altitude_m)
    return _profile(wanted_m, trust, rise_m * slower, _LEVEL_CHANGE_M + _RATE_CHANGE * np.abs(rise_m))


def _profile(wanted: Floats, trust: Floats, wanted_steps: Floats, slack: Floats) -> Floats:
    """The (neighbour, node) values nearest to those wanted, whose steps are near those wanted too."""
    steps = np.diff(np.eye(len(trust)), axis=0) / slack[:, None]
    pull = trust * wanted + wanted_steps / slack @ steps
    return np.asarray(np.linalg.solve(np.diag(trust) + steps.T @ steps, pull.T).T, np.float64)


def _trust(count: int) -> Floats:
    trust = np.full(count, _TRUST / count)
    trust[[0, -1]] *= _END_TRUST
    return trust
