"""A truncated D-vine copula with empirical marginals.

pyvinecopulib selects and fits the pair copulas. Each is then stored as a table of its conditional quantiles
in normal scores, where they are nearly straight lines. Sampling reads the tables: it needs no special
function, gives the same bits in any batch, and does not depend on a library's version.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from app.core.artefact import Artefact
from app.core.errors import InvalidInputError
from app.core.jit import kernel
from app.core.types import Floats, Ints, Progress
from app.flows.random import normals
from app.flows.settings import FitSettings
from app.flows.subsets import random_rows

if TYPE_CHECKING:
    from pyvinecopulib import Bicop, Vinecop

_TREES = 4
_FAMILIES = ("indep", "gaussian", "student", "clayton", "gumbel", "frank", "joe")
_COPULA_FLIGHTS = 2000  # the marginals use every flight
_MAX_SCORE = 4.0  # tables span normal scores from minus this to this
_COPULA_GRID = 21
_MARGINAL_GRID = 513


@dataclass(frozen=True)
class Vine:
    marginals: Floats  # (column, grid) the value at each normal score
    # (column, tree, grid, grid) each. Tree t joins a column to the one t + 1 before it. By the score of one
    # of the two, and then by a conditional score, a table gives the score of the other.
    later: Floats
    earlier: Floats

    @classmethod
    def fit(
        cls, rows: Floats, blocks: list[int], settings: FitSettings, progress: Progress
    ) -> tuple[Self, FitSettings]:
        return cls.of(rows, fit_copula(rows, settings.seed), progress), settings

    @classmethod
    def of(cls, rows: Floats, copula: "Vinecop", progress: Progress) -> Self:
        """Tabulate the rows' marginals, and a D-vine that runs through their columns in order."""
        from app.flows.paper.libraries import ndtr

        levels = ndtr(np.linspace(-_MAX_SCORE, _MAX_SCORE, _MARGINAL_GRID))
        marginals = np.ascontiguousarray(np.quantile(rows, levels, axis=0, method="hazen").T)
        later, earlier = np.zeros((2, copula.dim, copula.trunc_lvl, _COPULA_GRID, _COPULA_GRID))
        for tree in range(copula.trunc_lvl):
            progress(tree / copula.trunc_lvl)
            for first in range(copula.dim - tree - 1):
                at = first + tree + 1, tree
                later[at], earlier[at] = _quantile_tables(copula.get_pair_copula(tree, first))
        return cls(marginals, later, earlier)

    def sample(self, seed: int, indexes: Ints) -> Floats:
        return self.transform(normals(seed, indexes, len(self.marginals)))

    def transform(self, noise: Floats) -> Floats:
        """Turn independent normal scores into rows: the inverse Rosenblatt transform, then the marginals."""
        return _transform(np.ascontiguousarray(noise.T), self.marginals, self.later, self.earlier).T

    def to_artefact(self) -> Artefact:
        return Artefact(arrays={"marginals": self.marginals, "later": self.later, "earlier": self.earlier})

    @classmethod
    def from_artefact(cls, artefact: Artefact, columns: int) -> Self:
        marginals, later = (
            artefact.array("marginals", columns, None),
            artefact.array("later", columns, *[None] * 3),
        )
        if min(marginals.shape[1], *later.shape[2:]) < 2:
            raise InvalidInputError("The vine's tables are too small. Export the model again.")
        return cls(marginals, later, artefact.array("earlier", *later.shape))


def fit_copula(rows: Floats, seed: int) -> "Vinecop":
    from app.flows.paper.libraries import pv

    seen = rows[random_rows(len(rows), _COPULA_FLIGHTS, seed)]
    # Ties, such as a shared flight level, fall in the flights' random order, the same in every column.
    ranks = seen.argsort(axis=0, kind="stable").argsort(axis=0)
    controls = pv.FitControlsVinecop(
        family_set=[getattr(pv.BicopFamily, name) for name in _FAMILIES],
        parametric_method="itau",
        trunc_lvl=_TREES,
    )
    structure = pv.DVineStructure(list(range(1, rows.shape[1] + 1)), _TREES)
    return pv.Vinecop.from_data(
        np.asfortranarray((ranks + 1) / (len(seen) + 1)), controls, structure=structure
    )


def _quantile_tables(pair: "Bicop") -> tuple[Floats, Floats]:
    from app.flows.paper.libraries import ndtr, ndtri

    levels = ndtr(np.linspace(-_MAX_SCORE, _MAX_SCORE, _COPULA_GRID))
    given, level = (grid.ravel() for grid in np.meshgrid(levels, levels, indexing="ij"))
    quantiles = pair.hinv1(np.array([given, level]).T), pair.hinv2(np.array([level, given]).T)
    later, earlier = ndtri(np.clip(quantiles, 1e-12, 1 - 1e-12)).reshape(2, _COPULA_GRID, _COPULA_GRID)
    return later, earlier


@kernel
def _cell(score: float, grid: int) -> tuple[int, float]:
    place = (score + _MAX_SCORE) * ((grid - 1) / (2 * _MAX_SCORE))
    place = min(place, grid - 1.0) if place > 0 else 0.0  # a NaN lands in the table too
    cell = min(int(place), grid - 2)
    return cell, place - cell


@kernel
def _quantile(table: Floats, given: float, level: float) -> float:
    (i, a), (j, b) = _cell(given, table.shape[0]), _cell(level, table.shape[1])
    low = table[i, j] + a * (table[i + 1, j] - table[i, j])
    high = table[i, j + 1] + a * (table[i + 1, j + 1] - table[i, j + 1])
    return low + b * (high - low)


@kernel
def _level(table: Floats, given: float, quantile: float) -> float:
    """The inverse of `_quantile`, by bisection."""
    i, a = _cell(given, table.shape[0])
    j, cells = 0, table.shape[1] - 1
    while cells > 1:
        half = cells >> 1
        j += half * (table[i, j + half] + a * (table[i + 1, j + half] - table[i, j + half]) <= quantile)
        cells -= half
    low = table[i, j] + a * (table[i + 1, j] - table[i, j])
    high = table[i, j + 1] + a * (table[i + 1, j + 1] - table[i, j + 1])
    share = min(max((quantile - low) / max(high - low, 1e-12), 0.0), 1.0)
    return (j + share) * (2 * _MAX_SCORE / (table.shape[1] - 1)) - _MAX_SCORE


@kernel
def _transform(noise: Floats, marginals: Floats, later: Floats, earlier: Floats) -> Floats:
    """From (column, sample) noise to (column, sample) values, a table at a time so that it stays in cache."""
    values, trees, samples = np.empty_like(noise), later.shape[1], noise.shape[1]
    # behind[t] is the score of the column t + 1 back, given the t columns after it.
    behind, score = np.zeros((trees + 1, samples)), np.empty(samples)
    for column in range(len(noise)):
        for i in range(samples):
            score[i] = noise[column, i]
        for tree in range(min(column, trees) - 1, -1, -1):
            forwards, backwards = later[column, tree], earlier[column, tree]
            for i in range(samples):
                score[i] = _quantile(forwards, behind[tree, i], score[i])
            if tree + 1 < trees:
                for i in range(samples):
                    behind[tree + 1, i] = _level(backwards, score[i], behind[tree, i])
        for i in range(samples):
            behind[0, i] = score[i]
            j, share = _cell(score[i], marginals.shape[1])
            values[column, i] = marginals[column, j] + share * (
                marginals[column, j + 1] - marginals[column, j]
            )
    return values
