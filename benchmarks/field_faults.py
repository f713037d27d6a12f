"""Faults planted in the windows of a frozen model, and whether the verdict follows their harm."""

from datetime import timedelta

import polars as pl

from benchmarks.field_model import DAY

HEADER = ["Verdict", "Runs", "With outcomes", "Without"]
# Each of these is reported apart from the nine plain faults.
PARTIAL = ["A column a week late", "A fault in one segment", "A fault in the last 4 days"]


def faults(model, rows, rng):
    """Each fault's name, and the window with it. The model scores the damaged inputs."""
    first, second = model.targets
    x, score = pl.col(first), pl.col("score")
    quarter = pl.lit(pl.Series(rng.random(len(rows)) < 0.25))
    panel = "entity" in model.roles
    # A quarter of the entities, or else the first quarter of each day.
    segment = pl.col("entity").rank("dense") % 4 == 0 if panel else pl.col("t").dt.hour() < 6

    def earlier(days):
        then = model.table.with_columns(pl.col("t") + timedelta(days=days))
        found = rows.drop(first).join_asof(
            then, on="t", by="entity" if panel else None, check_sortedness=False
        )
        return found[first].fill_null(rows[first])

    far = 2 * model.sd[first]
    inputs = {
        "shifted": {first: x + model.sd[first]},
        "swapped": {first: pl.col(second), second: x},
        "negated": {first: -x},
        "doubled": {first: 2 * x},
        "zeros": {first: pl.when(quarter).then(0).otherwise(x)},
        "means": {first: pl.when(quarter).then(model.reference[first].mean()).otherwise(x)},
        "wrong season": {first: earlier(182)},
        PARTIAL[0]: {first: earlier(7)},
        PARTIAL[1]: {first: x + far * segment},
        PARTIAL[2]: {first: x + far * (DAY.rank("dense", descending=True) <= 4)},
    }
    for name, columns in inputs.items():
        yield name, model.score(rows.with_columns(**columns))
    yield "shuffled", rows.with_columns(score.gather(rng.permutation(len(rows))))
    middle = 0.5 if model.task == "binary" else score.mean()
    yield "inverted", rows.with_columns(score=2 * middle - score)


def trials(model, via, every, rng):
    """A record for each run. Faults go into one healthy window in `every`."""
    cases, healthy = [], []
    for rows in model.windows():
        if (decay := model.decay(rows)) < model.limits.healthy:
            healthy.append(rows)
            cases.append(("healthy", rows, False))
        elif decay >= model.limits.decayed:
            cases.append(("decayed", rows, True))
    for clean in healthy[::every]:
        for name, rows in faults(model, clean, rng):
            cases.append((name, rows, model.loss(rows) - model.loss(clean) >= model.limits.harmful))
    for name, rows, harmful in cases:
        for outcomes in (True, False):
            report = model.judge(rows.with_columns(pl.when(outcomes).then("y")), via)
            verdict = {"status": report.status, "cause": report.diagnosis.cause}
            yield {"case": name, "harmful": bool(harmful), "outcomes": outcomes, **verdict}


def figures(runs):
    """The rows of the table."""
    case, status, harmful = pl.col("case"), pl.col("status"), pl.col("harmful")
    ok, alert = status == "OK", status.is_in(["ALERT", "BROKEN"])
    blamed = pl.col("cause").is_in(["broken_feed", "suspect_pipeline"])
    plain = ~case.is_in(["healthy", "decayed", *PARTIAL])
    measures = [
        ("Healthy: OK", case == "healthy", ok),
        ("Healthy: ALERT or BROKEN", case == "healthy", alert),
        ("Harmful fault: ALERT or BROKEN", plain & harmful, alert),
        ("Any fault: OK", plain, ok),
        ("A fault that alerts is blamed on the pipeline", plain & alert, blamed),
        ("Decayed: ALERT", case == "decayed", status == "ALERT"),
    ]
    for name in PARTIAL:
        measures.append((f"{name}, if harmful: ALERT or BROKEN", (case == name) & harmful, alert))
        measures.append((f"{name}: OK", case == name, ok))
    for name, among, hit in measures:
        sides = [
            runs.filter(among, outcomes=each).select(hit).to_series() for each in (True, False)
        ]
        counts = " / ".join(map(str, dict.fromkeys(map(len, sides))))
        yield [name, counts, *(side.mean() for side in sides)]
