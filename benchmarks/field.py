"""Verdicts and onsets for frozen models on real data, untouched and with planted faults.

python -m benchmarks.field [--via compare|snapshot|monitor] [--data DIR] [--only NAME ...]
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import field_faults, field_onsets
from benchmarks.field_model import deployments

DATA = Path(__file__).resolve().parents[2] / "shared" / "data" / "field"
PARTS = {"verdicts": field_faults, "onsets": field_onsets}


def print_table(header, rows):
    print("\n| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for name, count, *shares in rows:
        cells = ["" if share is None else f"{share:.0%}" for share in shares]
        print("| " + " | ".join([name, count, *cells]) + " |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--via", choices=["compare", "snapshot", "monitor"], default="compare")
    parser.add_argument("--data", type=Path, default=DATA, help="A folder of Parquet files.")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="Run these files of it.")
    parser.add_argument("--part", choices=PARTS, help="Print only this table.")
    parser.add_argument("--every", type=int, default=4, help="Plant in one window of so many.")
    arguments = parser.parse_args()
    paths = sorted(arguments.data.glob("*.parquet"))
    paths = [path for path in paths if not arguments.only or path.stem in arguments.only]
    models = [model for path in paths for model in deployments(path)]
    if not models:
        parser.error(f"Found no table of 18 months or more in {arguments.data}.")
    for part in [PARTS[arguments.part]] if arguments.part else PARTS.values():
        rng = np.random.default_rng(0)
        runs = [
            run
            for model in models
            for run in part.trials(model, arguments.via, arguments.every, rng)
        ]
        print_table(part.HEADER, part.figures(pl.DataFrame(runs)) if runs else [])


if __name__ == "__main__":
    main()
