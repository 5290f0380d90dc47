"""What `revive` found, as a document and as text for the terminal."""

import json
from collections.abc import Iterator, Mapping, Sequence
from datetime import date

from pydantic import Field

from repromatrix.results import Failure, Record
from repromatrix.search.core.answer import Answer, TrialRecord
from repromatrix.text import counted, one_line


class Departure(Record):
    change: str
    because: str


class Revival(Answer):
    revived: bool = False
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
    tried: list[TrialRecord] = Field(default_factory=list)
    files: dict[str, str] = Field(default_factory=dict)
    """The paths of the `study`, the `lock` and the `venv`, where they were written."""
    to_run: str = Field(default="", exclude=True)
    """The shell's line that runs the program. It holds this machine's paths."""

    @property
    def is_success(self) -> bool:
        return self.revived

    def as_json(self) -> str:
        # pydantic cannot write a path whose bytes are not UTF-8.
        return json.dumps(self.model_dump(mode="json"), indent=2)

    def as_text(self) -> str:
        sections = {
            "Changes from what is declared": [f"{x.change}: {x.because}" for x in self.changes],
            "Guessed names, to check": self.guesses,
            "What blocks newer versions": self.blockers,
            "Notes": self.notes,
            "Left to do": [self.left_to_do] if self.left_to_do else [],
            "Written": [f"{path} (the {kind})" for kind, path in self.files.items()],
        }
        lines = [f"{self.summary} ({counted(self.attempts, 'attempt')})", *titled(sections, 400)]
        if self.files.get("venv"):
            lines += ["", "To run it:", f"  {self.to_run}"]
        return "\n".join(lines)


def titled(sections: Mapping[str, Sequence[str]], longest_item: int) -> Iterator[str]:
    """Yield the lines of each section that has items, after a blank line and its title."""
    for title, items in sections.items():
        if items:
            yield from ("", f"{title}:", *(f"  {one_line(x, longest_item)}" for x in items))
