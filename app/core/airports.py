"""Airports (from airportsdata) and their runways (from OurAirports), offline."""

import csv
import gzip
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from importlib.metadata import distribution
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from app.core.errors import InvalidInputError
from app.core.geodesy import EQUATORIAL_RADIUS_M, Plane, distance_and_bearing, unit_vectors
from app.core.types import Floats, Texts
from app.core.units import M_PER_FT

AIRPORT_RADIUS_M = 8000.0  # holds every threshold of the widest airports
SAME_AIRPORT_M = 3000.0


@dataclass(frozen=True)
class Airport:
    icao: str
    name: str
    longitude_deg: float
    latitude_deg: float
    elevation_m: float


@dataclass(frozen=True)
class Runway:
    """One direction of a runway, from its landing threshold to its far end."""

    name: str
    longitude_deg: float
    latitude_deg: float
    elevation_m: float
    bearing_deg: float  # true
    length_m: float


def airport(code: str) -> Airport:
    """The airport with this ICAO or IATA code, in any letter case."""
    found = find_airport(code)
    if found is None:
        raise InvalidInputError(f"No airport has the code '{code[:20]}'. Give an ICAO code, such as LSZH.")
    return found


@lru_cache(maxsize=4096)
def find_airport(code: str) -> Airport | None:
    code = code.strip().upper()
    if not re.fullmatch("[A-Z0-9]{3,4}", code):
        return None
    for row in _rows_with(_table("airportsdata", "airportsdata/airports.csv"), code):
        if code in (row["icao"], row["iata"]):
            elevation_m = float(row["elevation"]) * M_PER_FT
            return _mended(
                Airport(row["icao"], row["name"], float(row["lon"]), float(row["lat"]), elevation_m)
            )
    return None


@lru_cache(maxsize=256)
def runways(field: Airport) -> tuple[Runway, ...]:
    """Both directions of each open runway whose ends are surveyed.

    Helicopter strips are left out, and so are the runways of an older airport that had the same code.
    """
    rows = _rows_with(_table("ourairports", "ourairports/data/runways.csv.gz"), field.icao)
    listed = (
        _runway(row, near, far, field)
        for row in rows
        if row["airport_ident"] == field.icao and row["closed"] != "1"
        if all(row[f"{end}_{axis}_deg"] for end in ("le", "he") for axis in ("longitude", "latitude"))
        for near, far in (("le", "he"), ("he", "le"))
        if "H" not in row[f"{near}_ident"]
    )
    return tuple(runway for runway in listed if runway.length_m > 0 and is_at(runway, field))


def runways_by_place(field: Airport) -> tuple[Runway, ...]:
    """The runways that lie at this airport, for one whose code has changed since they were listed."""
    codes, places, _ = _runway_places()
    distance_m, _ = distance_and_bearing(field.longitude_deg, field.latitude_deg, *places.T)
    nearest = distance_m.argmin()
    return runways(replace(field, icao=codes[nearest])) if distance_m[nearest] < SAME_AIRPORT_M else ()


def airports_near(longitude_deg: float, latitude_deg: float, radius_m: float) -> Iterator[Airport]:
    """The airports that have a runway within the radius, the one with the longest runway first."""
    codes, places, _ = _runway_places()
    distance_m, _ = distance_and_bearing(longitude_deg, latitude_deg, *places.T)
    for code in dict.fromkeys(codes[distance_m < radius_m]):
        if (field := find_airport(code)) and field.icao == code and runways(field):
            yield field


def field_elevations_m(longitude_deg: Floats, latitude_deg: Floats) -> Floats:
    """The elevation of the runway nearest to each place: NaN where no airport is there."""
    tree, elevations_m = _elevation_tree()
    reach = AIRPORT_RADIUS_M / EQUATORIAL_RADIUS_M
    nearest = tree.query(unit_vectors(longitude_deg, latitude_deg), distance_upper_bound=reach)[1]
    return np.append(elevations_m, np.nan)[nearest]


@cache
def _elevation_tree() -> tuple[Any, Floats]:
    from scipy.spatial import KDTree

    _, places, elevations_m = _runway_places()
    known = np.isfinite(elevations_m)
    return KDTree(unit_vectors(*places[known].T)), elevations_m[known]


@cache
def _runway_places() -> tuple[Texts, Floats, Floats]:
    """The airport code, [longitude, latitude] and elevation of each open, surveyed runway, longest first."""
    table = _table("ourairports", "ourairports/data/runways.csv.gz").decode().splitlines()
    place = itemgetter("le_longitude_deg", "le_latitude_deg")
    rows = [row for row in csv.DictReader(table) if row["closed"] != "1" and all(place(row))]
    rows.sort(key=lambda row: -float(row["length_ft"] or 0))
    codes = np.array([row["airport_ident"] for row in rows], dtype=object)
    elevations_ft = np.array([row["le_elevation_ft"] or "nan" for row in rows], dtype=float)
    return codes, np.array([place(row) for row in rows], dtype=float), elevations_ft * M_PER_FT


def is_at(runway: Runway, field: Airport) -> bool:
    place = field.longitude_deg, field.latitude_deg
    return bool(distance_and_bearing(*place, runway.longitude_deg, runway.latitude_deg)[0] < AIRPORT_RADIUS_M)


def _mended(field: Airport) -> Airport:
    """airportsdata has some positions, such as Brussels', as degrees.minutes-seconds: up to 45 km off."""
    if runways(field):
        return field
    reread = replace(
        field, longitude_deg=_from_dms(field.longitude_deg), latitude_deg=_from_dms(field.latitude_deg)
    )
    return reread if runways(reread) else field


def _from_dms(value: float) -> float:
    degrees, rest = divmod(round(abs(value) * 10_000), 10_000)
    return math.copysign(degrees + rest // 100 / 60 + rest % 100 / 3600, value)


def runway_name(text: str) -> str:
    """The usual spelling of a designator: `8r` is `08R`."""
    return re.sub(r"^(\d)(?!\d)", r"0\1", text.strip().upper())


def _runway(row: dict[str, str], near: str, far: str, field: Airport) -> Runway:
    start, end = ((float(row[f"{e}_longitude_deg"]), float(row[f"{e}_latitude_deg"])) for e in (near, far))
    length_m, bearing = map(float, distance_and_bearing(*start, *end))
    displaced_m = float(row[f"{near}_displaced_threshold_ft"] or 0) * M_PER_FT
    longitude, latitude = Plane(*start).unproject(
        *displaced_m * np.array([[math.sin(bearing)], [math.cos(bearing)]])
    )
    elevation_ft = row[f"{near}_elevation_ft"]
    return Runway(
        name=runway_name(row[f"{near}_ident"]),
        longitude_deg=longitude.item(),
        latitude_deg=latitude.item(),
        elevation_m=float(elevation_ft) * M_PER_FT if elevation_ft else field.elevation_m,
        bearing_deg=math.degrees(bearing) % 360,
        length_m=length_m - displaced_m,
    )


@cache
def _table(package: str, path: str) -> bytes:
    # Read from the file: both packages' own loaders build an object for every row, which takes seconds.
    content = Path(str(distribution(package).locate_file(path))).read_bytes()
    return gzip.decompress(content) if path.endswith(".gz") else content


def _rows_with(table: bytes, code: str) -> list[dict[str, str]]:
    """Parse only the lines that hold the quoted code."""
    starts = [0] + [
        table.rfind(b"\n", 0, hit.start()) + 1 for hit in re.finditer(f'"{code}"'.encode(), table)
    ]
    lines = (table[start : table.find(b"\n", start)].decode() for start in dict.fromkeys(starts))
    return list(csv.DictReader(lines))
