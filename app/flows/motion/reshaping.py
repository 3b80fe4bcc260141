"""The change nearest to a wanted one that keeps legs straight, turns steady and level flight level.

Each profile is a least-squares fit. It misses the wanted change by little where the neighbours agree,
as on a runway's centre line, and pays for each bend of a leg and each change of bank or vertical rate.
"""

import numpy as np

from app.core.types import Floats
from app.flows.motion.flying import CREEP_M

_INDEPENDENT_PLACES = 30  # the weight of a whole flight's wishes, however many nodes carry them
_MISS = 0.5  # how far a change may miss the wanted one, in the neighbours' standard deviations
_END_WEIGHT = 30.0
_AGREED = 0.15  # neighbours this much closer than usual share a published track: stay on it
_LEG_BEND_RAD, _BANK_CHANGE = 0.002, 0.1
_LEG_STRETCH, _TURN_STRETCH = 0.03, 0.6
_SPEED_SMOOTHING = 0.06  # of the flight
_SPEED_GAIN, _PACE_GAIN = 0.85, 0.4
_ALTITUDE_GAIN = 0.3
_LEVEL_CHANGE_M, _RATE_CHANGE = 0.01, 0.2
_SAME_LEVEL_M = 8.0


def reshape(nodes_m: Floats, wanted: Floats, scale_m: float, floor_m: float, keep_levels: bool) -> Floats:
    """Turn (neighbour, node, CHANNELS) wishes for one flight into changes that it can fly."""
    changes = np.empty_like(wanted)
    changes[..., 3] = faster = _speed(wanted[..., 3])
    changes[..., :2], stretch = _ground_track(nodes_m[:, :2], wanted[..., :2], faster, scale_m)
    slower = stretch - (faster[:, 1:] + faster[:, :-1]) / 2
    changes[..., 2] = _altitude(nodes_m[:, 2], wanted[..., 2], slower, floor_m, keep_levels)
    return changes


def levels_are_assigned(altitude_m: Floats, wanted_m: Floats) -> bool:
    """Whether flights share exact levels, as in cruise, given their (flight, neighbour, node) differences."""
    ties = (np.abs(wanted_m) < _SAME_LEVEL_M).mean(axis=1)[_is_level(altitude_m)]
    return bool(len(ties) and ties.mean() > 0.15)


def _is_level(altitude_m: Floats) -> Floats:
    flat = np.abs(np.diff(altitude_m, prepend=np.inf, append=np.inf)) < _SAME_LEVEL_M
    return flat[..., 1:] | flat[..., :-1]


def _speed(wanted: Floats) -> Floats:
    """Smooth, and with most of the flight's overall pace, which belongs to its type of aircraft."""
    place = np.linspace(0, 1, wanted.shape[1]) / _SPEED_SMOOTHING
    blur = np.exp(-0.5 * (place[:, None] - place) ** 2)
    pace = wanted.mean(axis=1, keepdims=True)
    return _SPEED_GAIN * (wanted - pace) @ (blur / blur.sum(axis=0)) + _PACE_GAIN * (
        pace - _PACE_KEEP * pace.mean()
    )


_PACE_KEEP = 0.8
_TV = 2.0


def _ground_track(xy_m: Floats, wanted_m: Floats, faster: Floats, scale_m: float) -> tuple[Floats, Floats]:
    """The change of each node's position, and the share by which each step grows."""
    neighbours, count, _ = wanted_m.shape
    spread = np.einsum("nki,nkj->kij", wanted_m, wanted_m) / neighbours + (0.01 * scale_m) ** 2 * np.eye(2)
    free = spread @ np.linalg.inv(spread + (_AGREED * scale_m) ** 2 * np.eye(2))
    wanted_m = (free @ wanted_m.transpose(1, 2, 0)).reshape(2 * count, neighbours)
    trust = np.zeros((count, 2, count, 2))
    trust[np.arange(count), :, np.arange(count)] = np.linalg.inv(spread) * _weights(count)[:, None, None]
    trust = trust.reshape(2 * count, 2 * count)

    # Each step's growth and rotation, as linear functions of the changes.
    steps_m = np.diff(xy_m, axis=0)
    along = steps_m / ((steps_m**2).sum(axis=1, keepdims=True) + CREEP_M**2)
    stretch, rotation = (
        (np.diff(np.eye(count), axis=0)[..., None] * direction[:, None]).reshape(count - 1, -1)
        for direction in (along, along[:, ::-1] * [-1, 1])
    )
    turn = np.diff(np.unwrap(np.arctan2(steps_m[:, 1], steps_m[:, 0])))[:, None]
    # At the same bank, a turn's angle grows with its length, and falls with the square of the speed.
    slack = np.hypot(_LEG_BEND_RAD, _BANK_CHANGE * turn)
    bank = (np.diff(rotation, axis=0) - turn * (stretch[1:] + stretch[:-1]) / 2) / slack
    same_bank = -_TV * turn * faster[:, 1:-1].T / slack
    uneven = np.diff(stretch, axis=0) / np.hypot(_LEG_STRETCH, _TURN_STRETCH * turn)

    change_m = np.linalg.solve(
        trust + bank.T @ bank + uneven.T @ uneven, trust @ wanted_m + bank.T @ same_bank
    )
    return change_m.T.reshape(neighbours, count, 2), (stretch @ change_m).T


def _altitude(
    altitude_m: Floats, wanted_m: Floats, slower: Floats, floor_m: float, keep_levels: bool
) -> Floats:
    """A step that lasts longer climbs further, at the same rate."""
    spread_m = np.sqrt((wanted_m**2).mean(axis=0) + 1)
    gain = np.minimum(_ALTITUDE_GAIN, (altitude_m - floor_m) / (4 * spread_m))
    wanted_m = gain * (wanted_m - 0.8 * wanted_m.mean(axis=0))
    trust = _weights(len(altitude_m)) / (spread_m * gain / _ALTITUDE_GAIN) ** 2 * _ALT_TRUST
    if keep_levels:
        level = _is_level(altitude_m)
        wanted_m[:, level], trust[level] = 0, 1e4
    rise_m = np.diff(altitude_m)[:, None]
    slack_m = _LEVEL_CHANGE_M + _RATE_CHANGE * np.abs(rise_m)
    rate = np.diff(np.eye(len(altitude_m)), axis=0) / slack_m
    same_rate = rise_m * slower.T / slack_m
    return np.linalg.solve(np.diag(trust) + rate.T @ rate, (trust * wanted_m).T + rate.T @ same_rate).T


_ALT_TRUST = 1.0


def _weights(count: int) -> Floats:
    weights = np.full(count, _INDEPENDENT_PLACES / count / _MISS**2)
    weights[[0, -1]] *= _END_WEIGHT
    return weights
