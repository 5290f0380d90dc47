"""Gather the commands, and turn errors into messages and exit codes in one place."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from itertools import pairwise
from typing import Annotated, Any, NamedTuple

import typer
from typer.core import TyperCommand, TyperGroup

from repromatrix.commands.shared.streams import guard_streams
from repromatrix.errors import ExitCode, RepromatrixError
from repromatrix.secrets.door import note_arguments


class HelpLine(NamedTuple):
    """A command's line in `--help`, which imports no command."""

    group: str
    summary: str


_FIND, _RUN, _SHARE, _SET_UP = "Find out", "Run a study", "Share results", "Set up"

# Each is the function of that name in `commands/NAME.py`.
COMMANDS = {
    "revive": HelpLine(_FIND, "Find an environment in which an old repository runs."),
    "port": HelpLine(_FIND, "Write a patch with which a program runs on newer releases."),
    "bisect": HelpLine(_FIND, "Find the release, date or commit that broke a program."),
    "blame": HelpLine(_FIND, "Find which differences between two environments matter."),
    "diverge": HelpLine(_FIND, "Find the line at which two runs' numbers part, or a NaN is made."),
    "reduce": HelpLine(_FIND, "Shrink a failing program to one short file."),
    "floors": HelpLine(_FIND, "Find the oldest release of each dependency that works."),
    "explain": HelpLine(_FIND, "Say what causes the failures in a log."),
    "run": HelpLine(_RUN, "Run the repros in every cell, and write the reports."),
    "plan": HelpLine(_RUN, "Show which jobs can run here, and why the rest cannot."),
    "render": HelpLine(_RUN, "Write each job's Dockerfile or Apptainer definition."),
    "build": HelpLine(_RUN, "Build each job's image or environment, and run nothing."),
    "shell": HelpLine(_RUN, "Open a shell in one cell, with the repro's files."),
    "report": HelpLine(_SHARE, "Write the reports again from a results file."),
    "diff": HelpLine(_SHARE, "Compare two runs."),
    "merge": HelpLine(_SHARE, "Join results from several shards or machines."),
    "export": HelpLine(_SHARE, "Write a folder that reproduces one cell on its own."),
    "init": HelpLine(_SET_UP, "Start a study."),
    "doctor": HelpLine(_SET_UP, "Check this host, an environment or a package list."),
    "schema": HelpLine(_SET_UP, "Print the JSON Schema of a study or of a command's output."),
    "gc": HelpLine(_SET_UP, "Free disk in the cache."),
}


class _Grouped(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, COMMANDS))
        for group in dict.fromkeys(each.group for each in COMMANDS.values()):
            with formatter.section(group):
                names = (name for name, each in COMMANDS.items() if each.group == group)
                formatter.write_dl([(name.ljust(width), COMMANDS[name].summary) for name in names])


class _Command(TyperCommand):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # typer offers a half-typed path as it is, which keeps the shell from completing it.
        for parameter in self.params:
            complete = partial(_without_files, parameter.shell_complete)
            parameter.shell_complete = complete  # type: ignore[method-assign]

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Give "" to a flag whose `[REPO]` is left out. A file after it is the program."""
        optional = {x.opts[0] for x in self.params if x.metavar == "[REPO]"}
        for at, (word, after) in enumerate(pairwise([*args, "--"])):
            if word == "--":
                break
            if word in optional and (after.startswith("-") or os.path.isfile(after)):
                args[at] = f"{word}="
        return super().parse_args(ctx, args)


def _without_files(complete: Callable[..., list[Any]], *args: Any) -> list[Any]:
    return [offer for offer in complete(*args) if offer.type != "file"]


def _print_version(context: typer.Context, asked: bool) -> None:
    if asked and not context.resilient_parsing:
        from importlib.metadata import version

        print(f"repromatrix {version('repromatrix')}")
        raise typer.Exit


def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Run a program across Python, jax and CUDA versions, and find where it breaks."""


def build_app(only: str | None = "") -> typer.Typer:
    """Return the app with the command named `only`: every one for "", and just names for None."""
    app = typer.Typer(
        cls=_Grouped,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        callback=_root,
    )
    for name, listed in COMMANDS.items():
        if only is None:
            # No command can run, and its name is enough to complete or correct it.
            app.command(name, help=listed.summary)(lambda: None)
        elif only in (name, ""):
            # Importing only the command asked for keeps start-up short.
            function = getattr(import_module(f"repromatrix.commands.{name}"), name)
            app.command(name, cls=_Command)(function)
    return app


def _command_to_load() -> str | None:
    words = sys.argv[1:]
    if os.environ.get("_REPROMATRIX_COMPLETE"):  # a shell asks how to complete this line
        line = os.environ.get("_TYPER_COMPLETE_ARGS") or os.environ.get("COMP_WORDS", "")
        words = line.split()[1:]
    first = next((word for word in words if not word.startswith("-")), None)
    return first if first in COMMANDS else None


def main() -> None:
    start(lambda: build_app(_command_to_load()))


def start(make_app: Callable[[], typer.Typer]) -> None:
    # Collecting garbage during imports and at exit would take a fifth of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # SIGINT too, since a shell starts background jobs with it ignored.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    note_arguments(sys.argv[1:])
    guard_streams()
    try:
        make_app()(prog_name="repromatrix")
    except RepromatrixError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
    except OSError as error:
        print(f"error: {error}. Check the free space and the permissions there.", file=sys.stderr)
        sys.exit(ExitCode.HOST_ERROR)
    except KeyboardInterrupt:
        sys.exit(ExitCode.INTERRUPTED)
