"""Weigh every account of a plan: a way of flying, a form of noise, and whether it marks its cruise's ends.

Near one state the misfits are linear in all but the cost index, so drag, thrust, speed offsets and mass are
integrated out exactly at each node of cost index. The work is done on *coefficients* of the columns of
`Evidence.linearised`.
"""

from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from app.core.types import Bools, Floats, Ints
from app.estimation import priors
from app.estimation.evidence import CLIMB_CAS, CLIMB_MACH, DESCENT_CAS, DESCENT_MACH, DRAG, MASS, Evidence
from app.estimation.noise import Covariances, Noise
from app.estimation.priors import Assume

# The offsets are those of `priors.offsets`, then the wind at each top, then the level share of each top leg.
_MACH, _TOP_WINDS, _LEVEL_SHARES, _OFFSETS = 6, 7, 9, 11
_LEVEL_SHARE = (-0.5, 0.35)  # mean and deviation, where the plan does not mark the ends of its cruise


class Hypotheses(NamedTuple):
    """Every array is (hypothesis, ...)."""

    log_weight: Floats
    noise: Ints
    foreign_size: Floats  # `Noise.foreign`
    fuel_error: Floats
    means: Floats  # of the offsets
    deviations: Floats

    @property
    def foreign(self) -> Bools:
        return self.foreign_size > 0


class Linearisation(NamedTuple):
    """The engine near one state."""

    state: Floats
    columns: Floats  # (misfit, coefficient) from `Evidence.linearised`
    speeds: Floats  # (node, speed) from `Evidence.econ_speeds`
    speeds_by_mass: Floats  # their slopes
    speeds_by_wind: Floats  # (4,) the slopes of the climb's and the descent's, at the likeliest cost index


@cache
def hypotheses(assume: Assume, noises: tuple[Noise, ...], is_track: bool) -> Hypotheses:
    rows = []
    for style, (index, noise), marked in product(priors.styles(is_track), enumerate(noises), (True, False)):
        weight = (
            getattr(style, assume) * noise.weight * (style.marks_tops if marked else 1 - style.marks_tops)
        )
        if weight and style.foreign == (noise.foreign > 0):
            others = [(0.0, noise.unresolved_wind_ms)] * 2 + [(0.0, 0.0) if marked else _LEVEL_SHARE] * 2
            offsets = np.array([*priors.offsets(style), *others]).T
            rows.append((np.log(weight), index, noise.foreign, style.fuel_error, *offsets))
    return Hypotheses(*map(np.array, zip(*rows, strict=True)))


@dataclass(frozen=True)
class Weighing:
    """For each (hypothesis, node of cost index): the evidence, and a normal belief in the mass."""

    log_evidence: Floats
    mass_kg: Floats
    mass_deviation_kg: Floats
    _near: Linearisation
    _fixed: Floats  # (hypothesis, node, coefficient) at ECON and the offsets' means
    _by_mass: Floats  # (node, coefficient)
    _spreads: Floats  # (hypothesis, coefficient, offset)
    _gains: Floats  # (hypothesis, offset, coefficient) the offsets that coefficients ask for

    def best_fit(self, hypothesis: int, node: int) -> tuple[Floats, Floats]:
        """The change of state that fits best, and the misfits that remain."""
        change_kg = self.mass_kg[hypothesis, node] - self._near.state[MASS]
        coefficients = self._fixed[hypothesis, node] + change_kg * self._by_mass[node]
        coefficients -= self._spreads[hypothesis] @ (self._gains[hypothesis] @ coefficients)
        return coefficients[1 + MASS : 2 + DESCENT_MACH], self._near.columns @ coefficients


def weigh(
    evidence: Evidence, covariances: Covariances, accounts: Hypotheses, near: Linearisation,
    mass_prior: tuple[Floats, Floats],
) -> Weighing:  # fmt: skip
    """`mass_prior` is a mean and a deviation for each hypothesis."""
    size, speeds = near.columns.shape[1], slice(1 + CLIMB_CAS, -2)
    at_econ, by_mass = np.zeros((2, len(near.speeds), size))
    at_econ[:, 0], at_econ[:, 1 + DRAG : speeds.start] = 1, -near.state[DRAG:CLIMB_CAS]
    at_econ[:, speeds] = near.speeds - np.concatenate([near.state[CLIMB_CAS:], evidence.cruise_machs])
    by_mass[:, 1 + MASS], by_mass[:, speeds] = 1, near.speeds_by_mass
    loadings = _loadings(size, near.speeds_by_wind)
    fixed = at_econ + (accounts.means @ loadings.T)[:, None]
    spreads = loadings * accounts.deviations[:, None]

    # Integrate out the offsets, by Woodbury's identity.
    whitened = covariances.whiteners @ near.columns
    gram = (whitened.mT @ whitened)[accounts.noise]
    pulls = spreads.mT @ gram
    precision = np.eye(_OFFSETS) + pulls @ spreads
    gains = np.linalg.inv(precision) @ pulls
    gram -= pulls.mT @ gains

    # And then the mass.
    mean_kg, deviation_kg = mass_prior[0][:, None] - near.state[MASS], mass_prior[1][:, None]
    weighted = fixed @ gram
    sharpness = np.einsum("hnc,nc->hn", by_mass @ gram, by_mass) + deviation_kg**-2
    change_kg = (mean_kg / deviation_kg**2 - np.einsum("hnc,nc->hn", weighted, by_mass)) / sharpness
    misfit = (
        np.einsum("hnc,hnc->hn", weighted, fixed) + (mean_kg / deviation_kg) ** 2 - sharpness * change_kg**2
    )
    volume = covariances.log_determinants[accounts.noise] + np.linalg.slogdet(precision)[1]
    log_evidence = (accounts.log_weight - volume / 2)[:, None] - (
        misfit + np.log(sharpness * deviation_kg**2)
    ) / 2
    return Weighing(
        log_evidence, near.state[MASS] + change_kg, sharpness**-0.5, near, fixed, by_mass, spreads, gains
    )


def _loadings(size: int, speeds_by_wind: Floats) -> Floats:
    """(coefficient, offset): what each offset moves."""
    loadings = np.zeros((size, _OFFSETS))
    loadings[1 + DRAG : 2 + DESCENT_MACH, :_MACH] = np.eye(_MACH)
    loadings[1 + CLIMB_MACH, _MACH] = loadings[1 + DESCENT_MACH : -2, _MACH] = 1
    loadings[1 + CLIMB_CAS : 1 + DESCENT_CAS, _TOP_WINDS] = speeds_by_wind[:2]
    loadings[1 + DESCENT_CAS : 2 + DESCENT_MACH, _TOP_WINDS + 1] = speeds_by_wind[2:]
    loadings[-2:, _LEVEL_SHARES:] = np.eye(2)
    return loadings
