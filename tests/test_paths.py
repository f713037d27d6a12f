"""A run loses nothing: no input, no file of the user's, and no verdict that it has reached."""

import sqlite3
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import pytest
from tables import PANEL, panel, plain
from threadpoolctl import threadpool_info, threadpool_limits

import driftgauge as dg


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("STORE", "runs.db")
    for name in ("data", "logs"):
        Path(name).mkdir()
    plain(0).write_parquet("data/train.parquet")
    plain(1).with_columns(pl.col("x") + 2).write_parquet("data/trends.parquet")
    panel().write_parquet("logs/part.parquet")


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def compare(**options):
    return dg.compare("data/train.parquet", "data/trends.parquet", explain=False, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"out": "data"},
        {"out": "logs/../data"},
        {"store": "sqlite:///runs.db", "json": "runs.db"},
        {"store": "${STORE}", "html": "runs.db"},
        {"store": "data/train.parquet"},
        {"out": "o", "html": "o/report.json"},
    ],
)
def test_an_output_never_replaces_a_file_of_the_run(options):
    before = files()
    with pytest.raises(dg.InputError, match="would overwrite"):
        compare(**options)
    assert files() == before


@pytest.mark.parametrize("data", ["logs", "logs/**/*.parquet"])
@pytest.mark.parametrize("options", [{"out": "logs/report"}, {"weights": "logs/w.parquet"}])
def test_an_output_never_joins_the_next_run_s_input(data, options):
    with pytest.raises(dg.InputError, match="would add a file to the input"):
        dg.monitor(data, **PANEL, **options)


def test_outputs_that_are_not_read_may_lie_beside_the_input():
    for _ in range(2):
        report = dg.monitor("logs", **PANEL, html="logs/a.html", out="logs/_report")
    assert report.status == "OK"


@pytest.mark.parametrize(
    ("option", "name", "table"),
    [
        ("weights", "w.csv", {"weight": [1.0, 1.0]}),
        ("weights", "w.csv", {"row": [0, 1], "weight": [2.0, 5.0]}),
        ("weights", "w.parquet", {"id": [0, 1], "weight": [0.5, 1.5]}),
        ("json", "w.csv", {"a": [1]}),
        ("html", "w.parquet", {"a": [1]}),
        ("out", "curves.parquet", {"rolling": [1]}),
    ],
)
def test_a_table_that_the_option_did_not_write_is_kept(option, name, table):
    getattr(pl.DataFrame(table), f"write_{Path(name).suffix[1:]}")(name)
    before = files()
    with pytest.raises(dg.InputError, match="did not write"):
        compare(**{option: "." if option == "out" else name})
    assert files() == before


@pytest.mark.parametrize(
    ("option", "name", "text"),
    [
        ("html", "index.html", "<!doctype html><title>Our team</title>"),
        ("html", "rows.xml", "<?xml version='1.0'?><rows/>"),
        ("json", "model.json", '{"format": 2, "trees": []}'),
        ("figure", "thesis.pdf", "%PDF-1.4"),
        ("figure", "logo.svg", "<svg></svg>"),
    ],
)
def test_a_document_that_the_option_did_not_write_is_kept(option, name, text):
    Path(name).write_text(text)
    with pytest.raises(dg.InputError, match="did not write"):
        compare(**{option: name})
    assert Path(name).read_text() == text


@pytest.mark.parametrize("suffix", ["png", "svg", "pdf"])
def test_earlier_documents_are_replaced(suffix):
    for _ in range(2):
        assert compare(figure=f"a.{suffix}", html="a.html", json="a.json", store="a.db").status
        assert dg.history("a.db", html="a.html", json="a.json").runs.height == 1


@pytest.mark.parametrize(
    "options", [{"html": "logs"}, {"store": "o", "out": "o"}, {"json": "o/a", "html": "o/a/b.html"}]
)
def test_a_file_and_a_folder_of_one_name_are_refused_before_any_work(options):
    before = files()
    with pytest.raises(dg.InputError) as failure:
        compare(**options)
    assert (failure.value.report, files()) == (None, before)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_an_earlier_output_is_replaced_and_a_table_of_the_user_s_is_not(suffix):
    tables, paths = (plain(0, 200), plain(1, 200)), {"weights": f"w.{suffix}"}
    for fraction in (0.5, 0.1):
        dg.adversarial(*tables, **paths, validation=f"v.{suffix}", fraction=fraction, json="a")
    assert getattr(pl, f"read_{suffix}")(f"v.{suffix}").height == 20
    getattr(plain(2), f"write_{suffix}")(f"v.{suffix}")
    with pytest.raises(dg.InputError, match="did not write"):
        dg.adversarial(*tables, validation=f"v.{suffix}")


def test_the_verdict_outlives_a_store_that_fails():
    compare(store="runs.db", as_of="2024-01-01")
    with sqlite3.connect("runs.db") as store:
        store.execute(
            "CREATE TRIGGER t BEFORE INSERT ON driftgauge_runs BEGIN SELECT RAISE(FAIL, 'no'); END"
        )
    with pytest.raises(dg.InputError, match="Cannot use the store") as failure:
        compare(store="runs.db", as_of="2024-01-01", html="a.html")
    assert failure.value.report.status == "ALERT"
    assert "ALERT" in Path("a.html").read_text(encoding="utf-8")


def test_the_verdict_outlives_weights_that_cannot_be_made():
    with pytest.raises(dg.InputError, match="needs the training rows") as failure:
        dg.compare(dg.snapshot(plain(0)), "data/trends.parquet", weights="w.csv", json="a.json")
    assert failure.value.report.status == "ALERT"
    assert Path("a.json").exists()


def test_weights_are_numbered_as_the_rows_of_the_file():
    lines = plain(0, 300).write_csv().splitlines()
    Path("a.csv").write_text("\n".join([*lines[:101], ",,", ",,", *lines[101:]]))
    rows = [*range(100), *range(102, 302)]
    for run in (dg.compare, dg.adversarial):
        run("a.csv", plain(1, 300), weights="w.csv")
        assert pl.read_csv("w.csv")["row"].to_list() == rows


def test_threads_leave_the_caller_s_settings_alone():
    def settings():
        blas = [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]
        return blas, list(warnings.filters)

    tables = plain(0, 3000), plain(1, 40).with_columns(pl.col("x") + 1)
    dg.compare(*tables, min_rows=10)
    with threadpool_limits(2), ThreadPoolExecutor(3) as pool:
        before = settings()
        list(pool.map(lambda _: dg.compare(*tables, min_rows=10), range(12)))
        assert settings() == before


def test_printing_a_report_gives_the_summary():
    text = str(compare())
    assert text.startswith("ALERT")
    assert "x: PSI" in text
