"""A fitted flow: all that sampling and scoring need, with no tie to its dataset."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from pydantic import TypeAdapter

from app.core.artefact import Artefact
from app.core.errors import InvalidInputError
from app.core.flights import AltitudeReference, Flights
from app.core.types import Floats, Ints
from app.flows.generator import Generator
from app.flows.methods import METHODS
from app.flows.settings import FitSettings
from app.scoring.fingerprints import WIDTH

_LARGEST_NUMBER = 1e15  # sums of products of stored numbers must stay finite


@dataclass(frozen=True)
class FlowModel:
    settings: FitSettings
    generator: Generator
    altitude_reference: AltitudeReference
    fingerprints: Floats  # (training flight, WIDTH)

    def sample(self, seed: int, indexes: Ints) -> Flights:
        """Flight `i` depends only on the model, the seed and `i`, which is its id."""
        return replace(self.generator.sample(seed, indexes), altitude_reference=self.altitude_reference)

    def to_artefact(self) -> Artefact:
        return Artefact.of(
            {"settings": self.settings.model_dump(), "altitude_reference": self.altitude_reference},
            generator=self.generator.to_artefact(),
            training=Artefact(arrays={"fingerprints": self.fingerprints}),
        )

    @classmethod
    def from_artefact(cls, artefact: Artefact) -> Self:
        for name, array in artefact.arrays.items():
            if array.dtype.kind == "f" and not (np.abs(array) < _LARGEST_NUMBER).all():
                raise InvalidInputError(f"The array {name!r:.80} is not finite. Export the model again.")
        settings = FitSettings.model_validate(artefact.document["settings"])
        model = cls(
            settings,
            METHODS[settings.method].from_artefact(artefact.part("generator")),
            _ALTITUDE_REFERENCE.validate_python(artefact.document["altitude_reference"]),
            artefact.part("training").array("fingerprints", None, WIDTH),
        )
        trial = model.sample(0, np.arange(2))
        is_whole = len(model.fingerprints) > 1 and trial.is_4d == (settings.dimensions == 4)
        if not (is_whole and np.isfinite(trial.latitude_deg).all()):
            raise InvalidInputError(
                "This model does not give the flights that it describes. Export it again."
            )
        return model


_ALTITUDE_REFERENCE: TypeAdapter[AltitudeReference] = TypeAdapter(AltitudeReference)
