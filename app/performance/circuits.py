"""What a go-around adds to a flight: one closed circuit, flown low and partly with flaps."""

from dataclasses import dataclass

import numpy as np

from app.core.curves import durations_s, spaced
from app.core.errors import InvalidInputError
from app.core.flights import Flights
from app.core.geodesy import Plane
from app.core.jit import kernel
from app.core.types import Floats
from app.core.units import GRAVITY_MS2, MS_PER_KT
from app.performance import dynamics
from app.performance.aircraft import Aircraft
from app.performance.atmosphere import isa_temperature_k, speed_of_sound_ms
from app.performance.tables import Tables

_LEGS = 40
_WIDEST_GAP = 0.5  # of a track's length, between its ends
_WIDEST_GAP_IN_HEIGHT_M = 1_500.0
_AIRLINER_SPEEDS_MS = (90 * MS_PER_KT, 400 * MS_PER_KT)


@dataclass(frozen=True)
class Circuits:
    """Tracks closed onto their own starts. Each array is (flight, leg)."""

    duration_s: Floats
    length_m: Floats
    altitude_m: Floats
    rise_m: Floats

    @classmethod
    def of(cls, flights: Flights) -> "Circuits":
        """From leaving a place on the approach to passing it again. Tracks that never come back are left out.

        A track that ends short of its start gets a straight last leg; one that ends past it is trimmed.
        """
        if not flights.is_4d:
            raise InvalidInputError(
                "The flights have no times or no altitudes. Use a flow with 4 dimensions."
            )
        flights = flights.take(flights.point_counts > 2)
        if len(flights):
            circuits = cls._closed(flights)
            if len(circuits.duration_s) > len(flights) / 2:
                return circuits
        raise InvalidInputError(
            "These are not airliners' go-arounds: most do not come back to where they start, at 90 to "
            "400 kt. Use the flights of an extraction of kind go_around, or a flow fitted on them."
        )

    @classmethod
    def _closed(cls, flights: Flights) -> "Circuits":
        plane = Plane.around(flights.longitude_deg, flights.latitude_deg)
        tracks = spaced(flights, _LEGS + 1, "time", plane)
        assert tracks.altitude_m is not None
        place, step_s = tracks.x_m + 1j * tracks.y_m, durations_s(flights)[:, None] / _LEGS
        legs, gap = np.diff(place), place[:, :1] - place[:, -1:]
        length_m = np.abs(legs).clip(min=1)
        speed_ms = length_m.mean(axis=1) / step_s[:, 0]
        returns = np.abs(gap[:, 0]) < _WIDEST_GAP * length_m.sum(axis=1)
        returns &= np.abs(tracks.altitude_m[:, -1] - tracks.altitude_m[:, 0]) < _WIDEST_GAP_IN_HEIGHT_M
        returns &= (_AIRLINER_SPEEDS_MS[0] < speed_ms) & (speed_ms < _AIRLINER_SPEEDS_MS[1])

        first, last = legs[:, :1], legs[:, -1:]
        overlaps = ((gap * last.conj()).real < 0) & ((gap * first.conj()).real < 0)
        kept = ((length_m.cumsum(axis=1) - np.abs(gap) * overlaps) / length_m).clip(1e-6, 1)
        rise_m, closing_m = np.diff(tracks.altitude_m) * kept, np.abs(gap) * ~overlaps + 1e-3
        closing_ms = (length_m[:, :1] + length_m[:, -1:]) / (2 * step_s)
        columns = (
            (step_s * kept, closing_m / closing_ms.clip(min=_AIRLINER_SPEEDS_MS[0])),
            (length_m * kept, closing_m),
            (
                tracks.altitude_m[:, 1:] - rise_m / 2,
                tracks.altitude_m[:, [0, -1]].mean(axis=1, keepdims=True),
            ),
            (rise_m, -rise_m.sum(axis=1, keepdims=True)),
        )
        return cls(*(np.hstack(column)[returns] for column in columns))

    def fuel_kg(self, aircraft: Aircraft, mass_kg: Floats) -> Floats:
        """In ISA and calm air, each flight at its own mass."""
        speed_ms, mass_kg = (self.length_m / self.duration_s).clip(*_AIRLINER_SPEEDS_MS), mass_kg[:, None]
        mach = speed_ms / speed_of_sound_ms(isa_temperature_k(self.altitude_m))
        climb_ms = self.rise_m / self.duration_s
        acceleration_ms2 = (np.roll(speed_ms, -1, 1) - np.roll(speed_ms, 1, 1)) / (2 * self.duration_s)
        surplus_n = mass_kg * (GRAVITY_MS2 * climb_ms / speed_ms + acceleration_ms2)
        flow_kg_s = _flows_kg_s(aircraft.tables, mass_kg[:, 0].copy(), self.altitude_m, mach, surplus_n)
        return (flow_kg_s * self.duration_s).sum(axis=1)


@kernel
def _flows_kg_s(
    tables: Tables, mass_kg: Floats, altitude_m: Floats, mach: Floats, surplus_n: Floats
) -> Floats:
    """The fuel flow that overcomes the drag, with flaps where they are needed, and leaves `surplus_n`."""
    flows = np.empty_like(mach)
    for flight in range(mach.shape[0]):
        for leg in range(mach.shape[1]):
            at_m, speed = altitude_m[flight, leg], mach[flight, leg]
            drag_n = dynamics.forces_n(tables, mass_kg[flight], at_m, speed, 0.0)[0]
            drag_n += dynamics.approach_drag_n(tables, mass_kg[flight], at_m, speed)
            flows[flight, leg] = dynamics.fuel_flow_kg_s(
                tables, drag_n + surplus_n[flight, leg], at_m, speed, 0.0
            )
    return flows
