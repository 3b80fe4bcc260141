"""What a version of the `motion` method tells about itself."""

from pydantic import Field

from app.core.types import Schema
from app.flows.motion.limits import Limits


class Branch(Schema):
    """A route of its own within the flow."""

    branch: int
    """Its number, for `?branch=`: 1 is the most flown."""
    share: float
    typical_track: list[list[float]] = Field(examples=[[[8.57, 47.46], [8.66, 47.42]]])
    """A few `[longitude, latitude]` positions along its most central flight."""


class MotionSummary(Schema):
    base_flights: int
    """The real flights that samples are reshaped from: all, but for a large flow and flights past mending."""
    branches: list[Branch]
    labels: dict[str, dict[str, float]]
    """What `?label=name:value` can ask for, with each value's share of the flow."""
    limits: Limits
    redrawn_unflyable: float
    """The share of samples whose first draw broke a limit. Each is drawn again from the same real flight."""
    redrawn_near_copies: float
    """The share whose first draw was flyable, but nearer to a real flight than 95% of real flights are."""
