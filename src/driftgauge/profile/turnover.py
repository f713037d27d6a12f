"""Levels that come and go as a matter of course, such as campaigns or releases."""

from collections.abc import Sequence
from itertools import pairwise

from driftgauge.profile.column_baseline import BIAS_MARGIN
from driftgauge.profile.levels import Levels

# A third brings new levels if they hold this share of its rows, beyond what rare levels explain.
NEW_SHARE = 0.01


def stages_of(span: range) -> list[range]:
    """A span's thirds, with its first and last ninth set apart. Too short a span stays whole."""
    length, end = len(span), max(len(span) // 9, 1)
    if length < 3:
        return [span]
    cuts = 0, end, length // 3, 2 * length // 3, length - end, length
    return [span[start:stop] for start, stop in pairwise(cuts)]


def lasting_levels(whole: Levels, stages: Sequence[Levels]) -> Levels | None:
    """The levels seen at both ends, if each third brings levels that the earlier ones lack.

    Halves would take a single change for a habit.
    """
    opening, early, middle, late, closing = stages
    seen = opening.merge(early)
    for third in middle, late.merge(closing):
        chance = seen.overcount(len(seen.counts), BIAS_MARGIN)
        new = sum(seen.new_in(third).values())
        if not seen.present or new <= (chance + NEW_SHARE) * third.present:
            return None
        seen = seen.merge(third)
    throughout = opening.counts.keys() & closing.counts.keys()
    return Levels({name: rows for name, rows in whole.counts.items() if name in throughout}, 0)
