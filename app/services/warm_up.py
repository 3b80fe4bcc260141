"""Pay for imports and compilation at start-up, so that no request does."""

from collections.abc import Callable

from app.services import datasets, outputs, weather
from app.store import Store

# Run before the API says that it is ready: each calls its kernels once on a tiny input.
BEFORE_READY: list[Callable[[Store], object]] = [
    outputs.warm_up_curves,
    weather.warm_up,
]

# Run in the background afterwards: imports and tables that take too long to wait for.
AFTER_READY: list[Callable[[Store], object]] = [
    outputs.warm_up_formats,
    datasets.warm_up,
]
