"""The ways in which each real flight may vary: a drift, and a few independent modes."""

import numpy as np

from app.core.types import Floats, Progress
from app.flows.motion.flying import CHANNELS
from app.flows.motion.neighbours import differences, gaps_m, neighbours_of
from app.flows.motion.paths import Paths
from app.flows.motion.reshaping import levels_are_assigned, reshape

MODES = 16
_REACH = 3.5  # a neighbour counts as no further off than this many usual gaps
_WIDEST_MODE = 0.5  # in usual gaps
_STAY = 0.7
_EVEN = 0.0
_DRIFT = 1.0


def modes_of(paths: Paths, floor_m: float, progress: Progress) -> Floats:
    """(flight, 1 + MODES, node * CHANNELS) for flights of one branch: the drift, then the modes."""
    gaps = gaps_m(paths)
    neighbours, nearest_m = neighbours_of(gaps), gaps.min(axis=1)
    neighbour_gaps = np.take_along_axis(gaps, neighbours, axis=1)
    scale_m = neighbour_gaps.mean(axis=1)
    usual_gap_m = np.sqrt(nearest_m * np.median(nearest_m[neighbours], axis=1))
    usual_gap_m *= (np.median(usual_gap_m) / usual_gap_m) ** _EVEN
    share = np.minimum(1, _REACH * np.sqrt(nearest_m[:, None] * nearest_m[neighbours]) / neighbour_gaps)

    wanted = differences(paths, neighbours, scale_m)
    keep_levels = levels_are_assigned(paths.nodes_m[..., 2], wanted[..., 2])
    wanted *= share[..., None, None]
    modes = np.zeros((len(paths), 1 + MODES, paths.node_count * CHANNELS))
    for flight, nodes_m in enumerate(paths.nodes_m):
        progress(flight / len(paths))
        changes = reshape(nodes_m, wanted[flight], scale_m[flight], floor_m, keep_levels)
        rows = _summarise(changes, share[flight], usual_gap_m[flight])
        modes[flight, : len(rows)] = rows
    return modes


def _summarise(changes: Floats, share: Floats, usual_gap_m: float) -> Floats:
    """The mean and principal components of one flight's changes towards its neighbours.

    Moving to the neighbours' mean and spreading as they do would keep the flow's mean and variance.
    Where they spread widely, the flight instead stays near its place, which keeps the flow's shape too.
    """
    neighbours, count, _ = changes.shape
    rows = changes.reshape(neighbours, -1)
    drift, spread = share @ rows / neighbours, (rows - rows.mean(axis=0)) / np.sqrt(neighbours)
    lateral = np.tile([1.0, 1.0, 0.0, 0.0], count) / count
    variances, mixes = np.linalg.eigh(spread * lateral @ spread.T)
    variances, spread = variances[::-1].clip(1e-3), mixes.T[::-1] @ spread
    kept = np.minimum(1, _WIDEST_MODE * usual_gap_m / np.sqrt(variances))
    drift -= _STAY * (np.sqrt(1 - kept**2) * (spread @ (lateral * drift)) / variances) @ spread
    return np.vstack([_DRIFT * drift, (kept[:, None] * spread)[:MODES]])
