"""How far a column's centre, spread or shares may move, over a window or a part of it."""

import numpy as np
import polars as pl
from days import by_day, last, noise
from tables import compare, day, row

from benchmarks.simulate import persistent


def level(x, days=28, **options):
    return row(last(by_day(x=x), days, **options), "x", "level").status


def test_a_sure_but_small_move_of_the_centre_is_ok():
    x = noise(128, 200)
    x[-28:] += 0.2
    assert level(x) == "OK"


def test_a_sure_but_small_rise_in_spread_is_ok():
    x = noise(128, 200)
    x[-28:] *= 1.25
    assert level(x) == "OK"


def test_calm_days_are_no_change_of_level():
    x = noise(128, 200)
    x[-28:] *= 0.2
    assert level(x) == "OK"


def test_a_sure_but_small_move_of_a_share_is_ok():
    x = noise(128, 200)
    x[-28:] += 0.2
    assert level(np.where(x > 0, "yes", "no")) == "OK"


def test_a_few_days_must_move_further_than_a_whole_window():
    x = noise(128, 500)
    x[-5:] += 0.45
    assert level(x) == "OK"


def test_a_spell_somewhat_past_the_worst_on_record_is_ok():
    x = noise(328, 50)
    x[100:105] += 2
    x[-5:] += 2.7
    assert level(x) == "OK"


def test_one_day_well_past_the_worst_on_record_is_ok():
    x = noise(328, 50)
    x[100] += 1.5
    x[-3] += 4.5
    assert level(x) == "OK"


def test_one_wild_value_cannot_carry_a_day_of_few_rows():
    x = noise(228, 3)
    x[-3, 0] = 1e6
    assert level(x) == "OK"


def test_one_wild_day_in_the_reference_does_not_excuse_a_wild_week():
    x = noise(328, 50)
    x[100] += 30
    x[-5:] += 4
    assert level(x) == "ALERT"


def test_a_holiday_with_few_rows_says_little():
    x = noise(78, 500)
    x[-3] += 1.5
    frame = by_day(x=x).filter((pl.col("day") != day(75)) | (pl.int_range(pl.len()) % 500 < 35))
    assert row(last(frame, 28), "x", "level").status == "OK"


def test_a_reference_of_three_days_asks_for_a_larger_move():
    x = noise(6, 2000)
    x[-3:] += 0.45
    assert level(x, 3) == "OK"


def test_a_spell_as_on_record_is_ok_and_a_somewhat_larger_one_is_watch():
    for move, status in ((0.85, "OK"), (1.25, "WATCH")):
        x = noise(721, 30)
        x[100:121] += 1
        x[-21:] += move
        assert level(x, 21, season="none") == status


def test_a_peak_that_the_reference_had_on_the_same_dates_is_ok():
    x = noise(365 + 130, 50)
    x[100:130] += 0.7
    x[-30:] += 0.88
    assert level(x, 30, reference=365) == "OK"


def test_a_wild_value_a_day_is_no_change_of_level():
    x = noise(128, 50)
    x[-28:, 0] = np.linspace(25, 30, 28)
    assert level(x) == "OK"


def test_a_huge_value_counts_no_more_than_a_wild_one():
    x = noise(128, 40)
    x[-3, 0] = 1e14
    assert level(x) == "OK"


def test_a_share_has_no_bound_that_it_could_never_pass():
    x = noise(128, 100)
    x[-28:] += 0.3
    found = row(last(by_day(x=x > -1), 28), "x", "level")
    assert (found.status, found.alert) == (None, None)


def test_a_share_past_all_precedent_is_flagged_however_slow_the_column():
    x = noise(300, 20, 1, wander=0.7, phi=0.99)
    x[-100:] += 1
    others = {f"z{place}": noise(300, 20, 100 + place) for place in range(20)}
    report = last(by_day(x=np.where(x > 0, "yes", "no"), **others), 100, season="none")
    assert {row(report, "x", name).status for name in ("psi", "level")} == {"WATCH"}


def test_a_slow_series_that_leaves_all_its_bins_is_an_alert_by_its_psi():
    x = noise(278, 1, 3, wander=10, phi=0.98)
    x[-28:] += 40
    assert row(last(by_day(x=x), 28, season="none"), "x").status == "ALERT"


def test_a_slow_column_may_leave_the_range_of_a_short_reference():
    assert level(noise(68, 30, 12, wander=1, phi=0.95)) == "OK"


def test_a_slow_column_just_past_its_record_is_no_alert():
    x = noise(278, 20, 1, wander=10, phi=0.98)
    x[-28:] += 20
    assert level(x, season="none") == "WATCH"


def test_a_long_window_is_held_against_long_stretches():
    x = noise(1800, 5, wander=1)
    x[-400:] += 1.3
    assert level(x, 400, season="none") != "OK"


def thinned(seed, move, rows):
    """A window with only so many rows a day, where the reference had 100."""
    x = noise(128, 100, seed, wander=0.3, phi=0.7)
    x[-28:] += move
    kept = (pl.col("day") < day(100)) | (pl.int_range(pl.len()) % 100 < rows)
    return last(by_day(x=x).filter(kept), 28)


def test_a_window_with_fewer_rows_a_day_may_stray_further():
    assert row(thinned(3, 0.5, 2), "x", "level").status == "OK"
    assert row(thinned(3, 0.3, 4), "x").status == "OK"


def test_a_calm_reference_does_not_narrow_the_bounds_below_sampling():
    kept = (pl.col("day") < day(100)) | (pl.int_range(pl.len()) % 100 < 2)
    assert row(last(by_day(x=noise(128, 100)).filter(kept), 28), "x", "level").status == "OK"


def test_a_slow_swing_is_seen_under_the_scatter_of_one_row_a_day():
    x = noise(313, 1, 2, wander=1, phi=0.98)
    assert row(last(by_day(x=x), 63, season="none"), "x").status == "OK"


def test_many_levels_whose_shares_all_wander_are_ok():
    rng = np.random.default_rng(4)
    weights = np.exp([1.5 * persistent(rng, 600, 0.5) for _ in range(90)]).T
    x = np.array([rng.choice(90, 100, p=each / each.sum()) for each in weights])
    assert row(last(by_day(x=np.char.add("shop ", x.astype(str))), 7), "x").status == "OK"


def test_levels_that_a_small_reference_kept_by_luck_are_ok():
    rng, weights = np.random.default_rng(24), np.arange(1, 301) ** -0.7
    codes = (rng.choice(300, rows, p=weights / weights.sum()) for rows in (1000, 10_000))
    assert row(compare(*({"x": each} for each in codes), categorical="x"), "x").status == "OK"


def test_a_slow_series_may_leave_its_range_as_far_as_a_part_of_a_window_swings():
    x = noise(163, 1, wander=10, phi=0.98)
    x[-63:] += 20
    found = row(last(by_day(x=x), 63, season="none"), "x", "out_of_range")
    assert (found.value > 0.5, found.status) == (True, "OK")


def test_three_weeks_somewhat_past_the_worst_on_record_are_no_alert():
    x = noise(763, 30)
    x[100:121] += 1
    x[-21:] += 1.45
    assert level(x, 63, season="none") != "ALERT"
