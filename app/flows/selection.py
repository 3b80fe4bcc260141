"""Choose a method and its settings on flights that the candidates have not seen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from app.core.errors import InvalidInputError
from app.core.flights import Flights
from app.core.types import Progress, Schema
from app.flows.methods import METHODS
from app.flows.settings import FitSettings
from app.scoring.classifier import classifier_auc
from app.scoring.copying import copying
from app.scoring.distances import energy_distance
from app.scoring.flyability import Envelope
from app.scoring.tracks import Alignment, align

Result = TypeVar("Result")

_LEAST_SEEN = 10
_MOST_HELD_OUT, _MOST_SEEN = 400, 1000
_SAMPLES = 600
_FLIGHTS_JUDGED = 400  # contenders meet new splits until about this many flights have judged them
_MOST_SPLITS = 4
_CONTENDS_WITHIN = 0.08  # of the lowest loss, beyond its noise


class Candidate(Schema):
    """Settings that were tried, and how their samples compare with held-out flights."""

    settings: FitSettings
    loss: float
    """Lower is better: `auc` above 0.5, plus penalties for copying, unflyable flights and e-distance."""
    auc: float
    novelty: float
    held_out_flights: int
    """Over all the splits that it met."""


@dataclass(frozen=True)
class Split:
    seen: Flights
    held_out: Flights
    seed: int

    @classmethod
    def of(
        cls, flights: Flights, settings: FitSettings, number: int, most_seen: int, most_held_out: int
    ) -> "Split":
        """Hold out half of the flights, within the limits. A named reference is always seen."""
        rng = np.random.default_rng([settings.seed, number])
        order = np.argsort(rng.random(len(flights)) + (flights.ids.astype(str) == settings.reference))
        count = min(len(flights) // 2, len(flights) - _LEAST_SEEN, most_held_out)
        seen, held_out = order[count:][-most_seen:], order[:count]
        return cls(flights.take(seen), flights.take(held_out), int(rng.integers(2**32)))

    def samples(self, settings: FitSettings, count: int, progress: Progress) -> Flights:
        """Flights from a model that has seen only this split's share."""
        generator, _ = METHODS[settings.method].fit(self.seen, settings, progress)
        return generator.sample(self.seed, np.arange(count))


def choose(
    flights: Flights, settings: FitSettings, progress: Progress
) -> tuple[FitSettings, list[Candidate]]:
    """The best of the candidates that `settings` leaves open, and how each of them did."""
    options = [
        option
        for method in settings.methods
        for option in METHODS[method].candidates(flights, settings.but(method=method))
        if settings.method == "auto" or option.components == settings.components  # a named gmm goes by BIC
    ]
    if len(options) == 1:
        return options[0], []
    splits = [Split.of(flights, settings, 1, _MOST_SEEN, _MOST_HELD_OUT)]
    while len(splits) < min(_FLIGHTS_JUDGED / len(splits[0].held_out), _MOST_SPLITS):
        splits.append(Split.of(flights, settings, 1 + len(splits), _MOST_SEEN, _MOST_HELD_OUT))

    first = _judge_all(options, splits[:1], lambda share: progress(0.7 * share))
    reach = min(candidate.loss + _noise(candidate) for candidate in first) + _CONTENDS_WITHIN
    contenders = [candidate for candidate in first if candidate.loss <= reach]
    if len(contenders) > 1 and len(splits) > 1:
        again = _judge_all(
            [c.settings for c in contenders], splits[1:], lambda share: progress(0.7 + 0.3 * share)
        )
        contenders = [
            _mean([c, *(other for other in again if other.settings == c.settings)]) for c in contenders
        ]
    # Candidates come likeliest first, and that one yields only to a lead that chance does not explain.
    favourite, best = contenders[0], min(contenders, key=lambda candidate: candidate.loss)
    winner = best if best.loss < favourite.loss - _noise(favourite) else favourite
    dropped = [candidate for candidate in first if candidate.loss > reach]
    return winner.settings, sorted(contenders + dropped, key=lambda candidate: candidate.loss)


def in_parallel(steps: Sequence[Callable[[Progress], Result]], progress: Progress) -> list[Result]:
    """Run steps on threads, as their work is in compiled code, and report their mean progress."""
    from joblib import Parallel, delayed
    from threadpoolctl import threadpool_limits

    shares = [0.0] * len(steps)

    def report(step: int, share: float) -> None:
        shares[step] = max(shares[step], share)
        progress(sum(shares) / len(steps))

    def run(step: int) -> Result:
        report(step, 0)
        result = steps[step](partial(report, step))
        report(step, 1)
        return result

    with threadpool_limits(1):
        return Parallel(n_jobs=-1, backend="threading")(delayed(run)(step) for step in range(len(steps)))


def alignment(settings: FitSettings) -> Alignment:
    return "time" if settings.dimensions == 4 else "distance"


def _judge_all(options: list[FitSettings], splits: list[Split], progress: Progress) -> list[Candidate]:
    """Judge each option on each split. An option that refuses these flights drops out, unless all do."""
    refusals: list[InvalidInputError] = []

    def judge(option: FitSettings, split: Split, progress: Progress) -> Candidate | None:
        try:
            return _judge(option, split, progress)
        except InvalidInputError as refusal:
            refusals.append(refusal)
            return None

    results = in_parallel([partial(judge, option, split) for option in options for split in splits], progress)
    if not any(results):
        raise refusals[0]
    return [result for result in results if result]


def _judge(option: FitSettings, split: Split, progress: Progress) -> Candidate:
    sets = [split.samples(option, _SAMPLES, progress), split.seen, split.held_out]
    samples, seen, real = align(sets, alignment(option))
    auc = classifier_auc(real, samples)
    copies = copying(samples, real, seen)
    # Copies of the training flights would fool the classifier, so they must cost more than it can.
    loss = max(auc - 0.5, 0) + max(0.85 - copies.novelty, 0) + max(copies.near_copies - 0.2, 0)
    if real.time_s is not None:
        loss += 0.25 * (1 - Envelope.of(seen).admits(samples).mean())
    as_many = samples.at_most(len(seen))
    energy, real_energy = (max(energy_distance(t.vectors, real.vectors), 1.0) for t in (as_many, seen))
    loss += 0.1 * np.log(max(energy / real_energy, 1))
    return Candidate(settings=option, loss=loss, auc=auc, novelty=copies.novelty, held_out_flights=len(real))


def _mean(results: list[Candidate]) -> Candidate:
    loss, auc, novelty = np.mean([(c.loss, c.auc, c.novelty) for c in results], axis=0)
    flights = sum(c.held_out_flights for c in results)
    return Candidate(
        settings=results[0].settings, loss=loss, auc=auc, novelty=novelty, held_out_flights=flights
    )


def _noise(candidate: Candidate) -> float:
    """Twice the standard error of its AUC, at most."""
    return 2 * float(np.sqrt(candidate.auc * (1 - candidate.auc) / candidate.held_out_flights))
