"""The aircraft types that the engine knows, with their tables kept on disk between starts."""

import hashlib
import tempfile
import threading
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np
import orjson

from app.core.errors import InvalidInputError
from app.core.units import M_PER_NM
from app.performance.atmosphere import Values
from app.performance.tables import Tables

CONTINGENCY = 0.05  # of the trip fuel
FINAL_RESERVE_S = 1800.0  # of holding
DIVERSION_M = 200 * M_PER_NM
_DIVERSION_COST = 1.4  # against cruising as far: it starts with a go-around and a climb
HEAVIEST_VARIANT = 1.25  # no variant of a type takes off heavier than this multiple of the model's maximum
MAX_COST_INDEX_KG_MIN = 999.0
TYPICAL_PAYLOAD_FRACTION = 0.7  # four seats in five, their bags and a little freight

_BUILDING = threading.Lock()


@dataclass(frozen=True)
class Aircraft:
    code: str
    name: str
    tables: Tables = field(repr=False, compare=False)

    def __getitem__(self, number: str) -> float:
        """One of the numbers in `tables.LAYOUT`, such as `aircraft["max_takeoff_mass_kg"]`."""
        return float(self.tables[number])

    @property
    def typical_cost_index_kg_min(self) -> float:
        """30 for a 75-tonne airliner. Crews and maintenance cost more with size, but less than in step."""
        return 5.0 * round(6 * (self["max_takeoff_mass_kg"] / 75_000) ** 0.5)

    def landing_mass_kg(self, payload_fraction: Values) -> Values:
        """Without the contingency fuel, which depends on the trip."""
        zero_fuel_kg = self["empty_mass_kg"] + payload_fraction * self["max_payload_kg"]
        diversion = _DIVERSION_COST * DIVERSION_M * self["cruise_fuel_per_m"]
        return zero_fuel_kg * (1 + diversion + FINAL_RESERVE_S * self["holding_flow_per_s"])

    def payload_fraction(self, takeoff_mass_kg: Values, trip_fuel_kg: Values) -> Values:
        """What is left of a take-off mass after the empty aircraft, the trip fuel and the reserves."""
        empty_kg, full_kg = self.landing_mass_kg(0.0), self.landing_mass_kg(1.0)
        return (takeoff_mass_kg - (1 + CONTINGENCY) * trip_fuel_kg - empty_kg) / (full_kg - empty_kg)


@dataclass(frozen=True)
class Fleet:
    types: dict[str, Aircraft]
    similar: dict[str, str]  # the nearest known type of some unknown ones

    def find(self, code: str) -> Aircraft:
        """The type with this ICAO designator, in any letter case. No other type ever stands in."""
        code = code.strip().upper()
        if code in self.types:
            return self.types[code]
        if not code:
            raise InvalidInputError(
                "The flight has no aircraft type. Give its ICAO designator, such as A320."
            )
        nearest = [self.similar[code]] if code in self.similar else []
        typed = code[:16].replace("O", "0")
        nearest += sorted(self.types, key=lambda known: -_likeness(typed, known))
        raise InvalidInputError(
            f"There is no performance model of the aircraft type '{code[:16]}'; only jets are modelled. The "
            f"nearest known types are {', '.join(list(dict.fromkeys(nearest))[:3])}: name one as a stand-in, "
            "or choose from GET /v1/aircraft."
        )


# Types that pycontrails neither models nor maps, whose names resemble no type of their size.
_SIMILAR = {"MD11": "A343", "DC10": "A306", "L101": "A306", "CRJ2": "E145", "CRJX": "CRJ9", "F100": "B712"}
_SIMILAR |= dict.fromkeys(("AT43", "AT45", "AT46", "DH8A", "DH8B", "DH8C", "SF34"), "E135")
_SIMILAR |= dict.fromkeys(("AT72", "AT73", "AT75", "AT76", "DH8D"), "E145")


def _likeness(typed: str, known: str) -> float:
    """A shared start counts most, because it names the maker and the family."""
    return (
        sum(known.startswith(typed[:size]) for size in (1, 2, 3, 4))
        + SequenceMatcher(None, typed, known).ratio()
    )


def load_fleet(cache_folder: Path) -> Fleet:
    """Read the tables from the folder, building them first (in some seconds) if they are not there."""
    with _BUILDING:
        return _load(cache_folder)


@cache
def _load(cache_folder: Path) -> Fleet:
    index = cache_folder / f"aircraft-{_fingerprint()}.json"
    if not (index.exists() and index.with_suffix(".npy").exists()):
        _build(index)
    document = orjson.loads(index.read_bytes())
    records = np.load(index.with_suffix(".npy"), mmap_mode="c", allow_pickle=False)
    types = {
        code: Aircraft(code, name, record)
        for (code, name), record in zip(document["names"].items(), records, strict=True)
    }
    return Fleet(types, _SIMILAR | document["similar"])


def _build(index: Path) -> None:
    from app.performance import poll_schumann

    names, records = poll_schumann.build_fleet()
    index.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=index.parent) as scratch:  # another process may be building too
        np.save(Path(scratch, "records.npy"), records)
        Path(scratch, "index").write_bytes(
            orjson.dumps({"names": names, "similar": poll_schumann.similar_types()})
        )
        Path(scratch, "records.npy").replace(index.with_suffix(".npy"))
        Path(scratch, "index").replace(index)


def _fingerprint() -> str:
    """Changes with pycontrails' version and with the code that lays out or fills the tables."""
    sources = (Path(__file__).with_name(name).read_bytes() for name in ("tables.py", "poll_schumann.py"))
    return f"{version('pycontrails')}-{hashlib.sha256(b''.join(sources)).hexdigest()[:12]}"
