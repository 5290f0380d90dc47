"""Gather the commands, and turn errors into messages and exit codes in one place."""

import atexit
import gc
import signal
import sys
from importlib import import_module
from importlib.metadata import version
from typing import Annotated

import typer

from repromatrix.commands.shared.console import say
from repromatrix.commands.shared.streams import guard_streams
from repromatrix.errors import ExitCode, RepromatrixError
from repromatrix.secrets.door import note_arguments

# Each is the function of that name in `commands/NAME.py`.
COMMANDS = (
    "revive",
    "run",
    "plan",
    "render",
    "build",
    "bisect",
    "blame",
    "floors",
    "report",
    "diff",
    "merge",
    "export",
    "explain",
    "init",
    "doctor",
    "shell",
    "schema",
    "gc",
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"repromatrix {version('repromatrix')}")
        raise typer.Exit


def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Run a program across Python, jax and CUDA versions, and find where it breaks."""


def build_app(first_word: str) -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        callback=_root,
    )
    # Importing only the command asked for keeps start-up short.
    for name in [first_word] if first_word in COMMANDS else COMMANDS:
        app.command(name)(getattr(import_module(f"repromatrix.commands.{name}"), name))
    return app


def main() -> None:
    # Collecting garbage during imports and at exit would take a fifth of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # SIGINT too, since a shell starts background jobs with it ignored.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    note_arguments(sys.argv[1:])
    guard_streams()
    try:
        build_app(sys.argv[1] if len(sys.argv) > 1 else "")(prog_name="repromatrix")
    except RepromatrixError as error:
        say(f"error: {error}")
        sys.exit(error.exit_code)
    except OSError as error:
        say(f"error: {error}. Check the free space and the permissions there.")
        sys.exit(ExitCode.HOST_ERROR)
    except KeyboardInterrupt:
        sys.exit(ExitCode.INTERRUPTED)
