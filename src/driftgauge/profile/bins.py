"""The bins that a baseline sets, on which every window is counted."""

from collections.abc import Callable, Iterable
from itertools import islice, pairwise
from math import sinh
from typing import NamedTuple
from zlib import crc32

import numpy as np
from msgspec import Struct

from driftgauge.core import privacy
from driftgauge.core.arrays import Array
from driftgauge.io.cells import LARGEST, LevelCells, NumberCells
from driftgauge.profile.levels import Levels
from driftgauge.profile.numbers import Numbers

BINS = 10
KEPT_LEVELS = 100
FOLLOWED_LEVELS = 7
# Compressed scores are close to linear within this many standard deviations.
LINEAR_REACH = 4.0
LARGEST_SCORE = 20.0  # about 300 standard deviations
POOLED = "(other or new)"
_DECILES = np.arange(1, BINS) / BINS


class Placed(NamedTuple):
    """A block's rows on the bins. The last three have only the rows with a value."""

    identity: Array  # a number that rows share if they share a value; NaN where missing
    present: Array
    values: Array
    bins: Array
    outside: Array  # the baseline's range, or its named levels


class NumberBins(Struct, frozen=True, tag="numbers"):
    """A value on an edge goes up, and the outer bins are open."""

    edges: Array
    # The baseline's range, centre and scale, against which each period is tallied.
    low: float
    high: float
    centre: float
    scale: float

    @classmethod
    def fit(cls, baseline: Numbers, rule: str) -> "NumberBins":
        if not baseline.present:
            return cls(np.empty(0), -np.inf, np.inf, 0.0, 1.0)
        if rule == "equal-width" and baseline.low < baseline.high:
            edges = np.linspace(baseline.low, baseline.high, BINS + 1)[1:-1]
        else:
            # A value that holds a tenth of the rows spans one of these percentiles.
            common = baseline.percentiles[4::5]
            held = -np.subtract(*baseline.around(common))
            own = common[held * BINS >= baseline.present]
            edges = np.concatenate([baseline.quantiles(_DECILES), own, np.nextafter(own, np.inf)])
        centre = float(np.clip(baseline.percentiles.mean(), baseline.low, baseline.high))
        return cls(np.unique(edges), baseline.low, baseline.high, centre, baseline.scale)

    def __len__(self) -> int:
        return len(self.edges) + 1

    def count(self, side: Numbers) -> Array:
        return np.diff(np.concatenate([[0], side.below(self.edges), [side.present]]))

    def place(self, cells: NumberCells) -> Placed:
        """With so few edges, comparing beats a binary search tenfold."""
        present = np.abs(cells.values) < LARGEST
        values = cells.values if present.all() else cells.values[present]
        bins = np.zeros(len(values), np.uint8)
        for edge in self.edges:
            bins += (values >= edge).view(np.uint8)
        outside = (values < self.low) | (values > self.high)
        return Placed(cells.values, present, values, bins, outside)

    def signals(self, values: Array, counts: Array, total: Callable[[Array], Array]) -> Array:
        """What `level` follows, summed per period: the compressed scores, and their sizes."""
        scores = self.compress(values)
        return np.array([total(scores), total(np.abs(scores, out=scores))])

    def labels(self) -> list[str]:
        edges = self.edges.tolist()
        if not edges:
            return ["all"]
        # An edge one step above another only closes the bin of a single value.
        closes = [False, *(self.edges[1:] == np.nextafter(self.edges[:-1], np.inf)).tolist()]
        texts = _distinct_texts(edges, len(edges) - sum(closes))
        inner = [
            f"= {lower}" if single else f"{lower} to {upper}"
            for (lower, upper), single in zip(pairwise(texts), closes[1:], strict=True)
        ]
        return [f"< {texts[0]}", *inner, f"{'>' if closes[-1] else '≥'} {texts[-1]}"]

    def compress(self, values: Array) -> Array:
        """Standard scores whose tails grow only as a logarithm, so that outliers cannot rule."""
        scores = values - self.centre
        scores /= LINEAR_REACH * max(self.scale, 1e-200)
        np.arcsinh(scores, out=scores)
        scores *= LINEAR_REACH
        return np.asarray(np.clip(scores, -LARGEST_SCORE, LARGEST_SCORE, out=scores))

    def expand(self, score: float) -> float:
        """The distance from the centre, in the column's own units, of a compressed score."""
        return self.scale * LINEAR_REACH * sinh(max(min(score / LINEAR_REACH, 400), -400))


def _distinct_texts(edges: list[float], distinct: int) -> list[str]:
    for digits in range(3, 16, 3):
        texts = [
            f"{float(f'{edge:.{digits}g}') if abs(edge) > 1e-300 else 0:.15g}" for edge in edges
        ]
        if len(set(texts)) >= distinct:
            break
    return texts


class LevelBins(Struct, frozen=True, tag="levels"):
    """The baseline's commonest levels, then one bin for all others, new ones included."""

    levels: list[str]

    @classmethod
    def fit(cls, baseline: Levels, rule: str) -> "LevelBins":
        return cls(list(islice(baseline.counts, KEPT_LEVELS)))

    def __len__(self) -> int:
        return len(self.levels) + 1

    def count(self, side: Levels) -> Array:
        counts = np.zeros(len(self), np.int64)
        np.add.at(counts, [*self.find(side.counts), -1], [*side.counts.values(), side.unnamed])
        return counts

    def find(self, levels: Iterable[str]) -> list[int]:
        """Each level's bin, which in a snapshot may go by the level's alias."""
        index = {level: place for place, level in enumerate(self.levels)}
        if any(map(privacy.is_hidden, index)):
            levels = (level if level in index else privacy.alias(level) for level in levels)
        return [index.get(level, len(self.levels)) for level in levels]

    def names(self, *sides: Levels) -> dict[int, str]:
        """The levels that may be shown, going by the rows of any of these sides, by their bin."""
        shown = [level for side in sides for level in side.shown]
        found = zip(self.find(shown), shown, strict=True)
        return {place: level for place, level in found if place < len(self.levels)}

    def place(self, cells: LevelCells) -> Placed:
        present = cells.codes >= 0
        codes = cells.codes[present]
        bins = np.array(self.find(cells.levels), np.uint8)[codes]
        # Pooled levels share a bin, and codes differ from chunk to chunk.
        checksums = np.array([*(crc32(level.encode()) for level in cells.levels), np.nan])
        pooled = bins == len(self.levels)
        return Placed(checksums[cells.codes], present, checksums[codes], bins, pooled)

    def signals(self, values: Array, counts: Array, total: Callable[[Array], Array]) -> Array:
        """What `level` follows, summed per period: the commonest levels, and the rest as one."""
        named = min(FOLLOWED_LEVELS, len(self.levels))
        return np.vstack([counts[:, :named].T, counts[:, named:].sum(axis=1)]).astype(float)

    def labels(self) -> list[str]:
        return [*self.levels, POOLED]
