"""Choose the flights that stand for a large flow, which bounds a model's size and the time of its fit."""

import numpy as np

from app.core.types import Floats, Ints
from app.scoring.distances import nearest

_MOST_FLIGHTS, _MOST_NODES = 1000, 60_000
_LEAST_OF_A_GROUP = 6


def thin(rows: Floats, groups: list[Ints], nodes: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """The flights to keep, and how many each stands for.

    A flight that is far from others, or of a rare group, is kept more surely and counts for less.
    """
    room = min(_MOST_FLIGHTS, _MOST_NODES // nodes)
    if len(rows) <= room:
        return np.arange(len(rows)), np.ones(len(rows))
    order = rng.permutation(len(rows))
    rank = np.argsort(order)
    gap, closest = nearest(rows, rows[order[:room]], np.where(rank < room, rank, -1))
    chance = gap + 0.5 * gap.mean() + 1e-9
    chance *= room / chance.sum()
    for group in groups:
        chance = np.maximum(chance, _LEAST_OF_A_GROUP / np.bincount(group)[group])
    for _ in range(8):
        chance = np.minimum(chance * (room - 1) / chance.sum(), 1)
    order = order[np.argsort(closest[order], kind="stable")]  # like flights in a row, for an even choice
    marks = np.floor(rng.random() + np.cumsum(chance[order]))
    kept = np.sort(order[np.diff(marks, prepend=0) > 0])
    return kept, 1 / chance[kept]
