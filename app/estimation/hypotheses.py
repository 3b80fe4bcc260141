"""Weigh every account of a plan: a way of flying, a form of noise, and whether it marks the ends of its cruise.

Near one state the misfits are linear in all but the cost index, so drag, thrust, speed offsets and mass are
integrated out exactly at each node of cost index. The work is done on *coefficients* of the columns of
`Evidence.linearised`, with one more column for the level flight that each top leg may hold.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from app.core.types import Bools, Floats, Ints
from app.estimation import priors
from app.estimation.evidence import CLIMB_MACH, DESCENT_MACH, DRAG, MASS, Evidence
from app.estimation.noise import Covariances, candidates
from app.estimation.priors import Assume

_LEVEL_SHARE = (-0.5, 0.35)  # of a top leg, where the plan does not mark the ends of its cruise


class Hypotheses(NamedTuple):
    """Every array is (hypothesis, ...)."""

    log_weight: Floats
    noise: Ints
    foreign: Bools
    fuel_error: Floats
    means: Floats  # of `priors.offsets`, and then of the two level shares
    deviations: Floats


@cache
def hypotheses(assume: Assume, has_wind: bool) -> Hypotheses:
    rows = []
    for style in priors.STYLES:
        means, deviations = priors.offsets(style)
        for index, noise in enumerate(candidates(has_wind)):
            if (weight := getattr(style, assume) * noise.weight) and style.foreign == (noise.foreign > 0):
                rows += [
                    (np.log(weight / 2), index, style.foreign, style.fuel_error, np.r_[means, mean, mean], np.r_[deviations, spread, spread])
                    for mean, spread in ((0.0, 0.0), _LEVEL_SHARE)
                ]  # fmt: skip
    return Hypotheses(*map(np.array, zip(*rows, strict=True)))


@dataclass(frozen=True)
class Weighing:
    """For each (hypothesis, node of cost index): the evidence, and a normal belief in the change of mass."""

    log_evidence: Floats
    mass_change_kg: Floats
    mass_deviation_kg: Floats
    _columns: Floats  # (misfit, coefficient)
    _at_econ: Floats  # (node, coefficient)
    _by_mass: Floats  # (node, coefficient)
    _mean_offsets: Floats  # (hypothesis, coefficient)
    _explainers: (
        Floats  # (hypothesis, coefficient, coefficient) takes coefficients to the offsets that they ask for
    )

    def best_fit(self, hypothesis: int, node: int) -> tuple[Floats, Floats]:
        """The change of state that fits best, and the misfits that remain."""
        coefficients = self._at_econ[node] + self._mean_offsets[hypothesis]
        coefficients += self.mass_change_kg[hypothesis, node] * self._by_mass[node]
        coefficients -= self._explainers[hypothesis] @ coefficients
        return coefficients[1 + MASS : 2 + DESCENT_MACH], self._columns @ coefficients


def weigh(
    evidence: Evidence, covariances: Covariances, accounts: Hypotheses, state: Floats, columns: Floats,
    speeds: Floats, speed_slopes: Floats, mass_change: tuple[Floats, Floats],
) -> Weighing:  # fmt: skip
    """`speeds` are ECON's at each node, with their slopes in mass; `mass_change` is a normal prior a hypothesis."""
    tops = np.zeros((len(columns), 2))
    for side, phase in enumerate((1, -1)):
        tops[len(evidence.phase) :, side] = (
            evidence.duration_s * evidence.at_top * (evidence.phase == phase)
        )[evidence.moving]
    columns = np.hstack([columns, tops])
    size, first_speed = columns.shape[1], 3 + DRAG

    at_econ, by_mass = np.zeros((2, len(speeds), size))
    at_econ[:, 0], at_econ[:, 1 + DRAG : first_speed] = 1, -state[DRAG : DRAG + 2]
    at_econ[:, first_speed:-2] = speeds - np.r_[state[DRAG + 2 :], evidence.cruise_machs]
    by_mass[:, 1 + MASS], by_mass[:, first_speed:-2] = 1, speed_slopes

    loadings = np.zeros((size, accounts.means.shape[1]))  # which coefficients each offset moves
    loadings[1 + DRAG : 2 + DESCENT_MACH, :6] = np.eye(6)
    loadings[[1 + CLIMB_MACH, *range(1 + DESCENT_MACH, size - 2)], 6] = 1
    loadings[-2:, -2:] = np.eye(2)
    mean_offsets, spreads = accounts.means @ loadings.T, loadings * accounts.deviations[:, None]

    whitened = covariances.whiteners @ columns
    gram = (whitened.mT @ whitened)[accounts.noise]
    pulls = spreads.mT @ gram
    precision = np.eye(loadings.shape[1]) + pulls @ spreads
    gains = np.linalg.inv(precision) @ pulls
    gram = gram - pulls.mT @ gains

    fixed = at_econ + mean_offsets[:, None]
    weighted = fixed @ gram
    misfit, cross = np.einsum("hnc,hnc->hn", weighted, fixed), np.einsum("hnc,nc->hn", weighted, by_mass)
    mean_kg, deviation_kg = (values[:, None] for values in mass_change)
    sharpness = np.einsum("hnc,nc->hn", by_mass @ gram, by_mass) + deviation_kg**-2
    change_kg = (mean_kg / deviation_kg**2 - cross) / sharpness
    misfit += (mean_kg / deviation_kg) ** 2 - sharpness * change_kg**2 + np.log(sharpness * deviation_kg**2)
    volume = covariances.log_determinants[accounts.noise] + np.linalg.slogdet(precision)[1]
    log_evidence = accounts.log_weight[:, None] - (misfit + volume[:, None]) / 2
    return Weighing(
        log_evidence, change_kg, sharpness**-0.5, columns, at_econ, by_mass, mean_offsets, spreads @ gains
    )
