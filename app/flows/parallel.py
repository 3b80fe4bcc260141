"""Run the steps of a fit side by side."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from app.core.types import Progress


def in_parallel(steps: Sequence[Callable[[Progress], Any]], progress: Progress) -> list[Any]:
    """Run steps on threads, as their work is in compiled code, and report their mean progress."""
    from joblib import Parallel, delayed
    from threadpoolctl import threadpool_limits

    shares = [0.0] * len(steps)

    def report(step: int, share: float) -> None:
        shares[step] = max(shares[step], share)
        progress(sum(shares) / len(steps))

    def run(step: int) -> Any:
        report(step, 0)
        result = steps[step](partial(report, step))
        report(step, 1)
        return result

    with threadpool_limits(1):
        return Parallel(n_jobs=-1, backend="threading")(delayed(run)(step) for step in range(len(steps)))


def between(low: float, high: float, progress: Progress) -> Progress:
    """Report a part's progress as this stretch of the whole."""
    return lambda share: progress(low + share * (high - low))
