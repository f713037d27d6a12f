"""Data to try driftgauge on, with no download.

>>> import driftgauge as dg
>>> demo = dg.datasets.DEMOS["flights"]
>>> report = dg.monitor(demo.load(), **demo.options)
"""

from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from driftgauge.datasets import simulated
from driftgauge.datasets.simulated import equities

__all__ = ["DEMOS", "Demo", "equities", "flights"]

FLIGHTS_FILE = Path(__file__).with_name("flights.parquet")
FLIGHTS_FITTED_UNTIL = date(2013, 4, 30)


class Demo(NamedTuple):
    """A data set, the options that `monitor` needs for it, and what it is."""

    load: Callable[[], pl.DataFrame]
    options: dict[str, Any]
    about: str


def flights() -> pl.DataFrame:
    """100,000 real flights out of New York in 2013, from nycflights13 (Hadley Wickham, CC0).

    The weather is that of the origin in the scheduled hour: °F, percent, mph, inches and miles.
    `late` is 1 for an arrival 15 minutes or more behind schedule. `p_late` is its probability,
    from a classifier fitted on January to April; in those months it is out of fold.
    """
    return pl.read_parquet(FLIGHTS_FILE.read_bytes())


DEMOS = {
    "flights": Demo(
        flights,
        {
            "time": "date",
            "score": "p_late",
            "outcome": "late",
            "task": "binary",
            "reference": f"2013-01-01..{FLIGHTS_FITTED_UNTIL}",
            "window": 28,
        },
        "Real flights out of New York: a delay classifier fitted on January to April 2013, and "
        "watched for the rest of the year. Data: nycflights13, by Hadley Wickham (CC0).",
    ),
    "equities": Demo(
        equities,
        {
            "time": "date",
            "entity": "symbol",
            "score": "score",
            "outcome": "next_return",
            "task": "ranking",
            "reference": f"{simulated.FIRST_DAY}..{simulated.REFERENCE_END}",
        },
        f"A simulated panel of {simulated.STOCKS} stocks with a planted change: on "
        f"{simulated.CHANGE_DAY} volatility steps up, and the model's IC starts to decay.",
    ),
}
