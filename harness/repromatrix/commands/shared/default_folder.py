"""Keep the default folder of a command's output from breaking the project that it is run in."""

from pathlib import Path

import typer

from repromatrix.package_lists.discovery import output_folder


def safe_by_default(context: typer.Context, parameter: typer.CallbackParam, path: Path) -> Path:
    """Return a flag's path as it was typed, or else its default under a harmless name."""
    source = context.get_parameter_source(parameter.name or "")
    if source and source.name != "DEFAULT":
        return path
    return output_folder(path.parts[0]).joinpath(*path.parts[1:])
