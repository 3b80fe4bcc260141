"""Sample a part of a flow: one branch, the flights with a label, or those that go on from a state."""

from collections import defaultdict
from dataclasses import replace
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from app.core.errors import InvalidInputError
from app.core.geodesy import Plane
from app.core.types import Bools, Floats, Schema
from app.core.units import M_PER_FT, MS_PER_FPM, MS_PER_KT
from app.flows.model import FlowModel
from app.flows.motion.continuing import continued
from app.flows.motion.generator import MotionGenerator
from app.flows.motion.matching import Observation
from app.flows.motion.repertoire import LEAST_BASE_FLIGHTS

_RECENT_S = (8.0, 16.0, 30.0)  # of a track, to tell its present motion from the noise in its points
_SURE_MS = 2.0
_MOST_LISTED = 20


class Selection(Schema):
    branch: int | None = Field(default=None, ge=1, le=1000)
    """Only this one of the version's `motion.branches`."""
    label: str | None = Field(default=None, pattern=r"^[^:,]+:[^,]+(,[^:,]+:[^,]+)*$", max_length=2000)
    """Only flights with this `name:value` of the version's `motion.labels`, such as `aircraft:A320`.
    Separate several with commas: any value of one name will do, and every name must match."""


class _Place(Schema):
    latitude: float = Field(ge=-90, le=90)
    longitude: float = Field(ge=-180, le=180)
    altitude_ft: float = Field(ge=-2_000, le=100_000)
    """In the version's `altitude_reference`."""


class State(_Place):
    """Where an aircraft is. What is left out of its motion varies as in the flow."""

    ground_speed_kt: float | None = Field(default=None, gt=0, le=2_000)
    track_deg: float | None = Field(default=None, ge=0, le=360)
    """Clockwise from true north."""
    vertical_rate_fpm: float | None = Field(default=None, ge=-30_000, le=30_000)


class TrackPoint(_Place):
    time_s: float = Field(ge=-1e10, le=1e10)
    """On any clock."""


class Start(Schema):
    """Give one of the two."""

    state: State | None = None
    track: list[TrackPoint] | None = Field(default=None, min_length=2, max_length=20_000)
    """The flight so far. Its end sets the state, and the way that it came picks the flights like it."""

    @model_validator(mode="after")
    def _one_start(self) -> Self:
        if (self.state is None) == (self.track is None):
            raise ValueError("Give either `state` or `track`.")
        if self.track and np.diff([point.time_s for point in self.track]).min() < 1e-3:
            raise ValueError("`time_s` must rise from each point of the track to the next.")
        return self


def conditioned(model: FlowModel, selection: Selection, start: Start | None = None) -> FlowModel:
    """The model of the flights that meet the conditions. One that the data do not support is refused."""
    generator = _motion(model)
    generator = generator.take(_selected(generator, selection))
    if start:
        kept, repertoire = continued(generator.repertoire, _observation(start, generator.plane))
        generator = replace(generator.take(kept), repertoire=repertoire)
    return replace(model, generator=generator)


def base_flights(model: FlowModel) -> int:
    """How many real flights the samples rest on, counted by their effective weight."""
    weights = _motion(model).repertoire.weights
    return round(weights.sum() ** 2 / (weights**2).sum())


def _motion(model: FlowModel) -> MotionGenerator:
    if not isinstance(model.generator, MotionGenerator):
        raise InvalidInputError(
            f"This version's method, {model.settings.method}, takes no conditions. "
            'Fit a version with "method": "motion".'
        )
    return model.generator


def _selected(generator: MotionGenerator, selection: Selection) -> Bools:
    wanted = defaultdict(list, {"branch": [str(selection.branch)]} if selection.branch else {})
    for pair in selection.label.split(",") if selection.label else []:
        name, value = pair.split(":", 1)
        wanted[name.strip()].append(value.strip())

    chosen = np.ones(len(generator.repertoire.paths), bool)
    for name, values in wanted.items():
        if name not in generator.labels:
            names = ", ".join(generator.labels)
            raise InvalidInputError(f"This flow's flights have no label {name!r:.80}. Use one of: {names}.")
        known = np.array([value.casefold() for value in generator.labels[name]], object)
        if absent := [value for value in values if not value or value.casefold() not in known]:
            usable = ", ".join(list(generator.shares(name))[:_MOST_LISTED]) or "none has enough flights"
            raise InvalidInputError(
                f"No flight of this flow has {name} {absent[0]!r:.80}. Use one of: {usable}."
            )
        chosen &= np.isin(known, [value.casefold() for value in values])
    if chosen.sum() < LEAST_BASE_FLIGHTS:
        raise InvalidInputError(
            f"Too few of this flow's flights meet the condition: {chosen.sum()}, and sampling needs "
            f"{LEAST_BASE_FLIGHTS}. Widen it, or fit the flow on more flights."
        )
    return chosen


def _observation(start: Start, plane: Plane) -> Observation:
    return _of_state(start.state, plane) if start.state else _of_track(start.track or [], plane)


def _of_state(state: State, plane: Plane) -> Observation:
    # A metre along the track, as the flow's plane shows it, which turns and stretches away from its centre.
    track = np.radians(state.track_deg or 0)
    here = Plane(state.longitude, state.latitude)
    x_m, y_m = plane.project(*here.unproject(np.array([0, np.sin(track)]), np.array([0, np.cos(track)])))
    metre = complex(x_m[1] - x_m[0], y_m[1] - y_m[0])
    return Observation(
        position_m=np.array([x_m[0], y_m[0], state.altitude_ft * M_PER_FT]),
        speed_ms=state.ground_speed_kt and state.ground_speed_kt * MS_PER_KT * abs(metre),
        direction_rad=None if state.track_deg is None else float(np.angle(metre)),
        vertical_rate_ms=state.vertical_rate_fpm and state.vertical_rate_fpm * MS_PER_FPM,
    )


def _of_track(track: list[TrackPoint], plane: Plane) -> Observation:
    time_s, longitude, latitude, altitude_ft = np.array(
        [(point.time_s, point.longitude, point.latitude, point.altitude_ft) for point in track]
    ).T
    time_s = time_s - time_s[-1]
    positions_m = np.column_stack([*plane.project(longitude, latitude), altitude_ft * M_PER_FT])
    east_ms, north_ms = _last_velocity_ms(time_s, positions_m[:, :2])
    ago_s = min(_RECENT_S[0], -time_s[0])
    return Observation(
        position_m=positions_m[-1],
        speed_ms=float(np.hypot(east_ms, north_ms)),
        direction_rad=float(np.arctan2(north_ms, east_ms)),
        vertical_rate_ms=(positions_m[-1, 2] - np.interp(-ago_s, time_s, positions_m[:, 2])) / ago_s,
        past=(time_s, positions_m),
    )


def _last_velocity_ms(time_s: Floats, positions_m: Floats) -> Floats:
    """The last slope of a parabola, which follows a turn, through as few points as their noise allows."""
    for recent_s in _RECENT_S:
        count = min(max(int((time_s >= -recent_s).sum()), 3), len(time_s))
        span_s, recent_m = -time_s[-count], positions_m[-count:] - positions_m[-1]
        powers = np.vander(time_s[-count:] / span_s, min(count, 3), increasing=True)
        solver = np.linalg.pinv(powers)
        if count > 4:
            noise_m = np.linalg.norm(recent_m - powers @ (solver @ recent_m)) / np.sqrt(count - 3)
            if noise_m * np.linalg.norm(solver[1]) < _SURE_MS * span_s:
                break
    return solver[1] @ recent_m / span_s
