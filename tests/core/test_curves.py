import numpy as np
import pytest
from pyproj import Geod
from scipy.interpolate import CubicSpline, PchipInterpolator

from app.core import curves
from app.core.errors import InvalidInputError
from app.core.flights import Flights, offsets_of
from app.core.geodesy import Plane

ZURICH = Plane(8.55, 47.46)
GEOD = Geod(ellps="WGS84")


def flights_of(*tracks, plane=ZURICH, timed=True):
    """Each track is (time_s, x_m, y_m, altitude_m)."""
    time_s, x_m, y_m, altitude_m = (
        np.concatenate(column).astype(float) for column in zip(*tracks, strict=True)
    )
    offsets = offsets_of(np.array([len(track[0]) for track in tracks]))
    extra = {"time_s": time_s, "altitude_m": altitude_m} if timed else {}
    return Flights(np.arange(len(tracks)), offsets, *plane.unproject(x_m, y_m), **extra)


def circle(time_s, radius_m=3000.0, speed_ms=90.0):
    angle = time_s * speed_ms / radius_m
    return time_s, radius_m * np.sin(angle), radius_m * np.cos(angle), 1000 + 5 * time_s


def test_it_is_scipys_spline_and_pchip_for_every_flight_of_a_batch():
    rng = np.random.default_rng(0)
    tracks = [
        (np.r_[0, np.cumsum(rng.uniform(10, 25, n - 1))], *np.cumsum(rng.normal(0, 900, (3, n)), axis=1))
        for n in (2, 3, 4, 5, 30)
    ]
    read = curves.every(flights_of(*tracks), 1.0, kinematics=True)
    for i, (time_s, x_m, y_m, altitude_m) in enumerate(tracks):
        one = read.take(slice(i, i + 1))
        assert one.time_s.tolist() == list(range(int(time_s[-1]) + 1))
        expected = CubicSpline(time_s, [x_m, y_m], axis=1)(one.time_s)
        np.testing.assert_allclose(ZURICH.project(one.longitude_deg, one.latitude_deg), expected, atol=0.05)
        vertical = PchipInterpolator(time_s, altitude_m)
        np.testing.assert_allclose(one.altitude_m, vertical(one.time_s), atol=1e-6)
        np.testing.assert_allclose(one.channels["vertical_rate_ms"], vertical(one.time_s, 1), atol=1e-6)


@pytest.mark.parametrize("plane", [ZURICH, Plane(180, -17), Plane(0, 89.99), Plane(50, -90)])
def test_speed_and_track_are_those_of_the_positions_anywhere(plane):
    read = curves.every(flights_of(circle(np.arange(0, 300, 10.0)), plane=plane), 0.05, kinematics=True)
    lon, lat = read.longitude_deg, read.latitude_deg
    bearing, _, length_m = GEOD.inv(lon[:-1], lat[:-1], lon[1:], lat[1:])
    assert abs(lon).max() <= 180
    np.testing.assert_allclose(np.hypot(*plane.project(lon, lat)), 3000, atol=2)
    np.testing.assert_allclose(read.channels["ground_speed_ms"][:-1], length_m / 0.05, atol=0.01)
    assert abs((read.channels["track_deg"][:-1] - bearing + 180) % 360 - 180).max() < 0.1


@pytest.mark.parametrize("after", [1, 60])
def test_noise_beside_a_gap_does_not_swing_the_curve(after):
    time_s = np.r_[np.arange(60.0), 900 + np.arange(after)]
    noise_m = 30 * (-1.0) ** np.arange(len(time_s))
    read = curves.every(flights_of((time_s, 200 * time_s, noise_m, 3000 + noise_m)), 1.0)
    assert abs(CubicSpline(time_s, noise_m)(read.time_s)).max() > 8000
    assert abs(ZURICH.project(read.longitude_deg, read.latitude_deg)[1]).max() < 1100
    assert abs(read.altitude_m - 3000).max() <= 30


def test_acceleration_is_continuous_at_the_edges_of_a_gap():
    time_s = np.r_[np.arange(20.0), 100 + np.arange(20.0)]
    read = curves.every(flights_of(circle(time_s)), 0.01, kinematics=True)
    turn_rate = np.diff(np.unwrap(read.channels["track_deg"], period=360)) / 0.01
    assert abs(np.diff(turn_rate)).max() < 0.1


@pytest.mark.parametrize("timed", [True, False])
def test_points_equally_spaced_in_distance(timed):
    share = np.linspace(0, 1, 25)
    _, x_m, y_m, altitude_m = circle(100 * (share + share**2))
    dense = curves.spaced(
        flights_of((200 * share, x_m, y_m, altitude_m), timed=timed), 11, "distance", ZURICH
    )
    np.testing.assert_allclose([dense.x_m[0], dense.y_m[0]], circle(np.linspace(0, 200, 11))[1:3], atol=5)
    assert (dense.time_s is not None) == timed


def test_degenerate_flights_stay_finite():
    tracks = (
        ([0], [5], [5], [9]),
        ([0, 1, 2], [7] * 3, [7] * 3, [9] * 3),
        ([0, 1, 2, 3], [0, 0, 90, 90], [0] * 4, [9] * 4),
    )
    for timed in (True, False):
        dense = curves.spaced(flights_of(*tracks, timed=timed), 4, "distance", ZURICH)
        np.testing.assert_allclose(dense.x_m[:, [0, -1]], [[5, 5], [7, 7], [0, 90]], atol=1e-3)
        assert np.isfinite(dense.x_m).all()
    assert curves.every(flights_of(*tracks), 60, kinematics=True).time_s.tolist() == [0, 0, 2, 0, 3]


def test_flights_without_times_cannot_be_read_by_time():
    with pytest.raises(InvalidInputError, match="no times"):
        curves.spaced(flights_of(circle(np.arange(5.0)), timed=False), 4, "time", ZURICH)


def test_a_turn_is_not_carried_into_the_long_legs_of_a_simplified_track():
    time_s = np.array([0, 3000, 3200, 3400, 3500, 7000])
    x_m, y_m = 200 * np.minimum(time_s, 3200), 200 * np.maximum(time_s - 3400, 0)
    x_m[3:], y_m[3:] = x_m[3:] + 28_000, y_m[3:] + 28_000
    read = curves.every(flights_of((time_s, x_m, y_m, 0 * time_s)), 10.0)
    on_chords = np.interp(read.time_s, time_s, x_m + 1j * y_m)
    found_x_m, found_y_m = ZURICH.project(read.longitude_deg, read.latitude_deg)
    assert abs(CubicSpline(time_s, x_m + 1j * y_m)(read.time_s) - on_chords).max() > 100_000
    assert abs(found_x_m + 1j * found_y_m - on_chords).max() < 7000


def test_an_evenly_sparse_flight_keeps_its_plain_spline():
    track = circle(np.arange(0, 6000, 400.0), radius_m=200_000, speed_ms=230)
    read = curves.every(flights_of(track), 20.0)
    np.testing.assert_allclose(
        np.hypot(*ZURICH.project(read.longitude_deg, read.latitude_deg)), 200_000, atol=300
    )
