import json
from datetime import date

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import driftgauge as dg
from benchmarks.explanation import closed_gap, shifted_tables, usual_recipe
from driftgauge.profile.ranks import auc, auc_terms


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def normals(rng, rows, **columns):
    table = pl.DataFrame({"a": rng.normal(size=rows), "b": rng.normal(size=rows)})
    return table.with_columns(**columns)


def levels(rng, rows, count, first=0):
    return pl.Series([f"level {code}" for code in rng.integers(first, first + count, rows)])


def panel(rng, first):
    """60 entities on 60 days that no other panel has, with a feature that marks each."""
    entity, day = np.indices((60, 60)).reshape(2, -1)
    days = pl.date_range(date(2020, 1, 1), date(2020, 12, 31), eager=True)
    return pl.DataFrame(
        {
            "id": [f"e{number * 7919 % 10007}" for number in entity + first],
            "day": days.gather(day + first),
            "size": rng.normal(size=60)[entity],
            "market": rng.normal(size=60)[day],
        }
    )


def test_auc_agrees_with_scikit_learn(rng):
    positive = rng.random(500) < 0.3
    scores = np.round(rng.normal(size=500) + positive)
    expected = roc_auc_score(positive, scores)
    assert auc(scores, positive) == pytest.approx(expected)
    assert auc_terms(scores, positive).mean() == pytest.approx(expected)


@pytest.mark.parametrize(
    "make",
    [
        lambda rng: [normals(rng, 1500)] * 2,
        lambda rng: [pl.concat([normals(rng, 500)] * 5) for _ in range(2)],
        lambda rng: [pl.DataFrame({"c": levels(rng, 3000, 300)}) for _ in range(2)],
        lambda rng: [normals(rng, 1000, gone=None, same=1.0) for _ in range(2)],
        lambda rng: [normals(rng, 30_000), normals(rng, 400)],
    ],
    ids=["one table twice", "repeated rows", "300 levels", "empty columns", "unequal sizes"],
)
def test_tables_from_one_source_give_a_half(rng, make):
    result = dg.adversarial(*make(rng))
    assert 0.5 <= result.auc < 0.55
    assert result.auc_interval[0] <= 0.5 <= result.auc_interval[1]
    assert result.artefacts == []
    assert result.effective_sample_size > 0.9 * result.train_rows
    json.dumps(result.to_dict(), allow_nan=False)


def test_it_is_as_accurate_as_the_usual_recipe(rng):
    pair = shifted_tables(rng, 600, "a correlation")
    result = dg.adversarial(*pair)
    assert result.auc > usual_recipe(*pair)
    assert {entry["feature"] for entry in result.importance[:2]} == {"x0", "x5"}


def test_a_large_table_reaches_the_best_possible_auc(rng):
    result = dg.adversarial(normals(rng, 40_000), normals(rng, 40_000, a=pl.col("a") + 0.5))
    assert result.auc == pytest.approx(0.6382, abs=0.008)


def test_a_wide_table_keeps_the_features_that_changed(rng):
    train, test = (pl.DataFrame(rng.normal(size=(800, 80))) for _ in range(2))
    test = test.with_columns(pl.nth(70) + 0.7, pl.nth(60) * 0.6 + pl.nth(61) * 0.8)
    result = dg.adversarial(train, test)
    assert len(result.importance) == 80
    top = {entry["feature"] for entry in result.importance[:3]}
    assert top == {"column_70", "column_60", "column_61"}


def test_many_levels_and_missing_values_carry_signal(rng):
    train = normals(rng, 3000, c=levels(rng, 3000, 600))
    test = normals(rng, 3000, c=levels(rng, 3000, 600, 200), a=pl.when(pl.col("b") < 1).then("a"))
    result = dg.adversarial(train, test)
    assert result.auc > 0.72
    assert result.importance[0]["feature"] == "c"


def test_ids_counters_and_flags_are_artefacts(rng):
    row = pl.int_range(pl.len())
    table = normals(rng, 2000, id=pl.format("c{}", row), count=row, new=row >= 1000)
    result = dg.adversarial(table[:1000], table[1000:].with_columns(pl.col("a") + 0.7))
    assert result.artefacts == ["id", "count", "new"]
    assert result.auc > 0.99
    assert 0.62 < result.auc_without_artefacts < 0.74
    assert [entry["feature"] for entry in result.importance] == ["a", "b"]
    assert not result.poor_overlap


@pytest.mark.parametrize("roles", [{"time": "day", "entity": "id"}, {}])
def test_memorising_entities_and_days_gains_nothing(rng, roles):
    result = dg.adversarial(panel(rng, 0), panel(rng, 60), **roles)
    assert result.auc_without_artefacts < 0.65
    assert result.artefacts == ([] if roles else ["id", "day"])


def test_row_order_and_file_format_change_nothing(rng, tmp_path):
    train = normals(rng, 600, c=levels(rng, 600, 5))
    test = normals(rng, 500, a=pl.col("a") + 0.6, c=levels(rng, 500, 5))
    test.reverse().write_csv(tmp_path / "test.csv")
    one, other = dg.adversarial(train, test), dg.adversarial(train.reverse(), tmp_path / "test.csv")
    assert one.to_dict() == other.to_dict()
    np.testing.assert_allclose(one.weights, other.weights[::-1])


@pytest.mark.parametrize("shift", [0.3, 1.2])
def test_weights_close_the_gap(shift):
    assert closed_gap(0, 1500, shift)[0] > 0.8


def test_weights_and_validation_rows_follow_the_training_rows(rng):
    train = normals(rng, 4000, y=0)
    result = dg.adversarial(train, normals(rng, 400, a=pl.col("a") + 1, y=1), outcome="y")
    assert result.artefacts == []
    assert result.weights.mean() == pytest.approx(1)
    # Corrected for the sizes, a row midway between the two means is as likely on either side.
    midway = (train["a"] - 0.5).abs().to_numpy() < 0.1
    assert result.probabilities[midway].mean() == pytest.approx(0.5, abs=0.06)
    rows = result.validation_rows(0.1)
    assert len(set(rows)) == 400
    assert train["a"].gather(rows).mean() > 1.3
    with pytest.raises(dg.InputError, match="--fraction"):
        result.validation_rows(0)


@pytest.mark.parametrize("shift", [2.7, 6])
def test_poor_overlap_is_reported(rng, shift):
    result = dg.adversarial(normals(rng, 800), normals(rng, 800, a=pl.col("a") + shift))
    assert result.poor_overlap


def test_unusable_tables_are_refused(rng):
    with pytest.raises(dg.InputError, match="test table has 3 rows"):
        dg.adversarial(normals(rng, 100), normals(rng, 3))
    with pytest.raises(dg.InputError, match="share no feature"):
        dg.adversarial(normals(rng, 100), pl.DataFrame({"z": range(100)}))


def test_bike_years(shared_data):
    bike = pl.read_parquet(shared_data / "bike_hour.parquet")
    result = dg.adversarial(bike.filter(yr=0), bike.filter(yr=1))
    assert result.artefacts == ["instant", "dteday", "yr"]
    assert result.importance[0]["feature"] in ("registered", "casual", "cnt")
    assert any("'dteday' share a fold" in note for note in result.notes)
