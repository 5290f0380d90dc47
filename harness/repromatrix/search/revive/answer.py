"""What `revive` found, as a document, as text for the terminal, and as Markdown."""

from datetime import date

from pydantic import Field

from repromatrix.results import Failure, Record
from repromatrix.search.core.answer import TrialRecord
from repromatrix.text import counted, one_line


class Departure(Record):
    change: str
    because: str


class Revival(Record):
    format: int = 1
    revived: bool = False
    summary: str = ""
    python: str | None = None
    """With `as_of`, `packages` and `changes`: of the pass, or else of the furthest point."""
    as_of: date | None = None
    packages: dict[str, str] = Field(default_factory=dict)
    changes: list[Departure] = Field(default_factory=list)
    attempts: int = 0
    """The environments in which the program was tried, stored ones included."""
    guesses: list[str] = Field(default_factory=list)
    """Each distribution whose name was taken from an import."""
    env: dict[str, str] = Field(default_factory=dict)
    """The variables that the search had to set."""
    error: Failure | None = None
    left_to_do: str | None = None
    blockers: list[str] = Field(default_factory=list)
    """With `--newest`: what keeps it from going further."""
    used: list[str] = Field(default_factory=list)
    """What was read of the repository."""
    notes: list[str] = Field(default_factory=list)
    tried: list[TrialRecord] = Field(default_factory=list)
    files: dict[str, str] = Field(default_factory=dict)
    """The paths of the `study`, the `lock` and the `venv`, where they were written."""
    to_run: str = Field(default="", exclude=True)
    """The shell's line that runs the program. It holds this machine's paths."""


def as_text(answer: Revival) -> str:
    sections = {
        "Changes from what is declared": [f"{x.change}: {x.because}" for x in answer.changes],
        "Guessed names, to check": answer.guesses,
        "What blocks newer versions": answer.blockers,
        "Notes": answer.notes,
        "Left to do": [answer.left_to_do] if answer.left_to_do else [],
        "Written": [f"{path} (the {kind})" for kind, path in answer.files.items()],
    }
    lines = [f"{answer.summary} ({counted(answer.attempts, 'attempt')})"]
    for title, items in sections.items():
        lines += ["", f"{title}:", *(f"  {one_line(x, 400)}" for x in items)] if items else []
    return "\n".join(lines)
