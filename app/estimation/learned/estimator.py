"""A trained estimator: it reads a plan of its own type and city pair, or says why it cannot."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.core.airports import Airport
from app.core.artefact import Artefact
from app.core.errors import InvalidInputError
from app.core.types import Floats, Interval, Schema
from app.estimation.belief import Belief
from app.estimation.learned.bases import is_near
from app.estimation.learned.domain import Domain, traits_of
from app.estimation.learned.features import Features, FeatureSet
from app.estimation.learned.grades import DESCRIPTIONS, Grade, grades_for
from app.estimation.learned.intervals import Calibration
from app.estimation.learned.methods import METHODS, Regressor
from app.estimation.learned.variables import variables_of
from app.estimation.priors import Assume
from app.performance.aircraft import MAX_COST_INDEX_KG_MIN, Aircraft
from app.performance.plausibility import check_flyable
from app.performance.profiles import Profile

_FUEL_ERRORS: dict[Grade, float] = {"exact": 0.003, "econ": 0.015, "operational": 0.03, "no_weather": 0.05}
_NEAR_THE_TOP = 0.97  # of the highest cost index trained on
_REMEDY = "Leave `estimator` out to use the default one, which needs no training, or train another."


class Scope(Schema):
    """What an estimator was trained for."""

    aircraft: str
    origin: Airport
    destination: Airport
    max_cost_index_kg_min: float
    feature_set: FeatureSet


@dataclass(frozen=True)
class Specialist:
    """The part of an estimator that reads one grade of plan."""

    regressor: Regressor
    calibration: Calibration
    domain: Domain

    def predict(self, features: Features, highest: Floats) -> Floats:
        """The estimates, and their intervals' low and high ends, as (3, flight, target)."""
        estimates = self.regressor.predict(features).clip(0, highest)
        return np.clip([estimates, *self.calibration.bounds(estimates)], 0, highest)


@dataclass(frozen=True)
class LearnedEstimator:
    scope: Scope
    specialists: dict[Grade, Specialist]

    def believe(self, aircraft: Aircraft, profile: Profile, assume: Assume = "operational") -> Belief:
        self._check_scope(aircraft, profile)
        check_flyable(aircraft, profile)
        variables = variables_of([profile])
        grade = self._choose_grade(traits_of(variables)[0], grades_for(profile, assume))
        top_kg_min, features = self.scope.max_cost_index_kg_min, self.scope.feature_set.of(variables)
        found = self.specialists[grade].predict(features, np.array([top_kg_min, 1.0]))[:, 0]
        if not np.isfinite(found).all():
            raise InvalidInputError(f"The estimator gives no number for this plan. {_REMEDY}")
        notes = [f"The estimate and its intervals were learnt from {DESCRIPTIONS[grade]}."]
        if found[2, 0] >= _NEAR_THE_TOP * top_kg_min:
            found[2, 0] = min(3 * top_kg_min, MAX_COST_INDEX_KG_MIN)
            notes.append(
                f"The cost index may be above the {top_kg_min:g} kg/min that the estimator was trained up to. "
                "It cannot tell higher ones apart, so the interval is opened upwards."
            )
        cost_index, payload = (Interval(value=value, low=low, high=high) for value, low, high in found.T)
        return Belief.from_intervals(
            aircraft, profile, cost_index, payload, _FUEL_ERRORS[grade], tuple(notes)
        )

    def to_artefact(self) -> Artefact:
        specialists: dict[str, Artefact] = {
            grade: Artefact.of({}, **{name: part.to_artefact() for name, part in vars(specialist).items()})
            for grade, specialist in self.specialists.items()
        }
        return Artefact.of({"scope": self.scope.model_dump()}, **specialists)

    @classmethod
    def from_artefact(cls, artefact: Artefact) -> Self:
        scope = Scope.model_validate(artefact.document["scope"])
        if not all(array.size and np.isfinite(array).all() for array in artefact.arrays.values()):
            raise InvalidInputError(
                "The estimator holds empty arrays or values that are no numbers. Export it again."
            )
        method, specialists = METHODS[scope.feature_set.method], {}
        for grade in DESCRIPTIONS:
            part = artefact.part(grade)
            specialists[grade] = Specialist(
                method.from_artefact(part.part("regressor"), scope.feature_set.width),
                Calibration.from_artefact(part.part("calibration")),
                Domain.from_artefact(part.part("domain")),
            )
        return cls(scope, specialists)

    def _check_scope(self, aircraft: Aircraft, profile: Profile) -> None:
        scope = self.scope
        if aircraft.code != scope.aircraft:
            raise InvalidInputError(
                f"The estimator was trained for the {scope.aircraft}, not the {aircraft.code}. {_REMEDY}"
            )
        for verb, field, at in (("start", scope.origin, 0), ("end", scope.destination, -1)):
            if not is_near(field, profile.longitude_deg[at], profile.latitude_deg[at]):
                raise InvalidInputError(
                    f"The estimator was trained from {scope.origin.icao} to {scope.destination.icao}, and this "
                    f"plan does not {verb} at {field.icao}. {_REMEDY}"
                )

    def _choose_grade(self, traits: Features, grades: tuple[Grade, ...]) -> Grade:
        for grade in grades:
            if (objection := self.specialists[grade].domain.objection(traits)) is None:
                return grade
        raise InvalidInputError(f"The plan is outside the estimator's domain: {objection}. {_REMEDY}")
