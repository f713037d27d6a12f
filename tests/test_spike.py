"""Ties that a column has by nature are no spike."""

import numpy as np
from days import by_day, last, noise
from tables import compare, row


def spike(before, now):
    return row(compare({"x": before}, {"x": now}), "x", "spike").status


def test_a_floor_that_fills_as_the_column_falls_is_no_spike():
    before, now = noise(2, 5000)
    assert spike((before + 1.5).clip(0), (now + 0.6).clip(0)) == "OK"


def test_counts_that_move_to_other_values_are_no_spike():
    rng = np.random.default_rng(0)
    assert spike(rng.poisson(10, 5000), rng.poisson(18, 5000)) == "OK"


def test_a_column_of_a_few_codes_has_no_spike():
    rng = np.random.default_rng(0)
    report = compare({"x": rng.integers(1, 9, 1000)}, {"x": rng.integers(1, 3, 1000)})
    assert "spike" not in report.checks["metric"]


def test_an_attribute_of_entities_has_no_spike():
    entity = np.tile(np.arange(15), (128, 1))
    report = last(by_day(entity=entity, x=noise(1, 15)[0][entity]), 28, entity="entity")
    assert "spike" not in report.checks["metric"]


def test_a_rate_that_is_set_every_few_weeks_is_no_spike():
    rate = np.repeat(noise(22, 1), 14, axis=0) * np.ones(10)
    assert row(last(by_day(x=rate), 28), "x", "spike").status == "OK"


def test_a_dry_spell_as_on_record_is_no_spike():
    rng, dry = np.random.default_rng(0), np.full((328, 1), 0.1)
    dry[100:128], dry[-28:] = 0.7, 0.6
    rain = rng.gamma(4, size=(328, 30)) * (rng.random((328, 30)) > dry)
    assert row(last(by_day(x=rain), 28), "x", "spike").status == "OK"


def test_rounded_values_that_pile_up_side_by_side_are_no_spike():
    before, calm = noise(2, 5000)
    assert spike((30 * before).round(), (1.5 * calm).round()) == "OK"
