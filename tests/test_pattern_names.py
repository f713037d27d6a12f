"""Polars takes a name such as ^a.*$ for a pattern. To driftgauge it is a name like any other."""

import numpy as np
import polars as pl
import pytest
from tables import day

import driftgauge as dg
from driftgauge.table import source as opening

ROLES = ("time", "entity", "id", "score", "outcome", "by")


def table():
    rng, rows = np.random.default_rng(0), np.arange(2400)
    score = rng.random(len(rows))
    columns = {
        "time": [str(day(int(n))) for n in rows // 40],
        "entity": [f"e{n}" for n in rows % 40],
        "id": rows,
        "score": score,
        "outcome": rng.random(len(rows)) < score,
        "by": rng.choice(["north", "south"], len(rows)),
        "ticket": [f"t{n}" for n in rows],
        "amount": rng.normal(size=len(rows)) + (rows >= 1600),
        "area": rng.choice(["a", "b", "c"], len(rows)),
        "code": rng.integers(5, size=len(rows)),
        "spelt": rng.normal(size=len(rows)).astype(str),
        "born": [day(int(n)) for n in rng.integers(900, size=len(rows))],
        "wait": pl.Series(rng.integers(900, size=len(rows))).cast(pl.Duration("ms")),
    }
    return pl.DataFrame(columns)


def renamed(old, new):
    return pl.DataFrame([s.alias(new) if s.name == old else s for s in table()])


def run(route, old, new, folder):
    """One run, with one column under another name."""
    frame = renamed(old, new)
    options = {role: new if role == old else role for role in ROLES}
    options |= {"explain": route in ("frames", "snapshot")}
    before, now = frame[:1600], frame[1600:]
    if route == "snapshot":
        return dg.compare(dg.snapshot(before, sample=500, **options), now)
    if route == "frames":
        return dg.compare(before, now, **options)
    frame.to_pandas().to_parquet(folder / "a.parquet")
    frame.to_pandas().to_csv(folder / "a.csv", index=False)
    if route == "late":
        options["outcomes"] = folder / "a.csv"
    return dg.monitor(folder / ("a.csv" if route == "csv" else "a.parquet"), **options)


@pytest.mark.parametrize("route", ["frames", "snapshot", "csv", "chunks", "late"])
@pytest.mark.parametrize("column", table().columns)
def test_a_name_like_a_pattern_changes_nothing(route, column, tmp_path, monkeypatch):
    if route == "chunks":
        monkeypatch.setattr(opening, "MEMORY_CELLS", 0)
    usual, odd = (run(route, column, name, tmp_path) for name in ("^a", "^a.*$"))
    assert odd.findings == usual.findings == ()
    assert [(r.status, r.value) for r in odd.rows] == [(r.status, r.value) for r in usual.rows]
    odd.save(tmp_path / "out.html")


@pytest.mark.parametrize("column", table().columns)
def test_adversarial_validation_takes_such_a_name(column):
    def auc(name):
        frame = renamed(column, name)
        roles = {column: name} if column in ("time", "entity") else {}
        return dg.adversarial(frame[:400], frame[-400:], **roles).auc

    assert auc("^a.*$") == auc("^a")
