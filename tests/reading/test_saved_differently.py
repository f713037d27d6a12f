"""The same rows, saved in two ways, show no drift and no fault in the feed."""

import gzip

import numpy as np
import pandas as pd
import polars as pl
import pytest

import driftgauge as dg

ROWS = 360
JUDGED = {"amount", "narrow", "count", "gaps", "country", "flag", "zip"}


@pytest.fixture(scope="module")
def clean():
    rng = np.random.default_rng(0)
    day = np.datetime64("2024-01-01") + np.arange(ROWS) // 6
    return pl.DataFrame(
        {
            "date": day,
            "stock": [f"S{row % 6}" for row in range(ROWS)],
            "due": day + 30,
            "amount": rng.lognormal(7, 1, ROWS).round(2),
            "narrow": rng.choice([0.1, 0.7, 1.3], ROWS).astype(np.float32),
            "count": rng.integers(0, 9, ROWS),
            "gaps": pl.Series(rng.choice([1, 2, 3], ROWS)).replace(3, None),
            "country": rng.choice(["NA", "US", "Côte d'Ivoire"], ROWS),
            "flag": rng.random(ROWS) < 0.3,
            "zip": rng.choice(["01067", "10115", "02139"], ROWS),
        }
    )


def file(name, write):
    def save(frame, folder):
        write(frame, folder / name)
        return folder / name

    return save


def retyped(frame, _):
    types = {"zip": pl.Int32, "flag": pl.Float64, "count": pl.Float64, "date": pl.String}
    return frame.cast(types | {"amount": pl.Decimal(12, 2), "country": pl.Categorical}).lazy()


def european(frame, path):
    text = frame.write_csv(separator=";", decimal_comma=True, date_format="%d.%m.%Y")
    path.write_text("\ufeff" + text, encoding="utf-8", newline="\r\n")


def report_style(frame, path):
    amounts = pl.Series("amount", [f"${amount:,.2f}" for amount in frame["amount"]])
    frame = frame.with_columns(amounts)[:, ::-1].rename(lambda name: f"{name.upper()} ")
    text = frame.write_csv(null_value="NULL", quote_style="always", date_format="%b %d, %Y")
    path.write_bytes(gzip.compress(f"Monthly export\n\n{text}\n\n".encode()))


SAVES = {
    "csv": file("a.csv", pl.DataFrame.write_csv),
    "pandas csv": file("a.csv", lambda frame, path: frame.to_pandas().to_csv(path, na_rep="NA")),
    "report": file("a.csv.gz", report_style),
    "json lines": file("a.jsonl", pl.DataFrame.write_ndjson),
    "excel": file("a.xlsx", lambda frame, path: frame.to_pandas().to_excel(path)),
    "hive": file("a", lambda frame, path: frame.to_pandas().to_parquet(path, partition_cols="zip")),
    "arrow": file("a.arrow", pl.DataFrame.write_ipc),
    "retyped": retyped,
    "text": lambda frame, _: frame.cast(pl.String),
    "objects": lambda frame, _: frame.to_pandas().astype(object),
    "indexed": lambda frame, _: frame.to_pandas().convert_dtypes().set_index(["date", "stock"]),
}


def assert_same(first, second, **options):
    for sides in ((first, second), (second, first)):
        report = dg.compare(*sides, explain=False, **options)
        psi = report.checks.filter(metric="psi")
        assert (report.status, report.feed.rows()) == ("OK", [])
        assert {name.lower() for name in psi["subject"]} - {"stock"} == JUDGED
        assert psi["value"].max() == 0


@pytest.mark.parametrize("roles", [{}, {"time": "date", "entity": "stock"}], ids=["plain", "panel"])
@pytest.mark.parametrize("save", SAVES)
def test_no_drift(clean, tmp_path, save, roles):
    assert_same(clean, SAVES[save](clean, tmp_path), **roles)


def test_a_decimal_comma_needs_its_option(clean, tmp_path):
    european(clean, tmp_path / "eu.csv")
    clean.write_csv(tmp_path / "plain.csv")
    for sides in ((tmp_path / "eu.csv", clean), (clean, tmp_path / "eu.csv")):
        with pytest.raises(dg.InputError, match="--decimal ,"):
            dg.compare(*sides, explain=False)
    assert_same(tmp_path / "plain.csv", tmp_path / "eu.csv", time="date", decimal=",")


@pytest.mark.parametrize(
    ("column", "cell", "problem"),
    [("amount", "aaaaa", "stray_text"), ("country", "us ", "respelt_levels")],
)
def test_an_odd_cell_is_a_feed_finding_that_quotes_it(clean, column, cell, problem):
    current = clean.to_pandas().astype({column: object})
    current.loc[ROWS - 1, column] = cell
    before = current.copy()
    [finding] = dg.compare(clean, current, explain=False).feed.to_dicts()
    assert (finding["column"], finding["problem"], finding["status"]) == (column, problem, "WATCH")
    assert repr(cell) in finding["message"]
    pd.testing.assert_frame_equal(current, before)
