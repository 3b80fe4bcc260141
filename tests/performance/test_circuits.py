import numpy as np
import pytest

from app.core.errors import InvalidInputError
from app.core.flights import Flights
from app.core.geodesy import Plane
from app.performance.circuits import Circuits
from app.performance.prediction import predict
from app.performance.profiles import Profile
from tests.flying import fleet

RADIUS_M = 12_000.0


def circling(turns, speed_ms=115.0):
    angles = np.linspace(0, 2 * np.pi * turns, 200)
    places = Plane(179.95, 47).unproject(RADIUS_M * np.cos(angles), RADIUS_M * np.sin(angles))
    return Flights(
        np.arange(1), np.array([0, 200]), *places, angles * RADIUS_M / speed_ms, np.full(200, 1500.0)
    )


@pytest.mark.parametrize("turns", [0.9, 1.0, 1.08])
def test_a_track_is_closed_to_one_circuit_wherever_it_was_cut(turns):
    circuits = Circuits.of(circling(turns))
    assert circuits.length_m.sum() == pytest.approx(2 * np.pi * RADIUS_M, rel=0.005)
    assert circuits.duration_s.sum() == pytest.approx(2 * np.pi * RADIUS_M / 115, rel=0.005)


def test_a_circuit_burns_what_a_prediction_does_with_flaps_or_without():
    a320, mass_kg = fleet().find("A320"), np.array([55_000.0])
    for speed_ms in (85, 115):
        flight = circling(1, speed_ms)
        predicted_kg = predict(a320, Profile.of(flight), takeoff_mass_kg=mass_kg).fuel_kg
        assert Circuits.of(flight).fuel_kg(a320, mass_kg) == pytest.approx(predicted_kg, rel=0.015)


@pytest.mark.parametrize("flight", [circling(0.4), circling(1, speed_ms=20)])
def test_what_is_no_go_around_is_refused(flight):
    with pytest.raises(InvalidInputError, match="not airliners' go-arounds"):
        Circuits.of(flight)
