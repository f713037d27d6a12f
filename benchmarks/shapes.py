"""Seconds for each feature, input route and awkward shape, at the usual size and at ten times it.

python -m benchmarks.shapes [--rows 200000] [--only TEXT]
"""

import argparse
import subprocess
import time
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import driftgauge as dg
from benchmarks import peers, simulate
from benchmarks.speed import COMMAND

NUMBERS, ROW = pl.col(pl.Float64), pl.int_range(pl.len())
DAY = (pl.lit(date(2020, 1, 1)) + pl.duration(days=ROW * 750 // pl.len())).alias("day")
SHAPES = {
    "Float32": NUMBERS.cast(pl.Float32),
    "integers": (NUMBERS * 1000).cast(pl.Int64),
    "heavy ties": NUMBERS.round(0),
    "80% nulls": pl.when(ROW.hash() % 5 == 0).then(pl.all()).name.keep(),
    "20,000 levels": pl.col(pl.String) + "_" + (ROW.hash() % 1667).cast(pl.String),
}


def command(*line):
    subprocess.run([*COMMAND, *line], stdout=subprocess.DEVNULL, env=peers.ENVIRONMENT, check=True)


def jobs(rows, folder):
    """Each job's name, and a function that prepares it and returns the work to time."""
    rng = np.random.default_rng(11)
    tables = [simulate.mixed_table(rng, rows, 20) for _ in range(2)]
    moved = tables[1].with_columns(pl.col("x0") + 1)
    timed = tables[0].with_columns(DAY, entity=ROW % (rows // 750 + 1))

    def compare(*sides, **options):
        return lambda: dg.compare(*sides, **{"explain": False} | options)

    def monitor(table, **options):
        return lambda: dg.monitor(table, **{"explain": False, "time": "day"} | options)

    def from_files(suffix):
        paths = [folder / f"{place}.{suffix}" for place in range(2)]
        for table, path in zip(tables, paths, strict=True):
            getattr(table, f"write_{suffix}")(path)
        return lambda: command("compare", *paths, "--no-explain", "--fail-on", "never")

    def saving(suffix):
        report = dg.monitor(timed, time="day", explain=False)
        return lambda: report.save(folder / f"report.{suffix}")

    yield "compare, Polars", lambda: compare(*tables)
    yield "compare, pandas", lambda: compare(*(table.to_pandas() for table in tables))
    yield "compare, command, Parquet", lambda: from_files("parquet")
    yield "compare, command, CSV", lambda: from_files("csv")
    for name, shape in SHAPES.items():
        yield f"compare, {name}", lambda s=shape: compare(*(t.with_columns(s) for t in tables))
    yield "compare, by 12 segments", lambda: compare(*tables, by="x4")
    yield (
        "compare, drifted and explained",
        lambda: compare(tables[0], moved, score="x1", outcome="x2", explain=True),
    )
    yield "snapshot", lambda: lambda: dg.snapshot(tables[0]).save(folder / "a.snapshot")
    yield "compare, against a snapshot", lambda: compare(dg.snapshot(tables[0]), tables[1])
    yield "adversarial", lambda: lambda: dg.adversarial(tables[0], moved)
    yield "monitor", lambda: monitor(timed.drop("entity"))
    yield (
        "monitor, ranking panel",
        lambda: monitor(timed, entity="entity", score="x0", outcome="x2"),
    )
    yield "monitor, unsorted time", lambda: monitor(timed.drop("entity").sort("x0"))
    yield (
        "monitor, 10,000 periods (100,000)",
        lambda: monitor(tables[0].with_columns(day=ROW // 20)),
    )
    yield "the page", lambda: saving("html")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--only", default="")
    arguments = parser.parse_args()
    sizes = arguments.rows, 10 * arguments.rows
    print("| 20 columns | {:,} rows | {:,} rows |\n|---|---|---|".format(*sizes))
    with TemporaryDirectory() as folder:
        for both in zip(*(jobs(rows, Path(folder)) for rows in sizes), strict=True):
            if arguments.only not in both[0][0]:
                continue
            both[0][1]()()  # once for the imports
            seconds = []
            for _, prepare in both:
                work, started = prepare(), time.perf_counter()
                work()
                seconds.append(time.perf_counter() - started)
            print("| {} | {:.2f} | {:.2f} |".format(both[0][0], *seconds), flush=True)


if __name__ == "__main__":
    main()
