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
from app.performance.atmosphere import isa_temperature_k, pressure_pa, speed_of_sound_ms
from app.performance.tables import Tables

_LEGS = 40
_WIDEST_GAP = 0.5  # of a track's length, between its ends
_AIRLINER_SPEEDS_MS = (90 * MS_PER_KT, 400 * MS_PER_KT)
# The model's drag is that of a clean wing. Flaps are taken to run out as more lift is asked for, and to add
# this to the drag coefficient; a slow descent is a final approach, with landing flaps and the gear down.
_FLAP_LIFT, _FLAP_DRAG = (0.75, 1.2), (0.0, 0.02)
_LANDING_LIFT, _LANDING_DRAG = (1.0, 1.4), (0.0, 0.06)
_DESCENDING_MS = -2.0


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

        A track that ends short of its start gets a straight last leg, and one that ends past it loses the overlap.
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
            "These flights are not airliners' go-arounds: most do not come back to where they start, at 90 to "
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
        unit_n = 0.7 * pressure_pa(self.altitude_m) * mach**2 * aircraft["wing_area_m2"]
        lift, climb_ms = mass_kg * GRAVITY_MS2 / unit_n, self.rise_m / self.duration_s
        extra_drag = np.interp(lift, _FLAP_LIFT, _FLAP_DRAG)
        extra_drag += np.interp(lift, _LANDING_LIFT, _LANDING_DRAG) * (climb_ms < _DESCENDING_MS)
        acceleration_ms2 = (np.roll(speed_ms, -1, 1) - np.roll(speed_ms, 1, 1)) / (2 * self.duration_s)
        extra_n = extra_drag * unit_n + mass_kg * (GRAVITY_MS2 * climb_ms / speed_ms + acceleration_ms2)
        flow_kg_s = _flows_kg_s(aircraft.tables, mass_kg[:, 0].copy(), self.altitude_m, mach, extra_n)
        return (flow_kg_s * self.duration_s).sum(axis=1)


@kernel
def _flows_kg_s(tables: Tables, mass_kg: Floats, altitude_m: Floats, mach: Floats, extra_n: Floats) -> Floats:
    """The fuel flow that overcomes the clean drag and `extra_n`."""
    flows = np.empty_like(mach)
    for flight in range(mach.shape[0]):
        for leg in range(mach.shape[1]):
            at_m, speed = altitude_m[flight, leg], mach[flight, leg]
            drag_n = dynamics.forces_n(tables, mass_kg[flight], at_m, speed, 0.0)[0]
            flows[flight, leg] = dynamics.fuel_flow_kg_s(
                tables, drag_n + extra_n[flight, leg], at_m, speed, 0.0
            )
    return flows
