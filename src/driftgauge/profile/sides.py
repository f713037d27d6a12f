"""The rows that an explanation looks at."""

from typing import NamedTuple

from driftgauge.table.memory import Block


class Sides(NamedTuple):
    """The windows of one run. The same window is always the same object."""

    # What the features are compared on.
    reference: Block
    current: Block
    # What the score and performance are held against: the launch window, or the reference.
    baseline: Block
    # The latest window whose outcomes are in.
    judged: Block | None
