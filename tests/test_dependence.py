"""How far the correlation of two features may change."""

import numpy as np
import polars as pl
from days import by_day, last, noise
from tables import compare, row


def related(correlation, rows=2000, seed=0):
    """Days of `a` and `b` with these correlations, and of `c` apart."""
    correlation = np.reshape(correlation, (-1, 1))
    a, b, c = np.random.default_rng(seed).normal(size=(3, len(correlation), rows))
    return by_day(a=a, b=correlation * a + np.sqrt(1 - correlation**2) * b, c=c)


def sides(before, now, rows=2000, seed=0):
    return related([before, now], rows, seed).partition_by("day", include_key=False)


def joint(report):
    return row(report, "features", "correlation_change")


def test_a_sure_but_small_change_is_ok():
    assert joint(compare(*sides(0.3, 0.42, 10_000))).status == "OK"


def test_a_pair_outside_the_key_features_must_change_more():
    assert joint(compare(*sides(0, 0.26, 10_000))).status == "WATCH"
    assert joint(compare(*sides(0, 0.26, 10_000), key="c")).status == "OK"


def test_a_flip_is_watch_on_a_short_history():
    assert joint(last(related(np.repeat([0.7, -0.7], [10, 5]), 200), 5)).status == "WATCH"


def test_sampling_in_the_reference_is_not_taken_for_wander():
    assert joint(compare(*sides(0, 0.35, 300))).status != "OK"


def test_a_pair_that_was_calm_by_luck_may_wander_as_the_others_do():
    columns = {f"x{place}": noise(148, 20, [0, place], wander=2) for place in range(8)}
    assert joint(last(by_day(**columns), 28)).status == "OK"


def test_flags_that_are_set_on_a_few_rows_are_not_paired():
    before = {"a": np.arange(1000) % 20 == 0, "b": np.arange(1000) % 20 == 1}
    now = {"a": np.arange(200) < 3, "b": np.arange(200) < 3}
    assert "correlation_change" not in compare(before, now).checks["metric"]


def test_a_number_that_comes_to_hold_two_values_has_no_extremeness():
    before, now = sides(0.6, 0.6)
    assert joint(compare(before, now.with_columns((pl.col("a") > 0.3) * 1.0))).status == "OK"


def test_a_column_and_its_copy_are_ok_and_alert_once_they_part():
    before, now = sides(1, 0)
    assert joint(compare(before, before.head(500))).status == "OK"
    assert joint(compare(before, now)).status == "ALERT"


def test_other_entities_have_other_correlations_by_chance():
    rng, entity = np.random.default_rng(0), np.arange(3000) // 50
    values = rng.normal(size=(60, 4))[entity] + 0.3 * rng.normal(size=(3000, 4))
    frame = pl.DataFrame(values).with_columns(entity=entity)
    assert joint(compare(frame[:1500], frame[1500:], entity="entity")).status == "OK"


def test_a_few_unlike_entities_do_not_hide_a_change():
    before, after = (
        related(each, 1000, seed).select("a", "b", entity=pl.col("day").dt.day())
        for seed, each in enumerate(([-0.8, 0, 0.8], [0.5] * 3))
    )
    assert joint(compare(before, after, entity="entity")).status == "ALERT"


def test_a_spell_somewhat_past_those_on_record_is_watch():
    usual = np.tile([0.1, -0.1], 6).repeat(10)
    assert joint(last(related(np.append(usual, [0.55] * 10), 80), 10)).status == "WATCH"


def test_columns_that_share_only_slow_swings_are_unrelated_in_a_short_window():
    swing = np.resize([-1, 1], 13).repeat(30)[:, None]
    a, b = noise(390, 100), noise(390, 100, 1)
    b[-30:] -= 0.35 * a[-30:]
    assert joint(last(by_day(a=swing + a > 0, b=swing + b > 0), 30)).status == "OK"


def test_rare_flags_may_coincide_by_chance():
    def table(rows):
        values = noise(rows, 20, [11, rows])
        return pl.DataFrame(values > 1.85).with_columns(x=noise(1, rows)[0])

    assert joint(compare(table(3000), table(500))).status == "OK"


def test_grades_whose_shares_move_keep_their_dependence():
    before, now = (
        side.with_columns((pl.col("a") * 2 + move).round().clip(0, 7))
        for side, move in zip(sides(0.7, 0.7), (1, 6), strict=True)
    )
    assert joint(compare(before, now)).status == "OK"


def test_a_season_does_not_hide_a_flipped_correlation():
    season = 2 * np.sin(2 * np.pi * np.arange(379) / 365)[:, None]
    a, b = noise(379, 30), noise(379, 30, 1)
    b[-14:] = -a[-14:]
    report = last(by_day(a=season + a, b=season + b), 14)
    assert row(report, "features", "correlation_change").status == "ALERT"


def test_flags_that_part_ways_are_an_alert():
    a, b = noise(2, 5000)
    report = compare({"a": a > 0, "b": a + 0.5 * b > 0}, {"a": a > 0, "b": b > 0})
    assert row(report, "features", "correlation_change").status == "ALERT"
