"""The command: exit codes, errors, options and the config file."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import polars as pl
import pytest
from tables import plain
from typer.testing import CliRunner

import driftgauge as dg
from driftgauge import cli
from driftgauge.core import errors
from driftgauge.core.options import DECLARED, flag

COMMAND = [sys.executable, "-m", "driftgauge"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plain(0, 3000).write_parquet("train.parquet")
    for name, shift in {"same": 0, "watch": 0.3, "alert": 1}.items():
        plain(1, 3000).with_columns(pl.col("x") + shift).write_csv(f"{name}.csv")
    plain(1).drop("x").write_csv("broken.csv")


@pytest.fixture
def run(monkeypatch, capsys):
    def run(line):
        monkeypatch.setattr(sys, "argv", ["driftgauge", *line.split()])
        with pytest.raises(SystemExit) as stop:
            cli.run()
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("current", "codes"),
    [("same", (0, 0, 0)), ("watch", (0, 3, 0)), ("alert", (3, 3, 0)), ("broken", (4, 4, 0))],
)
def test_exit_codes(run, current, codes):
    line = f"compare train.parquet {current}.csv --no-explain"
    assert (
        tuple(run(line + more)[0] for more in ("", " --fail-on watch", " --fail-on never")) == codes
    )


def test_the_verdict_comes_first(run):
    assert run("compare train.parquet alert.csv --no-explain")[1].startswith("ALERT")


def test_json_to_standard_output_is_only_json_and_equals_pythons(run):
    _, out, _ = run("compare train.parquet watch.csv --no-explain --json - --key x --key size")
    assert (
        json.loads(out)
        == dg.compare("train.parquet", "watch.csv", explain=False, key=["x", "size"]).to_dict()
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("compare train.parquet nothing.csv", "There is no file 'nothing.csv'"),
        ("compare train.parquet same.csv --score siz", "Did you mean 'size'?"),
        ("compare train.parquet same.csv --policy fixd", "Did you mean 'fixed'?"),
        ("compare train.parquet same.csv --min-rows few", "--min-rows"),
        ("compare train.parquet same.csv --bounds x.psi_alrt=1", "Did you mean 'psi_alert'?"),
        ("compare train.parquet same.csv --figure a.gif", "a.gif"),
        ("compare train.parquet same.csv --json alert.csv/a.json", "Cannot write"),
        ("compare train.parquet same.csv --json same.csv", "would overwrite"),
        ("compare train.parquet same.csv --config none.toml", "none.toml"),
        ("adversarial train.parquet same.csv --validation train.parquet", "would overwrite"),
        ("snapshot train.parquet -o train.parquet", "would overwrite"),
        ("compare train.parquet s*.csv --weights same.csv", "would overwrite"),
        ("compare train.parquet same.csv --json a --html a", "would overwrite"),
        ("history --store h.db --json h.db", "would overwrite"),
        ("compare same.csv a.snapshot", "first"),
        ("monitor train.parquet", "--time"),
        ("history", "--store"),
        ("demo flight", "Did you mean 'flights'?"),
    ],
)
def test_wrong_usage_is_one_clear_line(run, line, message):
    code, out, error = run(line)
    assert (code, out, error.count("\n")) == (2, "", 1)
    assert message in error


def test_a_file_with_damaged_pages_is_unreadable(run, tmp_path):
    data = (tmp_path / "train.parquet").read_bytes()
    (tmp_path / "bad.parquet").write_bytes(data[:10] + bytes(3000) + data[3010:])
    code, _, error = run("compare train.parquet bad.parquet")
    assert code == 2
    assert "Cannot read bad.parquet" in error


def test_a_config_file_sets_options_and_the_command_line_wins(run, tmp_path):
    (tmp_path / "a.toml").write_text(
        'explain = false\npolicy = "fixed"\nwindow = "1w"\n[bounds.x]\npsi_alert = 5\n'
    )
    line = "compare train.parquet alert.csv --config a.toml --json -"
    result = json.loads(run(line)[1])
    assert (result["policy"], result["checks"][0]["alert"]) == ("fixed", 5)
    assert json.loads(run(f"{line} --policy calibrated")[1])["policy"] == "calibrated"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("min_row = 5", "Did you mean 'min_rows'"),
        ("a = ", "TOML"),
        ("#" * 1_000_001, "Too many bytes"),
    ],
    ids=["unknown", "invalid", "huge"],
)
def test_a_bad_config_file(tmp_path, text, message):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(dg.InputError, match=message):
        dg.compare("train.parquet", "same.csv", config="a.toml")


@pytest.mark.parametrize("command", ["compare", "monitor", "adversarial", "snapshot", "history"])
def test_help_lists_every_option_of_a_command(command):
    text = CliRunner().invoke(cli.app, [command, "--help"], env={"COLUMNS": "200"}).stdout
    for name, option in DECLARED.items():
        assert command not in option.commands or flag(name) in text


def test_help_shows_what_each_option_takes():
    text = CliRunner().invoke(cli.app, ["monitor", "--help"], env={"COLUMNS": "200"}).stdout
    words = " ".join(text.split())
    assert "VALUE" not in words
    for usage in ("--time COLUMN", "--html FILE", "--min-rows N", "--period DURATION"):
        assert usage in words
    assert "--policy calibrated|fixed" in words


@pytest.mark.parametrize("line", ["snapshot train.parquet -o 温.snapshot", "compare --help"])
def test_a_cp1252_console(monkeypatch, line):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    assert subprocess.run([*COMMAND, *line.split()], capture_output=True).returncode == 0


@pytest.mark.parametrize(
    "line",
    [
        "compare train.parquet same.csv --notify json://127.0.0.1:9/a URL",
        "compare train.parquet same.csv --policy URL",
        "compare train.parquet same.csv --config URL",
        "compare train.parquet same.csv --time=URL",
        "URL",
    ],
)
def test_a_usage_error_hides_urls(run, line):
    code, out, error = run(line.replace("URL", "json://127.0.0.1:9/SECRET?key=SECRET"))
    assert code == 2
    assert "SECRET" not in out + error


def test_a_verdict_is_printed_before_a_later_failure(run):
    run("snapshot train.parquet -o a.snapshot")
    code, out, error = run("compare a.snapshot alert.csv --weights w.csv")
    assert (code, out[:5]) == (2, "ALERT")
    assert "needs the training rows" in error


@pytest.mark.parametrize(
    "inputs",
    [
        "trian.parquet same.csv",
        "a.snapshot same.csv",
        "train.parquet same.csv --config none.toml",
        "train.parquet same.csv --outcome x --id size --outcomes none.csv",
    ],
)
def test_a_mistyped_path_is_no_broken_feed(run, inputs):
    assert run(f"compare {inputs} --store h.db")[0] == 2
    assert run("compare train.parquet none.csv --store h.db")[0] == 4
    assert len(dg.history("h.db").runs) == 1


@pytest.mark.parametrize(
    "options",
    [{"outcome_delay": "banana"}, {"outcome_delay": -1}, {"period": "1x"}, {"quoting": "single"}],
)
def test_a_snapshot_refuses_a_bad_value_at_once(options):
    with pytest.raises(dg.InputError, match=flag(*options)):
        dg.snapshot("train.parquet", **options)


@pytest.mark.parametrize("options", [{"window": "soon"}, {"window": 0}, {"reference": "a..b"}])
def test_a_bad_span_is_refused_before_any_reading(options):
    with pytest.raises(dg.InputError, match=flag(*options)):
        dg.monitor("none.csv", time="t", **options)


def test_a_snapshot_remembers_how_to_fail(run):
    assert run("snapshot train.parquet --fail-on watch -o a.snapshot")[0] == 0
    assert run("compare a.snapshot watch.csv")[0] == 3


def test_adversarial_writes_weights_and_validation_rows(run):
    assert run("adversarial train.parquet alert.csv --weights w.csv --validation v.parquet")[0] == 0
    assert pl.read_csv("w.csv")["weight"].mean() == pytest.approx(1)
    rows = pl.read_parquet("v.parquet")
    assert rows.height == 600
    assert rows["x"].mean() > 0.8


@pytest.mark.parametrize("name", ["", "equities"])
def test_the_demos_write_their_page_and_dashboard(run, tmp_path, name):
    code, out, error = run(f"demo {name}")
    assert (code, "simulated" in out + error) == (0, name == "equities")
    written = {path.name for path in (tmp_path / cli.DEMO_FOLDER).iterdir()}
    assert written >= {"report.json", "report.html", "dashboard.png"}


def test_a_missing_extra_names_the_command_that_adds_it():
    with pytest.raises(dg.InputError, match=r"pip install 'driftgauge\[spark\]'"):
        errors.import_extra("no_such_package", "spark")


def test_a_closed_pipe_leaves_no_traceback():
    for more in ([], ["--json", "-"]):
        line = [*COMMAND, "compare", "train.parquet", "same.csv", "--no-explain", *more]
        with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            process.stdout.close()
            assert b"Traceback" not in process.stderr.read()
            assert process.wait() in (1, 2)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_no_traceback_and_no_half_written_file(tmp_path, how):
    stall = (
        "import os, signal, time; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "os.fsync = lambda _: time.sleep(60); from driftgauge.__main__ import main; main()"
    )
    line = [sys.executable, "-c", stall, "snapshot", "train.parquet", "-o", "out/a.snapshot"]
    with subprocess.Popen(line, stderr=subprocess.PIPE) as process:
        while process.poll() is None and not list(tmp_path.glob("out/*")):
            time.sleep(0.02)
        process.send_signal(how)
        assert b"Traceback" not in process.stderr.read()
    assert (process.returncode, list(tmp_path.glob("out/*"))) == (130, [])


def test_validation_rows_stay_text_in_a_spreadsheet():
    table = plain(0).with_columns(
        pl.lit("=1+1").alias("@note"), wait=pl.duration(seconds=2), n=pl.lit("-5")
    )
    dg.adversarial(table, table, validation="v.csv")
    header, first = Path("v.csv").read_text().splitlines()[:2]
    assert header.endswith("'@note,wait,n")
    assert first.endswith("'=1+1,2.0,-5")


@pytest.mark.parametrize(
    "text",
    ["t,x\nsoon,1\n", "t,x,x\n2020-01-01,1,2\n", "t,x\n", "x\n1\n", 't,x\n2020-01-01,"1,5"\n'],
)
def test_a_scheduled_run_stores_any_bad_file_as_a_broken_feed(run, text):
    dg.snapshot(plain(0).select("x", t=pl.date(2019, 1, 1)), time="t").save("a.snapshot")
    Path("bad.csv").write_text(text)
    assert run("monitor bad.csv --snapshot a.snapshot --store h.db")[0] == 4
    assert dg.history("h.db").runs["status"].to_list() == ["BROKEN"]
