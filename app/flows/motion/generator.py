"""The `motion` method as a `Generator`."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from pydantic import Field

from app.core.artefact import Artefact
from app.core.errors import InvalidInputError
from app.core.flights import Flights, texts
from app.core.geodesy import Plane
from app.core.types import Ints, Progress, Schema, Texts
from app.flows.motion.branches import branches_of
from app.flows.motion.flying import CHANNELS
from app.flows.motion.learning import learn, outlines, thin
from app.flows.motion.limits import PEAKS
from app.flows.motion.paths import Paths, nodes_for
from app.flows.motion.repertoire import Repertoire
from app.flows.settings import MAX_POINTS, FitSettings

_MOST_VALUES = 200  # a label with more names flights, not kinds of flight
_PERSONAL_LABELS = ("callsign", "icao24", "registration")
_MOST_MODES = 64


class _Document(Schema):
    longitude_deg: float = Field(ge=-180, le=180)
    latitude_deg: float = Field(ge=-90, le=90)
    labels: dict[str, list[str]]


@dataclass(frozen=True)
class MotionGenerator:
    plane: Plane
    repertoire: Repertoire
    branches: Ints  # (flight,) of the repertoire, from 0
    labels: dict[str, Texts]  # (flight,) each

    @classmethod
    def candidates(cls, flights: Flights, settings: FitSettings) -> list[FitSettings]:
        return [settings]

    @classmethod
    def fit(cls, flights: Flights, settings: FitSettings, progress: Progress) -> tuple[Self, FitSettings]:
        plane = Plane.around(flights.longitude_deg, flights.latitude_deg)
        nodes = settings.points or nodes_for(flights)
        labels = {
            name: values
            for name, values in flights.labels.items()
            if name not in _PERSONAL_LABELS and 0 < len(set(values) - {""}) <= _MOST_VALUES
        }
        groups = [np.unique(values, return_inverse=True)[1] for values in labels.values()]
        rows = outlines(flights, plane)
        kept, weights = thin(rows, groups, nodes, np.random.default_rng(settings.seed))
        branches = branches_of(rows[kept])
        paths = Paths.of(flights.take(kept), nodes, plane)
        repertoire = learn(paths, weights, branches, settings.seed, progress)
        generator = cls(plane, repertoire, branches, {name: values[kept] for name, values in labels.items()})
        return generator, settings.but(points=nodes)

    def sample(self, seed: int, indexes: Ints) -> Flights:
        draw = self.repertoire.draw(seed, indexes)
        flights = draw.paths.to_flights(indexes, self.plane)
        if "aircraft" in self.labels:
            return replace(flights, labels={"aircraft": self.labels["aircraft"][draw.originals]})
        return flights

    def to_artefact(self) -> Artefact:
        document = _Document(
            longitude_deg=self.plane.longitude_deg,
            latitude_deg=self.plane.latitude_deg,
            labels={name: values.tolist() for name, values in self.labels.items()},
        )
        repertoire = self.repertoire
        arrays = {
            "nodes_m": repertoire.paths.nodes_m,
            "duration_s": repertoire.paths.duration_s,
            "modes": repertoire.modes,
            "weights": repertoire.weights,
            "limits": repertoire.limits,
            "branches": self.branches,
        }
        return Artefact(document.model_dump(), arrays)

    @classmethod
    def from_artefact(cls, artefact: Artefact) -> Self:
        document = _Document.model_validate(artefact.document)
        nodes_m = artefact.array("nodes_m", None, None, 3)
        count, nodes, _ = nodes_m.shape
        duration_s, weights = artefact.array("duration_s", count), artefact.array("weights", count)
        modes = artefact.array("modes", count, None, nodes * CHANNELS, dtype="float32")
        branches = artefact.array("branches", count, dtype="int64")
        if not (
            count > 0
            and 4 <= nodes <= MAX_POINTS
            and 1 < modes.shape[1] <= _MOST_MODES
            and min(duration_s.min(), weights.min()) > 1e-6
            and np.array_equal(np.unique(branches), np.arange(len(np.unique(branches))))
            and all(len(values) == count for values in document.labels.values())
        ):
            raise InvalidInputError("The arrays of this model do not agree. Export it again.")
        return cls(
            Plane(document.longitude_deg, document.latitude_deg),
            Repertoire(Paths(nodes_m, duration_s), modes, weights, artefact.array("limits", PEAKS)),
            branches,
            {name: texts(values) for name, values in document.labels.items()},
        )
