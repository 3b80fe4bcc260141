"""What a map shows under the flights: airports with their runways, and tiles."""

from itertools import islice
from typing import Annotated, Self

from fastapi import Query, Request
from pydantic import Field

from app.api.routing import make_router
from app.api.state import service_of
from app.core.airports import Airport, Runway, airports_near, runways
from app.core.types import Schema
from app.core.units import M_PER_FT, M_PER_NM

router = make_router("", "Maps")


class Area(Schema):
    latitude: float = Field(ge=-90, le=90, examples=[47.46])
    longitude: float = Field(ge=-180, le=180, examples=[8.55])
    radius_nm: float = Field(10, gt=0, le=500)
    limit: int = Field(10, ge=1, le=50)


class RunwayInfo(Schema):
    """One direction of a runway, from its landing threshold. It is also an extraction's `thresholds` item."""

    runway: str
    latitude: float
    longitude: float
    bearing_deg: float
    """From true north."""
    length_m: float
    elevation_ft: float

    @classmethod
    def of(cls, runway: Runway) -> Self:
        return cls(
            runway=runway.name,
            latitude=round(runway.latitude_deg, 6),
            longitude=round(runway.longitude_deg, 6),
            bearing_deg=round(runway.bearing_deg, 2),
            length_m=round(runway.length_m),
            elevation_ft=round(runway.elevation_m / M_PER_FT),
        )


class AirportInfo(Schema):
    icao: str
    name: str
    latitude: float
    longitude: float
    runways: list[RunwayInfo]

    @classmethod
    def of(cls, airport: Airport) -> Self:
        return cls(
            icao=airport.icao,
            name=airport.name,
            latitude=round(airport.latitude_deg, 6),
            longitude=round(airport.longitude_deg, 6),
            runways=[RunwayInfo.of(runway) for runway in runways(airport)],
        )


class Airports(Schema):
    items: list[AirportInfo]


class Tiles(Schema):
    url: str | None
    """A template with `{z}`, `{x}` and `{y}`. Null unless `FLIGHTLOOM_TILE_URL` is set."""
    attribution: str


@router.get("/airports", summary="Find airports and runways near a place")
def find_airports(area: Annotated[Area, Query()]) -> Airports:
    """The airport with the longest runway comes first. The runways are OurAirports', as of 2022."""
    found = airports_near(area.longitude, area.latitude, area.radius_nm * M_PER_NM)
    return Airports(items=[AirportInfo.of(airport) for airport in islice(found, area.limit)])


@router.get("/tiles", summary="Where the web page gets its map tiles")
async def describe_tiles(request: Request) -> Tiles:
    settings = service_of(request).settings
    return Tiles(url=settings.tile_url, attribution=settings.tile_attribution)
