"""Estimate every flight of a file or a dataset: as a stream of rows, or as a job that keeps them."""

import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import orjson
import structlog

from app.core.artefact import Artefact
from app.core.errors import FlightloomError, NotFoundError, TooLargeError
from app.core.flights import Flights, texts
from app.core.types import Interval, Json, Schema
from app.formats.readers.options import SkippedFlight
from app.formats.reading import ReadOptions, read_flights
from app.services.catalogue import Name
from app.services.datasets import load_dataset
from app.services.estimates import EstimateOptions, Estimating
from app.services.trajectories import find_aircraft
from app.services.work import Work, task
from app.store import Store

MOST_STREAMED, MOST_IN_A_JOB = 20_000, 500_000  # flights

_LABELS = ("callsign", "aircraft", "origin", "destination")
_FLIGHTS_A_CHUNK = 8
_FLIGHTS_A_PART, _MOST_PARTS = 64, 500
_COMMONEST_ERRORS = 10

Rows = list[Json]


class BatchJob(Schema):
    dataset: Name
    aircraft: str | None
    options: EstimateOptions
    skipped: list[SkippedFlight]  # what the reader left out of a file


class BatchPart(Schema):
    job: BatchJob
    first: int
    stop: int


class BatchResult(Schema):
    """The totals of a batch. They leave out the flights that failed."""

    dataset: str
    """The flights. A file that was sent is stored as a dataset."""
    rows_url: str
    estimated: int
    failed: int
    errors: dict[str, int]
    """The commonest reasons, each with its number of flights."""
    fuel_kg: Interval
    """Its ends are the sums of the flights' own, since an error in the model repeats in every flight."""
    co2_kg: Interval


def stream_rows(
    store: Store, source: Path | str, reading: ReadOptions, options: EstimateOptions
) -> Iterator[Rows]:
    """The rows of a file or a dataset. What is wrong with the whole request is raised before the first."""
    estimating = _checked(store, reading, options)
    flights, skipped = _open(store, source, reading)
    if len(flights) > MOST_STREAMED:
        raise TooLargeError(
            f"There are {len(flights):,} flights, and a stream takes {MOST_STREAMED:,}. "
            "Send them to /v1/estimates/batch/jobs."
        )
    flights = _with_type(flights, reading.aircraft)
    chunks = (
        [
            _row(estimating, flights, index)
            for index in range(first, min(first + _FLIGHTS_A_CHUNK, len(flights)))
        ]
        for first in range(0, len(flights), _FLIGHTS_A_CHUNK)
    )
    return _with_running_totals(chain(chunks, [_skipped_rows(skipped)]))


def prepare_job(
    store: Store, source: Path | str, reading: ReadOptions, options: EstimateOptions, job_id: str
) -> BatchJob:
    """Check a request, and store its file under the job's id, so that a retry stores no second copy."""
    _checked(store, reading, options)
    skipped: list[SkippedFlight] = []
    if isinstance(source, str):
        _check_count(store.datasets.get(source).description["flights"])
    else:
        read = read_flights(source, reading)
        _check_count(len(read.flights))
        source, skipped = job_id, read.skipped
        store.datasets.add(read.flights.to_artefact(), read.report.model_dump(), id=job_id, retry_key=job_id)
    return BatchJob(dataset=source, aircraft=reading.aircraft, options=options, skipped=skipped)


@task("estimate-batch")
def run_batch(store: Store, request: BatchJob, work: Work) -> BatchResult:
    count = store.datasets.get(request.dataset).description["flights"]
    size = max(_FLIGHTS_A_PART, count // _MOST_PARTS)
    # Every part uses one version of the estimator, whatever is trained meanwhile.
    shared = request.model_copy(update={"options": Estimating(store, request.options).options, "skipped": []})
    parts = [
        BatchPart(job=shared, first=first, stop=min(first + size, count)) for first in range(0, count, size)
    ]
    packed, errors, sums = [], Counter[str](), {"fuel_kg": np.zeros(3), "co2_kg": np.zeros(3)}
    for part in chain(work.map(estimate_part, parts), [_pack(_skipped_rows(request.skipped))]):
        packed.append(part)
        for row in _unpack(part):
            if "error" in row:
                errors[row["error"]] += 1
                continue
            for name, total in sums.items():
                total += [row["kpi_intervals"][name][end] for end in Interval.model_fields]
        work.progress(len(packed) / (len(parts) + 2))
    rows = Artefact.of({"parts": len(packed)}, **{str(number): part for number, part in enumerate(packed)})
    store.results.add(rows, {"batch_rows": True}, id=work.job_id, job_id=work.job_id)
    fuel_kg, co2_kg = (
        dict(zip(Interval.model_fields, total.round(2), strict=True)) for total in sums.values()
    )
    return BatchResult(
        dataset=request.dataset,
        rows_url=f"/v1/estimates/batch/jobs/{work.job_id}/rows",
        estimated=count + len(request.skipped) - errors.total(),
        failed=errors.total(),
        errors=dict(errors.most_common(_COMMONEST_ERRORS)),
        fuel_kg=Interval(**fuel_kg),
        co2_kg=Interval(**co2_kg),
    )


@task("estimate-batch-part")
def estimate_part(store: Store, request: BatchPart, work: Work) -> Artefact:
    flights = load_dataset(store, request.job.dataset).take(slice(request.first, request.stop))
    flights, estimating, rows = (
        _with_type(flights, request.job.aircraft),
        Estimating(store, request.job.options),
        [],
    )
    for index in range(len(flights)):
        work.progress(index / len(flights))
        rows.append(_row(estimating, flights, index))
    return _pack(rows)


def stored_rows(store: Store, job_id: str) -> Iterator[Rows]:
    _check_has_rows(store, job_id)
    kept = store.results.load(job_id, _as_it_is)
    return _with_running_totals(_unpack(kept.part(str(number))) for number in range(kept.document["parts"]))


def delete_rows(store: Store, job_id: str) -> None:
    _check_has_rows(store, job_id)
    store.results.delete(job_id)


def _checked(store: Store, reading: ReadOptions, options: EstimateOptions) -> Estimating:
    if reading.aircraft:
        find_aircraft(store, reading.aircraft)
    return Estimating(store, options)


def _check_count(flights: int) -> None:
    if flights > MOST_IN_A_JOB:
        raise TooLargeError(
            f"There are {flights:,} flights, and a job takes {MOST_IN_A_JOB:,}. Split the file."
        )


def _check_has_rows(store: Store, job_id: str) -> None:
    job, record = store.jobs.get(job_id), store.results.find(job_id)
    if record is None or "batch_rows" not in record.description:
        raise NotFoundError(
            f"Job {job_id!r} ({job.task}, {job.state}) has no rows. Use a batch that succeeded, and whose "
            "rows were not deleted."
        )


def _open(store: Store, source: Path | str, reading: ReadOptions) -> tuple[Flights, list[SkippedFlight]]:
    if isinstance(source, str):
        return load_dataset(store, source), []
    read = read_flights(source, reading)
    return read.flights, read.skipped


def _with_type(flights: Flights, aircraft: str | None) -> Flights:
    """Give a type to the flights that have none."""
    own = flights.labels.get("aircraft", [""] * len(flights))
    types = texts(code or (aircraft or "").upper() for code in own)
    return replace(flights, labels=flights.labels | {"aircraft": types})


def _row(estimating: Estimating, flights: Flights, index: int) -> Json:
    row: Json = {"flight": str(flights.ids[index])}
    row |= {name: flights.labels[name][index] or None for name in _LABELS if name in flights.labels}
    if flights.start_epoch_s is not None and np.isfinite(start_s := flights.start_epoch_s[index]):
        row["start_time"] = f"{np.datetime64(round(start_s), 's')}Z"
    try:
        return row | estimating(flights, index).model_dump()
    except FlightloomError as error:
        return row | {"error": str(error)}
    except Exception:
        structlog.get_logger().exception("an estimate hit a fault", flight=row["flight"])
        return row | {"error": "This flight's estimate hit a fault, which is in the server's log."}


def _skipped_rows(skipped: list[SkippedFlight]) -> Rows:
    return [{"flight": skip.flight, "error": f"The flight is unreadable: {skip.reason}."} for skip in skipped]


def _with_running_totals(chunks: Iterable[Rows]) -> Iterator[Rows]:
    totals = {"fuel_kg": 0.0, "co2_kg": 0.0}
    for rows in filter(None, chunks):
        for row in rows:
            for name in totals:
                totals[name] += row.get("kpis", {}).get(name, 0.0)
                row[f"total_{name}"] = round(totals[name], 2)
        yield rows


def _pack(rows: Rows) -> Artefact:
    return Artefact(arrays={"rows.json.zlib": np.frombuffer(zlib.compress(orjson.dumps(rows)), np.uint8)})


def _unpack(part: Artefact) -> Rows:
    return orjson.loads(zlib.decompress(part.arrays["rows.json.zlib"].tobytes()))


def _as_it_is(artefact: Artefact) -> Artefact:
    return artefact
