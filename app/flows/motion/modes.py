"""The ways in which each real flight may vary: a drift, and a few independent modes."""

from collections.abc import Iterator

import numpy as np

from app.core.types import Floats
from app.flows.motion.neighbours import differences, gaps_m, neighbours_of
from app.flows.motion.paths import Paths
from app.flows.motion.procedures import assigned_levels, stay_on_shared_tracks
from app.flows.motion.reshaping import reshape

_MODES = 12
_REACH = 4.0  # a neighbour counts as no further off than this many usual gaps
_WIDEST_MODE = 0.5  # in usual gaps


def modes_of(paths: Paths, floor_m: float) -> Iterator[Floats]:
    """For each flight of one branch, (1 + mode, node * CHANNELS) changes: the drift, then the modes."""
    gaps = gaps_m(paths)
    neighbours, nearest_m = neighbours_of(gaps), gaps.min(axis=1)
    gaps = np.take_along_axis(gaps, neighbours, axis=1)
    usual_gap_m = np.sqrt(nearest_m * np.median(nearest_m[neighbours], axis=1))
    share = np.minimum(1, _REACH * np.sqrt(nearest_m[:, None] * nearest_m[neighbours]) / gaps)

    wanted = differences(paths, neighbours, gaps.mean(axis=1))
    assigned = assigned_levels(paths.nodes_m[..., 2], wanted[..., 2])
    stay_on_shared_tracks(paths.nodes_m, wanted)
    wanted *= share[..., None, None]
    for flight, nodes_m in enumerate(paths.nodes_m):
        changes = reshape(nodes_m, wanted[flight], usual_gap_m[flight], floor_m, assigned[flight])
        rows = _summarise(changes, share[flight], usual_gap_m[flight])[: 1 + _MODES]
        yield np.vstack([rows, np.zeros((1 + _MODES - len(rows), rows.shape[1]))])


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
    drift -= np.sqrt(1 - kept**2) * (spread @ (lateral * drift)) / variances @ spread
    return np.vstack([drift, kept[:, None] * spread])
