import csv
import json
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from outputs import cases

from driftgauge import InputError
from driftgauge.core.options import Options
from driftgauge.outputs import canvas, curves, dashboard
from driftgauge.outputs.chart_data import ChartData
from driftgauge.outputs.destinations import check_paths
from driftgauge.outputs.save import redraw, write_outputs


def panels(report):
    return dashboard.panels(ChartData.of(report))


def drawn(panel):
    axes = Figure().add_subplot()
    panel.draw(axes)
    return axes


def test_json_is_strict_and_whole(any_report, tmp_path):
    any_report.save(tmp_path / "r.JSON")
    text = (tmp_path / "r.JSON").read_text("ascii")
    assert json.loads(text, parse_constant=pytest.fail) == any_report.to_dict()


def test_json_on_standard_output_needs_no_drawing_library():
    code = """
import sys, polars as pl, driftgauge as dg, driftgauge.outputs.terminal
table = pl.DataFrame({"x": [0.5, 1.5] * 100})
dg.compare(table, table, json="-", explain=False)
assert not {"matplotlib", "jinja2"} & set(sys.modules)
"""
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    assert json.loads(output)["status"] == "OK"


def test_csv_has_every_check_and_no_formula(tmp_path):
    cases.hostile().save(tmp_path / "checks.csv")
    with (tmp_path / "checks.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == len(cases.hostile().rows)
    assert {"'=1+1", 'a"b', "収入"} <= {row["subject"] for row in rows}
    assert any(float(row["value"]) < 0 for row in rows if row["metric"] == "mean")
    assert "onset_at" in rows[0]


def test_out_holds_enough_to_draw_the_same_figure(tmp_path):
    write_outputs(cases.drifted(), Options(out=str(tmp_path / "[out]")))
    for name in ("report.json", "report.html"):
        (tmp_path / "[out]" / name).unlink()
    redraw(tmp_path / "[out]", tmp_path / "again.png")
    picture = (tmp_path / "again.png").read_bytes()
    assert picture.startswith(b"\x89PNG")
    assert picture == (tmp_path / "[out]" / "dashboard.png").read_bytes()


def test_bad_destinations_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"--figure .*\.png, \.svg or \.pdf"):
        check_paths(Options(figure="chart.jpg"), [])
    with pytest.raises(InputError, match="--out needs a folder"):
        check_paths(Options(out=__file__), [])
    with pytest.raises(InputError, match=r"\.json or \.html"):
        cases.adversarial().save(tmp_path / "a.png")
    with pytest.raises(InputError, match="not a folder that --out wrote"):
        redraw(tmp_path, tmp_path / "a.png")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("case", "titles"),
    [
        (cases.drifted, ["PSI by", "Score: launch", "Rolling MSE", "Rolling MAE"]),
        (cases.hostile, ["PSI by", "Score: reference", "Performance against", "<script>"]),
        (cases.labelled, ["PSI by", "Score: launch", "Rolling accuracy", "Rolling recall of"]),
        (cases.unscored, ["PSI by", "PSI of the worst", "moved:", "st"]),
        (cases.unreadable, []),
    ],
)
def test_panels_suit_the_data(case, titles):
    assert all(p.title.startswith(t) for p, t in zip(panels(case()), titles, strict=True))


def test_the_panels_draw_the_report_s_figures():
    report = cases.drifted()
    psi, _, mse, _ = map(drawn, panels(report))
    rows = {(row.subject, row.metric): row for row in report.rows}
    names = [label.get_text() for label in psi.get_yticklabels()]
    assert names[0] == "moved"
    assert [bar.get_width() for bar in psi.patches] == [rows[name, "psi"].value for name in names]
    lines, row = {line.get_label(): line for line in mse.lines}, rows["model", "mse"]
    windows = report.timeline.filter(metric="mse").drop_nulls("watch")
    for bound in ("watch", "alert"):
        assert lines[bound.title()].get_ydata().tolist() == windows[bound].to_list()
    assert lines["Expected"].get_ydata()[-1] == pytest.approx(row.expected or row.baseline)
    assert [text.get_text() for text in mse.texts] == [f"Onset\n{row.onset.at}"]


def test_a_seasonal_feature_is_drawn_against_what_was_expected():
    report = cases.seasonal()
    rows = {row.metric: row for row in report.rows if row.subject == "moved"}
    data = ChartData.of(report)
    moved = data.checks.filter(subject="moved").row(0, named=True)
    assert (moved["value"], moved["status"]) == (rows["seasonal_psi"].value, "OK")
    assert (moved["plain"], moved["plain_status"]) == (rows["psi"].value, "ALERT")
    found = dashboard.panels(replace(data, checks=data.checks.filter(role="feature")))
    panel = next(each for each in found if each.title == "moved: expected against current")
    histogram = next(each for each in report.histograms if each.subject == "moved")
    assert [bar.get_width() for bar in drawn(panel).containers[0]] == histogram.expected


def test_one_wild_loss_does_not_flatten_the_curve():
    assert drawn(panels(cases.wild())[2]).get_yscale() == "log"


def test_a_long_curve_is_thinned_and_keeps_its_spike():
    values = np.zeros(100_000)
    values[54_321], values[:5000] = 9, np.nan
    at, kept = curves.thinned(np.arange(len(values)), values)
    assert len(at) < 1000
    assert at[kept == 9].tolist() == [54_321]


@pytest.mark.filterwarnings("error")
def test_names_stay_text_and_matplotlib_is_left_alone(tmp_path, caplog):
    with matplotlib.rc_context({"text.usetex": True}):
        before = dict(matplotlib.rcParams)
        for suffix in ("svg", "pdf"):
            cases.hostile().save(tmp_path / f"figure.{suffix}")
        assert dict(matplotlib.rcParams) == before
    texts = set(ElementTree.parse(tmp_path / "figure.svg").getroot().itertext())
    assert {"$a_b$", "^a.*$", "収入", 'a"b', "=1+1"} <= texts
    assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")
    assert not caplog.records


@pytest.mark.filterwarnings("error")
def test_a_letter_that_the_usual_font_lacks_brings_in_another(caplog):
    letter = "\N{MATHEMATICAL BOLD SCRIPT CAPITAL A}"  # in the STIX fonts that Matplotlib ships
    with canvas.drawing("plain"):
        assert len(matplotlib.rcParams["font.family"]) == 2
    with canvas.drawing(letter):
        assert len(matplotlib.rcParams["font.family"]) == 3
        figure = Figure((1, 1))
        figure.text(0, 0, letter, weight="bold")
        canvas.encoded(figure, "png")
    assert not caplog.records


@pytest.mark.parametrize("count", [0, 1, 3])
def test_fewer_panels_make_a_smaller_figure(count):
    data = ChartData.of(cases.unscored() if count else cases.unreadable())
    if count:
        kept = data.distributions.filter(pl.col("subject").rle_id() < count - 1)
        data = replace(data, distributions=kept, trends=data.trends.clear())
    svg = dashboard.picture(data, ".svg").decode()
    assert svg.count('id="axes_') == count
    assert data.about["headline"][0] in svg
