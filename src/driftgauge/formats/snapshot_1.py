"""Format 1 of the snapshot, as 0.1.0 wrote it. Never change these structs."""

from typing import Any

from msgspec import Struct

from driftgauge.core.arrays import Array


class Column(Struct):
    name: str
    role: str
    kind: str
    single: bool
    width: int


class Model(Struct):
    task: str
    score: Column
    outcome: Column
    positive: str | None


class Layout(Struct):
    columns: list[Column]
    unjudged: dict[str, str]
    model: Model | None


class Window(Struct):
    start: str | int | None
    end: str | int | None
    rows: int
    periods: int | None


class Volume(Struct):
    usual: float
    lowest: Array
    longest_halved: int


class Calendar(Struct):
    mean_gap: float
    usual_gap: float
    longest_gap: float


class TableBaseline(Struct):
    duplicate_share: float
    anonymous_share: float
    volumes: dict[str, Volume]
    calendar: Calendar | None


class NumberBins(Struct, tag="NumberBins"):
    edges: Array
    low: float
    high: float
    centre: float
    scale: float


class LevelBins(Struct, tag="LevelBins"):
    levels: list[str]


class Numbers(Struct, tag="Numbers"):
    values: Array
    weights: Array | None
    low: float
    high: float
    missing: int
    infinite: int
    stray: int
    stray_examples: list[str]
    rank_error: float
    value_error: float
    merge_slices: int


class Levels(Struct, tag="Levels"):
    counts: dict[str, int]
    missing: int
    unnamed: int


class Noise(Struct):
    periods: int
    bands: Array
    power: Array
    rolling_variance: Array
    precedent: Array


class Habits(Struct):
    rows_per_period: float
    shares: Noise
    minor_components: float
    signals: Noise
    signal_mean: Array
    signal_variance: Array
    missing: Noise
    repeat_share: float
    longest_constant: int
    longest_stale: int
    longest_absent: int
    ever_uniform: bool


class ColumnBaseline(Struct):
    column: Column
    bins: NumberBins | LevelBins
    values: Numbers | Levels
    counts: Array
    percentiles: Array
    mean: float | None
    novelty: float
    luck: float
    habits: Habits | None


class MetricBaseline(Struct):
    value: float
    sampling_variance: float
    weight: float
    noises: list[Noise]


class PerformanceBaseline(Struct):
    metrics: dict[str, MetricBaseline]
    coverage: float
    has_probabilities: bool


class Snapshot(Struct):
    options: dict[str, Any]
    header: list[str]
    layout: Layout
    window: Window
    period: str | None
    table: TableBaseline
    columns: dict[str, ColumnBaseline]
    performance: PerformanceBaseline | None
    sample: bytes | None


# What it measured for each task. A metric that is absent could not be measured.
METRICS = {
    "ranking": ("ic", "hit_rate", "mse"),
    "regression": ("mse", "mae"),
    "binary": ("auc", "log_loss", "brier", "accuracy"),
    "multiclass": ("accuracy",),
}
