"""The default estimator: invert the engine for cost index and mass, with priors on all else that is unknown."""

import numpy as np

from app.core.types import Floats
from app.estimation import priors
from app.estimation.belief import Belief, Loading
from app.estimation.evidence import DRAG, MASS, Evidence
from app.estimation.hypotheses import hypotheses, weigh
from app.estimation.noise import Covariances
from app.estimation.posterior import Solution, draw_belief, node_weights
from app.estimation.priors import Assume
from app.performance.aircraft import Aircraft
from app.performance.plausibility import check_flyable
from app.performance.prediction import burn
from app.performance.profiles import Profile

_MOST_PASSES = 6
_FINE_NODES = np.linspace(-4, 4, 17)  # standard deviations around the likeliest cost index
_SETTLED = np.array(
    [0.003, 0.005, 0.005, 0.7, 0.003, 0.7, 0.003]
)  # changes of state too small for another pass
_LEAST_STATE = np.array([0.7, 0.6, 100.0, 0.3, 100.0, 0.3])  # from the drag on
_MOST_STATE = np.array([1.3, 1.3, 200.0, 0.93, 200.0, 0.93])
_MASS_STEP = 0.02


def invert(aircraft: Aircraft, profile: Profile, assume: Assume = "operational") -> Belief:
    """What a plan says of its cost index and payload."""
    check_flyable(aircraft, profile)
    return draw_belief(_solve(Evidence.of(aircraft, profile), profile, assume), assume)


def _solve(evidence: Evidence, profile: Profile, assume: Assume) -> Solution:
    """Linearise again and again around the likeliest account, crowding the cost indexes around its best one."""
    aircraft, time_s = evidence.aircraft, evidence.profile.time_s
    covariances, accounts = Covariances.of(evidence), hypotheses(assume, profile.has_wind)
    loading = Loading.of(aircraft, profile)
    prior_kg, prior_deviation_kg = priors.mass_proposal(loading, accounts.foreign)
    nodes_kg_min = coarse_kg_min = priors.cost_index_nodes(aircraft)
    drift_m, blown, state = np.zeros(len(time_s) - 1), profile, None
    mass_kg, spacing_kg_min = prior_kg.mean(), np.inf

    for _ in range(_MOST_PASSES):
        flown = burn(aircraft, blown, takeoff_mass_kg=[mass_kg, mass_kg * (1 + _MASS_STEP)])
        point_kg, heavier_kg = (np.interp(time_s, flown.time_s, masses) for masses in flown.mass_kg)
        speeds, faster = (
            evidence.econ_speeds(nodes_kg_min, masses, drift_m / evidence.duration_s)
            for masses in (point_kg, heavier_kg)
        )
        if state is None:
            state = np.r_[
                mass_kg, 1, 1, speeds[np.searchsorted(nodes_kg_min, aircraft.typical_cost_index_kg_min), :4]
            ]
        step_kg = mass_kg * _MASS_STEP
        columns = evidence.linearised(state, point_kg, (heavier_kg - point_kg) / step_kg)
        weighing = weigh(
            evidence, covariances, accounts, state, columns, speeds, (faster - speeds) / step_kg,
            (prior_kg - mass_kg, prior_deviation_kg),
        )  # fmt: skip
        weights = node_weights(aircraft, accounts, nodes_kg_min, weighing.log_evidence)
        best = int(weights.sum(axis=1).argmax())
        node = int(np.searchsorted(np.cumsum(weights[best]), weights[best].sum() / 2))
        change, misfits = weighing.best_fit(best, node)
        drift_m = covariances.missing_tailwind_m(accounts.noise[best], misfits)
        blown = profile.with_more_tailwind(time_s, np.r_[0, np.cumsum(drift_m)])
        solution = Solution(
            evidence, blown, accounts, covariances.noises, nodes_kg_min, weights, mass_kg + weighing.mass_change_kg,
            weighing.mass_deviation_kg, point_kg / mass_kg, state[DRAG] + change[DRAG],
        )  # fmt: skip

        centre_kg_min, spread_kg_min = _centre_and_spread(nodes_kg_min, weights[best])
        settled = (np.abs(change) < _SETTLED * np.r_[mass_kg, np.ones(len(change) - 1)]).all()
        if settled and spacing_kg_min < spread_kg_min:
            break
        fine_kg_min = centre_kg_min + spread_kg_min * _FINE_NODES
        nodes_kg_min = np.union1d(coarse_kg_min, fine_kg_min.clip(0, coarse_kg_min[-1]))
        spacing_kg_min = fine_kg_min[1] - fine_kg_min[0]
        mass_kg = np.clip(mass_kg + change[MASS], loading.first_masses_kg[0], loading.first_masses_kg[-1])
        state = np.r_[mass_kg, (state + change)[DRAG:].clip(_LEAST_STATE, _MOST_STATE)]
    return solution


def _centre_and_spread(nodes: Floats, weights: Floats) -> tuple[float, float]:
    """The median, and a standard deviation that allows for the nodes' own spacing."""
    edges = np.r_[nodes[0], (nodes[1:] + nodes[:-1]) / 2, nodes[-1]]
    low, median, high = np.interp([0.16, 0.5, 0.84], np.r_[0, np.cumsum(weights)] / weights.sum(), edges)
    return median, max((high - low) / 2, 0.02)
