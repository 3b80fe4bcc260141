import numpy as np
import pytest

from app.core.units import M_PER_FT, MS_PER_KT
from app.performance import atmosphere


@pytest.mark.parametrize(
    ("altitude_m", "pressure_pa", "temperature_k"),
    [(0, 101_325, 288.15), (5_000, 54_019.9, 255.65), (11_000, 22_632.0, 216.65), (15_000, 12_044.6, 216.65)],
)
def test_it_is_the_standard_atmosphere(altitude_m, pressure_pa, temperature_k):
    assert atmosphere.pressure_pa(altitude_m) == pytest.approx(pressure_pa, rel=1e-5)
    assert atmosphere.isa_temperature_k(altitude_m) == pytest.approx(temperature_k)
    assert atmosphere.pressure_altitude_m(pressure_pa) == pytest.approx(altitude_m, abs=0.1)


def test_300_knots_meets_mach_078_at_the_known_crossover():
    assert atmosphere.mach_from_cas(300 * MS_PER_KT, 29_314 * M_PER_FT) == pytest.approx(0.78, abs=1e-4)


def test_airspeeds_convert_there_and_back():
    cas_ms, altitude_m = np.meshgrid([70.0, 130.0], [0.0, 4_000.0, 12_000.0])
    tas_ms = atmosphere.tas_from_cas(cas_ms, altitude_m)
    np.testing.assert_allclose(tas_ms[0], cas_ms[0])
    np.testing.assert_allclose(atmosphere.cas_from_tas(tas_ms, altitude_m), cas_ms)
