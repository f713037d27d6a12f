"""The way from each format of the snapshot to the next."""

from typing import Any

import numpy as np
from msgspec.structs import asdict

from driftgauge.core import codec
from driftgauge.formats import snapshot_1, snapshot_2


def snapshot_1_to_2(old: snapshot_1.Snapshot) -> snapshot_2.Snapshot:
    fields = asdict(old)
    fields["columns"] = {name: _column(each) for name, each in old.columns.items()}
    if old.performance and old.layout.model:
        metrics: dict[str, Any] = dict.fromkeys(snapshot_1.METRICS[old.layout.model.task])
        metrics |= {name: _metric(each) for name, each in old.performance.metrics.items()}
        fields["performance"] = asdict(old.performance) | {"metrics": metrics}
    return codec.convert(fields, snapshot_2.Snapshot)


def _column(old: snapshot_1.ColumnBaseline) -> dict[str, Any]:
    fields = asdict(old)
    kind = {"type": "numbers" if isinstance(old.values, snapshot_1.Numbers) else "levels"}
    fields |= {"bins": kind | asdict(old.bins), "values": kind | asdict(old.values)}
    if isinstance(old.bins, snapshot_1.NumberBins):
        fields["bins"]["fine_edges"] = np.empty(0)
    fields["selection_bias"] = fields.pop("luck")
    fields["temporal"] = (habits := fields.pop("habits")) and _temporal(habits, old.values)
    return fields


def _temporal(
    old: snapshot_1.Habits, values: snapshot_1.Numbers | snapshot_1.Levels
) -> dict[str, Any]:
    fields = asdict(old)
    rows = fields.pop("rows_per_period") * old.signals.periods
    moments = fields.pop("signal_mean"), fields.pop("signal_variance")
    absent = values.missing + sum(getattr(values, name, 0) for name in ("infinite", "stray"))
    share = np.array([absent / (rows + absent)])
    return fields | {
        "signals": snapshot_2.Expectation(*moments, rows, [old.signals]),
        "missing": snapshot_2.Expectation(share, share * (1 - share), rows + absent, [old.missing]),
    }


def _metric(old: snapshot_1.MetricBaseline) -> snapshot_2.Expectation:
    moments = np.array([[old.value], [old.sampling_variance * old.weight]])
    return snapshot_2.Expectation(moments[0], moments[1], old.weight, old.noises)
