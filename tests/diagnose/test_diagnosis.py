import subprocess
import sys
from datetime import date

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import driftgauge as dg
from benchmarks.causes import CAUSES, ROLES, World, simulate
from benchmarks.explanation import estimate_errors, name_causes


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def world(rng):
    return World(rng, binary=True, linear=True)


def pair(world, cause):
    return simulate(world, cause, (3000, 2500))


def table(x, score, y):
    return pl.DataFrame(x, [f"x{place}" for place in range(x.shape[1])]).with_columns(
        score=score, y=y
    )


@pytest.mark.parametrize("seed", range(4))
def test_planted_causes_are_named(seed):
    assert name_causes(seed, rows=(3000, 2000)) == list(CAUSES)


def test_causes_planted_in_the_telco_table_are_named(shared_data):
    assert name_causes(0, path=shared_data / "telco_churn.parquet") == list(CAUSES)


def test_a_wrong_model_under_covariate_shift_is_not_concept_drift(rng):
    sides = rng.normal(size=(2, 4000, 3))
    sides[1, :, 0] += 1.2
    report = dg.compare(*(table(x, x[:, 1], x[:, 0] ** 2 + x[:, 1]) for x in sides), **ROLES)
    assert (report.diagnosis.cause, report.diagnosis.also) == ("covariate_shift", ())


@pytest.mark.parametrize(("shift", "noise"), [(1, 1), (0, 1.5), (1, 1.5), (0.7, 0.5)])
def test_the_decomposition_finds_the_true_parts(rng, shift, noise):
    """The score leaves out x0 and the noise, so its MSE is 1 + shift² + noise²."""

    def side(shift, noise):
        x = rng.normal(size=(10_000, 3)) + np.array([shift, 0, 0])
        return table(x, x[:, 1], x[:, 0] + x[:, 1] + rng.normal(0, noise, len(x)))

    parts = dg.compare(side(0, 1), side(shift, noise), **ROLES).diagnosis.decomposition
    assert parts.metric == "mse"
    assert (parts.mix, parts.rest) == pytest.approx((shift**2, noise**2 - 1), abs=0.2)


def test_a_mixed_case_lists_the_rest(world):
    x = world.inputs(3000)
    x[:, 5] += 1
    current = world.table(x, world.outcomes(x, "flip"))
    diagnosis = dg.compare(world.table(world.inputs(3000)), current, **ROLES).diagnosis
    assert (diagnosis.cause, diagnosis.also) == ("concept_drift", ("covariate_shift",))
    assert diagnosis.decomposition.rest < 0.7 * diagnosis.decomposition.change < 0


def test_concept_drift_needs_no_score_and_explains_an_ok_status(rng):
    x = rng.normal(size=(2, 2000, 3))
    sides = [
        table(side, 0, sign * side[:, 0] + side[:, 1])
        for side, sign in zip(x, (1, -1), strict=True)
    ]
    report = dg.compare(*(side.drop("score") for side in sides), outcome="y")
    assert (report.status, report.diagnosis.cause) == ("OK", "concept_drift")
    assert "status is OK" in report.diagnosis.evidence[0]


@pytest.mark.parametrize(
    ("policy", "named"), [("calibrated", "suspect_pipeline"), ("fixed", "undetermined")]
)
def test_a_changed_score_is_not_blamed_on_the_world(world, rng, policy, named):
    reference, current = pair(world, "none")
    current = current.with_columns(score=rng.permutation(current["score"]))
    diagnosis = dg.compare(reference, current, **ROLES, policy=policy).diagnosis
    assert (diagnosis.cause, diagnosis.also) == (named, ())
    assert "model" in diagnosis.response


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("invert", [True, False])
def test_the_mix_explains_nothing_of_a_broken_score(rng, binary, invert):
    reference, current = pair(World(rng, binary, linear=False), "none")
    score = 1 - current["score"] if invert else rng.permutation(current["score"])
    report = dg.compare(reference, current.with_columns(score=score), **ROLES, policy="fixed")
    parts = report.diagnosis.decomposition
    assert abs(parts.mix) < 0.1 * abs(parts.change)


def test_sides_that_hardly_overlap_get_no_split_and_no_guess(rng):
    sides = rng.normal(size=(2, 3000, 3))
    sides[1] += 2.5
    frames = (
        table(x, x.sum(axis=1), x.sum(axis=1) + rng.normal(0, 1, 3000) + x[:, 0]) for x in sides
    )
    diagnosis = dg.compare(*frames, **ROLES).diagnosis
    assert diagnosis.decomposition is None
    assert (diagnosis.cause, diagnosis.also) == ("undetermined", ("covariate_shift",))


def test_the_response_to_covariate_shift_starts_with_the_source(world):
    x = world.inputs(2500)
    x[:, 1] += 1
    diagnosis = dg.compare(world.table(world.inputs(3000)), world.table(x), **ROLES).diagnosis
    assert diagnosis.cause == "covariate_shift"
    assert diagnosis.response.startswith("Confirm with the source of 'x1'")


@pytest.mark.parametrize(
    ("planted", "named"),
    [("concept_drift", "none"), ("covariate_shift",) * 2, ("prior_shift",) * 2],
)
def test_without_outcomes_concept_drift_is_left_open(world, planted, named):
    reference, current = pair(world, planted)
    diagnosis = dg.compare(reference, current.drop("y"), **ROLES).diagnosis
    assert (diagnosis.cause, diagnosis.also) == (named, ())
    assert any("neither claimed nor ruled out" in line for line in diagnosis.evidence)
    assert [one.metric for one in diagnosis.estimates] == ["auc", "accuracy", "class_rate"]


@pytest.mark.parametrize("change", ["three spreads", "class rate"])
def test_estimates_beat_assuming_no_change(change):
    errors = np.mean([estimate_errors(seed, False, change) for seed in (0, 2)], axis=0)
    moved = errors[:2] if change == "three spreads" else errors[1:]
    assert (moved[:, 0] < moved[:, 1] / 2).all()


def test_the_response_to_prior_shift_is_a_call_that_works(world):
    reference, current = pair(world, "prior_shift")
    response = dg.compare(reference, current, **ROLES).diagnosis.response
    old, new = (float(f"{side['y'].mean():.3g}") for side in (reference, current))
    assert f"dg.correct_prior(scores, {old}, {new})" in response
    assert dg.correct_prior(current["score"], old, new).mean() == pytest.approx(new, abs=0.03)
    assert dg.correct_prior(current["score"], old).mean() == pytest.approx(new, abs=0.05)


def test_correct_prior_keeps_ends_and_gaps():
    corrected = dg.correct_prior([0, 0.2, 0.5, 1, None], 0.2, 0.5)
    np.testing.assert_allclose(corrected, [0, 0.5, 0.8, 1, np.nan])


@pytest.mark.parametrize(
    "call", [([2.0], 0.2, 0.5), ([0.5], 0, 0.5), ([0.5], 0.2, 1.0), (["a"], 0.2)]
)
def test_correct_prior_refuses_bad_input(call):
    with pytest.raises(dg.InputError, match="correct_prior"):
        dg.correct_prior(*call)


def test_drivers_rank_by_the_score_not_by_the_drift(rng):
    sides = rng.normal(size=(2, 3000, 3))
    sides[1] += [0.5, 1.5, 0]
    frames = (table(x, 2 * x[:, 0] - 0.2 * x[:, 1] + x[:, 2], 0).drop("y") for x in sides)
    drivers = dg.compare(*frames, score="score").diagnosis.drivers
    assert [driver.feature for driver in drivers] == ["x0", "x1"]
    assert [driver.score_move for driver in drivers] == pytest.approx([1, -0.3], abs=0.12)


def test_row_order_changes_nothing_in_a_sampled_run(world):
    reference, current = simulate(world, "concept_drift", (20_000, 2000))
    one, other = (dg.compare(side, current, **ROLES) for side in (reference, reference.reverse()))
    assert one.diagnosis.evidence == other.diagnosis.evidence
    assert one.diagnosis.decomposition.mix == other.diagnosis.decomposition.mix


def test_the_rows_alone_do_not_overclaim(world):
    expected = {"none": "none", "prior_shift": "undetermined"}
    for planted, named in expected.items():
        assert dg.compare(*pair(world, planted), **ROLES, explain=False).diagnosis.cause == named


@pytest.mark.parametrize(
    ("runs_on", "named"), [(True, "split_artefact"), (False, "covariate_shift")]
)
def test_over_time_only_a_clock_is_an_artefact(rng, runs_on, named):
    day = np.repeat(np.arange(120), 20)
    x = (day if runs_on else 7 * (day >= 90)) + rng.normal(size=len(day))
    rows = pl.DataFrame({"day": day, "x": x, "z": expit(rng.normal(size=len(day)))})
    assert dg.compare(rows[:1800], rows[1800:], time="day").diagnosis.cause == named


def test_a_decayed_ranking_model_is_retrained_from_the_onset():
    demo = dg.datasets.DEMOS["equities"]
    diagnosis = dg.monitor(demo.load(), **demo.options).diagnosis
    assert (diagnosis.cause, diagnosis.also) == ("concept_drift", ("covariate_shift",))
    since = date.fromisoformat(diagnosis.response.removeprefix("Retrain on data since ")[:10])
    assert abs((since - dg.datasets.simulated.CHANGE_DAY).days) < 40


def test_a_diagnosis_does_not_import_the_slow_libraries():
    script = (
        "import sys, driftgauge.diagnose.diagnosis, driftgauge.checks.joint;"
        "sys.exit('sklearn' in sys.modules or 'scipy.optimize' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_scores_that_say_nothing_keep_the_old_rate():
    assert dg.correct_prior([0.2] * 5, old_rate=0.2) == pytest.approx(0.2)
