"""From the weighed accounts of a plan to draws of its cost index and mass, and a verdict on the fit."""

from dataclasses import dataclass

import numpy as np

from app.core.geodesy import distance_and_bearing
from app.core.types import Floats
from app.estimation import priors
from app.estimation.belief import DRAWS, NORMALS, UNIFORMS, Belief, Fit, Loading
from app.estimation.evidence import BURN_PER_DRAG, Evidence
from app.estimation.hypotheses import Hypotheses
from app.estimation.noise import POOR, Noise
from app.estimation.priors import Assume
from app.performance.aircraft import Aircraft
from app.performance.atmosphere import pressure_pa
from app.performance.profiles import Profile

_MASS_NODES = np.linspace(-3.5, 3.5, 29)  # standard deviations
_MOST_CELLS = 400
_ZERO_WIDTH_KG_MIN = 1.0  # cost index 0 is a choice of its own, as likely as a range this wide
_UNKNOWN_WIND_FUEL_ERROR = 0.03

_NOTES: dict[Fit, str] = {
    "loose": "The plan follows the engine only roughly, as real flights and other planners' do, so the estimate "
    "also rests on what airlines usually fly.",
    "poor": "The plan fits the aircraft's performance poorly, so the intervals are widened towards the prior. "
    "Check the type, the units and the weather.",
    "not_cost_index": "This flight was not flown to a cost index: {reason}. The cost index and payload are the "
    "prior, not an estimate.",
}


@dataclass(frozen=True)
class Solution:
    evidence: Evidence
    profile: Profile  # unthinned, with the wind that the likeliest account infers
    accounts: Hypotheses
    noises: tuple[Noise, ...]
    nodes_kg_min: Floats
    weights: Floats  # (hypothesis, node)
    mass_kg: Floats  # (hypothesis, node) at the first point, under `priors.mass_proposal`
    mass_deviation_kg: Floats
    mass_shares: Floats  # (point,) of the first point's
    drag_factor: float


def node_weights(
    aircraft: Aircraft, accounts: Hypotheses, nodes_kg_min: Floats, log_evidence: Floats
) -> Floats:
    widths = np.diff(_edges(nodes_kg_min))
    widths[0] += _ZERO_WIDTH_KG_MIN
    prior = (priors.cost_index_density(aircraft, nodes_kg_min) * widths)[accounts.foreign.astype(int)]
    return prior * np.exp(log_evidence - log_evidence.max())


def draw_belief(solution: Solution, assume: Assume) -> Belief:
    """Weigh a grid of masses in each likely cell by the true prior and by the cruising level, and draw from it."""
    accounts, profile, aircraft = solution.accounts, solution.profile, solution.evidence.aircraft
    loading = Loading.of(aircraft, profile)
    weights, mass_kg, deviation_kg = solution.weights, solution.mass_kg, solution.mass_deviation_kg
    proposal_kg, proposal_deviation_kg = priors.mass_proposal(loading, accounts.foreign)
    is_foreign = weights[accounts.foreign].sum() > weights.sum() / 2
    reason = _why_not_economic(solution.evidence.profile) if is_foreign else None
    if reason:
        weights = (
            node_weights(aircraft, accounts, solution.nodes_kg_min, 0 * weights) * accounts.foreign[:, None]
        )
        mass_kg, deviation_kg = (
            0 * weights + values[:, None] for values in (proposal_kg, proposal_deviation_kg)
        )

    cells, counts = np.unique(_evenly(weights.ravel(), _MOST_CELLS), return_counts=True)
    account, node = np.divmod(cells, weights.shape[1])
    foreign, deviation_kg = accounts.foreign[account, None], deviation_kg[account, node, None]
    grid_kg = mass_kg[account, node, None] + deviation_kg * _MASS_NODES
    fuel_factor = np.where(foreign, 1.0, 1 + BURN_PER_DRAG * (solution.drag_factor - 1))
    proposed = (grid_kg - proposal_kg[account, None]) / proposal_deviation_kg[account, None]
    density = (
        counts[:, None]
        * proposal_deviation_kg[account, None]
        * np.exp((proposed**2 - _MASS_NODES**2).clip(max=40) / 2)
    )
    density *= priors.payload_density(aircraft, loading.payload_fraction(grid_kg, fuel_factor), foreign)
    density *= priors.variant_density(loading.takeoff_mass_kg(grid_kg) / aircraft["max_takeoff_mass_kg"])
    if not reason:
        density *= _level_density(solution, assume, solution.nodes_kg_min[node], grid_kg, foreign)

    order = np.argsort(node, kind="stable")  # so that even draws are even in cost index
    cell, at = np.divmod(_evenly(density[order].ravel(), DRAWS), len(_MASS_NODES))
    cell = order[cell]
    first_kg = grid_kg[cell, at] + deviation_kg[cell, 0] * (_MASS_NODES[1] - _MASS_NODES[0]) * (
        UNIFORMS[0] - 0.5
    )
    first_kg = first_kg.clip(loading.first_masses_kg[0], loading.first_masses_kg[-1])
    edges = _edges(solution.nodes_kg_min)
    edges[0] = -_ZERO_WIDTH_KG_MIN
    cost_index = np.maximum(edges[node[cell]] + np.diff(edges)[node[cell]] * UNIFORMS[1], 0)

    drawn = account[cell]
    error = (
        np.hypot(accounts.fuel_error[drawn], (not profile.has_wind) * _UNKNOWN_WIND_FUEL_ERROR) * NORMALS[2]
    )
    payload = loading.payload_fraction(first_kg, fuel_factor[cell, 0] + error / 2)
    sizes = np.array([noise.foreign for noise in solution.noises])[accounts.noise[drawn]]
    fit: Fit = "poor" if np.median(sizes) >= POOR else "loose" if np.median(sizes) > 0 else "close"
    fit = "not_cost_index" if reason else fit
    notes = (_NOTES[fit].format(reason=reason),) if fit in _NOTES else ()
    return Belief(cost_index, payload, first_kg, fuel_factor[cell, 0] + error, profile, fit, notes)


def _level_density(
    solution: Solution, assume: Assume, cost_indexes_kg_min: Floats, grid_kg: Floats, foreign: Floats
) -> Floats:
    """(cell, mass) judged at the leg that is highest for its mass."""
    evidence = solution.evidence
    cruising = np.flatnonzero(evidence.cruising)
    if not len(cruising):
        return np.ones_like(grid_kg)
    leg = cruising[(solution.mass_shares[cruising] / pressure_pa(evidence.altitude_m[cruising])).argmax()]
    nodes_kg_min = priors.usual_cost_index_kg_min(evidence.aircraft) * np.array([0, 0.3, 0.65, 1, 2])
    masses_kg = np.linspace(max(grid_kg.min(), evidence.aircraft["empty_mass_kg"]), grid_kg.max() + 1, 7)
    best_m = priors.best_altitudes_m(
        evidence.aircraft.tables,
        nodes_kg_min / 60,
        masses_kg * solution.mass_shares[leg],
        evidence.warmth_k[leg],
    )
    by_cell = np.array([np.interp(cost_indexes_kg_min, nodes_kg_min, column) for column in best_m.T]).T
    at = (
        np.interp(grid_kg, masses_kg, np.arange(len(masses_kg)))
        + len(masses_kg) * np.arange(len(by_cell))[:, None]
    )
    above_m = evidence.altitude_m[leg] - np.interp(at, np.arange(by_cell.size), by_cell.ravel())
    return priors.level_density(
        above_m, priors.chance_of_cap(assume, evidence.profile.distance_m[-1]), foreign
    )


def _why_not_economic(profile: Profile) -> str | None:
    ends = (
        profile.longitude_deg[0],
        profile.latitude_deg[0],
        profile.longitude_deg[-1],
        profile.latitude_deg[-1],
    )
    direct_m, flown_m = float(distance_and_bearing(*ends)[0]), profile.distance_m[-1]
    if flown_m > 2 * direct_m + 200_000:
        return f"it covers {flown_m / 1000:,.0f} km to end {direct_m / 1000:,.0f} km from its start"
    altitude_m = profile.altitude_m
    rim_m = np.minimum(np.maximum.accumulate(altitude_m), np.maximum.accumulate(altitude_m[::-1])[::-1])
    if (low_s := np.diff(profile.time_s) @ (rim_m - altitude_m > 4_000)[1:]) > 900:
        return f"it spends {low_s / 60:.0f} minutes far below its cruise and then climbs again"
    return None


def _edges(nodes: Floats) -> Floats:
    return np.r_[nodes[0], (nodes[1:] + nodes[:-1]) / 2, nodes[-1]]


def _evenly(weights: Floats, count: int) -> np.ndarray:
    """The indexes of `count` draws in proportion to the weights, without chance."""
    total = np.cumsum(weights)
    return np.searchsorted(total, (np.arange(count) + 0.5) / count * total[-1]).clip(max=len(total) - 1)
