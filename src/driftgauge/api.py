"""The public functions. Each takes the options of `driftgauge.core.options` as keywords."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from driftgauge.checks.feed.table_rules import check_size
from driftgauge.contrib.ml4t.paths import parts_read
from driftgauge.core.errors import InputError, UnreadableError
from driftgauge.core.options import Options
from driftgauge.core.result import Finding
from driftgauge.core.settings import resolve
from driftgauge.diagnose.responses import broken_feed
from driftgauge.io.names import bind
from driftgauge.outputs.destinations import check_paths
from driftgauge.outputs.presentable import Report
from driftgauge.outputs.save import write_outputs
from driftgauge.pipeline.prepare import layout_of, prepare_compare, prepare_monitor
from driftgauge.pipeline.row_files import check_validation_file, hand_over, write_study_weights
from driftgauge.pipeline.run import run
from driftgauge.pipeline.snapshot import Snapshot, take_snapshot
from driftgauge.pipeline.study import Study
from driftgauge.profile.reference import RowsReference
from driftgauge.table.source import Source

if TYPE_CHECKING:
    from driftgauge.outputs.presentable import Adversarial


def compare(reference: Any, current: Any, **options: Any) -> Report:
    """Check a table against a reference table or a snapshot.

    Tables are Polars, pandas, Arrow or Spark frames, NumPy arrays, or paths. A broken feed is a
    result; wrong usage raises `InputError`.
    """
    return _report("compare", [reference, current], options, prepare_compare)


def monitor(data: Any, **options: Any) -> Report:
    """Check every window of a table over `time`, or of a case-study folder."""
    return _report("monitor", [data], options, prepare_monitor)


def snapshot(data: Any, **options: Any) -> Snapshot:
    """Freeze the training data's profile, to `compare` or `monitor` against later."""
    chosen = resolve("snapshot", options)
    source = Source(data, chosen)
    chosen = bind(source.options, source.header)
    table = source.table(chosen)
    span = table.axis.whole
    for fault in check_size(table.axis.count(span), "table", chosen):
        raise InputError(fault.message)
    layout = layout_of(table, span, table, span, chosen)
    return take_snapshot(RowsReference(table, span, chosen), layout, source.header)


def adversarial(train: Any, test: Any, **options: Any) -> "Adversarial":
    """Fit a classifier to tell two tables apart: its AUC, what it uses, and row weights."""
    from driftgauge.classifier.validate import validate

    chosen = resolve("adversarial", options)
    check_paths(chosen, [train, test, options.get("config")])
    first = Source(train, chosen)
    second = Source(test, first.options, like=first.header)
    chosen = bind(second.options, first.header, second.header)
    rows = first.whole()
    check_validation_file(rows, chosen)
    result = validate(rows, second.whole(), chosen)
    hand_over(result, first, rows, chosen)
    write_outputs(result, chosen)
    return result


def _report(
    command: str, inputs: list[Any], given: Mapping[str, Any], prepare: Callable[..., Study]
) -> Report:
    options = resolve(command, {k: v for k, v in given.items() if not isinstance(v, Snapshot)})
    scheduled = options.store or options.notify
    if scheduled:
        from driftgauge.store.recording import check_recording, record

        check_recording(options)
    check_paths(
        options, [*(part for each in inputs for part in parts_read(each)), given.get("config")]
    )
    study = None
    try:
        study = prepare(*inputs, given)
        report = run(study)
    except UnreadableError as error:
        if not scheduled:
            raise
        report = _unreadable(command, options, str(error))
    # The verdict is reached. One delivery that fails must not cost it, or the other deliveries.
    failures: list[str] = []
    if scheduled:
        with _noting(failures):
            report = record(report, study.options if study else options)
    with _noting(failures):
        write_outputs(report, options)
    if study and options.weights and report.status != "BROKEN":
        with _noting(failures):
            write_study_weights(study)
    if failures:
        failure = InputError(" ".join(failures))
        failure.report = report
        raise failure
    return report


@contextmanager
def _noting(failures: list[str]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        failures.append(str(error))


def _unreadable(command: str, options: Options, message: str) -> Report:
    """In a scheduled run, an input that cannot be read is a broken feed to store and tell of."""
    findings = [Finding(None, "unreadable", "BROKEN", message)]
    return Report(
        command=command,
        policy=options.policy,
        diagnosis=broken_feed(findings),
        findings=findings,
        options=options.method(),
    )
