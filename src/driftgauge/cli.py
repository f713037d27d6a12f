"""The command: it parses, calls the public function, and prints."""

import inspect
import io
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

import driftgauge as dg
from driftgauge.core.errors import InputError, nearest
from driftgauge.core.options import DECLARED, GROUPS, PER_SIDE, RUNS, Declared, Options, flag
from driftgauge.core.result import SEVERITY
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


class _Command(TyperCommand):
    """Its options are declared by the metrics too, which take a moment to load."""

    def get_params(self, ctx: Any) -> list[Any]:
        return [*self.params, *self._options, self.get_help_option(ctx)]

    @cached_property
    def _options(self) -> list[Any]:
        from driftgauge.pipeline.settings import OPTIONS

        own = [option for option in OPTIONS.values() if self.name in option.commands]
        own.sort(key=lambda option: list(GROUPS).index(option.group))
        config = typer.Option(metavar="FILE", help="Options, in TOML.")
        parameters = [*map(_parameter, own), _keyword("config", str | None, config)]
        # Typer makes options only from a function's signature.
        holder = typer.Typer(add_completion=False)
        holder.command()(_signed(lambda: None, parameters))
        return typer.main.get_command(holder).params


def _command(function: Callable[..., None]) -> Callable[..., None]:
    """Register a command. Typer sees its arguments, and `_Command` adds the options."""
    parameters = inspect.signature(function).parameters.values()
    own = [each for each in parameters if each.kind != each.VAR_KEYWORD]
    return app.command(cls=_Command)(_signed(function, own))


def _signed(function: Any, parameters: list[inspect.Parameter]) -> Any:
    function.__signature__ = inspect.Signature(parameters)
    return function


def _parameter(option: Declared) -> inspect.Parameter:
    # The command line passes text on: the options themselves convert and check it.
    name = option.name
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
    given = {name: value for name, value in options.items() if value not in (None, (), [])}
    for name, value in given.items():
        if isinstance(value, list | tuple):
            given[name] = (" " if name == "notify" else ",").join(value)
    return given


def _run(command: str, given: dict[str, Any], *inputs: Any) -> Any:
    """Do a command's work, and print its result."""
    from rich.console import Console

    from driftgauge.outputs.terminal import show
    from driftgauge.pipeline import commands
    from driftgauge.pipeline.settings import resolve

    call = resolve(command, given)
    console = Console(stderr=call.options.json == "-")
    try:
        result = getattr(commands, "judge" if command in RUNS else command)(call, *inputs)
    except InputError as error:
        # A failure after the verdict was reached must not lose the verdict.
        if error.report is not None:
            show(error.report, console)
        raise
    show(result, console)
    return result


def _exit_for(report: "dg.Report") -> None:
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
    _exit_for(_run("compare", _given(options), reference, current))


@_command
def monitor(
    data: Annotated[str, typer.Argument(help="A table over time, or a case-study folder.")],
    **options: Any,
) -> None:
    """Check every window of a table over time."""
    _exit_for(_run("monitor", _given(options), data))


@_command
def adversarial(
    train: Annotated[str, typer.Argument(help="The training table.")],
    test: Annotated[str, typer.Argument(help="The table to tell it from.")],
    **options: Any,
) -> None:
    """See whether a classifier can tell two tables apart, and by what."""
    _run("adversarial", _given(options), train, test)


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
    _run("history", _given(options))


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
    _run("monitor", given, demos[name].load())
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
