"""Steps planted on known days, and how well they are dated."""

from bisect import bisect_left

import polars as pl

from benchmarks.field_model import DAY

HEADER = ["Onset", "Flagged", "No onset", "Within 3 periods", "Interval covers"]
SIZES = [-3, -2, -1.5, -1, 1, 1.5, 2, 3]  # in the reference's standard deviations


def trials(model, via, every, rng):
    """A record for each subject that a step gets flagged, and that was not flagged without it."""
    days = [str(day) for day in model.days]
    for clean in list(model.windows())[::every]:
        already = {row.subject for row in model.judge(clean, via).flagged}
        first, end = days.index(str(clean["t"].dt.date().min())), clean["t"].max()
        for size in SIZES:
            name = str(rng.choice(model.targets))
            truth = int(rng.integers(first - 7, first + model.window - 2))
            # Only `monitor` is shown what came before the window.
            truth = truth if via == "monitor" else max(truth, first)
            rows = model.table.filter(model.days[min(truth, first)] <= DAY, pl.col("t") <= end)
            step = size * model.sd[name] * (model.days[truth] <= DAY)
            report = model.judge(model.score(rows.with_columns(pl.col(name) + step)), via)
            for subject in sorted({name, "score", "model"} - already):
                if flagged := [row for row in report.flagged if row.subject == subject]:
                    onset = flagged[0].onset
                    yield {
                        "stepped": subject == name,
                        "alert": any(row.status == "ALERT" for row in flagged),
                        "undated": onset is None,
                        "near": onset and abs(bisect_left(days, onset.at) - truth) <= 3,
                        "covered": onset and onset.earliest <= days[truth] <= onset.latest,
                    }


def figures(runs):
    """The rows of the table. The last two shares are of the onsets that were given."""
    groups = {
        "All": runs,
        "The column, at ALERT": runs.filter(stepped=True, alert=True),
        "The column, at WATCH": runs.filter(stepped=True, alert=False),
        "Score or performance, at ALERT": runs.filter(stepped=False, alert=True),
        "Score or performance, at WATCH": runs.filter(stepped=False, alert=False),
    }
    for name, group in groups.items():
        yield [name, str(len(group)), *group.select("undated", "near", "covered").mean().row(0)]
