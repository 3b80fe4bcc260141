"""An encounter study as a job: open the two sources, spread the blocks over the workers, and report."""

import hashlib
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np

from app.core.artefact import Artefact
from app.core.errors import InvalidInputError, NotFoundError
from app.core.flights import Flights
from app.core.types import Progress, Schema
from app.core.units import M_PER_FT
from app.flows.simulation import go_arounds
from app.formats.writers.geojson import feature_collection
from app.formats.writers.traffic import DEFAULT_START_S
from app.scoring.encounters import findings, pairs
from app.scoring.encounters.blocks import Side, Study, Tally, evaluate
from app.scoring.encounters.datums import ANY_DAYS, Altitudes, Datum, choose_datum, has_datum
from app.scoring.encounters.estimates import Estimate
from app.scoring.encounters.offsets import Offsets
from app.scoring.encounters.polylines import Limits
from app.scoring.encounters.running import Ending, run
from app.scoring.tracks import glimpse
from app.services.encounter_schemas import (
    EncounterRequest,
    EncounterResult,
    Observed,
    StudySettings,
    coverage_of,
)
from app.services.sources import DatasetSource, FlowSource, Pinned, Samples, open_source
from app.services.work import Work, task
from app.store import Store

_MOST_EMBEDDED_POINTS = 100_000


class _Parked(Schema):
    """Flights sent as GeoJSON, stored while the study runs so that its parts need not carry them."""

    result: str


_Shared = DatasetSource | FlowSource | _Parked


class _Plan(Schema):
    """All that any worker needs to rebuild a study."""

    a: _Shared
    b: _Shared
    settings: StudySettings
    seed: int
    datum: str


class _BlockRequest(Schema):
    plan: _Plan
    block: int


@dataclass(frozen=True)
class _Outcome:
    study: Study
    tallies: list[Tally]
    estimate: Estimate
    ending: Ending


def check(store: Store, request: EncounterRequest) -> None:
    """Refuse a study that cannot be done, before it becomes a job."""
    _datum(store, request, open_source(store, request.a)[0], open_source(store, request.b)[0])


@task("study-encounters")
def study_encounters(store: Store, request: EncounterRequest, work: Work) -> EncounterResult:
    from_job = int.from_bytes(hashlib.sha256(work.job_id.encode()).digest()[:4])
    seed = from_job if request.seed is None else request.seed
    a, pinned_a = open_source(store, request.a, default_seed=2 * seed)
    b, pinned_b = open_source(store, request.b, default_seed=2 * seed + 1)
    datum = _datum(store, request, a, b)
    with ExitStack() as parking:
        plan = _Plan(
            a=pinned_a or _park(store, a, f"{work.job_id}:a", parking),
            b=pinned_b or _park(store, b, f"{work.job_id}:b", parking),
            settings=StudySettings(**{name: getattr(request, name) for name in StudySettings.model_fields}),
            seed=seed,
            datum=datum.name if datum else "as_given",
        )
        outcome, real = _run(store, plan, work, lambda done: work.progress(0.9 * done)), None
        if real_plan := _observed_plan(store, plan, a, b):
            real = _run(store, real_plan, work, lambda done: work.progress(0.9 + 0.09 * done))

    study, tallies, estimate = outcome.study, outcome.tallies, outcome.estimate
    closest, flights = pairs.closest(study, tallies, request.closest)
    scenario = pairs.as_scenario(closest, flights, DEFAULT_START_S)
    embedded = 2 * np.count_nonzero(scenario.offsets[2::2] <= _MOST_EMBEDDED_POINTS)
    result = EncounterResult(
        probability=estimate.probability,
        probability_with_few_flights=estimate.with_real_flights,
        covers=coverage_of(study, estimate, outcome.ending),
        observed=Observed.of(real.estimate, estimate) if real else None,
        pairs=estimate.pairs,
        risky_pairs=estimate.risky_pairs,
        flights=estimate.flights,
        relative_error=estimate.relative_error if estimate.probability.value else None,
        stopped_by=outcome.ending,
        vertical_datum=datum,
        by_offset=findings.by_offset(tallies, estimate, study.offsets.bin_edges_s),
        encounter_offsets_s=findings.conflict_span_s(tallies),
        closest_approach=findings.closest_approach(tallies[0].survey),
        locations=findings.hotspots(tallies, has_altitude=datum is not None),
        closest=closest,
        closest_pairs=feature_collection(scenario.take(slice(embedded))),
        settings=plan.settings,
        a=pinned_a,
        b=pinned_b,
        seed=seed,
        notes=list(_notes(outcome, real, {"a": pinned_a, "b": pinned_b})),
    )
    store.results.add(scenario.to_artefact(), {"closest_pairs": True}, id=work.job_id, job_id=work.job_id)
    return result


@task("evaluate-encounter-block")
def evaluate_block(store: Store, request: _BlockRequest, work: Work) -> Artefact:
    return Artefact(arrays=vars(evaluate(_study(store, request.plan), request.block)))


def closest_flights(store: Store, job_id: str, pair: int | None) -> Flights:
    """The closest pairs of a finished study, or one of them."""
    job, record = store.jobs.get(job_id), store.results.find(job_id)
    if record is None or "closest_pairs" not in record.description:
        raise NotFoundError(
            f"Job {job_id!r} ({job.task}, {job.state}) has no pairs. Use a study that succeeded."
        )
    flights = store.results.load(job_id, Flights.from_artefact)
    if (pair or 1) > len(flights) // 2:
        raise NotFoundError(f"This study kept {len(flights) // 2} pairs. Its `closest` lists them.")
    return flights if pair is None else flights.take(slice(2 * pair - 2, 2 * pair))


def warm_up(store: Store) -> None:
    side = Side(go_arounds(2, step_s=60), np.arange(2))
    run(Study(side, side, Offsets(uniform=(0, 1)), Limits(5000), seed=0, max_pairs=4, max_flights=4), 1.0)


def _datum(
    store: Store, request: EncounterRequest, a: Flights | Samples, b: Flights | Samples
) -> Datum | None:
    altitudes = []
    for name, source in (("a", a), ("b", b)):
        flights = glimpse(source) if isinstance(source, Samples) else source
        if flights.time_s is None:
            raise InvalidInputError(f"Source {name} has no times. Encounters need a time at each point.")
        if request.vertical_ft is not None:
            if flights.altitude_m is None:
                raise InvalidInputError(
                    f'Source {name} has no altitudes. Add them, or set "vertical_ft": null.'
                )
            real = source.training_flights(store) if isinstance(source, Samples) else source
            altitudes.append(Altitudes.of(flights, ANY_DAYS if real is None else real.start_epoch_s))
    if request.vertical_ft is None:
        return None
    return choose_datum(altitudes[0], altitudes[1], request.vertical_datum, request.vertical_ft)


def _park(store: Store, flights: Flights | Samples, id: str, parking: ExitStack) -> _Parked:
    assert isinstance(flights, Flights)
    if not store.results.find(id):  # or an earlier attempt left it
        store.results.add(flights.to_artefact(), {}, id=id)
    parking.callback(store.results.delete, id)
    return _Parked(result=id)


def _observed_plan(store: Store, plan: _Plan, a: Flights | Samples, b: Flights | Samples) -> _Plan | None:
    """The same study with each flow replaced by the flights that it was fitted on, if those still exist."""
    flows = {name: opened for name, opened in (("a", a), ("b", b)) if isinstance(opened, Samples)}
    if not flows or not all(store.datasets.find(samples.dataset) for samples in flows.values()):
        return None
    return plan.model_copy(update={name: DatasetSource(dataset=s.dataset) for name, s in flows.items()})


def _run(store: Store, plan: _Plan, work: Work, progress: Progress) -> _Outcome:
    def spread(blocks: range) -> Iterator[Tally]:
        for artefact in work.map(evaluate_block, [_BlockRequest(plan=plan, block=block) for block in blocks]):
            yield Tally(**artefact.arrays)

    study = _study(store, plan)
    return _Outcome(study, *run(study, plan.settings.relative_error, spread, progress))


def _study(store: Store, plan: _Plan) -> Study:
    a, b, settings = _side(store, plan.a, plan), _side(store, plan.b, plan), plan.settings
    are_twins = _origin(store, plan.a) == _origin(store, plan.b)
    vertical_m = [] if settings.vertical_ft is None else [settings.vertical_ft * M_PER_FT]
    return Study(
        a,
        b,
        settings.offset_s,
        Limits(settings.horizontal_m, *vertical_m),
        plan.seed,
        settings.max_pairs,
        settings.max_flights,
        are_twins=are_twins and max(len(a.flights), len(b.flights)) > 1,
    )


def _origin(store: Store, source: _Shared) -> int | str | None:
    """What makes two sources' flights of equal index the same, or the same random draw."""
    if isinstance(source, FlowSource):
        return source.seed
    record = (
        store.results.get(source.result)
        if isinstance(source, _Parked)
        else store.datasets.get(source.dataset)
    )
    return record.sha256


def _side(store: Store, source: _Shared, plan: _Plan) -> Side:
    shuffled = np.random.default_rng(plan.seed).permutation
    if isinstance(source, _Parked):
        flights: Flights | Samples = store.results.load(source.result, Flights.from_artefact)
    else:
        flights, _ = open_source(store, source)
    if isinstance(flights, Flights):
        return Side(flights, shuffled(np.flatnonzero(has_datum(flights, plan.datum))), datum=plan.datum)
    is_endless = isinstance(source, FlowSource) and source.n is None
    return Side(flights, None if is_endless else shuffled(len(flights)), len(flights.model.fingerprints))


def _notes(outcome: _Outcome, real: _Outcome | None, sources: dict[str, Pinned]) -> Iterator[str]:
    study = outcome.study
    for name, side in (("a", study.a), ("b", study.b)):
        if side.indexes is not None and (left_out := len(side.flights) - len(side.indexes)):
            yield f"{left_out} flights of source {name} have no {side.datum} altitude and were left out."
        if (
            isinstance(side.flights, Flights)
            and (side.flights.channels.get("on_ground", np.zeros(1)) > 0).any()
        ):
            yield f"Source {name} has points on the ground, and meetings there count."
    if study.are_twins:
        yield "The two sources share their flights or their seed, so no flight was paired with its own index."
    if outcome.ending == "budget":
        yield "The budget ran out before `relative_error` was reached. Raise `max_pairs` and `max_flights`."
    if real is None and any(isinstance(source, FlowSource) for source in sources.values()):
        yield "A flow's dataset is not on this server, so there are no observed pairs to compare."
