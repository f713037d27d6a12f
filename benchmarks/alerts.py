"""Alert quality: how often each policy and peer raises a flag, where the truth is known.

python -m benchmarks.alerts [--runs 200] [--peer-runs 30] [--only TEXT]
"""

import argparse
import os
from concurrent.futures import ProcessPoolExecutor
from datetime import date
from functools import partial
from multiprocessing import get_context
from zlib import crc32

import numpy as np

from benchmarks import peers
from benchmarks.scenarios import GROUPS
from driftgauge.core.result import SEVERITY, worst


def draw(cell, seed):
    return cell.draw(np.random.default_rng([seed, crc32(cell.name.encode())]))


def trial(cell, seed):
    """One run: its calibrated and fixed severity, and the onset's error and cover."""
    case = draw(cell, seed)
    report = case.run()
    rows = [row for row in report.rows if case.subject in (None, row.subject)]
    feed = [finding.status for finding in report.findings if case.subject is None]
    calibrated = SEVERITY[worst([*feed, *(row.status for row in rows)])]
    fixed = SEVERITY[worst([*feed, *(row.fixed_status for row in rows)])]
    onset = next((row.onset for row in rows if row.onset), None)
    if not (case.onset and onset):
        return calibrated, fixed, np.inf, False
    error = abs((date.fromisoformat(onset.at) - case.onset).days)
    return calibrated, fixed, error, onset.earliest <= str(case.onset) <= onset.latest


def describe(cell, trials, peer_flags):
    calibrated, fixed, error, covered = np.array(trials).T
    shares = [np.mean(side >= level) for side in (calibrated, fixed) for level in (2, 1)]
    figures = [f"{share:.1%}" for share in shares]
    if np.isfinite(error).any():
        figures[0] += f"; onset error {np.median(error):g}, cover {covered.mean():.1%}"
    theirs = [f"{np.mean(flags):.0%}" if flags else "" for flags in peer_flags]
    return "| " + " | ".join([cell.name, cell.target, *figures, *theirs]) + " |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--peer-runs", type=int, default=30)
    parser.add_argument("--first-seed", type=int, default=10_000, help="Tuning used seeds below.")
    parser.add_argument("--only", default="", help="Run the cells whose group or name holds this.")
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.runs)
    os.environ.update(POLARS_MAX_THREADS="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for group, cells in GROUPS.items():
            cells = [cell for cell in cells if arguments.only in f"{group} {cell.name}"]
            if cells:
                print(f"\n| {group} | Target | ALERT | WATCH or worse | Fixed, ALERT ", end="")
                print("| Fixed, WATCH or worse | Evidently | NannyML |\n" + "|---" * 8 + "|")
            for cell in cells:
                trials = list(pool.map(partial(trial, cell), seeds, chunksize=10))
                cases = [
                    draw(cell, seed) for seed in seeds[: arguments.peer_runs * cell.with_peers]
                ]
                flags = [peers.flags(name, cases) if cases else [] for name in peers.PEERS]
                print(describe(cell, trials, flags), flush=True)


if __name__ == "__main__":
    main()
