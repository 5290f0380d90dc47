"""How `bisect` and `blame` end."""

from pathlib import Path

import typer

from repromatrix.cli.output import say
from repromatrix.errors import ExitCode
from repromatrix.hunt.presentation import as_markdown, as_text
from repromatrix.search.answers import Answer
from repromatrix.system.textfile import write_atomically


def deliver(answer: Answer, markdown: Path, as_json: bool) -> None:
    print(answer.model_dump_json(indent=2) if as_json else as_text(answer))
    if not answer.answered:
        if as_json:
            say(answer.summary)
        raise typer.Exit(ExitCode.HOST_ERROR if answer.has_host_error else ExitCode.GATE)
    write_atomically(markdown, as_markdown(answer))
    say(f"Markdown for a bug report: {markdown}")
