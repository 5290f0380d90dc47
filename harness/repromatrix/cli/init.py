from pathlib import Path
from typing import Annotated

import typer

from repromatrix.cli.output import JsonFlag, print_json
from repromatrix.cli.progress import show_progress
from repromatrix.resolve.sources import Toolbox
from repromatrix.scaffold.files import start_study
from repromatrix.settings import load_settings


def init(
    folder: Annotated[Path, typer.Argument(metavar="[FOLDER]")] = Path(),
    reported: Annotated[
        Path | None,
        typer.Option("--from", metavar="FILE", help="Build it around this package list."),
    ] = None,
    script: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your program, in place of the example.")
    ] = None,
    package: Annotated[
        str | None, typer.Option(metavar="NAME", help="With --from: the axis. Default: jax.")
    ] = None,
    github: Annotated[bool, typer.Option("--github", help="Add a nightly workflow.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Start a study, with its noxfile."""
    tools = Toolbox(load_settings())
    with show_progress() as progress:
        written = start_study(
            folder, reported, script, package, github=github, tools=tools, listener=progress
        )
    if as_json:
        print_json({"written": [str(path) for path in written]})
        return
    for path in written:
        print(f"wrote {path}")
    print("Next: `repromatrix run`, or `nox -s matrix`.")
