import numpy as np
import pytest
from pyproj import Geod

from app.core.geodesy import Plane, distance_and_bearing

WGS84 = Geod(ellps="WGS84")
PLACES = [(8.55, 47.46), (179.99, -16.8), (-180.0, 0.0), (15.5, 78.2), (0.0, -89.9)]


def ring(longitude, latitude, radius_m):
    bearings = np.arange(0.0, 360, 7)
    same = np.ones_like(bearings)
    return *WGS84.fwd(longitude * same, latitude * same, bearings, radius_m * same)[:2], np.radians(bearings)


@pytest.mark.parametrize("place", PLACES)
def test_plane_keeps_distance_and_bearing_from_its_centre(place):
    longitude, latitude, bearing = ring(*place, 50_000)
    x_m, y_m = Plane(*place).project(longitude, latitude)
    np.testing.assert_allclose(x_m, 50_000 * np.sin(bearing), atol=3)
    np.testing.assert_allclose(y_m, 50_000 * np.cos(bearing), atol=3)


@pytest.mark.parametrize("place", PLACES)
def test_plane_round_trips(place):
    longitude, latitude, _ = ring(*place, 5_000_000)
    plane = Plane(*place)
    back = plane.unproject(*plane.project(longitude, latitude))
    assert WGS84.inv(longitude, latitude, *back)[2].max() < 1e-6
    assert np.abs(back[0]).max() <= 180


def test_plane_centres_across_the_antimeridian():
    plane = Plane.around(np.array([179.0, -179.0]), np.array([0.0, 0.0]))
    assert abs(plane.longitude_deg) == pytest.approx(180)


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(("metres", "tolerance"), [(10, 1e-6), (1e6, 3e-4), (9e6, 4e-3)])
def test_distance_matches_the_ellipsoid(place, metres, tolerance):
    longitude, latitude, bearing = ring(*place, metres)
    distance_m, found = distance_and_bearing(*place, longitude, latitude)
    np.testing.assert_allclose(distance_m, metres, rtol=tolerance)
    np.testing.assert_allclose(np.sin(found - bearing), 0, atol=1e-2)
