"""Scores as they come: points that run either way, labels, and class probabilities."""

import numpy as np
import polars as pl
import pytest
from scipy.special import softmax
from tables import PANEL, compare, problems, row

import driftgauge as dg
from benchmarks import simulate

ROLES = {"score": "score", "outcome": "y"}


def scorecard(seed, skill=1.5, rows=4000):
    """Points near 600, where higher is safer, and `y` is a default."""
    rng = np.random.default_rng(seed)
    safety = rng.normal(size=rows)
    bad = skill * safety + rng.logistic(size=rows) < -2
    return pl.DataFrame({"x": safety, "score": 600 + 40 * safety, "y": bad.astype(int)})


def labels(seed, right, said=("a", "b"), were=("a", "b"), rows=2000):
    rng = np.random.default_rng(seed)
    truth = rng.random(rows) < 0.3
    guess = truth == (rng.random(rows) < right)
    return pl.DataFrame({"score": np.array(said)[1 * guess], "y": np.array(were)[1 * truth]})


@pytest.mark.parametrize("route", ["table", "snapshot"])
@pytest.mark.parametrize(("skill", "status"), [(0.2, "ALERT"), (3, "OK")])
def test_a_scorecard_s_decay_is_an_alert_and_its_gain_is_not(route, skill, status):
    reference = scorecard(0) if route == "table" else dg.snapshot(scorecard(0), **ROLES)
    report = dg.compare(reference, scorecard(1, skill), **ROLES)
    found = row(report, "model", "auc")
    assert (found.baseline, found.status) == (pytest.approx(0.82, abs=0.02), status)
    assert any("Lower scores mean yes" in note for note in report.notes)
    assert "accuracy" not in report.checks["metric"]


def test_the_direction_and_a_threshold_can_be_given():
    now = scorecard(1)
    report = compare(scorecard(0), now, threshold=560, **ROLES)
    caught = now.filter(y=1)["score"] <= 560
    assert row(report, "model", "recall").value == pytest.approx(caught.mean())
    assert row(compare(scorecard(0), now, direction="higher", **ROLES), "model", "auc").value < 0.2


def test_a_score_with_no_skill_is_not_turned_round():
    reports = (compare(scorecard(seed, 0), scorecard(99), **ROLES) for seed in range(10))
    assert not any("Lower scores" in note for report in reports for note in report.notes)


def test_ranks_that_start_at_the_best_have_a_positive_ic():
    frame = simulate.ranking(np.random.default_rng(0), np.full(200, 0.08))
    ranks = frame.with_columns(pl.col("score").rank(descending=True).over("day"))
    roles = PANEL | {"score": "score", "outcome": "outcome"}
    plain, turned = (row(compare(f, f, **roles), "model", "ic").value for f in (frame, ranks))
    assert turned == pytest.approx(plain)


@pytest.mark.parametrize(
    ("said", "were", "options"),
    [
        ((1, 2), (1, 2), {}),
        ((1, 2), (1, 2), {"positive": 2}),
        ((-1, 1), (-1, 1), {}),
        ((False, True), ("No", "Yes"), {}),
        (("no", "yes"), (0, 1), {"task": "binary"}),
        (("HAM", "SPAM"), ("ham", "spam"), {"positive": "spam"}),
    ],
)
def test_labels_are_matched_however_they_are_spelt(said, were, options):
    before, now = labels(0, 0.9, said, were), labels(1, 0.5, said, were)
    found = row(dg.compare(before, now, **ROLES, **options), "model", "accuracy")
    assert (found.baseline, found.value) == pytest.approx((0.9, 0.5), abs=0.03)
    assert found.status == "ALERT"


def test_labels_that_cannot_be_matched_are_an_error_or_a_feed_fault():
    strange = labels(0, 0.9, said=("left", "right"))
    with pytest.raises(dg.InputError, match="No label of 'score' is one of 'y'"):
        compare(strange, strange, **ROLES)
    report = compare(labels(0, 0.9), labels(1, 0.9, were=("a", "bee")), **ROLES)
    assert problems(report) == {("y", "respelt_levels", "BROKEN")}


def probabilities(seed, names):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(3000, 3))
    chances = softmax(3 * x, axis=1)
    truth = (rng.random((3000, 1)) > chances.cumsum(axis=1)[:, :2]).sum(axis=1)
    frame = pl.DataFrame(chances, names).with_columns(y=np.array(["ant", "bee", "cow"])[truth])
    return frame.hstack(pl.DataFrame(x, ["u", "v", "w"]))


@pytest.mark.parametrize(
    ("names", "score"),
    [
        (["p_ant", "p_bee", "p_cow"], "p_cow,P_ant,p_bee"),
        (["first", "second", "third"], ["first", "second", "third"]),
        (["a", "b", "c"], {"cow": "c", "ant": "a", "bee": "b"}),
    ],
)
def test_class_probabilities_are_matched_with_their_classes(names, score, tmp_path):
    before, now = probabilities(0, names), probabilities(1, names)
    dg.snapshot(before, score=score, outcome="y").save(tmp_path / "a.snapshot")
    report = dg.compare(tmp_path / "a.snapshot", now)
    assert (report.status, row(report, "model", "accuracy").value > 0.75) == ("OK", True)
    assert {found.subject for found in report.rows if found.role == "score"} == set(names)
    swapped = now.rename({names[1]: names[2], names[2]: names[1]})
    report = dg.compare(before, swapped, score=score, outcome="y", html=tmp_path / "page.html")
    assert row(report, "model", "recall[bee]").status == "ALERT"


def test_a_name_with_a_comma_is_one_score():
    frame = scorecard(0).rename({"score": "points, raw"})
    assert compare(frame, frame, score="points, raw", outcome="y").task == "binary"
