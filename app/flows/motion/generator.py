"""The `motion` method as a `Generator`."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from pydantic import Field

from app.core.artefact import Artefact
from app.core.errors import InvalidInputError
from app.core.flights import Flights, texts
from app.core.geodesy import Plane
from app.core.types import Bools, Ints, Progress, Schema, Texts
from app.flows.motion.flying import CHANNELS
from app.flows.motion.learning import learn
from app.flows.motion.limits import PEAKS, Limits
from app.flows.motion.lookalikes import Lookalikes
from app.flows.motion.paths import Paths, nodes_for
from app.flows.motion.repertoire import LEAST_BASE_FLIGHTS, Repertoire
from app.flows.motion.summary import Branch, MotionSummary
from app.flows.settings import MAX_POINTS, FitSettings

_MOST_VALUES = 200  # a label with more names flights, not kinds of flight
_PERSONAL_LABELS = ("callsign", "icao24", "registration")
_MOST_COLUMNS = 64  # of modes and of suspects, in a model from elsewhere
_COUNTED_SAMPLES, _TYPICAL_POINTS = 4000, 10


class _Document(Schema):
    longitude_deg: float = Field(ge=-180, le=180)
    latitude_deg: float = Field(ge=-90, le=90)
    least_gap_m: float = Field(ge=0, le=1e9)
    labels: dict[str, list[str]]


@dataclass(frozen=True)
class MotionGenerator:
    plane: Plane
    repertoire: Repertoire
    labels: dict[str, Texts]  # (flight of the repertoire,) each; "branch" counts from "1"

    @classmethod
    def candidates(cls, flights: Flights, settings: FitSettings) -> list[FitSettings]:
        return [settings]  # the fit sets its one free scale itself, by leaving each flight out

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
        repertoire, kept, branches = learn(flights, groups, plane, nodes, settings.seed, progress)
        labels = {name: values[kept] for name, values in labels.items()} | {"branch": texts(branches + 1)}
        return cls(plane, repertoire, labels), settings.but(points=nodes)

    def sample(self, seed: int, indexes: Ints) -> Flights:
        draw = self.repertoire.draw(seed, indexes)
        told = ["aircraft"] * ("aircraft" in self.labels) + ["branch"] * (self.labels["branch"][-1] != "1")
        labels = {name: self.labels[name][draw.originals] for name in told}
        return replace(draw.paths.to_flights(indexes, self.plane), labels=labels)

    def take(self, which: Ints | Bools) -> Self:
        """The generator of these flights of the repertoire alone."""
        labels = {name: values[which] for name, values in self.labels.items()}
        return replace(self, repertoire=self.repertoire.take(which), labels=labels)

    def shares(self, label: str) -> dict[str, float]:
        """The share of the flow that has each value of a label, largest first, where enough flights do."""
        values, group, counts = np.unique(self.labels[label], return_inverse=True, return_counts=True)
        shares = np.bincount(group, self.repertoire.weights) / self.repertoire.weights.sum()
        usable = [i for i in np.argsort(-shares) if values[i] and counts[i] >= LEAST_BASE_FLIGHTS]
        return {values[i]: round(shares[i], 4) for i in usable}

    def summary(self) -> MotionSummary:
        draw = self.repertoire.draw(0, np.arange(_COUNTED_SAMPLES))
        branches = sorted(self.shares("branch").items(), key=lambda branch: int(branch[0]))
        return MotionSummary(
            base_flights=len(self.repertoire.paths),
            branches=[
                Branch(branch=int(name), share=share, typical_track=self._typical_track(name))
                for name, share in branches
            ],
            labels={name: found for name in self.labels if name != "branch" and (found := self.shares(name))},
            limits=Limits.of(self.repertoire.limits),
            redrawn_unflyable=round(draw.unflyable.mean(), 3),
            redrawn_near_copies=round((draw.copied & ~draw.unflyable).mean(), 3),
        )

    def _typical_track(self, branch: str) -> list[list[float]]:
        paths = self.repertoire.paths.take(self.labels["branch"] == branch)
        central = np.linalg.norm(paths.vectors - np.median(paths.vectors, axis=0), axis=1).argmin()
        nodes_m = paths.nodes_m[central, np.linspace(0, paths.node_count - 1, _TYPICAL_POINTS, dtype=int)]
        return np.column_stack(self.plane.unproject(nodes_m[:, 0], nodes_m[:, 1])).round(4).tolist()

    def to_artefact(self) -> Artefact:
        repertoire = self.repertoire
        assert repertoire.lookalikes
        document = _Document(
            longitude_deg=self.plane.longitude_deg,
            latitude_deg=self.plane.latitude_deg,
            least_gap_m=repertoire.lookalikes.least_gap_m,
            labels={name: values.tolist() for name, values in self.labels.items()},
        )
        arrays: dict[str, np.ndarray] = {
            "nodes_m": repertoire.paths.nodes_m,
            "duration_s": repertoire.paths.duration_s,
            "modes": repertoire.modes,
            "weights": repertoire.weights,
            "limits": repertoire.limits,
            "suspects": repertoire.lookalikes.suspects,
        }
        return Artefact(document.model_dump(), arrays)

    @classmethod
    def from_artefact(cls, artefact: Artefact) -> Self:
        document = _Document.model_validate(artefact.document)
        nodes_m = artefact.array("nodes_m", None, None, 3)
        count, nodes, _ = nodes_m.shape
        duration_s, weights = artefact.array("duration_s", count), artefact.array("weights", count)
        modes = artefact.array("modes", count, None, nodes * CHANNELS, dtype="float32")
        suspects = artefact.array("suspects", count, None, dtype="int64")
        if not (
            count > 0
            and 4 <= nodes <= MAX_POINTS
            and 1 < modes.shape[1] <= _MOST_COLUMNS
            and 0 < suspects.shape[1] <= _MOST_COLUMNS
            and 0 <= suspects.min() <= suspects.max() < count
            and min(duration_s.min(), weights.min()) > 1e-6
            and "branch" in document.labels
            and all(len(values) == count for values in document.labels.values())
        ):
            raise InvalidInputError("The arrays of this model do not agree. Export it again.")
        lookalikes = Lookalikes(nodes_m, suspects, document.least_gap_m)
        return cls(
            Plane(document.longitude_deg, document.latitude_deg),
            Repertoire(
                Paths(nodes_m, duration_s), modes, weights, artefact.array("limits", PEAKS), lookalikes
            ),
            {name: texts(values) for name, values in document.labels.items()},
        )
