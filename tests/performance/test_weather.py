import numpy as np
import pytest
from scipy.interpolate import RegularGridInterpolator

from app.core.errors import InvalidInputError
from app.performance.atmosphere import isa_temperature_k
from app.performance.weather import WeatherField
from tests.weather_files import NOON, make_field

HOUR = 3600


def test_sampling_equals_scipy_on_a_random_field():
    rng = np.random.default_rng(0)
    field = make_field()
    field.values[...] += rng.normal(0, 5, field.values.shape)
    axes = field.epoch_s, field.latitude_deg, field.longitude_deg, field.level_altitude_m
    time, latitude, longitude, altitude = (rng.uniform(axis[0], axis[-1], 500) for axis in axes)
    expected = RegularGridInterpolator(axes, field.values.astype(float))(
        (time, latitude, longitude, altitude)
    )
    found = field.sample(time, longitude, latitude, altitude)
    np.testing.assert_allclose(np.column_stack(found), expected, atol=1e-6)


def test_arguments_broadcast_and_may_be_scalars():
    field = make_field()
    assert field.sample(NOON, [[0], [10]], 45, [3000, 6000, 9000]).temperature_k.shape == (2, 3)
    assert field.sample(NOON, 0, 45, 5000).wind_east_ms == pytest.approx(10, abs=1e-4)


def test_rules_below_and_above_the_levels():
    field = make_field(levels_hpa=(300, 250, 200))
    lowest, highest = field.level_altitude_m[[0, -1]]
    altitude_m = np.array([0, lowest / 2, lowest, highest, highest + 900])
    air = field.sample(NOON, 0, 45, altitude_m)
    np.testing.assert_allclose(air.wind_north_ms, [0, 2.25, 4.5, 4.5, 4.5], atol=1e-5)
    np.testing.assert_allclose(air.temperature_k - isa_temperature_k(altitude_m), 5, atol=1e-4)
    below, above = field.assumptions([NOON, NOON + HOUR], altitude_m)
    assert "300 hPa, FL301" in below
    assert "200 hPa" in above


def test_a_file_that_holds_the_flight_assumes_nothing():
    assert make_field().assumptions([NOON, NOON + HOUR], [0, 11_000]) == []


def test_no_temperature_means_isa():
    field = make_field(has_temperature=False)
    assert field.sample(NOON, 0, 45, 8000).temperature_k == pytest.approx(236.15)
    assert "no temperature" in field.assumptions(NOON, 8000)[0]


@pytest.mark.parametrize(
    ("epoch_s", "longitude", "latitude", "cause"),
    [
        (NOON, 36, 45, "longitude 36.00"),
        (NOON, -170, 45, "longitude -170.00"),
        (NOON, 0, 34.9, "latitude 34.90"),
        (NOON - 60, 0, 45, "2018-06-01T11:59:00Z"),
        (NOON + 7 * HOUR, 0, 45, "to 2018-06-01T18:00:00Z"),
        (NOON, np.nan, 45, "longitude nan"),
    ],
)
def test_a_point_off_the_field_is_an_error(epoch_s, longitude, latitude, cause):
    with pytest.raises(InvalidInputError, match=cause):
        make_field().sample(epoch_s, longitude, latitude, 9000)


def test_a_lone_time_serves_six_hours_and_periods_are_never_blended():
    field = make_field(hours=(0, 100, 103))
    assert field.sample(NOON + 5 * HOUR, 0, 45, 9000).wind_north_ms == pytest.approx(4.5)
    assert "held for the whole flight" in field.assumptions([NOON - HOUR, NOON + 2 * HOUR], 9000)[0]
    for hours in (-7, 7, 99):
        with pytest.raises(InvalidInputError, match="does not cover the time"):
            field.sample(NOON + hours * HOUR, 0, 45, 9000)


def test_missing_values_are_an_error_only_where_they_are_read():
    field = make_field()
    field.values[:, :, :3] = np.nan
    assert np.isfinite(field.sample(NOON, -2, 45, 9000)).all()
    with pytest.raises(InvalidInputError, match="missing values"):
        field.sample(NOON, -2.5, 45, 9000)


def test_artefact_round_trip_and_validation():
    artefact = make_field(has_height=False).to_artefact()
    assert WeatherField.from_artefact(artefact).sample(NOON, 0, 45, 9000).height_m == 9000
    artefact.arrays["latitude_deg"] = np.arange(100.0)
    with pytest.raises(InvalidInputError, match="misshapen"):
        WeatherField.from_artefact(artefact)
