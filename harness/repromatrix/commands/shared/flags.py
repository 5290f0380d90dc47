"""The flags that commands share, declared once."""

import inspect
import sys
from collections.abc import Callable, Collection, Sequence
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from repromatrix.backends import AUTO, BACKENDS
from repromatrix.commands.shared.outputs import safe_by_default
from repromatrix.commands.shared.setup import Execution
from repromatrix.errors import InputError
from repromatrix.executors import EXECUTORS
from repromatrix.study.flags import Selection

_OUT = typer.Option(metavar="DIR", help="Where to write.", callback=safe_by_default)
Out = Annotated[Path, _OUT]
OptionalOut = Annotated[Path | None, _OUT]
"""The same flag, where the Python API passes None to have nothing written."""
Verbose = Annotated[bool, typer.Option("--verbose", "-v", help="Show build logs as they come.")]


def _one(metavar: str, text: str, *names: str, kind: Any = str) -> Any:
    return Annotated[kind | None, typer.Option(*names, metavar=metavar, help=text)]


def _choice(choices: Collection[str], text: str, metavar: str | None = None) -> Any:
    shown = metavar or "|".join(choices)
    option = typer.Option(metavar=shown, help=text, autocompletion=lambda: list(choices))
    return Annotated[str | None, option]


def _many(metavar: str, text: str, *names: str) -> Any:
    return _one(metavar, f"{text} Repeatable.", *names, kind=list[str])


def _switch(name: str, text: str) -> Any:
    return Annotated[bool, typer.Option(name, help=text)]


STUDY_OR_COMMAND = (
    "[STUDY|SCRIPT] [-- COMMAND]",
    "A study (default: matrix.yaml), a script or a notebook; after --, a command.",
)
_FLAGS = {
    "only": _many("AXIS=V[,V]", "Keep only these values of an axis."),
    "repro": _many("NAME", "Keep only this repro."),
    "quick": _switch("--quick", "Keep only the study's `quick:` subset."),
    "axis": _many("AXIS=V[,V]", "Set an axis: a package, env:NAME or arg:--flag."),
    "python": _one("V[,V]", "Set the python axis."),
    "cuda": _one("V[,V]", "Set the cuda axis: cpu, 11, 12, 12.4."),
    "requires": _many("REQ", "Add a requirement.", "--with"),
    "requirements": _many("FILE", "Add a file's requirements.", "--requirements", "-r"),
    "extra": _many("NAME", "Install this extra of the project."),
    "group": _many("NAME", "Install this dependency group of the project."),
    "exclude": _many("NAME|CELL", "Leave out a package, or the cells that match AXIS=V."),
    "override": _many("REQ", "Use this in place of what other packages ask for."),
    "build_constraint": _many("REQ", "Keep a tool that builds from source in this range."),
    "env": _many("NAME=VALUE", "Set a variable in every cell."),
    "in_env": _one("PATH", "Run in this environment as it is, and install nothing."),
    "as_of": _choice(["release", "today"], "Resolve as of release, today or a date.", "WHEN"),
    "project": _one(
        "DIR|NAME==V", "Run in a copy of this folder or source release, installed if a package."
    ),
    "source": _many("NAME=PATH_OR_GIT_URL[@REV]", "Supply a checkout."),
    "expect": _one("TYPE[: MESSAGE]", "The known failure."),
    "bound": _many("NAME=MIN..MAX", "Limit a reported number; either end may be left out."),
    "timeout": _one("TIME", "The limit for one attempt, as in 90s or 5m."),
    "pass_after": _one("TIME|LINE", "Stop the program then, and pass it."),
    "repeat": _one("N", "Attempts per cell.", kind=int),
    "try_unsupported": _switch("--try-unsupported", "Run cells outside the declared bounds."),
    "backend": _choice([AUTO, *BACKENDS], "How to install and run."),
    "jobs": _one("N", "Attempts at once.", "--jobs", "-j", kind=int),
    "force": _switch("--force", "Attempt again what is stored."),
    "refresh": _switch("--refresh", "Resolve the locks anew."),
    "gpus": _one("0,2", "The GPUs to use, by nvidia-smi's numbers."),
    "skip_gpu_check": _switch("--skip-gpu-check", "Try CUDA cells that this host seems unfit for."),
    "executor": _choice(EXECUTORS, "Where attempts run."),
}
# typer takes None, and no tuple, for a repeatable flag that is not given.
_DEFAULTS = {
    each.name: None if each.default == () else each.default
    for each in (*fields(Selection), *fields(Execution))
}


def shared_flags(
    *,
    without: Collection[str] = (),
    words: tuple[str, str] = STUDY_OR_COMMAND,
    further: Sequence[inspect.Parameter] = (),
) -> Callable[[Callable[..., None]], Any]:
    """Replace a command's first two parameters, a Selection and an Execution, by their flags.

    `words` is the usage and the help of its arguments. `further` flags go to its `**keywords`.
    """
    positional = Annotated[list[str] | None, typer.Argument(metavar=words[0], help=words[1])]

    def decorate(command: Callable[..., None]) -> Any:
        keyword = inspect.Parameter.KEYWORD_ONLY
        own = [*further, *list(inspect.signature(command).parameters.values())[2:]]
        parameters = [
            inspect.Parameter("words", keyword, default=None, annotation=positional),
            *(each.replace(kind=keyword) for each in own if each.kind is not each.VAR_KEYWORD),
            *(
                inspect.Parameter(name, keyword, default=_DEFAULTS[name], annotation=flag)
                for name, flag in _FLAGS.items()
                if name not in without
            ),
        ]

        @wraps(command)
        def with_flags(words: list[str] | None, **given: Any) -> None:
            def part(kind: Any) -> dict[str, Any]:
                taken = {f.name: given.pop(f.name) for f in fields(kind) if f.name in given}
                return {name: value for name, value in taken.items() if value is not None}

            selection = Selection(**_split(words or []), **part(Selection))
            command(selection, Execution(**part(Execution)), **given)

        with_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_flags.__annotations__ = {each.name: each.annotation for each in parameters}
        return with_flags

    return decorate


def _split(words: list[str]) -> dict[str, Any]:
    # The parser drops the `--`, so its place is read from the raw arguments.
    command = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []
    targets = words[: len(words) - len(command)]
    if len(targets) > 1:
        raise InputError(
            f"give one study or script, not '{' '.join(targets)}'. A command, or a script's "
            "arguments, go after `--`. An axis's values are joined by commas, with no space; "
            "--with is repeated."
        )
    return {"target": targets[0] if targets else None, "command": command}
