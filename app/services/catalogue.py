"""What every stored item and model version says about itself, and how requests name them."""

from datetime import datetime
from functools import cache
from importlib.metadata import version
from typing import Annotated, Literal, Self

from pydantic import Field

from app.core.types import Schema
from app.store import Record

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,79}$")]
"""A model's name, or the id of a dataset, weather file or job."""

VersionChoice = Annotated[int, Field(ge=1, lt=2**31)] | Literal["latest"]

_LIBRARIES = ("flightloom", "numpy", "scipy", "numba", "scikit-learn", "pyvinecopulib", "pycontrails")


class StoredInfo(Schema):
    created_at: datetime
    sha256: str
    """The checksum of the artefact."""
    size_bytes: int

    @classmethod
    def of(cls, record: Record) -> Self:
        return cls.model_validate(record.to_json())


class ItemInfo(StoredInfo):
    id: str


class VersionInfo(StoredInfo):
    name: str
    version: int
    libraries: dict[str, str]
    """The versions of the libraries that made it."""


def version_number(choice: VersionChoice) -> int | None:
    """The number to ask the store for, which takes None as the latest."""
    return None if choice == "latest" else choice


@cache
def library_versions(*others: str) -> dict[str, str]:
    return {name: version(name) for name in (*_LIBRARIES, *others)}
