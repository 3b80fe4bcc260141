import pytest
from pyproj import Geod

from app.core.airports import airport, runway_name, runways
from app.core.errors import InvalidInputError


def test_an_airport_is_found_by_either_code():
    assert airport("zrh") == airport(" LSZH")
    assert airport("LSZH").elevation_m == pytest.approx(432, abs=1)
    assert airport("LTFM").latitude_deg == pytest.approx(41.27, abs=0.02)


@pytest.mark.parametrize("code", ["QQQQ", "", ".*", "icao", "Zurich"])
def test_an_unknown_code_is_refused(code):
    with pytest.raises(InvalidInputError, match="No airport"):
        airport(code)


def test_a_runway_starts_at_its_displaced_threshold():
    found = {runway.name: runway for runway in runways(airport("LSZH"))}
    assert sorted(found) == ["10", "14", "16", "28", "32", "34"]
    assert found["14"].bearing_deg == pytest.approx(137, abs=0.5)
    threshold = found["34"].longitude_deg, found["34"].latitude_deg
    assert Geod(ellps="WGS84").inv(8.55673, 47.4454, *threshold)[2] == pytest.approx(470, abs=5)
    assert found["34"].length_m == pytest.approx(3700 - 470, abs=20)


def test_designators_have_one_spelling():
    assert [runway_name(text) for text in ("8r", "08R", "3", "26l ")] == ["08R", "08R", "03", "26L"]


@pytest.mark.parametrize(("code", "place"), [("EBBR", (4.484, 50.901)), ("ELLX", (6.204, 49.623))])
def test_a_position_listed_in_minutes_and_seconds_is_mended(code, place):
    found = airport(code)
    assert (found.longitude_deg, found.latitude_deg) == pytest.approx(place, abs=0.01)
    assert runways(found)


def test_the_runways_of_a_former_airport_with_the_same_code_are_left_out():
    assert all(runway.latitude_deg > 25.05 for runway in runways(airport("ZPPP")))
