"""Levels that come and go as a matter of course, such as campaigns or releases."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from driftgauge.baseline.column import LUCK_MARGIN
from driftgauge.summary.levels import Levels

# The reference is cut into this many parts. Two would take a single change for a habit.
STAGES = 3
# A part brings new levels if they hold this share of its rows, beyond what rare levels explain.
NEW_SHARE = 0.01


class Turnover(NamedTuple):
    """The levels that last through the reference, and the share of rows that others can hold."""

    lasting: Levels
    share: float


def find_turnover(stages: Sequence[Levels]) -> Turnover | None:
    """A column's turnover, if each part of the reference brings levels that earlier ones lack."""
    if len(stages) < STAGES or not all(stage.present for stage in stages):
        return None
    *earlier, whole = accumulate(stages, Levels.merge)
    for seen, stage in zip(earlier, stages[1:], strict=True):
        chance = seen.overcount(len(seen.counts), LUCK_MARGIN)
        if _new_share(seen, stage) < chance + NEW_SHARE:
            return None
    throughout = stages[0].counts.keys() & stages[-1].counts.keys()
    lasting = Levels({name: rows for name, rows in whole.counts.items() if name in throughout}, 0)
    return Turnover(lasting, max(_new_share(lasting, stage) for stage in stages))


def _new_share(known: Levels, stage: Levels) -> float:
    return sum(known.new_in(stage).values()) / stage.present
