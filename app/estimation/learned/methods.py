"""The regressors that a user can choose."""

from typing import Protocol, Self

from app.core.artefact import Artefact
from app.core.types import Floats, Progress
from app.estimation.learned.features import Features, Method
from app.estimation.learned.gbm import BoostedTrees
from app.estimation.learned.gcn import GraphNetwork
from app.estimation.learned.settings import TrainSettings


class Regressor(Protocol):
    @classmethod
    def fit(
        cls, features: Features, targets: Floats, settings: TrainSettings, progress: Progress
    ) -> Self: ...

    def predict(self, features: Features) -> Floats:
        """(flight, 2): the cost index in kg/min, and the payload fraction."""

    def to_artefact(self) -> Artefact: ...

    @classmethod
    def from_artefact(cls, artefact: Artefact, width: int) -> Self:
        """Refuse whatever is unsafe to use on `width` features a phase."""


METHODS: dict[Method, type[Regressor]] = {"gbm": BoostedTrees, "gcn": GraphNetwork}
