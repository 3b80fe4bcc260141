from concurrent.futures import ThreadPoolExecutor

import netCDF4
import numpy as np
import pytest

from app.core.errors import InvalidInputError, TooLargeError
from app.formats.weather.reader import read_weather
from app.performance.atmosphere import pressure_altitude_m
from tests.real_data import real_file
from tests.weather_files import LEVELS_HPA, NOON, grib_messages, truth, write_netcdf


def assert_holds_truth(field, longitude, latitude=45, variables=3, offset=0.0):
    expected = [values.ravel() + offset for values in truth([NOON], [latitude], [longitude], LEVELS_HPA)]
    found = field.sample(NOON, longitude, latitude, pressure_altitude_m(np.multiply(LEVELS_HPA, 100.0)))
    np.testing.assert_allclose(found[:variables], expected[:variables], atol=0.02)


@pytest.fixture
def read_grib(tmp_path):
    pytest.importorskip("eccodes")

    def read(content):
        (tmp_path / "file").write_bytes(content)
        return read_weather(tmp_path / "file")

    return read


@pytest.mark.parametrize(
    ("longitudes", "inside", "outside"),
    [
        (range(0, 360, 2), (-1, 179, -179), None),
        (range(-180, 181, 2), (0, 180), None),
        ([*range(0, 11), *range(350, 360)], (-9.5, -0.5, 10), 11),
        ([*range(170, 180), *range(-180, -169)], (179.5, -179.5), 0),
    ],
)
def test_longitude_conventions(tmp_path, longitudes, inside, outside):
    field = read_weather(write_netcdf(tmp_path / "file", longitudes))
    for longitude in inside:
        assert_holds_truth(field, longitude, variables=4)
    if outside is not None:
        with pytest.raises(InvalidInputError, match="does not cover"):
            field.sample(NOON, outside, 45, 9000)


def test_era5_and_era5t_are_merged_and_units_converted(tmp_path):
    def edit(dataset):
        dataset.createDimension("expver", 2)
        dataset.renameVariable("t", "old")
        merged = dataset.createVariable("t", "i2", ("expver", *dataset["u"].dimensions), fill_value=-32767)
        merged.setncatts({"units": "degC", "scale_factor": 0.005})
        merged[1, :1], merged[0, 1:] = dataset["old"][:1] - 273.15, dataset["old"][1:] - 273.15

    assert_holds_truth(read_weather(write_netcdf(tmp_path / "file", edit=edit)), 11)


def test_levels_masked_underground_take_the_air_above(tmp_path):
    def edit(dataset):
        for name in "uvtz":
            dataset[name][:, -1] = np.nan

    air = read_weather(write_netcdf(tmp_path / "file", edit=edit)).sample(NOON, 1, 45, 200)
    assert air.wind_north_ms == pytest.approx(4.5)
    assert air.temperature_k == pytest.approx(288.15 - 1.3 + 5, abs=0.01)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda dataset: dataset.renameVariable("v", "w"), "no eastward and northward wind"),
        (lambda dataset: dataset["level"].setncattr("units", "1"), "not on single or model levels"),
        (lambda dataset: dataset["u"].setncattr("units", "km/h"), "'u' is in 'km/h'"),
        (lambda dataset: dataset["t"].setncattr("add_offset", -273.15), "temperature runs from"),
        (lambda dataset: dataset["time"].setncattr("calendar", "360_day"), "calendar"),
    ],
)
def test_unusable_netcdf_is_refused_with_the_cause(tmp_path, edit, cause):
    with pytest.raises(InvalidInputError, match=cause):
        read_weather(write_netcdf(tmp_path / "file", edit=edit))


def test_a_small_file_that_declares_a_vast_grid_is_refused(tmp_path):
    with netCDF4.Dataset(tmp_path / "file", "w") as dataset:
        units = {"time": "hours since 2018-01-01", "level": "hPa", "lat": "degrees", "lon": "degrees"}
        for name, unit in units.items():
            dataset.createDimension(name, 3000)
            dataset.createVariable(name, "f4", (name,)).units = unit
        dataset.createVariable("u", "f4", tuple(units), chunksizes=(1, 1, 100, 100))
    with pytest.raises(TooLargeError, match="smaller area"):
        read_weather(tmp_path / "file")


@pytest.mark.parametrize("file_format", ["NETCDF4", "NETCDF3_64BIT_OFFSET"])
def test_truncated_netcdf_is_refused(tmp_path, file_format):
    path = write_netcdf(tmp_path / "file", file_format=file_format)
    assert_holds_truth(read_weather(path), 11)
    path.write_bytes(path.read_bytes()[:-3000])
    with pytest.raises(InvalidInputError, match="cut short"):
        read_weather(path)


def test_other_files_are_named_as_such(tmp_path):
    for content in (b"", b"time,u,v"):
        (tmp_path / "file").write_bytes(content)
        with pytest.raises(InvalidInputError, match="neither GRIB nor NetCDF"):
            read_weather(tmp_path / "file")


def test_threads_read_at_once(tmp_path):
    path = write_netcdf(tmp_path / "file")
    with ThreadPoolExecutor(3) as pool:
        for field in pool.map(read_weather, [path] * 3):
            assert_holds_truth(field, 11)


@pytest.mark.parametrize("edition", [1, 2])
def test_grib_editions(read_grib, edition):
    assert_holds_truth(read_grib(grib_messages(edition=edition)), -10)


def test_grib_members_are_averaged_and_an_older_run_is_dropped(read_grib):
    older = grib_messages(offset=30, dataTime=0, step=12)
    assert_holds_truth(
        read_grib(older + grib_messages(offset=1) + grib_messages(offset=3) + older), 20, offset=2
    )


def test_grib_temperature_on_fewer_levels_does_not_cost_the_winds(read_grib):
    assert_holds_truth(read_grib(grib_messages("uv") + grib_messages("t", (700, 300))), 20)


def test_truncated_grib_is_refused(read_grib):
    with pytest.raises(InvalidInputError, match="cut short"):
        read_grib(grib_messages()[:-500])


@pytest.mark.parametrize(
    "name", ["old_europe_201806", "new_gothenburg_20190410", "new_portugal_202210", "pycontrails_20190101"]
)
def test_real_era5_equals_xarray(name):
    xarray = pytest.importorskip("xarray")
    path = real_file(f"weather/era5_{name}.nc")
    spellings = {"valid_time": "time", "pressure_level": "level", "eastward_wind": "u", "northward_wind": "v"}
    with xarray.open_dataset(path) as dataset:
        dataset = dataset.rename(
            {a: b for a, b in (spellings | {"air_temperature": "t"}).items() if a in dataset}
        )
        node = dataset.isel(time=5, latitude=3, longitude=2).sel(level=250).load()
    epoch_s = node.time.values.astype("datetime64[s]").astype(float)
    air = read_weather(path).sample(epoch_s, node.longitude, node.latitude, pressure_altitude_m(25_000))
    np.testing.assert_allclose(air[:3], [node.u, node.v, node.t], atol=1e-3)


@pytest.mark.parametrize(
    ("name", "time", "expected"),
    [
        ("gfs_global_2p5_20110110_f120.grib2", "2011-01-15T12:00", (37.9, 24.3, 228.4, 9251.69)),
        ("ifs_europe_uv_20111216.grib", "2011-12-16T00:00", (52.72, -6.03, 228.58, 9163.95)),
        ("ifs_global_5deg_20180801.grib", "2018-08-01T12:00", (18.46, 12.92, 238.65, 9163.95)),
    ],
)
def test_real_grib_at_45n_15w_and_300_hpa(read_grib, name, time, expected):
    """The expected values are those of ecCodes' own search for the nearest point."""
    field = read_grib(real_file(f"weather/{name}").read_bytes())
    air = field.sample(np.datetime64(time, "s").astype(float), -15, 45, pressure_altitude_m(30_000))
    np.testing.assert_allclose(air, expected, atol=0.01)
