"""Adjust the modes on trial samples, so that samples are new flights and the flow stays where it is."""

from dataclasses import replace

import numpy as np

from app.core.types import Floats, Ints
from app.flows.motion.flying import fly
from app.flows.motion.paths import Paths
from app.flows.motion.repertoire import Draw, Repertoire
from app.scoring.distances import nearest

_TRIALS, _TRIAL_SAMPLES = 4, 3000
_NOVELTY = 0.965
_FEW = 2.0  # divided by the number of flights and added: few flights need wider modes to hold the tails
_LEAST_SPREAD, _FIRST_SPREAD, _MOST_SPREAD = 0.7, 1.5, 3.5
_RIDGE = 0.02  # of the strongest response: a bias that the modes can hardly undo is left
_PACE_MS = 50.0  # turns a duration into metres, to stand beside the positions


def calibrated(repertoire: Repertoire, branches: Ints, seed: int) -> Repertoire:
    """Scale the modes until a sample is as far from the real flights as each of those is from the rest,
    and shift the drifts until redrawing leaves each branch's mean track and duration as they were."""
    real = repertoire.paths.vectors
    real_gap_m = nearest(real, real, np.arange(len(real)))[0]
    drift, modes = repertoire.modes[:, :1], repertoire.modes[:, 1:]
    response, modes = _in_common_axes(_response(repertoire), modes)
    spread = _FIRST_SPREAD
    for trial in range(_TRIALS):
        repertoire = replace(repertoire, modes=np.concatenate([drift, spread * modes], 1, dtype=np.float32))
        draw = repertoire.draw(seed, trial * _TRIAL_SAMPLES + np.arange(_TRIAL_SAMPLES))
        drift = drift - _bias(repertoire, draw, response, branches)[:, None] @ modes
        if trial < _TRIALS - 1:
            gap_m = np.median(nearest(draw.paths.vectors, real)[0])
            novelty = (gap_m + 1) / (np.median(real_gap_m[draw.originals]) + 1)
            spread = float(
                np.clip(
                    spread * ((_NOVELTY + _FEW / len(real)) / novelty) ** 1.5, _LEAST_SPREAD, _MOST_SPREAD
                )
            )
    return replace(repertoire, modes=np.concatenate([drift, spread * modes], 1, dtype=np.float32))


def _in_common_axes(response: Floats, modes: Floats) -> tuple[Floats, Floats]:
    """Rotate each flight's modes, which changes no chance, so that an amount moves all flights alike.

    A pair of samples, whose amounts are opposite, then leaves the mean track where it was.
    """
    rows = response.reshape(-1, response.shape[2])
    covariance = rows.T @ rows
    axes = np.linalg.svd(covariance)[2]
    axes = np.vstack([axes, np.zeros((response.shape[1], len(axes)))])[: response.shape[1]]
    left, _, right = np.linalg.svd(axes @ covariance @ response.mT)
    return left @ right @ response, left @ right @ modes


def _outline(paths: Paths) -> Floats:
    return np.column_stack([paths.vectors, _PACE_MS * paths.duration_s])


def _response(repertoire: Repertoire) -> Floats:
    """(flight, mode, outline) what one unit of each mode does."""
    paths, modes = repertoire.paths, repertoire.modes[:, 1:].astype(np.float64)
    which = np.repeat(np.arange(len(paths)), modes.shape[1])
    moved = _outline(fly(paths, which, modes)).reshape(*modes.shape[:2], -1)
    return moved - _outline(paths)[:, None]


def _bias(repertoire: Repertoire, draw: Draw, response: Floats, branches: Ints) -> Floats:
    """(flight, mode) the least amounts of the modes that explain how far samples moved on average."""
    moved = _outline(draw.paths) - _outline(repertoire.paths)[draw.originals]
    amounts = np.zeros(response.shape[:2])
    for branch in np.unique(branches[draw.originals]):
        members = branches == branch
        rows = response[members].reshape(-1, response.shape[2])
        normal = rows.T @ rows / members.sum()
        normal += (_RIDGE * np.linalg.eigvalsh(normal)[-1] + 1e-9) * np.eye(len(normal))
        mean = moved[branches[draw.originals] == branch].mean(axis=0)
        amounts[members] = response[members] @ np.linalg.solve(normal, mean)
    return amounts
