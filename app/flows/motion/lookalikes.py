"""Spot samples that all but copy a real flight."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from app.core.jit import kernel
from app.core.types import Bools, Floats, Ints
from app.flows.motion.neighbours import gaps_m
from app.flows.motion.paths import Paths

_CHECKED = 24
_NEAR_SHARE = 0.05


@dataclass(frozen=True)
class Lookalikes:
    real_m: Floats  # (flight, node, 3)
    suspects: Ints  # (original, suspect) the real flights that its samples may come near, itself included
    least_gap_m: float  # only a twentieth of the real flights are as near as this to another

    @classmethod
    def of(cls, paths: Paths) -> Self:
        gaps = gaps_m(paths)
        least_gap_m = float(np.quantile(gaps.min(axis=1), _NEAR_SHARE))
        np.fill_diagonal(gaps, 0)
        return cls(paths.nodes_m, np.argsort(gaps)[:, :_CHECKED].copy(), least_gap_m)

    def take(self, which: Ints | Bools) -> Self:
        return replace(self, suspects=self.suspects[which])

    def copied(self, samples: Paths, originals: Ints) -> Bools:
        return _copied(samples.nodes_m, self.real_m, self.suspects[originals], self.least_gap_m)


@kernel
def _copied(samples_m: Floats, real_m: Floats, suspects: Ints, least_gap_m: float) -> Bools:
    copied, least = np.zeros(len(samples_m), np.bool_), least_gap_m**2 * samples_m.shape[1]
    for i in range(len(samples_m)):
        for flight in suspects[i]:
            total = 0.0
            for k in range(samples_m.shape[1]):
                dx, dy = samples_m[i, k, 0] - real_m[flight, k, 0], samples_m[i, k, 1] - real_m[flight, k, 1]
                total += dx * dx + dy * dy
            copied[i] |= total < least
    return copied
