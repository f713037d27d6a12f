"""Speed against the peers, a SciPy loop and a bare sort, timed in one run on the same data.

python -m benchmarks.speed [--no-peers] [--only small,tall,wide,process,monitor,case-study,start]
"""

import argparse
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import driftgauge as dg
from benchmarks import peers, plain_scripts, simulate

WORKLOADS = {
    "small": (10_000, 9_000, 20),
    "tall": (1_000_000, 900_000, 20),
    "wide": (20_000, 18_000, 500),
}
COMMAND = [Path(sys.executable).with_name("driftgauge")]
CASE_STUDY = Path(__file__).parents[2] / "shared" / "data" / "sp500_case_study"
REPEATS = 3


def best(work):
    """The shortest of a few runs, in seconds."""
    times = []
    for _ in range(REPEATS):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def process(*line):
    quiet = {"stdout": subprocess.DEVNULL, "env": peers.ENVIRONMENT, "check": True}
    return best(lambda: subprocess.run(line, **quiet))


def peer_seconds(peer, paths, *options):
    return min(run["seconds"] for run in peers.run(peer, *paths * REPEATS, *options))


def tell(name, ours, others):
    ratios = (f"{what} {seconds:.3g} s ({seconds / ours:.3g}×)" for what, seconds in others.items())
    print(f"| {name} | {ours:.3g} s | {', '.join(ratios)} |", flush=True)


def saved(tables, folder):
    paths = [folder / f"{place}.parquet" for place in range(len(tables))]
    for table, path in zip(tables, paths, strict=True):
        table.write_parquet(path)
    return paths


def tables_of(name):
    *rows, columns = WORKLOADS[name]
    rng = np.random.default_rng(7)
    return [simulate.mixed_table(rng, size, columns) for size in rows]


def in_memory(name, folder, chosen):
    tables = tables_of(name)
    ours = best(lambda: dg.compare(*tables, explain=False))
    explained = best(lambda: dg.compare(*tables))
    arrays = [side.to_numpy() for table in tables for side in table if side.dtype.is_float()]
    frames = [table.to_pandas() for table in tables]
    others = {"floor": best(lambda: [len(np.sort(array)) for array in arrays])}
    others["SciPy loop"] = best(lambda: plain_scripts.scipy_loop(*frames))
    others |= {
        peer: peer_seconds(peer, saved(tables, folder), "--all-statistics") for peer in chosen
    }
    tell(name, ours, others)
    tell(f"{name}, explained", explained, {peer: others[peer] for peer in chosen})
    tracemalloc.start()
    dg.compare(*tables, explain=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    data = sum(table.estimated_size() for table in tables)
    print(f"| {name}, memory | {peak / 1e6:.0f} MB at peak | the data: {data / 1e6:.0f} MB |")


def whole_process(folder, chosen):
    paths = saved(tables_of("small"), folder)
    ours = process(*COMMAND, "compare", *paths, "--no-explain")
    tell(
        "small, as a process",
        ours,
        {p: process(*peers.command(p, *paths, "--all-statistics")) for p in chosen},
    )


def monitor(folder, chosen):
    periods, size, reference, window = 1250, 4000, 250, 10
    table = simulate.mixed_table(np.random.default_rng(7), periods * size, 20)
    timed = table.with_columns(period=pl.int_range(pl.len()) // size)
    options = {
        "time": "period",
        "reference": (0, reference - 1),
        "window": window,
        "explain": False,
    }
    ours = best(lambda: dg.monitor(timed, **options))
    others = {"the fixed policy": best(lambda: dg.monitor(timed, policy="fixed", **options))}
    if chosen:
        paths = saved([table[: reference * size], table[reference * size :]], folder)
        others["nannyml"] = peer_seconds(
            "nannyml", paths, "--all-statistics", "--chunk-size", window * size
        )
    tell("monitor, 100 windows of 5,000,000 × 20", ours, others)


def case_study():
    ours = process(*COMMAND, "monitor", CASE_STUDY, "--no-explain", "--fail-on", "never")
    plain = process(sys.executable, "-m", "benchmarks.plain_scripts", CASE_STUDY)
    tell("S&P 500 case study, as a process", ours, {"a plain script": plain})
    ours = best(lambda: dg.monitor(CASE_STUDY, explain=False))
    tell(
        "S&P 500 case study",
        ours,
        {"a plain script": best(lambda: plain_scripts.case_study(CASE_STUDY))},
    )


def start():
    tell("import driftgauge", process(sys.executable, "-c", "import driftgauge"), {})
    tell("driftgauge --help", process(*COMMAND, "--help"), {})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--only", default="")
    arguments = parser.parse_args()
    chosen = [] if arguments.no_peers else list(peers.PEERS)
    print("| Workload | driftgauge | Others (their time over ours) |\n|---|---|---|")
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        parts = {name: lambda name=name: in_memory(name, folder, chosen) for name in WORKLOADS}
        parts["process"] = lambda: whole_process(folder, chosen)
        parts["monitor"] = lambda: monitor(folder, chosen)
        parts |= {"case-study": case_study, "start": start}
        for name in arguments.only.split(",") if arguments.only else parts:
            parts[name]()


if __name__ == "__main__":
    main()
