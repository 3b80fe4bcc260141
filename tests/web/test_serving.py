"""The page's files and the calls that its map makes, without a browser."""

import re
from pathlib import Path

import pytest
from pydantic import ValidationError

import app.api
from app.settings import Settings

WEB = Path(app.api.__file__).parent / "web"


def test_every_file_is_served_under_a_policy_that_names_no_other_origin(server):
    for path in ["/", *(f"/static/{file.relative_to(WEB)}" for file in WEB.rglob("*.*"))]:
        reply = server.http.get(path)
        policy = reply.headers["content-security-policy"]
        assert reply.status_code == 200
        assert policy.startswith("default-src 'none'")
        assert {source for rule in policy.split("; ") for source in rule.split()[1:]} == {"'self'", "'none'"}


def test_an_unchanged_file_is_checked_but_not_sent_again(server):
    first = server.http.get("/static/main.js")
    assert first.headers["cache-control"] == "no-cache"
    assert "javascript" in first.headers["content-type"]
    assert (
        server.http.get("/static/main.js", headers={"If-None-Match": first.headers["etag"]}).status_code
        == 304
    )


@pytest.mark.parametrize("path", ["missing.js", "views", "%2e%2e/guard.py", "%00", "x" * 300])
def test_only_the_pages_own_files_are_served(server, path):
    server.refusal("GET", f"/static/{path}", status=404)


def test_no_script_writes_markup():
    markup = re.compile(r"innerHTML|outerHTML|insertAdjacentHTML|document\.write|DOMParser")
    assert [file.name for file in WEB.rglob("*.js") if markup.search(file.read_text())] == []


@pytest.mark.parametrize(
    "url", ["tiles.example/{z}/{x}/{y}", "https://a; script-src */{z}", "https://a.example/1.png"]
)
def test_a_tile_url_names_one_origin_and_is_a_template(url):
    with pytest.raises(ValidationError, match="tile_url"):
        Settings(tile_url=url)


def test_airports_near_a_place_come_largest_first_with_their_runways(server):
    found = server.call("GET", "/v1/airports", params={"latitude": 47.43, "longitude": 8.6})["items"]
    assert [airport["icao"] for airport in found[:2]] == ["LSZH", "LSMD"]
    runways = {runway["runway"]: runway for runway in found[0]["runways"]}
    assert runways.keys() == {"10", "28", "14", "32", "16", "34"}
    assert runways["14"]["bearing_deg"] == pytest.approx(137, abs=1)


def test_airports_are_found_across_the_antimeridian_and_not_at_sea(server):
    near = {"latitude": -17.8, "longitude": -179.9, "radius_nm": 200, "limit": 1}
    assert [airport["icao"] for airport in server.call("GET", "/v1/airports", params=near)["items"]] == [
        "NFFN"
    ]
    assert server.call("GET", "/v1/airports", params={"latitude": -50, "longitude": -120})["items"] == []
