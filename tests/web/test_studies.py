"""Encounter studies and estimates: the page shows the figures that its commands give."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.real_data import real_file

FLIGHT = {
    "aircraft": "A320",
    "departure_time": "2026-06-01T06:00:00Z",
    "cost_index_kg_min": 20,
    "payload_fraction": 0.6,
}


def numbers_in(locator):
    text = " ".join(locator.all_inner_texts()).replace("\N{MINUS SIGN}", "-").replace(",", "")
    return [float(number) for number in re.findall(r"[-+]?\d+(?:\.\d+)?", text.replace("90% interval", ""))]


def test_an_encounter_study_shows_its_probability_offsets_and_pairs(visit, server, tmp_path):
    user = visit(server, "#encounters").at_rest("How often do two flows come too close?")
    user.submit("Encounter study", seed=3, relative_error=0.3)
    user.at_rest("demo against demo-departures")
    result = json.loads(user.run_command("Encounter study", tmp_path))["result"]
    assert numbers_in(user.view.locator(".figure > strong").first) == [
        pytest.approx(100 * result["probability"]["value"], rel=0.05)
    ]
    worst = max(result["by_offset"], key=lambda bin: bin["probability"]["value"])
    curve = user.pixels("real")
    axis = curve[:, 0].min(), curve[:, 0].max()
    peak_s = -120 + 240 * (curve[curve[:, 1].argmin(), 0] - axis[0]) / (axis[1] - axis[0])
    assert peak_s == pytest.approx(worst["from_s"], abs=5)

    second, before = result["closest"][1], user.pixels("synthetic", canvas=2)
    user.view.get_by_role("radio").first.press("ArrowDown")
    expect(
        user.view.get_by_role("radio", name=f"{second['a_id']} and {second['b_id']}", exact=True)
    ).to_be_checked()
    assert (
        user.at_rest("demo against demo-departures").pixels("synthetic", canvas=2).tolist() != before.tolist()
    )
    assert len(user.pixels("poor", canvas=1)) > 20  # where encounters happen
    user.page.reload()  # a study has an address
    user.at_rest("demo against demo-departures")
    pairs = json.loads(user.download("Download the closest pairs").path().read_bytes())
    assert len(pairs["features"]) == 2 * len(result["closest"])


def test_a_city_pair_is_flown_and_estimated(visit, server, tmp_path):
    user = visit(server, "#estimates").at_rest("LFPG to LTBA")
    user.submit("Or a city pair", origin="NZAA", destination="NSFA", cost_index_kg_min=40, payload=50)
    user.at_rest("NZAA to NSFA")
    estimate = json.loads(user.run_command("Estimate", tmp_path))
    for label, name, scale in [("Cost index", "cost_index_kg_min", 1), ("Payload", "payload_fraction", 100)]:
        figure = user.view.locator(".figure", has_text=label)
        interval = [scale * estimate[name][bound] for bound in ("low", "high")]
        assert numbers_in(figure.get_by_text("90% interval")) == pytest.approx(interval, abs=0.51)
    cells = user.view.get_by_role("row", name="Fuel, kg").last.get_by_role("cell")
    expected = [
        estimate["kpi_intervals"],
        estimate["baseline"]["kpi_intervals"],
        *estimate["deltas"].values(),
    ]
    assert [numbers_in(cells.nth(i))[0] for i in range(1, 5)] == pytest.approx(
        [kpis["fuel_kg"]["value"] for kpis in expected], abs=0.51
    )
    for phase in ("Climb", "Cruise", "Descent"):
        expect(user.view.get_by_role("row", name=phase)).to_be_visible()
    assert user.pixels("real", canvas=1)[:, 1].std() > 0.15  # it crosses the antimeridian, and fills the map

    detail = server.refusal(
        "POST", "/v1/trajectories", json=FLIGHT | {"origin": "QQQQ", "destination": "NSFA"}
    )
    expect(user.submit("Or a city pair", origin="QQQQ").get_by_role("alert")).to_have_text(detail)


def test_each_flight_of_a_dropped_file_can_be_estimated(visit, server):
    plans = [
        server.call("POST", "/v1/trajectories", json=FLIGHT | {"origin": "LFBO", "destination": to})[
            "flight_plan"
        ]
        | {"flight_id": name}
        for name, to in [("first", "LFPO"), ("<script>", "EGLL")]
    ]
    user = visit(server, "#estimates").at_rest("LFPG to LTBA")
    user.drop("plans.json", json.dumps(plans).encode())
    user.at_rest("LFBO to LFPO")
    user.form("Estimate").get_by_label("Flight").select_option("<script>")
    expect(user.at_rest("LFBO to EGLL").view.locator(".heading p")).to_contain_text("<script>")
    user.submit("Estimate", cost_index_kg_min=80, payload=25)
    expect(user.view.get_by_role("heading", name="cost index 80 and 25% payload")).to_be_visible()


def test_a_real_plan_is_shown_beside_what_it_states(visit, server):
    user = visit(server, "#estimates").at_rest("LFPG to LTBA")
    user.drop("plan.json", real_file("plans/simbrief/A20N_UUEE_ULLI.json").read_bytes())
    expect(user.at_rest("UUEE to ULLI").view.get_by_text("The file says 61.9")).to_be_visible()
