"""The accuracy of the engine and of the default estimator: `python -m benchmarks.estimates [FLIGHTS]`."""

import sys
from typing import get_args

import numpy as np

from app.core.types import Interval
from app.estimation.simulation import Spacing, WindError
from app.formats.reading import read_flights
from app.performance.optimiser import optimise
from app.performance.prediction import predict
from app.performance.profiles import Profile
from benchmarks.peers.psflight import ps_fuel_kg
from tests.flying import estimate, fleet, great_circle, recorder_flight, trial
from tests.real_data import DATA

TRACKS = {"fr24_THY9BP.json": "B738", "RYR880W_EDDB_LEMD.parquet": "B738", "ELY1747.json.gz": "B744"}


def table(*headings: str) -> None:
    print(f"\n| {' | '.join(headings)} |\n" + "|---" * len(headings) + "|")


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def against_psflight() -> None:
    table("route", "types", "mean difference from PSFlight", "greatest")
    for ends in (("LFPG", "LTBA"), ("LFBO", "LFPO")):
        differences = []
        for aircraft in fleet().types.values():
            optimal = optimise(aircraft, great_circle(*ends), aircraft.typical_cost_index_kg_min, 0.5)
            mass_kg = optimal.takeoff_mass_kg[0]
            ours_kg = predict(aircraft, Profile.of(optimal.flights), takeoff_mass_kg=mass_kg).fuel_kg[0]
            differences.append(abs(ours_kg / ps_fuel_kg(optimal.flights, 0, mass_kg) - 1))
        row("-".join(ends), len(differences), f"{np.mean(differences):.2%}", f"{max(differences):.2%}")


def simulated(count: int) -> None:
    def show(name: str, *arguments: object, **options: object) -> None:
        found = trial(*arguments, **options)
        errors = f"{found['cost_index'][0]:.2f}", f"{found['payload'][0]:.4f}", f"{found['fuel'][0]:.2%}"
        row(name, f"`{arguments[1]}`", *errors, " / ".join(f"{held:.0%}" for _, held in found.values()))

    table("flights", "`assume`", "cost index MAE", "payload MAE", "fuel MAPE", "intervals hold")
    show("as `/v1/trajectories` returns them", "exact", "econ", count // 2, seed=101)
    show("noisy waypoints", "noisy", "econ", count, seed=102)
    show("noisy, derated, off ECON, capped", "operational", "operational", count, seed=103)
    show("noisy, from other physics", "other physics", "operational", count // 2, seed=104)
    show("noisy, B77W KJFK-OMDB", "noisy", "econ", count // 5, seed=105, code="B77W", ends=("KJFK", "OMDB"))
    for spacing in get_args(Spacing):
        show(f"noisy, spaced by {spacing}", "noisy", "econ", count // 5, seed=106, spacing=spacing)
    for wind_error in get_args(WindError):
        show(f"noisy, {wind_error} wind error", "noisy", "econ", count // 5, seed=107, wind_error=wind_error)


def real() -> None:
    cases = {}
    for path in sorted((DATA / "plans" / "simbrief").iterdir()):
        flight = read_flights(path).flights
        if (code := flight.labels["aircraft"][0]) in fleet().types:
            cases[path.stem] = (
                code,
                flight,
                flight.stated["takeoff_mass_kg"][0],
                flight.stated["trip_fuel_kg"][0],
            )
    cases["flight recorder"] = "A320", *recorder_flight(DATA / "tracks" / "A320_fdr_traffic.json.gz")

    table(
        "plan", "take-off mass", "a typical load's", "fuel", "fuel at the true mass", "mass inside interval"
    )
    errors = []
    for name, (code, flight, mass_kg, fuel_kg) in cases.items():
        aircraft = fleet().find(code)
        found, known = (
            estimate(aircraft, flight),
            predict(aircraft, Profile.of(flight), takeoff_mass_kg=mass_kg),
        )
        masses_kg = found.takeoff_mass_kg.value, found.baseline.takeoff_mass_kg
        shares = np.r_[
            np.divide(masses_kg, mass_kg), np.divide([found.kpis.fuel_kg, *known.fuel_kg], fuel_kg)
        ]
        inside = found.takeoff_mass_kg.low <= mass_kg <= found.takeoff_mass_kg.high
        errors.append([*abs(shares - 1), inside])
        row(name, *(f"{share - 1:+.1%}" for share in shares), "yes" if inside else "no")
    row("SimBrief, mean absolute", *(f"{mean:.1%}" for mean in np.mean(errors[:-1], axis=0)))

    def spelt(interval: Interval, style: str) -> str:
        return f"{interval.value:{style}} ({interval.low:{style}} to {interval.high:{style}})"

    table("track", "fit", "cost index", "take-off mass, kg", "fuel, kg")
    for name, code in TRACKS.items():
        found = estimate(fleet().find(code), read_flights(DATA / "tracks" / name).flights)
        intervals = found.cost_index_kg_min, found.takeoff_mass_kg, found.kpi_intervals.fuel_kg
        row(name, found.fit, *(spelt(interval, ",.0f") for interval in intervals))


if __name__ == "__main__":
    against_psflight()
    simulated(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000)
    if DATA.exists():
        real()
