"""What is ordinary for the means of some series."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from driftgauge.core.arrays import Array
from driftgauge.profile.noise import Noise, residuals
from driftgauge.profile.series import Series


class Expectation(Struct, frozen=True):
    """The means of series that share a history, and how far a window ordinarily lies from them."""

    mean: Array
    row_variance: Array
    weight: float  # of the whole baseline
    # With time: the noise by the baseline's own history, then with the live windows added.
    # The narrower one counts, so that later data can sharpen a bound and never widen it.
    noises: list[Noise]

    @classmethod
    def of_series(
        cls,
        value: float | None,
        history: Sequence[Series],
        timed: bool,
        later: Series | None = None,
    ) -> "Expectation | None":
        """Learn from the baseline, first in `history`. None if it could not be measured."""
        own = history[0]
        if value is None or not own.weight.any():
            return None
        noises = [_noise(history)] if timed else []
        if later:
            noises.append(_noise([*history, later]))
        weight = float(own.weight.sum())
        return cls(np.array([value]), np.array([own.sampling_variance * weight]), weight, noises)

    @property
    def noise(self) -> Noise:
        """The first noise whose history is long enough, if any is."""
        return next((noise for noise in self.noises if noise.learnt), self.noises[0])

    @property
    def period_weight(self) -> float:
        return self.weight / self.noise.periods


def _noise(pieces: Sequence[Series]) -> Noise:
    series = [
        residuals(piece.total[None, piece.weight > 0], piece.weight[piece.weight > 0])
        for piece in pieces
        if piece.weight.any()
    ]
    return Noise.learn(series, series[0].shape[1])
