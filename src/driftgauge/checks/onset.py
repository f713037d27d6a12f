"""When a change began, and whether it was a step, a gradual drift or a spike."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

import numpy as np
from msgspec import structs

from driftgauge.core.arrays import Array
from driftgauge.core.result import Check, Label, Onset

COVERAGE = 0.9
# Longer series are averaged down to this many points.
MOST_POINTS = 2_048
SHORTEST_RAMP = 8
MOST_PERSISTENCE = 0.98
# Under these log odds against no change, a date would be a guess.
LEAST_EVIDENCE = 1.0
# Past these, a recent change that lasts is dated in place of a clearer spike or an older move.
STRONG_EVIDENCE = 4.0
# What remains of a step that eases, and would otherwise be taken to have passed.
REMAINDER = 1 / 3

Shape = Literal["step", "gradual", "spike"]


class _Change(NamedTuple):
    """The likeliest change in a series, by place in it."""

    at: int
    earliest: int
    latest: int
    shape: Shape
    until: int | None
    evidence: float  # the log of its odds against no change


class _Dated(NamedTuple):
    onset: Onset
    evidence: float
    ongoing: bool  # whether it is clear, may have begun in the window, and has not passed


def subject_onset(rises: Iterable[tuple[Array, Array]], window: int, label: Label) -> Onset | None:
    """One onset for a subject, from whichever of its series shows the change most clearly.

    Each is given as totals and weights, whose ratio rises from zero and touches the last `window`.
    """
    found = filter(None, (_onset(*rise, window, label) for rise in rises))
    ranked = sorted(found, key=lambda each: -each.evidence)
    if not ranked or ranked[0].evidence < LEAST_EVIDENCE:
        return None
    if ranked[0].onset.shape == "spike":
        ranked = [each for each in ranked if each.ongoing] or ranked
    return ranked[0].onset


def dated(rows: Iterable[Check], onset: Onset | None) -> list[Check]:
    return [structs.replace(row, onset=onset) if is_flagged(row) else row for row in rows]


def is_flagged(row: Check) -> bool:
    return row.status in ("WATCH", "ALERT")


def _onset(totals: Array, weights: Array, window: int, label: Label) -> _Dated | None:
    if not len(totals):
        return None
    stride = -(-len(totals) // MOST_POINTS)
    groups = np.arange(0, len(totals), stride)
    totals, weights = np.add.reduceat(totals, groups), np.add.reduceat(weights, groups)
    seen = weights > 0
    periods = groups[seen]
    if not seen.any():
        return None
    # A thin period is shrunk towards its neighbours, so that one odd row makes no step.
    series = totals[seen] / weights[seen]
    thin = weights[seen] < np.median(weights[seen]) / 4
    series[thin] = np.interp(periods[thin], periods[~thin], series[~thin])
    first_in_window = int(np.searchsorted(periods, groups[-1] + 1 - window))
    first_in_window = min(first_in_window, len(series) - 1)

    start, change = _latest(series, first_in_window)
    at, earliest, latest = (label(periods[start + place]) for place in change[:3])
    until = None if change.until is None else label(periods[start + change.until])
    recent = start + change.latest >= first_in_window
    ongoing = recent and until is None and change.evidence >= STRONG_EVIDENCE
    return _Dated(Onset(at, earliest, latest, change.shape, until), change.evidence, ongoing)


def _latest(series: Array, first_in_window: int) -> tuple[int, _Change]:
    """The change that the window shows, and the place from which its own places are counted.

    It looks back twice as far each time, until quiet periods precede the change. An older move
    that came and went is then never reached.
    """
    length = len(series) - first_in_window
    back, quiet = 2 * length, length / 4
    while True:
        start = max(len(series) - back, 0)
        change = _likeliest(series[start:], first_in_window - start)
        if not start or change.earliest >= quiet:
            return start, change
        if back == 2 * length:
            # An older move still stands. A clear step on top of it is the news.
            standing = max(np.median(series[start : first_in_window - int(quiet)]), 0)
            change = _likeliest(series[start:] - standing, length)
            is_clear = change.shape == "step" and change.evidence >= STRONG_EVIDENCE
            if is_clear and change.earliest >= quiet:
                return start, change
        back *= 2


def _likeliest(series: Array, first_in_window: int) -> _Change:
    """Fit every shape at every start, by least squares with AR(1) errors.

    The interval is the middle of the posterior of the start, over all the shapes.
    """
    # A loss or a rate is noisier when it is high. This keeps its worst day from being the change.
    series = np.arcsinh(series / (2 * np.abs(series).mean() or 1))
    shapes, prior, durations, templates = _templates(len(series))
    ends = np.arange(len(series)) + durations[:, None]
    is_spike = (shapes == "spike")[:, None]
    # A spike has passed once two quiet periods follow it.
    allowed = ~is_spike | ((ends > first_in_window) & (ends < len(series) - 1))
    # A drift needs time to show that it is no step.
    allowed &= (shapes != "gradual")[:, None] | (np.arange(len(series), 0, -1) >= SHORTEST_RAMP)

    persistence = 0.0
    for _ in range(2):
        size, explained, norm = _fit(series, templates, persistence)
        explained = np.where(allowed & (size > 0), explained, 0)
        best, start = np.unravel_index(explained.argmax(), explained.shape)
        left = series.copy()
        left[start:] -= size[best, start] * templates[best, : len(series) - start]
        fitted_with, persistence = persistence, _persistence(left)
    variance = max(float(np.mean(_whiten(left, fitted_with) ** 2)), 1e-9)
    # Each candidate is judged by the noise that it leaves, since the noise's size is not known.
    unexplained = variance + (explained.max() - explained) / len(series)
    gain = len(series) / 2 * np.log1p(explained / len(series) / unexplained)
    evidence = gain - np.log1p(norm / variance) / 2 + np.log(prior)[:, None]
    posterior = np.where(allowed, np.exp(np.minimum(evidence - evidence[allowed].max(), 0)), 0)

    shape = max(get_args(Shape), key=lambda name: posterior[shapes == name].sum())
    of_shape = np.where((shapes == shape)[:, None], posterior, 0)
    at = int(of_shape.sum(axis=0).argmax())
    cumulative = np.cumsum(posterior.sum(axis=0)) / posterior.sum()
    low, high = np.searchsorted(cumulative, [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2])
    best = of_shape[:, at].argmax()
    until = at + int(durations[best]) - 1 if shape == "spike" else None
    return _Change(at, min(low, at), max(high, at), shape, until, float(evidence[best, at]))


def _templates(length: int) -> tuple[Array, Array, Array, Array]:
    """Each candidate's shape, prior probability, duration, and course from its start."""
    ramps = SHORTEST_RAMP * 2 ** np.arange(max(0, np.log2(length / SHORTEST_RAMP) + 1))
    bursts = np.unique(np.geomspace(1, length, 48).astype(int))
    age = np.arange(1, length + 1)
    in_burst = age <= bursts[:, None]
    families: list[tuple[Shape, float, Array, Array]] = [
        ("step", 0.5, np.array([length]), np.ones(length)),
        ("step", 0.1, bursts, np.where(in_burst, 1, REMAINDER)),
        ("gradual", 0.2, ramps, np.minimum(age / ramps[:, None], 1)),
        ("spike", 0.2, bursts, in_burst),
    ]
    shapes, priors, durations, courses = zip(*families, strict=True)
    counts = np.array([len(each) for each in durations])
    prior = np.repeat(priors, counts) / np.repeat(counts, counts)
    return np.repeat(shapes, counts), prior, np.concatenate(durations), np.vstack(courses)


def _fit(series: Array, templates: Array, persistence: float) -> tuple[Array, Array, Array]:
    """For each template and start: its size, the squares that it explains, and its own norm."""
    length = len(series)
    white, shapes = _whiten(series, persistence), _whiten(templates, persistence)
    # Nothing precedes the first period, so its whole deviation is noise of the stationary size.
    first = 1 - persistence**2
    padded = 1 << (2 * length - 1).bit_length()
    spectrum = np.fft.rfft(white, padded) * np.fft.rfft(shapes, padded).conj()
    product = np.fft.irfft(spectrum, padded)[:, :length]
    norm = np.cumsum(shapes**2, axis=1)[:, ::-1].copy()
    product[:, 0] -= (1 - first) * white[0] * shapes[:, 0]
    norm[:, 0] -= (1 - first) * shapes[:, 0] ** 2
    return product / norm, product**2 / norm, norm


def _whiten(series: Array, persistence: float) -> Array:
    white = series.astype(float)
    white[..., 1:] -= persistence * series[..., :-1]
    return white


def _persistence(left: Array) -> float:
    return float(np.clip(left[1:] @ left[:-1] / (left @ left + 1e-12), 0, MOST_PERSISTENCE))
