"""From real flights to a repertoire."""

from dataclasses import replace

import numpy as np

from app.core.curves import spaced
from app.core.flights import Flights
from app.core.geodesy import Plane
from app.core.types import Floats, Ints, Progress
from app.flows.motion.limits import mend
from app.flows.motion.modes import modes_of
from app.flows.motion.paths import Paths
from app.flows.motion.repertoire import Repertoire
from app.flows.subsets import batches
from app.scoring.distances import nearest

MOST_FLIGHTS, _MOST_NODES = 1000, 60_000  # in a repertoire, which bounds its size and the time of a fit
_OUTLINE_POINTS = 12
_LEAST_OF_A_LABEL = 5
_BELOW_LOWEST_M = 30.0
_TRIAL_SAMPLES, _TRIALS = 2000, 3
_NOVELTY = 1.0
_LEAST_SPREAD, _MOST_SPREAD = 0.7, 2.5


def outlines(flights: Flights, plane: Plane) -> Floats:
    """Each ground track at a few equal distances, as one row."""
    dense = [spaced(batch, _OUTLINE_POINTS, "distance", plane) for batch in batches(flights)]
    return np.vstack([np.hstack([tracks.x_m, tracks.y_m]) for tracks in dense])


def thin(rows: Floats, groups: list[Ints], nodes: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """The flights to keep of a large flow, and how many each stands for.

    A flight far from others, or of a rare group, is kept more surely and counts for less.
    """
    room = min(MOST_FLIGHTS, _MOST_NODES // nodes)
    if len(rows) <= room:
        return np.arange(len(rows)), np.ones(len(rows))
    order = rng.permutation(len(rows))
    gap, closest = nearest(
        rows, rows[order[:room]], np.where(np.argsort(order) < room, np.argsort(order), -1)
    )
    chance = gap + 0.5 * gap.mean() + 1e-9
    chance *= room / chance.sum()
    for group in groups:
        chance = np.maximum(chance, _LEAST_OF_A_LABEL / np.bincount(group)[group])
    for _ in range(8):
        chance = np.minimum(chance * (room - 0.5) / chance.sum(), 1)
    order = order[np.argsort(closest[order], kind="stable")]  # like flights in a row, for an even choice
    marks = np.floor(rng.random() + np.cumsum(chance[order]))
    kept = np.sort(order[np.diff(marks, prepend=0) > 0])[:room]
    return kept, 1 / chance[kept]


def learn(paths: Paths, weights: Floats, branches: Ints, seed: int, progress: Progress) -> Repertoire:
    paths, limits = mend(paths)
    floor_m = paths.nodes_m[..., 2].min() - _BELOW_LOWEST_M
    members = [np.flatnonzero(branches == branch) for branch in range(branches.max() + 1)]
    modes, done = [], 0
    for flights in members:

        def report(share: float, done: int = done, count: int = len(flights)) -> None:
            progress((done + share * count) / len(paths))

        modes.append(modes_of(paths.take(flights), floor_m, report))
        done += len(flights)
    in_order = np.concatenate(modes, dtype=np.float32)[np.argsort(np.concatenate(members))]
    return _calibrated(Repertoire(paths, in_order, weights, limits), seed)


def _calibrated(repertoire: Repertoire, seed: int) -> Repertoire:
    """Scale the modes until a sample is as far from the real flights as each of those is from the rest."""
    real = repertoire.paths.vectors
    real_gap_m = nearest(real, real, np.arange(len(real)))[0]

    def scaled(spread: float) -> Repertoire:
        modes = repertoire.modes * np.float32(spread)
        modes[:, 0] = repertoire.modes[:, 0]
        return replace(repertoire, modes=modes)

    spread = 1.3
    for _ in range(_TRIALS):
        trial = scaled(spread).draw(seed, np.arange(_TRIAL_SAMPLES))
        gaps_m = nearest(trial.paths.vectors, real)[0], real_gap_m[trial.originals]
        novelty = (np.median(gaps_m[0]) + 1) / (np.median(gaps_m[1]) + 1)
        spread = float(np.clip(spread * (_NOVELTY / novelty) ** 1.5, _LEAST_SPREAD, _MOST_SPREAD))
    global LAST
    LAST = spread
    return scaled(spread)
