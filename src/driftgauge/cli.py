"""The command: it parses, calls the public function, and prints."""

import inspect
import io
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import driftgauge as dg
from driftgauge.core.errors import InputError, nearest
from driftgauge.core.options import DECLARED, PER_SIDE, Declared, Options, flag
from driftgauge.core.result import SEVERITY
from driftgauge.core.settings import resolve
from driftgauge.outputs.destinations import check_paths

EXIT_USAGE, EXIT_FLAGGED, EXIT_BROKEN = 2, 3, 4
DEMO_FOLDER = "driftgauge-demo"


def _masked(message: str) -> str:
    """A message without the URLs that were typed, since they may hold a token or a password."""
    typed = re.findall(r":/(/\S+)", " ".join(sys.argv))
    for secret in sorted(typed, key=len, reverse=True):
        message = message.replace(secret, "/***").replace(repr(secret)[1:-1], "/***")
    return message


class _Commands(TyperGroup):
    """Typer's usage errors quote what was typed, and it prints them itself."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        with _masking():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        with _masking():
            return super().invoke(ctx)


@contextmanager
def _masking() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if hasattr(error, "message"):
            error.message = re.sub(r"://[^\s)']+", "://***", _masked(error.message))
        raise


app = typer.Typer(
    cls=_Commands,
    help="Watch a deployed model: is the feed sound, what moved, is it real, since when, and why.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _command(function: Callable[..., None]) -> Callable[..., None]:
    """Register a command, with every option that is declared for it."""
    signature = inspect.signature(function)
    own = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
    declared = [
        _parameter(name, option)
        for name, option in DECLARED.items()
        if function.__name__ in option.commands and name not in signature.parameters
    ]
    config = _keyword("config", str | None, typer.Option(metavar="FILE", help="Options, in TOML."))
    function.__signature__ = signature.replace(parameters=[*own, *declared, config])  # type: ignore[attr-defined]
    return app.command()(function)


def _parameter(name: str, option: Declared) -> inspect.Parameter:
    # The command line passes text on: the options themselves convert and check it.
    names = f"{flag(name)}/{flag(f'no_{name}')}" if option.type is bool else flag(name)
    repeats = option.is_list or name in PER_SIDE
    kind = bool | None if option.type is bool else list[str] | None if repeats else str | None
    about = typer.Option(
        names, help=option.help, metavar=option.metavar, rich_help_panel=option.group
    )
    return _keyword(name, kind, about)


def _keyword(name: str, kind: Any, about: Any) -> inspect.Parameter:
    annotation = Annotated[kind, about]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def _given(options: dict[str, Any]) -> dict[str, Any]:
    """The options that were typed. A repeated list option adds up."""
    return {
        name: (" " if name == "notify" else ",").join(value) if isinstance(value, list) else value
        for name, value in options.items()
        if value is not None
    }


def _show(result: Any, command: str, given: dict[str, Any]) -> None:
    from rich.console import Console

    from driftgauge.outputs.terminal import show

    show(result, Console(stderr=resolve(command, given).json == "-"))


def _judge(run: Callable[..., "dg.Report"], *inputs: str, options: dict[str, Any]) -> None:
    given = _given(options)
    try:
        report = run(*inputs, **given)
    except InputError as error:
        # A failure after the verdict was reached must not lose the verdict.
        if (reached := error.report) is not None:
            _show(reached, reached.command, given)
        raise
    _show(report, report.command, given)
    fail_on = report.options.get("fail_on", DECLARED["fail_on"].default)
    if fail_on != "never" and SEVERITY[report.status] >= SEVERITY[fail_on.upper()]:
        raise typer.Exit(EXIT_BROKEN if report.status == "BROKEN" else EXIT_FLAGGED)


@_command
def compare(
    reference: Annotated[str, typer.Argument(help="The training data, or its snapshot.")],
    current: Annotated[str, typer.Argument(help="The table to check.")],
    **options: Any,
) -> None:
    """Check a table against a reference table or a snapshot."""
    _judge(dg.compare, reference, current, options=options)


@_command
def monitor(
    data: Annotated[str, typer.Argument(help="A table over time, or a case-study folder.")],
    **options: Any,
) -> None:
    """Check every window of a table over time."""
    _judge(dg.monitor, data, options=options)


@_command
def adversarial(
    train: Annotated[str, typer.Argument(help="The training table.")],
    test: Annotated[str, typer.Argument(help="The table to tell it from.")],
    **options: Any,
) -> None:
    """See whether a classifier can tell two tables apart, and by what."""
    given = _given(options)
    _show(dg.adversarial(train, test, **given), "adversarial", given)


@_command
def snapshot(
    data: Annotated[str, typer.Argument(help="The training data.")],
    output: Annotated[
        str, typer.Option("-o", "--output", metavar="FILE", help="Where to save it.")
    ],
    **options: Any,
) -> None:
    """Save a small stand-in for the training data."""
    check_paths(Options(), [data, options["config"]], snapshot=output)
    taken = dg.snapshot(data, **_given(options))
    taken.save(output)
    print(f"Saved {len(taken.columns)} columns of {taken.window.rows:,} rows to {output}.")


@_command
def history(**options: Any) -> None:
    """Show past runs and incidents."""
    given = _given(options)
    _show(dg.history(**given), "history", given)


@_command
def demo(
    name: Annotated[
        str, typer.Argument(help="flights (real) or equities (simulated).")
    ] = "flights",
    **options: Any,
) -> None:
    """Run the whole job on built-in data, and write its page and dashboard."""
    demos = dg.datasets.DEMOS
    if name not in demos:
        raise InputError(f"There is no demo {name!r}. {nearest(name, demos)}")
    given = demos[name].options | {"out": DEMO_FOLDER} | _given(options)
    print(f"{demos[name].about}\n", file=sys.stderr)
    _show(dg.monitor(demos[name].load(), **given), "monitor", given)
    print(f"\nOpen {Path(given['out'], 'report.html')} for the full report.", file=sys.stderr)


@app.callback(invoke_without_command=True)
def _root(
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    if version:
        print(f"driftgauge {dg.__version__}")
        raise typer.Exit


def run() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # as standard error already is
    try:
        app()
    except (InputError, OSError) as error:  # such as standard output on a full disk
        print(f"driftgauge: {_masked(str(error))}", file=sys.stderr)
        sys.exit(EXIT_USAGE)
