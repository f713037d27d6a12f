"""A sample of a window's rows, on the terms of the reference's relations."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from driftgauge.core.arrays import Array
from driftgauge.profile.agreement import Residuals
from driftgauge.profile.relations import Relations


@dataclass(frozen=True)
class SampledWindow:
    """The rows are in time order."""

    relations: Relations
    matrix: Array
    calendar: Array
    score: Array | None
    period: Array
    periods: int | None  # None without a time column

    @property
    def size(self) -> int:
        """In periods where both sides have them, and else in rows."""
        return self.periods if self.periods and self.relations.periods else len(self.period)

    @cached_property
    def residuals(self) -> Residuals:
        assert self.relations.agreement is not None
        return self.relations.agreement.residuals(self.matrix, self.calendar)

    @cached_property
    def effects(self) -> Array:
        assert self.relations.surrogate is not None
        return self.relations.surrogate.effects(self.matrix, self.calendar)

    @cached_property
    def scored(self) -> tuple[Array, Array, Array]:
        """The scores that there are, what the features predict of them, and their periods."""
        assert self.score is not None
        has = ~np.isnan(self.score)
        return self.score[has], self.effects.sum(axis=1)[has], self.period[has]
