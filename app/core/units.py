"""Conversion factors. Inside the service units are SI; only angles of position stay in degrees."""

M_PER_FT = 0.3048
M_PER_NM = 1852.0
MS_PER_KT = M_PER_NM / 3600
MS_PER_FPM = M_PER_FT / 60
ZERO_CELSIUS_K = 273.15
GRAVITY_MS2 = 9.80665
