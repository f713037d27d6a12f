"""How well the explanation works where the truth is known, and what it costs.

python -m benchmarks.explanation [--runs 100] [--seed 1000] [--telco FILE] [--only PART]
"""

import argparse
import os
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict

import driftgauge as dg
from benchmarks.causes import CAUSES, ROLES, World, simulate, telco
from benchmarks.simulate import mixed_table

KINDS = list(product([True, False], repeat=2))


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    print("\n".join(f"| {' | '.join(map(str, line))} |" for line in lines), end="\n\n", flush=True)


def in_parallel(job, seeds):
    with (
        patch.dict(os.environ, OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1"),
        ProcessPoolExecutor(mp_context=get_context("spawn")) as pool,
    ):
        return list(pool.map(job, seeds))


def name_causes(seed, rows=None, path=None):
    """The cause named for each planted one. The seed also picks the task and the model."""
    rng = np.random.default_rng(seed)
    if path:
        pairs = [telco(path, cause, rng) for cause in CAUSES]
    else:
        model = ("linear", "trees")[seed // 4 % 2]
        world = World(rng, *KINDS[seed % 4], width=rng.integers(7, 25), model=model)
        pairs = [simulate(world, cause, rows) for cause in CAUSES]
    return [dg.compare(*pair, **ROLES).diagnosis.cause for pair in pairs]


def causes(args):
    seeds = range(args.seed, args.seed + 4 * args.runs)
    main = in_parallel(partial(name_causes, rows=(5_000, 2_500)), seeds)
    named = [*CAUSES, "undetermined"]
    counts = [Counter(column) for column in zip(*main, strict=True)]
    table(
        ["Planted \\ named", *named],
        [
            [cause, *(row[name] for name in named)]
            for cause, row in zip(CAUSES, counts, strict=True)
        ],
    )
    groups = {
        f"{'Binary' if binary else 'Regression'}, {'linear' if linear else 'not linear'}": [
            run for seed, run in zip(seeds, main, strict=True) if seed % 4 == place
        ]
        for place, (binary, linear) in enumerate(KINDS)
    }
    few = seeds[: args.runs]
    groups["All four, 1,000 and 600 rows"] = in_parallel(
        partial(name_causes, rows=(1000, 600)), few
    )
    if args.telco:
        groups["Telco customers"] = in_parallel(partial(name_causes, path=args.telco), few)
    shares = {name: (np.array(runs) == CAUSES).mean(axis=0) for name, runs in groups.items()}
    table(
        ["Named right", *CAUSES],
        [[name, *(f"{share:.0%}" for share in row)] for name, row in shares.items()],
    )


def usual_recipe(train, test):
    """The out-of-fold AUC of scikit-learn's default histogram boosting, with five folds."""
    both = pl.concat([train, test]).with_columns(pl.col(pl.String).rank("dense"))
    later = np.arange(both.height) >= train.height
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    model = HistGradientBoostingClassifier(random_state=0)
    odds = cross_val_predict(model, both.to_numpy(), later, cv=folds, method="decision_function")
    return roc_auc_score(later, odds)


def shifted_tables(rng, rows, change):
    train, test = (pl.DataFrame(mixed_table(rng, size, 20)) for size in (rows, rows * 9 // 10))
    normal = [pl.nth(place) for place in range(0, 20, 5)]
    changes = {
        "one mean": [normal[0] + 0.55],
        "four means": [column + 0.3 for column in normal],
        "a correlation": [normal[0] * 0.71 + normal[1] * 0.7],
        "a corner": [normal[0] + 1.5 * ((normal[1] > 0) & (normal[2] > 0))],
    }
    return train, test.with_columns(changes[change])


def timed(job):
    started = time.perf_counter()
    return job(), time.perf_counter() - started


def adversarial(args):
    lines = []
    for rows, repeats in ((300, 10), (3_000, 5), (200_000, 3)):
        for change in ("one mean", "four means", "a correlation", "a corner"):
            ours, usual = [], []
            for seed in range(args.seed, args.seed + repeats):
                pair = shifted_tables(np.random.default_rng(seed), rows, change)
                ours.append(timed(lambda pair=pair: dg.adversarial(*pair).auc))
                usual.append(timed(partial(usual_recipe, *pair)))
            areas = [f"{np.mean(runs, axis=0)[0]:.4f}" for runs in (ours, usual)]
            mine, theirs = (np.min(runs, axis=0)[1] for runs in (ours, usual))
            seconds = f"{mine:.2f}", f"{theirs:.2f}", f"{theirs / mine:.1f}"
            lines.append([f"{rows * 19 // 10:,}", change, *areas, *seconds])
    table(["Rows", "Change in", "AUC", "Recipe's AUC", "Seconds", "Recipe's", "Ratio"], lines)


def closed_gap(seed, rows, shift):
    """The share of the gap in a shifted mean that the weights remove, and the effective share."""
    rng = np.random.default_rng(seed)
    train, test = (pl.DataFrame(mixed_table(rng, rows, 10)) for _ in range(2))
    test = test.with_columns(pl.nth(0) + shift)
    result = dg.adversarial(train, test)
    values, goal = train[:, 0].to_numpy(), test[:, 0].mean()
    left = abs(np.average(values, weights=result.weights) - goal) / abs(values.mean() - goal)
    return 1 - left, result.effective_sample_size / rows


def weights(args):
    lines = []
    for rows, shift in product((1_000, 10_000), (0.3, 0.7, 1.5)):
        seeds = range(args.seed, args.seed + max(args.runs // 5, 2))
        runs = np.array(in_parallel(partial(closed_gap, rows=rows, shift=shift), seeds))
        figures = runs[:, 0].mean(), runs[:, 0].min(), runs[:, 1].mean()
        lines.append([f"{rows:,}", shift, *(f"{figure:.0%}" for figure in figures)])
    table(["Rows a side", "Shift, sd", "Gap removed", "Worst run", "Effective rows"], lines)


def estimate_errors(seed, linear, change):
    """Per metric: the estimate's error, that of assuming no change, and the interval's cover."""
    rng = np.random.default_rng(seed)
    world = World(rng, True, linear, model=("linear", "trees")[seed % 2])
    if change == "class rate":
        reference, current = simulate(world, "prior_shift", (8_000, 8_000))
    else:
        x = world.inputs(8_000)
        if change == "a mean":
            x[:, rng.integers(4)] += rng.choice([-1, 1]) * rng.uniform(1, 1.5)
        else:
            x[:, :3] *= rng.choice([0.5, 1.5])
        reference, current = world.table(world.inputs(8_000)), world.table(x)
    y, score = current["y"].to_numpy(), current["score"].to_numpy()
    truth = {
        "auc": roc_auc_score(y, score),
        "accuracy": ((score >= 0.5) == y).mean(),
        "class_rate": y.mean(),
    }
    report = dg.compare(reference, current.drop("y"), **ROLES)
    return [
        (abs(one.value - true), abs(one.baseline - true), one.low <= true <= one.high)
        for one, true in zip(report.diagnosis.estimates, truth.values(), strict=True)
    ]


def estimates(args):
    lines = []
    for change, linear in product(("a mean", "three spreads", "class rate"), (True, False)):
        job = partial(estimate_errors, linear=linear, change=change)
        means = np.mean(in_parallel(job, range(args.seed, args.seed + args.runs)), axis=0)
        cells = [f"{error:.3f} / {naive:.3f} / {cover:.0%}" for error, naive, cover in means]
        lines.append([change, "linear" if linear else "not linear", *cells])
    print("Mean error of the estimate / of assuming no change / cover of the 90% interval:\n")
    table(["Change in", "Rule", "AUC", "Accuracy", "Class rate"], lines)


def seconds(args):
    world = World(np.random.default_rng(args.seed), True, False, width=20)
    reference = world.table(world.inputs(1_000_000))
    x = world.inputs(900_000)
    steady = world.table(x)
    x[:, 0] += 1
    shifted = world.table(x, world.outcomes(x, "flip"))
    cases = {
        "Nothing changed": steady,
        "Inputs and relation changed": shifted,
        "Inputs changed, no outcomes": shifted.drop("y"),
    }
    lines = []
    for name, current in cases.items():
        run = partial(dg.compare, reference, current, **ROLES)
        bare, full = (
            min(timed(partial(run, explain=on))[1] for _ in range(3)) for on in (False, True)
        )
        lines.append([name, f"{bare:.2f}", f"{full - bare:.2f}"])
    table(["1,000,000 and 900,000 rows, 20 features", "Without explanation, s", "Added, s"], lines)


PARTS = {part.__name__: part for part in (causes, adversarial, weights, estimates, seconds)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=100, help="for each cause and kind of task")
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--telco", type=Path, help="IBM's telco churn table, as Parquet")
    parser.add_argument("--only", choices=PARTS)
    args = parser.parse_args()
    for name in [args.only] if args.only else PARTS:
        print(f"### {name.capitalize()}\n")
        PARTS[name](args)


if __name__ == "__main__":
    main()
