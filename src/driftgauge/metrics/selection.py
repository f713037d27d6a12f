"""Which performance metrics a run measures, judges, and holds to a hard limit."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from driftgauge.core.errors import InputError, nearest
from driftgauge.core.options import Options
from driftgauge.metrics.metric import PerformanceMetric
from driftgauge.metrics.registry import metrics_for
from driftgauge.table.model import Model

_LIMIT = re.compile(r"\s*(\w+(?:\[.*\])?)\s*([<>]=?)\s*(-?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)\s*")


class Requirement(NamedTuple):
    metric: str
    sign: str
    limit: float

    def is_missed(self, value: float) -> bool:
        beyond = value < self.limit if ">" in self.sign else value > self.limit
        return beyond or (value == self.limit and "=" not in self.sign)


def requirements(texts: Iterable[str]) -> list[Requirement]:
    found = []
    for text in texts:
        if not (match := _LIMIT.fullmatch(text)):
            raise InputError(f"--require: write {text!r} like auc>=0.7.")
        found.append(Requirement(match[1], match[2], float(match[3])))
    return found


def is_named(metric: PerformanceMetric, names: Iterable[str]) -> bool:
    """`recall` names that of every class."""
    return any(name in (metric.name, metric.name.partition("[")[0]) for name in names)


def available(model: Model) -> list[PerformanceMetric]:
    return [each for metric in metrics_for(model.task) for each in metric.of_model(model)]


def is_judged(metric: PerformanceMetric, model: Model, options: Options) -> bool:
    return (
        is_named(metric, options.metrics) if options.metrics else metric.is_default(model, options)
    )


def selected(model: Model, options: Options) -> list[PerformanceMetric]:
    """Those that are judged or required, after the main one, which the diagnosis needs."""
    main, *others = every = available(model)
    required = [each.metric for each in requirements(options.require)]
    for option, names in (("--metrics", options.metrics), ("--require", required)):
        for name in (name for name in names if not any(is_named(m, [name]) for m in every)):
            known = dict.fromkeys(metric.name.partition("[")[0] for metric in every)
            raise InputError(
                f"{option}: this {model.task} model has no {name!r}. {nearest(name, known)}"
            )
    return [main, *(m for m in others if is_judged(m, model, options) or is_named(m, required))]
