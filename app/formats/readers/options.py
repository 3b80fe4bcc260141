"""What a user may say about a file, and what is said back."""

from typing import Annotated, Any, Literal

from pydantic import Field

from app.core.flights import AltitudeReference, Flights
from app.core.types import Schema

ColumnName = Annotated[str, Field(min_length=1, max_length=200)]


class ReadOptions(Schema):
    """How to read a file. Known formats and column names need none of these."""

    altitude: Literal["pressure", "geometric"] | None = None
    """Which altitude to take where a file has both (default: pressure), or what its only one is."""
    aircraft: Annotated[str, Field(pattern=r"^[A-Za-z0-9]{2,4}$")] | None = None
    """ICAO type designator of the flights for which the file gives none."""
    profile: Literal["filed", "regulated", "flown"] = "filed"
    """Which profile of an ALLFT+ file to read."""
    clean: bool = True
    """Drop stale positions and jumps, mend altitude spikes, and check the units against the motion."""
    id_column: ColumnName | None = None
    """The column that names each flight."""
    time_column: ColumnName | None = None
    """The column of dates and times, Unix times, or seconds from any start."""
    latitude_column: ColumnName | None = None
    """The column of latitudes, in degrees."""
    longitude_column: ColumnName | None = None
    """The column of longitudes, in degrees."""
    altitude_column: ColumnName | None = None
    """The column of altitudes."""
    altitude_unit: Literal["ft", "m", "fl"] | None = None
    """Overrides the unit in the column's name, and the format's own: feet in a plain table."""
    speed_unit: Literal["kt", "m/s", "km/h", "mph"] | None = None
    """The same for ground speed: knots in a plain table."""
    vertical_rate_unit: Literal["ft/min", "m/s"] | None = None
    """The same for vertical rate: feet a minute in a plain table."""
    date_order: Literal["day_first", "month_first"] | None = None
    """How to read dates such as 01/02/2024, where no date in the file settles it."""


class SkippedFlight(Schema):
    """A flight of the file that could not be used."""

    flight: str
    reason: str


class ReadReport(Schema):
    """What was read from a file, and what was done to it."""

    format: str
    """The format that was recognised."""
    flights: int
    points: int
    dimensions: int
    """4 with time and altitude, 3 with one of them, else 2."""
    altitude_reference: AltitudeReference
    units: dict[str, str] = Field(default={})
    """The unit in which each quantity was read."""
    unused_columns: list[str] = Field(default=[])
    """Columns of the file that were not read."""
    dropped: dict[str, int] = Field(default={})
    """Rows left out, by reason."""
    mended: dict[str, int] = Field(default={})
    """Values replaced while the position was kept, by reason."""
    long_gaps: int = 0
    """Silences of over 5 minutes inside tracks that are otherwise denser. No point is invented in them."""
    longest_gap_s: float = 0
    """The longest of those."""
    skipped_flights: int = 0
    skipped: list[SkippedFlight] = Field(default=[])
    """The first 100 flights left out, each with its reason."""

    @classmethod
    def describing(cls, flights: Flights, format: str, **findings: Any) -> "ReadReport":
        return cls(
            format=format,
            flights=len(flights),
            points=flights.offsets[-1],
            dimensions=2 + (flights.time_s is not None) + (flights.altitude_m is not None),
            altitude_reference=flights.altitude_reference,
            **findings,
        )
