"""`repromatrix schema`: print the JSON Schema of the study file, or of a command's `--json`."""

from typing import Annotated

import typer

from repromatrix.commands.json_schemas.documents import DOCUMENTS, document_schema
from repromatrix.commands.json_schemas.study import study_schema
from repromatrix.commands.shared.console import JsonFlag, print_json
from repromatrix.errors import InputError, suggest

_STUDY = "study"


def schema(
    name: Annotated[
        str,
        typer.Argument(
            metavar="[NAME]",
            help="study for matrix.yaml, or a command for its --json output.",
            autocompletion=lambda: [_STUDY, *DOCUMENTS],
        ),
    ] = _STUDY,
    as_json: JsonFlag = False,  # Every command takes it, though this one prints nothing else.
) -> None:
    """Print the JSON Schema of the study file, or of what a command prints with --json."""
    if name != _STUDY and name not in DOCUMENTS:
        raise InputError(f"there is no schema {name!r}. {suggest(name, [_STUDY, *DOCUMENTS])}")
    print_json(study_schema() if name == _STUDY else document_schema(name))
