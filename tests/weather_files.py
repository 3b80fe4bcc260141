"""Weather files and fields that the tests make for themselves, from one linear atmosphere."""

import numpy as np

from app.performance.atmosphere import isa_temperature_k, pressure_altitude_m
from app.performance.weather import WeatherField

NOON = 1_527_854_400.0  # 2018-06-01T12:00:00Z
LEVELS_HPA = (1000, 700, 500, 300, 250, 200)


def truth(epoch_s, latitude, longitude, level_hpa):
    """Wind east, wind north, temperature and height on the grid of these axes."""
    hours, latitude, longitude, altitude_m = np.meshgrid(
        (np.asarray(epoch_s) - NOON) / 3600,
        latitude,
        longitude,
        pressure_altitude_m(np.asarray(level_hpa) * 100.0),
        indexing="ij",
    )
    east = altitude_m / 500 + 10 * np.sin(np.radians(longitude))
    return east, latitude / 10 + hours / 20, isa_temperature_k(altitude_m) + 5, altitude_m + 100


def make_field(hours=(0, 3, 6), levels_hpa=LEVELS_HPA, **flags):
    """A field over Europe."""
    epoch_s, latitude, longitude = NOON + np.multiply(hours, 3600.0), np.arange(35.0, 56), np.arange(-5.0, 36)
    values = np.stack(truth(epoch_s, latitude, longitude, levels_hpa), axis=-1).astype(np.float32)
    return WeatherField(epoch_s, latitude, longitude, np.multiply(levels_hpa, 100.0), values, **flags)


def write_netcdf(path, longitude=range(-5, 36, 2), hours=(0, 3, 6), edit=None, file_format="NETCDF4"):
    """ERA5's old layout, north first. `edit` may change the dataset before it is closed."""
    import netCDF4

    axes = {
        "time": (np.add(hours, 12), "hours since 2018-06-01"),
        "level": (LEVELS_HPA[::-1], "millibars"),
        "latitude": (range(55, 34, -2), "degrees_north"),
        "longitude": (longitude, "degrees_east"),
    }
    fields = truth(NOON + np.multiply(hours, 3600), axes["latitude"][0], longitude, axes["level"][0])
    with netCDF4.Dataset(path, "w", format=file_format) as dataset:
        for name, (values, units) in axes.items():
            dataset.createDimension(name, len(values))
            axis = dataset.createVariable(name, "f8", (name,))
            axis[:], axis.units = list(values), units
        for name, units, values in zip("uvtz", ("m s**-1", "m s**-1", "K", "m"), fields, strict=True):
            variable = dataset.createVariable(name, "f4", tuple(axes), fill_value=np.nan)
            variable[:], variable.units = values.transpose(0, 3, 1, 2), units
        if edit:
            edit(dataset)
    return path


def grib_messages(names="uvt", levels_hpa=LEVELS_HPA, edition=2, offset=0.0, **keys):
    """A global 10-degree grid at noon, with `offset` added to every value."""
    import eccodes

    latitude, longitude = np.arange(90, -91, -10), np.arange(0, 360, 10)
    fields = dict(zip(("u", "v", "t", "gh"), truth([NOON], latitude, longitude, levels_hpa), strict=True))
    grid = {
        "Ni": 36,
        "Nj": 19,
        "latitudeOfFirstGridPointInDegrees": 90,
        "latitudeOfLastGridPointInDegrees": -90,
        "longitudeOfFirstGridPointInDegrees": 0,
        "longitudeOfLastGridPointInDegrees": 350,
        "iDirectionIncrementInDegrees": 10,
        "jDirectionIncrementInDegrees": 10,
        "dataDate": 20180601,
        "dataTime": 1200,
        "bitsPerValue": 24,
    }
    messages = []
    for name in names:
        for index, level in enumerate(levels_hpa):
            message = eccodes.codes_grib_new_from_samples(f"regular_ll_pl_grib{edition}")
            for key, value in (grid | {"shortName": name, "level": level} | keys).items():
                eccodes.codes_set(message, key, value)
            eccodes.codes_set_values(message, fields[name][0, :, :, index].ravel() + offset)
            messages.append(eccodes.codes_get_message(message))
            eccodes.codes_release(message)
    return b"".join(messages)
