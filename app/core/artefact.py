"""What a dataset, model or weather field is stored as: plain JSON and numeric arrays, never code."""

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from app.core.errors import InvalidInputError
from app.core.types import Json


@dataclass(frozen=True)
class Artefact:
    """A JSON document and named arrays. It may come from another server, so readers validate it."""

    document: Json = field(default_factory=dict)
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)

    @classmethod
    def of(cls, document: Json, **parts: "Artefact") -> "Artefact":
        """Nest named parts under a document; `part` takes one out again."""
        return cls(
            document | {name: part.document for name, part in parts.items()},
            {f"{name}/{key}": array for name, part in parts.items() for key, array in part.arrays.items()},
        )

    def part(self, name: str) -> "Artefact":
        prefix = f"{name}/"
        arrays = {key.removeprefix(prefix): a for key, a in self.arrays.items() if key.startswith(prefix)}
        return Artefact(self.document[name], arrays)

    def array(self, name: str, *shape: int | None, dtype: str = "float64") -> NDArray[Any]:
        """Return an array after checking its type and shape. `None` in the shape admits any length."""
        found = self.arrays.get(name)
        if (
            found is None
            or found.dtype != dtype
            or found.ndim != len(shape)
            or any(wanted not in (None, length) for wanted, length in zip(shape, found.shape, strict=True))
        ):
            raise InvalidInputError(f"The array '{name}' is missing or misshapen. Export the model again.")
        return found
