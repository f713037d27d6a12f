"""Files that are easily misread give the clean file's result, or name an option that does."""

import re
import subprocess
import sys
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from msgspec import structs
from pyarrow import feather

import driftgauge as dg
from driftgauge.core.options import Options
from driftgauge.table.source import Source

ROWS = 400
RNG = np.random.default_rng(0)
CLEAN = pl.DataFrame(
    {
        "age": RNG.integers(18, 80, ROWS),
        "city": RNG.choice(["Zürich", "Genève", "Bern"], ROWS),
        "amount": RNG.uniform(0, 99, ROWS).round(2),
    }
)
CSV = CLEAN.write_csv()
HEADER, *LINES = CSV.splitlines(keepends=True)
EUROPEAN = CLEAN.write_csv(separator=";", decimal_comma=True)
SUMS = f"{CLEAN['age'].sum()},{{}},{CLEAN['amount'].sum():.2f}\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(text, name="live.csv", encoding="utf-8"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text.encode(encoding))
    return name


def assert_same(reference, current, **options):
    report = dg.compare(reference, current, explain=False, **options)
    assert report.windows["current"].rows == report.windows["reference"].rows == ROWS
    assert (report.status, report.feed.rows()) == ("OK", [])
    assert report.checks.filter(metric="psi")["value"].max() == 0
    return report


def advice(reference, current):
    """The first option that the error names."""
    with pytest.raises(dg.InputError) as error:
        dg.compare(reference, current)
    return dict([re.search(r"--(\w+) (\w+=[\w-]+)", str(error.value)).groups()])


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (CSV.replace("\n", "\r\n", 200), {}),
        (HEADER + "".join(LINES).replace("\n", "\r\n"), {}),
        ("sep=;\n" + EUROPEAN, {"decimal": ","}),
        ("Sales, by city\n\n" + EUROPEAN, {"decimal": ","}),
        ('"Sales" report\n' + CSV, {}),
        (HEADER + "".join([*LINES[:300], HEADER, *LINES[300:]]), {}),
        (CSV + SUMS.format("Total"), {}),
        (CSV + SUMS.format("Yhteensä") + ",,\n48,Average,50\n", {}),
        (HEADER + SUMS.format("") + "".join(LINES), {}),
        (HEADER + "years,,[EUR]\n" + "".join(LINES), {}),
        (HEADER + "".join([*LINES[:300], "\ufeff" + HEADER, *LINES[300:]]), {}),
        (EUROPEAN + f";Yhteensä;{CLEAN['amount'].sum():.2f}".replace(".", ","), {"decimal": ","}),
        (CSV + "18,Min,0\n79,Max,99\n", {}),
        ("".join(LINES), {"header": {"current": CLEAN.columns}}),
    ],
    ids=range(14),
)
def test_text_that_is_read_like_the_clean_file(text, options):
    assert_same(save(CSV, "train.csv"), save(text), **options)


def summed(part, label):
    return f'{part["age"].sum()},{label},"{part["amount"].sum():,.2f}"\n'


@pytest.mark.parametrize("label", ["Subtotal", "{} Total"])
def test_subtotals(label):
    groups = CLEAN.partition_by("city")
    blocks = [
        part.write_csv(include_header=False) + summed(part, label.format(part["city"][0]))
        for part in groups
    ]
    notes = assert_same(CLEAN, save(HEADER + "".join(blocks) + summed(CLEAN, "All"))).notes
    assert f"Skipped row {groups[0].height + 1} of live.csv and 2 more" in " ".join(notes)


def test_a_level_named_total_is_data():
    table = CLEAN.with_columns(pl.col("city").replace("Bern", "Total"))
    assert_same(table, save(table.write_csv()))


def test_a_header_that_comes_again_in_another_order():
    with pytest.raises(dg.InputError, match=r"Row 401 .* another order"):
        dg.compare(CLEAN, save(CSV + CLEAN["amount", "city", "age"].write_csv()))


def test_a_total_is_named():
    notes = assert_same(CLEAN, save(CSV + SUMS.format("Total"))).notes
    assert "Skipped row 401 of live.csv: it sums up the other rows." in notes


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-be", "utf-32"])
def test_the_advised_encoding_works(encoding):
    sides = save(CSV, "a.csv"), save(CSV, "b.csv", encoding)
    assert_same(*sides, **advice(*sides))
    assert_same(*sides[::-1], **advice(*sides[::-1]))


def test_a_snapshot_remembers_no_encoding():
    snapshot = dg.snapshot(save(CSV, "a.csv", "cp1252"), encoding="cp1252")
    assert "encoding" not in snapshot.options
    assert_same(structs.replace(snapshot, options={"encoding": "cp1252"}), save(CSV))


@pytest.mark.parametrize("columns", [CLEAN.columns, ["city"], ["amount"]])
def test_no_header_row(columns):
    live = save(CLEAN[columns].write_csv(include_header=False))
    assert_same(CLEAN[columns], live, **advice(CLEAN[columns], live))


@pytest.mark.parametrize("names", [["0", "1", "2"], ["2020", "city", "2021"]])
def test_numbers_as_names(names):
    table = CLEAN.rename(dict(zip(CLEAN.columns, names, strict=True)))
    assert_same(table, save(table.write_csv()))


@pytest.mark.parametrize("separator", "\t,")
@pytest.mark.parametrize("cells", [['"open', 'close"'], ['"open', "x"], ['"a" b', "x"]])
def test_stray_quotes(separator, cells):
    table = CLEAN.with_columns(CLEAN["city"].clone().scatter([5, 300], cells))
    live = save(table.write_csv(separator=separator, quote_style="never"))
    with pytest.raises(dg.InputError, match="line 7 "):
        dg.compare(table, live)
    assert_same(table, live, **advice(table, live))


def test_cells_of_several_lines():
    table = CLEAN.with_columns(pl.col("city").replace("Bern", "Bern,\nBE"))
    assert_same(table, save(table.write_csv()))
    table = CLEAN.with_columns(pl.col("city") + "; a\nb; c\nd; e")
    assert_same(table, save(table.write_csv()))


def test_quotes_as_spark_writes_them():
    table = CLEAN.with_columns(pl.col("city").replace("Bern", 'The "old" town, Bern'))
    live = save(table.write_csv().replace('""', '\\"'))
    assert_same(table, live, **advice(table, live))


def test_a_side_with_points_under_a_decimal_comma():
    table = CLEAN.with_columns(rate=(1.001 + pl.col("age") / 100).round(3))
    european = save(table.write_csv(separator=";", decimal_comma=True))
    assert_same(save(table.write_csv(), "train.csv"), european, decimal=",")


@pytest.mark.parametrize("convert", [pl.DataFrame.lazy, lambda table: save(table.write_csv())])
def test_each_side_may_have_its_decimal_mark(convert):
    table = CLEAN.with_columns(age=pl.col("age") + 1000, amount=(pl.col("amount") + 1000).round(2))
    spelt = {
        "age": pl.Series(f"{age:,}" for age in table["age"]),
        "amount": pl.Series(f"{amount:,.2f} €" for amount in table["amount"]),
    }
    swap = str.maketrans(",.", ".,")
    swapped = {name: pl.Series(cell.translate(swap) for cell in spelt[name]) for name in spelt}
    english, german = table.with_columns(**spelt), table.with_columns(**swapped)
    assert_same(table, convert(german), decimal={"current": ","})
    assert_same(convert(german), english, decimal={"reference": ",", "current": "."})


def test_row_numbers_count_skipped_rows():
    save("a,b\n,\n1,x\n,\n,\n2,y\n,\n", "logs/1.csv")
    save("a,b\n3,z\n,\n4,z\n", "logs/2.csv")
    assert Source("logs", Options()).row_numbers(np.arange(4)).tolist() == [1, 4, 6, 8]
    assert Source(CLEAN, Options()).row_numbers(np.array([7, 2])).tolist() == [7, 2]


def dated(first, days, spelling):
    stamps = pl.Series([first + timedelta(row % days) for row in range(ROWS)])
    return CLEAN.with_columns(day=stamps.dt.strftime(spelling))


@pytest.mark.parametrize("spelling", ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y"])
@pytest.mark.parametrize("taken", [False, True], ids=["table", "snapshot"])
def test_the_reference_settles_the_order_of_dates(spelling, taken):
    train = dated(date(2024, 1, 1), 40, spelling)
    reference = dg.snapshot(train, time="day") if taken else train
    live = save(dated(date(2024, 3, 1), 12, spelling).write_csv())
    window = dg.compare(reference, live, time="day", explain=False).windows["current"]
    assert (window.start, window.end) == ("2024-03-01", "2024-03-12")


def test_each_side_may_have_its_date_format():
    train, live = dated(date(2024, 1, 1), 12, "%d/%m/%Y"), dated(date(2024, 3, 1), 12, "%m/%d/%Y")
    formats = {"reference": "%d/%m/%Y", "current": "%m/%d/%Y"}
    windows = dg.compare(train, live.lazy(), time="day", date_format=formats).windows
    assert (windows["reference"].end, windows["current"].end) == ("2024-01-12", "2024-03-12")


@pytest.mark.parametrize("location", ["t", "t/day=1", "t/**/*.parquet", "*/*/*.parquet"])
@pytest.mark.parametrize(
    ("name", "log"),
    [
        ("Delta", "_delta_log/0.json"),
        ("Iceberg", "metadata/00001-a.metadata.json"),
        ("Hudi", ".hoodie/hoodie.properties"),
    ],
)
def test_versioned_tables_are_refused(name, log, location):
    save("{}", f"t/{log}")
    CLEAN.write_parquet(save("", "t/day=1/a.parquet"))
    with pytest.raises(dg.InputError, match=name):
        dg.compare(CLEAN, location)


@pytest.mark.parametrize("name", ["000000_0", "a.parquet.gzip", "a.parquet.snappy"])
def test_parquet_under_other_names(name):
    save("Not data", "out/README")
    CLEAN.write_parquet(f"out/{name}")
    assert_same(f"out/{name}", "out")


@pytest.mark.parametrize(("zone", "day"), [("+05:30", "2024-01-02"), ("-0330", "2024-01-01")])
def test_parquet_in_a_zone_of_half_hours(zone, day, capfd):
    stamps = pa.array([datetime(2024, 1, 1, 20)] * ROWS, pa.timestamp("us", zone))
    pq.write_table(CLEAN.to_arrow().append_column("t", stamps), "a.parquet")
    assert dg.snapshot("a.parquet", time="t", period="1d").window.end == day
    assert "panic" not in capfd.readouterr().err


def test_arrow_files_with_types_that_polars_lacks():
    stamps = pa.array([datetime(2024, 1, 1, 20)], pa.timestamp("us", "+05:30"))
    feather.write_feather(pa.table({"t": stamps}), "a.arrow")
    feather.write_feather(pa.table({"x": pa.array([Decimal(2)], pa.decimal256(76, 38))}), "b.arrow")
    rows = Source("*.arrow", Options()).whole().rows()
    assert rows == [(datetime(2024, 1, 2, 1, 30), None), (None, 2)]


def test_parquet_with_wide_decimals():
    table = CLEAN.with_columns(pl.col("amount").round() / 4 - 9)
    wide = pa.array(map(Decimal, table["amount"]), pa.decimal256(76, 38))
    pq.write_table(table.drop("amount").to_arrow().append_column("amount", wide), "a.parquet")
    assert Source("a.parquet", Options()).whole()["amount"].to_list() == pytest.approx(
        table["amount"].to_list()
    )


def test_partitions_in_several_zones():
    def write(name, zone):
        stamp = pl.datetime(2024, 1, 1, time_zone=zone)
        CLEAN[:200].with_columns(t=stamp).write_parquet(save("", f"logs/{name}.parquet"))

    write("a", "UTC")
    write("b", "Asia/Tokyo")
    assert dg.snapshot("logs", time="t", period="1d").window.start == "2023-12-31"
    write("c", None)
    with pytest.raises(dg.InputError, match=r"'t' are in UTC in .*a\.parquet.*naive.*c\.parquet"):
        dg.snapshot("logs", time="t")


@pytest.mark.parametrize("types", [[pl.Int64], [pl.Int64, pl.Float64]])
def test_more_files_than_may_be_open(types):
    for row in range(ROWS):
        part = CLEAN[row].cast({"age": types[row % len(types)]})
        part.write_parquet(save("", f"t={row // 20 + 1}.01.2024/{row}.parquet"))
    script = (
        "import resource, driftgauge as dg; resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128));"
        "from driftgauge.table import source\n"
        "for source.MEMORY_CELLS in (10**6, 1): print(dg.snapshot('.', time='t').window.rows)"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [b"400", b"400"]


@pytest.mark.parametrize("orient", ["columns", "index", "split", "table", "values"])
def test_json_in_another_layout(orient):
    CLEAN.to_pandas().to_json("a.json", orient=orient)
    with pytest.raises(dg.InputError, match="orient='records'"):
        dg.compare(CLEAN, "a.json")


def test_excel_errors_are_stray_text_and_numbers_keep_their_digits():
    with xlsxwriter.Workbook("a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 1, ["ratio", 1.5, 2.5])
        sheet.write_formula(3, 1, "=1/0", None, "#DIV/0!")
        sheet.write_column(0, 2, ["tiny", 1.25e-12, "007", "none"])
    assert Source("a.xlsx", Options()).whole().rows() == [
        ("1.5", "1.25e-12"),
        ("2.5", "007"),
        ("#DIV/0!", "none"),
    ]


@pytest.mark.parametrize(
    "convert", [pl.DataFrame.lazy, pl.DataFrame.to_pandas, pl.DataFrame.to_dict]
)
def test_outcomes_as_a_frame(convert):
    train = CLEAN.with_columns(y=pl.col("amount") + pl.col("age")).with_row_index("id")
    late = train["id", "y"]
    options = {"score": "amount", "outcome": "y", "id": "id", "explain": False}
    from_file = dg.compare(train, train.drop("y"), outcomes=save(late.write_csv()), **options)
    report = dg.compare(train, train.drop("y"), outcomes=convert(late), **options)
    assert report.to_dict() == from_file.to_dict()


@pytest.mark.parametrize(
    ("location", "path", "expected"),
    [
        ("logs", "logs/a.csv", True),
        ("logs", "logs/report/checks.csv", True),
        ("logs", "logs/report.html", False),
        ("logs", "logs/_report/checks.csv", False),
        ("logs", "logs2/a.csv", False),
        ("logs/a.csv", "logs/../logs/a.csv", True),
        ("logs/a.csv", "logs/b.csv", False),
        ("logs/*.csv", "logs/new.csv", True),
        ("logs/*.csv", "logs/report/new.csv", False),
        ("**/*.csv", "logs/report/new.csv", True),
        ("none.csv", "none.csv", True),
    ],
)
def test_which_paths_would_be_read(location, path, expected):
    from driftgauge.io.locations import would_read

    save(CSV, "logs/a.csv")
    assert would_read(location, Path(path)) == expected
