"""What a caller may ask of any output."""

import re
from datetime import UTC, datetime
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from app.core.types import Schema

Format = Literal["geojson", "geojsonseq", "ndjson", "kepler", "csv", "parquet", "bluesky"]

_AIRCRAFT_SHARE = re.compile(r"([A-Z0-9]{2,4})(?::(\d{1,9}(?:\.\d{1,9})?))?")


class OutputOptions(Schema):
    format: Format = "geojson"
    """`geojson` is a FeatureCollection, `geojsonseq` RFC 8142 and `ndjson` a feature a line; `kepler` is
    the GeoJSON that kepler.gl animates; `csv` and `parquet` have a row a point; `bluesky` is a scenario."""
    step_s: float | None = Field(default=None, ge=0.1, le=3600)
    """A point every this many seconds, on a smooth curve. Without it, each flight's own points."""
    kinematics: bool = False
    """Add the curve's ground speed, track and vertical rate to every point."""
    start_time: datetime | None = None
    """When the traffic starts, in UTC unless a zone is given. Datasets keep their own times without it."""
    spacing_s: float | None = Field(default=None, ge=0, le=86_400)
    """Seconds from one flight's start to the next. With `rate_per_hour`, the least such gap."""
    rate_per_hour: float | None = Field(default=None, ge=0.01, le=3600)
    """Start flights at random (Poisson) times, this many an hour on average."""
    callsigns: str | None = Field(default=None, pattern=r"^[A-Za-z]{1,4}(,[A-Za-z]{1,4})*$", max_length=1000)
    """Airline prefixes to draw from, such as `SWR,DLH`. The flight's index follows the prefix."""
    aircraft_mix: str | None = Field(default=None, max_length=1000)
    """ICAO types to draw from, with optional weights, such as `A320:3,B738:1`. It does not change a path."""
    guidance: Literal["replay", "rta"] = "replay"
    """For `bluesky`: put each aircraft exactly on its track, or let it fly waypoints with required times."""

    @property
    def aircraft_weights(self) -> dict[str, float]:
        return _parse_mix(self.aircraft_mix) if self.aircraft_mix else {}

    @property
    def mean_gap_s(self) -> float | None:
        """The mean time between two starts, where one was asked for."""
        return 3600 / self.rate_per_hour if self.rate_per_hour else self.spacing_s

    @field_validator("start_time", mode="before")
    @classmethod
    def _with_zone_sign(cls, time: object) -> object:
        """A URL turns the plus of `06:00:00+02:00` into a space."""
        return re.sub(r"(:[\d.]+) (\d\d:?\d\d)$", r"\1+\2", time) if isinstance(time, str) else time

    @field_validator("start_time")
    @classmethod
    def _in_utc(cls, time: datetime | None) -> datetime | None:
        if time is not None and not 1970 <= time.year < 2200:
            raise ValueError("give a time from 1970 to 2199, such as 2026-06-01T06:00:00Z")
        return time.replace(tzinfo=UTC) if time and time.tzinfo is None else time

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.aircraft_mix is not None:
            _parse_mix(self.aircraft_mix)
        if self.rate_per_hour and (self.spacing_s or 0) * self.rate_per_hour > 3600:
            raise ValueError("that many flights an hour cannot keep spacing_s apart; lower one of the two")
        if self.guidance != "replay" and self.format != "bluesky":
            raise ValueError("guidance applies to scenarios only; add format=bluesky")
        return self


def _parse_mix(text: str) -> dict[str, float]:
    weights: dict[str, float] = {}
    for part in text.upper().split(","):
        if not (share := _AIRCRAFT_SHARE.fullmatch(part.strip())):
            raise ValueError("write aircraft_mix as ICAO types with optional weights, such as A320:3,B738:1")
        weights[share[1]] = weights.get(share[1], 0) + float(share[2] or 1)
    if not any(weights.values()):
        raise ValueError("aircraft_mix needs a weight above zero")
    return weights
