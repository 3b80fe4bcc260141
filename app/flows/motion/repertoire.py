"""Real flights with their modes, and how a sample is drawn from them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from app.core.types import Bools, Floats, Ints
from app.flows.motion.flying import fly
from app.flows.motion.limits import peaks
from app.flows.motion.paths import Paths
from app.flows.random import correlate, normals, uniforms

# The size of the change in each try. The last, none at all, is the real flight, which is flyable.
_TRIES = (1.0, 1.0, 1.0, 1.0, 0.8, 0.8, 0.6, 0.6, 0.4, 0.2)
_MOST_SKIPPED = 0.03


@dataclass(frozen=True)
class Draw:
    paths: Paths
    originals: Ints  # (sample,) the real flight behind each
    redrawn: Bools  # (sample,)


@dataclass(frozen=True)
class Repertoire:
    paths: Paths
    modes: NDArray[np.float32]  # (flight, 1 + mode, node * CHANNELS) the drift first
    weights: Floats  # (flight,) how many real flights each stands for
    limits: Floats  # (PEAKS,)

    def take(self, which: Ints | Bools) -> Self:
        return replace(
            self, paths=self.paths.take(which), modes=self.modes[which], weights=self.weights[which]
        )

    def draw(self, seed: int, indexes: Ints) -> Draw:
        """An unflyable sample is redrawn from the same real flight, so an extreme one keeps its share."""
        originals = self._originals(seed, indexes)
        paths = self._vary(originals, seed, indexes, 0)
        redrawn = ~self.admits(paths)
        pending = np.flatnonzero(redrawn)
        for attempt in range(1, len(_TRIES)):
            if not len(pending):
                break
            again = self._vary(originals[pending], seed, indexes[pending], attempt)
            paths.put(pending, again)
            pending = pending[~self.admits(again)]
        if len(pending):
            paths.put(pending, self.paths.take(originals[pending]))
        return Draw(paths, originals, redrawn)

    def admits(self, paths: Paths) -> Bools:
        return (peaks(paths) <= self.limits).all(axis=1)

    def _originals(self, seed: int, indexes: Ints) -> Ints:
        """Systematic sampling: samples go round the flights, so that any run of them is balanced.

        The seed sets the order, the start and the stride. Each sample alone is thus a fair draw, and the
        samples of two seeds meet in ever new pairs.
        """
        count = len(self.weights)
        chance = uniforms(seed, np.zeros(1, np.int64), count + 2)[0]
        order = np.argsort(chance[2:])
        ends = np.cumsum(self.weights[order])
        turns = chance[0] + indexes * ((1 + _MOST_SKIPPED * chance[1]) / count)
        return order[np.searchsorted(ends, (turns - np.floor(turns)) * ends[-1])]

    def _vary(self, originals: Ints, seed: int, indexes: Ints, attempt: int) -> Paths:
        amounts = normals(seed, indexes, self.modes.shape[1], attempt)
        amounts[:, 0] = 1
        if SPH:
            amounts[:, 1:] /= np.sqrt((amounts[:, 1:] ** 2).mean(axis=1, keepdims=True))
        return fly(self.paths, originals, correlate(amounts * _TRIES[attempt], self.modes, originals))


SPH = 1
