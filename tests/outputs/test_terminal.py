import io
import re
from dataclasses import replace

import polars as pl
import pytest
from msgspec import structs
from outputs import cases
from rich.console import Console

from driftgauge.core.result import Check
from driftgauge.outputs import terminal, verdict, words


def shown(result, width=80, encoding="utf-8"):
    file = io.TextIOWrapper(io.BytesIO(), encoding)
    terminal.show(result, Console(file=file, width=width, force_terminal=False))
    file.seek(0)
    return file.read()


def flowing(result):
    return " ".join(shown(result, width=400).split())


def test_the_verdict_leads_and_lines_fit_a_mail(any_report):
    lines = shown(any_report).splitlines()
    assert lines[0].startswith(f"{any_report.status}: ")
    assert all(len(line) <= 80 and line == line.rstrip() for line in lines)


def test_a_row_has_its_figures_both_statuses_and_its_onset():
    report = cases.drifted()
    row = next(row for row in report.flagged if (row.subject, row.metric) == ("moved", "psi"))
    figures = " ".join(f"{value:.3g}" for value in (row.baseline, row.value, row.watch, row.alert))
    assert f"ALERT moved: PSI {figures} ALERT {row.onset.at}" in flowing(report)
    assert flowing(report).index("moved: PSI") < flowing(report).index("steady: PSI")


def test_feed_faults_come_before_drift():
    text = flowing(cases.broken())
    assert text.startswith("BROKEN: The data feed is broken in steady.")
    assert text.index(cases.broken().findings[0].message) < text.index("moved: PSI")


def test_many_features_are_counted_and_do_not_crowd_out_performance():
    report = cases.widened(cases.drifted(), 200)
    text = shown(report, width=200)
    rows = [line for line in text.split("Checks")[1].splitlines() if line[:5] in ("ALERT", "WATCH")]
    assert len(rows) < 40
    assert f"{len(report.flagged) - len(rows):,} more flagged" in text
    assert "model: MSE" in text


def test_names_stay_text():
    text = shown(cases.hostile(), width=200)
    assert all(name in text for name in cases.HOSTILE)
    assert words.plain(cases.CONTROL) == r"bell\x07\x1b[31m\nline\u202e"
    assert not set("\x07\x1b\u202e") & set(text)


def test_an_ascii_stream_gets_escapes():
    assert r"\u53ce\u5165" in shown(cases.hostile(), encoding="ascii")


def test_a_key_feature_decides_the_verdict():
    report = cases.monitor(cases.table().drop("y"), outcome=None, key=["steady"])
    assert flowing(report).startswith("WATCH: 1 of 3 features has moved.")
    assert "counts as WATCH" in flowing(report)


@pytest.mark.parametrize(
    ("change", "status", "told"),
    [
        ({}, "OK", "The feed is sound"),
        ({"detectable": 0.6}, "OK", "too noisy to vouch for"),
        ({"status": "PENDING", "watch": None}, "PENDING", "performance is not known yet"),
        ({"status": "PENDING"}, "PENDING", "performance is too noisy to tell yet"),
        ({"status": "UNKNOWN", "value": None}, "UNKNOWN", "Performance could not be judged"),
    ],
)
def test_unseen_performance_does_not_pass_for_good_health(change, status, told):
    report = cases.clear()
    rows = [structs.replace(r, **change) if r.role == "performance" else r for r in report.rows]
    found = verdict.of_report(replace(report, rows=rows))
    assert told in found.headline
    assert (found.action == "No action needed") == (not change)
    assert found.parts[-1][:2] == ("Performance", status)


def test_performance_that_was_lately_flagged_is_in_the_verdict():
    found = verdict.of_report(cases.recovered())
    assert found.headline.endswith("erformance was at ALERT 1 window ago.")
    assert found.action != "No action needed"
    assert "in 2 recent windows, most recently the window to 2024-03-20" in found.caveats[0]


def test_a_curve_that_passed_its_bound_between_windows_is_in_the_verdict():
    report = cases.clear()
    rolling = pl.when(pl.col("period") == pl.date(2024, 3, 15)).then(9.0).otherwise("rolling")
    dipped = replace(report, curves=report.curves.with_columns(rolling=rolling))
    assert "MSE reached 9 on 2024-03-15, past the alert bound" in flowing(dipped)


def test_lagging_and_absent_outcomes_are_in_the_verdict():
    known = pl.when(pl.col("day") < pl.date(2024, 3, 21)).then("y")
    data = cases.table(change=999)
    late = cases.monitor(data.with_columns(y=known), outcome_delay=10)
    assert "known only up to 2024-03-20" in verdict.of_report(late).headline
    unmeasured = cases.monitor(data.drop("y"), outcome=None)
    assert "performance was not measured" in verdict.of_report(unmeasured).headline


def test_a_seasonal_psi_has_the_plain_one_beside_it():
    text = flowing(cases.seasonal())
    assert "Seasons Allowed for a weekly cycle in moved." in text
    assert re.search(r"OK moved: seasonal PSI [-\d. ]+ - moved: PSI [-\d. ]+ ALERT", text)


def test_the_onset_is_the_whole_model_s_or_names_its_segment():
    report = cases.segmented()
    north = next(row for row in report.flagged if row.segment == "north" and row.onset)
    whole = structs.replace(north, segment=None, status="WATCH", subject="steady")

    def onset(*rows):
        return dict(verdict.of_report(replace(report, rows=rows)).facts)["Onset"]

    assert ", in the segment north, " in onset(north)
    assert onset(north, whole).startswith("steady (")


def test_close_figures_get_the_digits_that_tell_them_apart():
    row = Check(subject="model", role="performance", metric="auc", baseline=0.9991, value=0.9987)
    assert words.figures(row) == ["0.9991", "0.9987", "-", "-"]
    assert words.figures(structs.replace(row, value=1.2e12, error_bound=1.0))[1] == "~1.2e12"


def test_adversarial():
    text = flowing(cases.adversarial())
    assert text.startswith("Split artefact: The tables can be told apart by row_id")
    assert all(part in text for part in ("0.740", "overlap too little", *cases.HOSTILE))
    alike = replace(cases.adversarial(), artefacts=[], auc=0.51, auc_without_artefacts=0.51)
    assert flowing(alike).startswith("Alike")


def test_history(history):
    text = flowing(history)
    assert text.startswith("ALERT: ")
    assert f"ALERT {cases.HOSTILE[0]} 2024-03-20 still open 2" in text
    assert "Runs of [b]m" in text
