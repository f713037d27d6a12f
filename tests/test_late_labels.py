"""Outcomes that are present, but younger than `--outcome-delay`."""

import re
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from tables import row

import driftgauge as dg
from driftgauge.table import chunks, source

ROLES = {"time": "day", "score": "score", "outcome": "fraud", "outcome_delay": "30d"}


def day(number):
    return date(2024, 1, 1) + timedelta(int(number))


def payments(first, stop, seed=0, known_on=None, skill=1.0):
    """A label is 0 until its chargeback comes, within 30 days."""
    rng = np.random.default_rng([seed, first])
    days = np.repeat(np.arange(first, stop), 80)
    x = rng.normal(size=len(days))
    fraud = rng.random(len(days)) < 1 / (1 + np.exp(2 - 1.5 * skill * x))
    known = days + rng.integers(15, 31, len(days)) <= (known_on or stop - 1)
    score = 1 / (1 + np.exp(2 - 1.5 * x))
    return pl.DataFrame({"day": map(day, days), "x": x, "score": score, "fraud": fraud & known})


@pytest.mark.parametrize("label", [pl.Boolean, pl.Int8, pl.String])
def test_young_labels_raise_no_alarm(label):
    report = dg.monitor(payments(0, 240).cast({"fraud": label}), window=30, **ROLES)
    assert (report.status, report.diagnosis.cause) == ("OK", "none")
    assert report.windows["performance"].end == str(day(209))
    assert any(str(day(210)) in note for note in report.notes)


def test_a_decay_in_the_final_labels_still_alerts():
    log = pl.concat([payments(0, 180, known_on=239), payments(180, 240, skill=0)])
    assert row(dg.monitor(log, window=30, **ROLES), "model", "auc").status == "ALERT"


@pytest.mark.parametrize("route", ["tables", "snapshot", "chunks"])
def test_each_side_is_judged_on_its_final_labels(route, monkeypatch):
    reference, current = payments(0, 120), payments(120, 210)
    final = dg.compare(reference[: 90 * 80], current[: 60 * 80], **ROLES | {"outcome_delay": None})
    if route == "snapshot":
        reference = dg.snapshot(reference, **ROLES)
    elif route == "chunks":
        monkeypatch.setattr(source, "MEMORY_CELLS", 0)
        monkeypatch.setattr(chunks, "CHUNK_ROWS", range(3000, 3001))
        reference, current = reference.lazy(), current.lazy()
    report = dg.compare(reference, current, **ROLES)
    found, wanted = (row(each, "model", "log_loss") for each in (report, final))
    assert (found.baseline, found.value) == pytest.approx((wanted.baseline, wanted.value))
    assert report.status == "OK"


@pytest.mark.parametrize("delay", ["30d", 30, "4w"])
def test_an_old_window_is_judged_in_the_end(delay):
    roles = ROLES | {"outcome_delay": delay, "id": "id"}
    reference = payments(0, 40, known_on=999)
    week = payments(100, 107, known_on=999, skill=0).with_row_index("id")

    def auc(current, **options):
        return row(dg.compare(reference, current, **roles, **options), "model", "auc").status

    late = week.select("id", "fraud")
    assert [auc(week), auc(week, as_of=day(110))] == ["PENDING"] * 2
    assert auc(week.drop("fraud"), outcomes=late, as_of=day(110)) == "PENDING"
    assert [auc(week, as_of=day(136)), auc(week.drop("fraud"), outcomes=late)] == ["ALERT"] * 2


def test_a_replayed_log_keeps_its_own_clock():
    log = payments(0, 240).with_row_index("id")
    late = log.select("id", "fraud")
    assert dg.monitor(log.drop("fraud"), outcomes=late, id="id", window=30, **ROLES).status == "OK"


def test_a_mistyped_date_is_refused():
    with pytest.raises(dg.InputError, match="--as-of"):
        dg.monitor(payments(0, 90), as_of="soon", **ROLES)


def test_the_examples_of_the_page_run():
    page = Path(__file__).parents[1] / "docs" / "rollouts.md"
    exec("".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)), {})
