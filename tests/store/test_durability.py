import signal
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest
from store.reports import day, report, run, runs

from driftgauge import InputError
from driftgauge.store.history import read_history


def writers(*arguments):
    command = [sys.executable, "-m", "store.writers", *arguments]
    return subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)


def test_eight_writers_on_a_new_store_lose_nothing_and_notify_once(store, receiver):
    done = writers("crowd", store, receiver.url)
    assert done.returncode == 0, done.stderr
    assert read_history(store, "shared").runs["date"].to_list() == [day(week) for week in range(24)]
    assert read_history(store).runs.height == 24 + 8
    assert receiver.heard == [("opened", "income", "ALERT")]


def test_a_kill_in_mid_write_leaves_the_run_that_it_was_replacing(store, receiver):
    run(report(0), store)
    before = read_history(store).to_dict()
    done = writers("killed", store, receiver.url, "INSERT INTO driftgauge_listeners")
    assert done.returncode == -signal.SIGKILL
    assert read_history(store).to_dict() == before
    run(report(1), store, receiver.url)
    assert receiver.attempts == []


def test_a_kill_while_the_tables_are_made_leaves_none(store, receiver):
    done = writers("killed", store, receiver.url, "CREATE TABLE driftgauge_runs")
    assert done.returncode == -signal.SIGKILL
    run(report(0), store)
    assert runs(store) == [(day(0), "OK")]


def test_a_kill_in_mid_delivery_loses_no_message(sqlite_store, receiver):
    assert writers("killed_in_delivery", sqlite_store, receiver.url).returncode == -signal.SIGKILL
    run(report(1, "ALERT"), sqlite_store, receiver.url)
    assert [(event["event"], event["date"]) for event in receiver.events] == [("opened", day(0))]


def test_a_file_that_cannot_grow_keeps_what_it_had(sqlite_store, receiver):
    run(report(0), sqlite_store)
    before = read_history(sqlite_store).to_dict()
    assert writers("out_of_room", sqlite_store, receiver.url).stderr.startswith("Cannot use the")
    assert read_history(sqlite_store).to_dict() == before
    assert receiver.attempts == []


def test_a_server_that_reports_a_full_disk_keeps_what_it_had(postgres_store, receiver):
    run(report(0), postgres_store)
    with psycopg.connect(postgres_store) as connection:
        connection.execute(
            "CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql "
            "AS 'BEGIN RAISE disk_full; END'; "
            "CREATE TRIGGER stop BEFORE INSERT ON driftgauge_listeners EXECUTE FUNCTION no_room()"
        )
    with pytest.raises(InputError, match="disk_full"):
        run(report(1, "ALERT"), postgres_store, receiver.url)
    assert runs(postgres_store) == [(day(0), "OK")]
