from dataclasses import replace
from datetime import date, timedelta

import pytest
from store.reports import day, incidents, report, run, runs, unreadable

from driftgauge import InputError
from driftgauge.core.result import Window
from driftgauge.store.history import read_history

both_clocks = pytest.mark.parametrize("timed", [True, False])


def problems(result):
    return [finding.problem for finding in result.findings]


@both_clocks
def test_the_same_input_on_a_later_date_is_a_broken_feed(store, receiver, timed):
    first = report(0, timed=timed)
    results = [run(first, store, receiver.url, as_of=day(week)) for week in (0, 1, 1, 2)]
    assert [problems(result) for result in results] == [[], *[["stale_input"]] * 3]
    assert (results[1].status, results[1].diagnosis.cause) == ("BROKEN", "broken_feed")
    run(report(3, timed=timed), store, receiver.url, as_of=day(3))
    assert runs(store) == [(day(0), "OK"), (day(1), "BROKEN"), (day(2), "BROKEN"), (day(3), "OK")]
    assert read_history(store).trend["date"].to_list() == [day(0), day(3)]
    assert receiver.heard == [("opened", "feed", "BROKEN"), ("resolved", "feed", "OK")]


def test_old_figures_under_new_dates_are_stale(sqlite_store):
    run(report(0, data="same"), sqlite_store)
    assert problems(run(report(1, data="same"), sqlite_store)) == ["stale_input"]


@both_clocks
@pytest.mark.parametrize("as_of", [None, day(0)])
def test_a_rerun_on_the_same_day_adds_nothing(sqlite_store, timed, as_of):
    first, second = (run(report(0, timed=timed), sqlite_store, as_of=as_of) for _ in range(2))
    assert (first.notes, second.status) == ([], "OK")
    assert "replaces the stored run" in second.notes[0]
    assert runs(sqlite_store) == [(day(0) if timed or as_of else str(date.today()), "OK")]


def test_an_older_window_or_late_outcomes_may_be_run_again(sqlite_store):
    for week in (0, 1):
        run(report(week), sqlite_store, as_of=day(week))
    run(report(0), sqlite_store, as_of=day(1, 2))
    run(report(1), sqlite_store, as_of=day(1, 3), outcomes="late.csv")
    run(report(0), sqlite_store, as_of=day(2), outcomes="late.csv")
    run(report(0, model="OK"), sqlite_store, as_of=day(20), outcomes="late.csv")
    run(report(-1), sqlite_store, as_of=day(20))
    run(report(0, model="OK"), sqlite_store, as_of=day(0))
    for _ in range(2):
        run(report(1, model="OK"), sqlite_store, as_of=day(21))
    assert runs(sqlite_store) == [(day(week), "OK") for week in (-1, 0, 1)]


@both_clocks
def test_looking_for_outcomes_does_not_keep_a_dead_feed_alive(sqlite_store, timed):
    found = [
        problems(run(report(0, timed=timed), sqlite_store, as_of=day(0, plus), outcomes="late.csv"))
        for plus in (0, 3, 6, 7, 150)
    ]
    assert found == [[], [], [], ["stale_input"], ["stale_input"]]


@both_clocks
def test_a_feed_stuck_on_an_older_window_is_stale(sqlite_store, receiver, timed):
    for week, window in enumerate([0, 1, 2, 1, 1, 5]):
        run(report(window, timed=timed), sqlite_store, receiver.url, as_of=day(week))
    assert incidents(sqlite_store) == [("feed", day(3), day(5))]
    assert receiver.heard == [("opened", "feed", "BROKEN"), ("resolved", "feed", "OK")]


def carry_on(store, receiver, timed):
    """A missing file, an alert and a recovery, in weeks 3 to 5."""
    results = unreadable(), report(4, "ALERT", timed=timed), report(5, timed=timed)
    for week, result in enumerate(results, 3):
        run(result, store, receiver.url, as_of=day(week))
    assert [(event, subject) for event, subject, _ in receiver.heard[-4:]] == [
        ("opened", "feed"),
        ("opened", "income"),
        ("resolved", "feed"),
        ("resolved", "income"),
    ]


@pytest.mark.parametrize(
    ("start", "end"),
    [
        (day(2, -6), "2042-01-21"),
        (day(2, -6), "9999-12-31"),
        (day(2, -6), "2024-04-21"),
        ("2042-01-15", "2042-01-21"),
        ("2025-01-15", "2025-01-21"),
        ("1970-01-01", day(2)),
    ],
)
def test_a_stray_date_in_the_rows_does_not_move_the_present(sqlite_store, receiver, start, end):
    stray = replace(report(2), windows={"current": Window(start, end, 1000)})
    for week, result in enumerate([report(0), report(1), stray]):
        run(result, sqlite_store, receiver.url, as_of=day(week))
    carry_on(sqlite_store, receiver, timed=True)
    assert "backfill" in run(report(-1, "ALERT"), sqlite_store, receiver.url).notes[0]
    assert len(runs(sqlite_store)) == 7


@both_clocks
@pytest.mark.parametrize("typo", ["2042-01-21", "2025-01-21", "2014-01-21"])
@pytest.mark.parametrize("readable", [True, False])
def test_a_mistyped_as_of_does_not_move_the_present(sqlite_store, receiver, timed, typo, readable):
    for week in (0, 1):
        run(report(week, timed=timed), sqlite_store, as_of=day(week))
    run(report(2, timed=timed) if readable else unreadable(), sqlite_store, as_of=typo)
    carry_on(sqlite_store, receiver, timed)


@pytest.mark.parametrize("first", [report(0, "ALERT", timed=False), unreadable()])
@pytest.mark.parametrize("days", [20, 6000])
def test_an_incident_dated_in_the_future_resolves(sqlite_store, receiver, first, days):
    run(first, sqlite_store, receiver.url, as_of=str(date.today() + timedelta(days)))
    assert "misdated" in run(report(1, timed=False), sqlite_store, receiver.url).notes[0]
    assert [event["event"] for event in receiver.events] == ["opened", "resolved"]


@pytest.mark.parametrize(
    ("timed", "typo"), [(True, "2042-01-14"), (False, "2042-01-14"), (False, "2014-01-14")]
)
def test_a_mistyped_as_of_is_mended_by_running_again(sqlite_store, timed, typo):
    for week, as_of in [(0, day(0)), (1, typo), (1, day(1))]:
        run(report(week, timed=timed), sqlite_store, as_of=as_of)
    assert runs(sqlite_store) == [(day(0), "OK"), (day(1), "OK")]


@both_clocks
@pytest.mark.parametrize("weeks", [[0, 1, 20, 2, 3], [100, 0, 1, 2], [0, 100, 101, 1, 2]])
def test_a_gap_may_be_backfilled(sqlite_store, receiver, timed, weeks):
    for week in weeks:
        status = "ALERT" if week in (2, 3) else "OK"
        run(report(week, status, timed=timed), sqlite_store, receiver.url, as_of=day(week))
    assert runs(sqlite_store, "date") == [(day(week),) for week in sorted(weeks)]
    assert receiver.heard == []


def test_a_stray_period_number_does_not_move_the_present(sqlite_store, receiver):
    for start, end, status in [(1, 5, "OK"), (6, 9999, "OK"), (11, 15, "ALERT")]:
        result = replace(report(start, status), windows={"current": Window(start, end, 1000)})
        run(result, sqlite_store, receiver.url)
    assert receiver.heard == [("opened", "income", "ALERT")]


def test_a_corrected_file_for_the_same_window_ends_a_stall(store):
    run(report(0), store, as_of=day(0))
    run(unreadable(), store, as_of=day(1))
    run(report(0), store, as_of=day(0))
    assert incidents(store) == [("feed", day(1), None)]
    run(report(0, data="corrected"), store, as_of=day(2))
    assert incidents(store) == [("feed", day(1), day(2))]


def test_late_outcomes_do_not_end_a_stall(sqlite_store):
    run(report(0, model="PENDING"), sqlite_store, as_of=day(0))
    run(unreadable(), sqlite_store, as_of=day(1))
    run(report(0, model="OK"), sqlite_store, as_of=day(1), outcomes="late.csv")
    assert incidents(sqlite_store) == [("feed", day(1), None)]


@pytest.mark.parametrize("before", [[], [0]])
def test_a_late_file_ends_a_stall_though_its_data_is_older(sqlite_store, receiver, before):
    for week in before:
        run(report(week), sqlite_store)
    run(unreadable(), sqlite_store, receiver.url)
    run(report(1), sqlite_store, receiver.url)
    assert runs(sqlite_store)[-2:] == [(str(date.today()), "BROKEN"), (day(1), "OK")]
    assert receiver.heard == [("opened", "feed", "BROKEN"), ("resolved", "feed", "OK")]
    assert "week.parquet" in receiver.messages[0]["text"]


def test_a_retry_replaces_a_failed_attempt_but_not_the_reverse(sqlite_store):
    good = report(0, timed=False)
    for result, stored in [(unreadable(), "BROKEN"), (good, "OK"), (unreadable(), "OK BROKEN")]:
        run(result, sqlite_store, as_of=day(0))
        assert runs(sqlite_store) == [(day(0), status) for status in stored.split()]
    run(good, sqlite_store, as_of=day(0))
    assert runs(sqlite_store) == [(day(0), "OK")]


def test_a_backfill_does_not_end_a_stall(sqlite_store):
    run(unreadable(), sqlite_store, as_of=day(2))
    run(report(1, timed=False), sqlite_store, as_of=day(1))
    assert incidents(sqlite_store) == [("feed", day(2), None)]


def test_a_table_that_lost_its_time_column_does_not_outrank_later_data(sqlite_store):
    run(report(0), sqlite_store, time="at")
    run(report(1, "BROKEN", timed=False), sqlite_store, time="at", as_of=day(5))
    run(report(2), sqlite_store, time="at", as_of=day(6))
    assert incidents(sqlite_store) == [("income", day(5), day(6))]


def collapses(store, counts):
    results = [run(report(week, rows=rows), store) for week, rows in enumerate(counts)]
    return [problems(result) == ["row_collapse"] for result in results]


def test_a_collapse_lasts_until_the_rows_are_back(sqlite_store):
    found = collapses(sqlite_store, [1000, 600, 200, 200, 200, 900])
    assert found == [False, False, True, True, True, False]
    assert incidents(sqlite_store) == [("feed", day(2), day(5))]


def test_quiet_weekends_become_usual(sqlite_store):
    assert not any(collapses(sqlite_store, [*[1000] * 5, 300, 300] * 6)[28:])


def test_numbered_periods_sort_as_numbers(store):
    for period in (10, -1, 9, 100):
        run(replace(report(period), windows={"current": Window(period, period, 1000)}), store)
    run(unreadable(), store, as_of=day(0))
    assert [date for date, _ in runs(store)] == ["-1", "9", "10", "100", day(0)]
    with pytest.raises(InputError, match="another --name"):
        run(report(0), store)


def test_as_of_takes_a_time_and_refuses_what_is_no_date(sqlite_store):
    for hour, as_of in enumerate(["2024-01-07T09:00+02:00", "2024-01-07 08:00", "20240107"]):
        run(report(hour, timed=False), sqlite_store, as_of=as_of)
    dates = [date for date, _ in runs(sqlite_store)]
    assert dates == ["2024-01-07", "2024-01-07T07:00:00", "2024-01-07T08:00:00"]
    with pytest.raises(InputError, match="--as-of"):
        run(report(0), sqlite_store, as_of="last week")
