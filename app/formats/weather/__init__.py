"""GRIB and NetCDF files of winds and temperatures on pressure levels."""
