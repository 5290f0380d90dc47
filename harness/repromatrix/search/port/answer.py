"""What `port` found, as a document and as text for the terminal."""

import json
from collections.abc import Sequence
from datetime import date

from pydantic import Field

from repromatrix.results import Record
from repromatrix.search.core.answer import Answer, TrialRecord
from repromatrix.search.revive.answer import titled
from repromatrix.text import counted, listed


class _InFile(Record):
    file: str | None
    """Null, like `line`, where it is about no place in the user's files."""
    line: int | None
    """In the file as it was. A notebook's lines are those of its JSON."""
    cell: int | None = None
    """In a notebook, the number of the cell, from 1."""

    @property
    def place(self) -> str:
        if self.cell:
            return f"{self.file} cell {self.cell}"
        return f"{self.file}:{self.line}" if self.line else self.file or ""


class Edit(_InFile):
    because: str
    executed: bool | None
    """Whether the ported command reached it, as it does a requirement. Null if not checked."""

    @property
    def marked_place(self) -> str:
        return f"{self.place} (not executed)" if self.executed is False else self.place


class Left(_InFile):
    why: str
    package: str | None = None
    removed_in: str | None = None
    """The release of `package` that removed it."""
    advice: str | None = None
    """What that package's releases say to do."""


class Start(Record):
    """The environment in which the unedited command ran."""

    python: str
    as_of: date
    packages: dict[str, str]


class Port(Answer):
    ported: bool = False
    """Whether the patched command passes on the releases that were asked for."""
    python: str | None = None
    """With `as_of` and `packages`: the newest environment in which the patched command passed."""
    as_of: date | None = None
    packages: dict[str, str] = Field(default_factory=dict)
    env: dict[str, str] = Field(default_factory=dict)
    """The variables that the search had to set."""
    changes: list[str] = Field(default_factory=list)
    """How that environment departs from the patched requirements."""
    start: Start | None = None
    patch: str = ""
    """For `git apply`."""
    edits: list[Edit] = Field(default_factory=list)
    same_results: bool | None = None
    """Whether the results match the old ones, given `switches`. Null if nothing tells."""
    switches: list[str] = Field(default_factory=list)
    """The variables that restore the old results, each as `NAME=VALUE`."""
    compared: str = ""
    """What was compared."""
    differences: list[str] = Field(default_factory=list)
    left: list[Left] = Field(default_factory=list)
    """What must be done by hand."""
    waiting: list[Edit] = Field(default_factory=list)
    """Edits that are not in the patch, since they need a release that it does not reach."""
    written: bool = False
    """Whether the patch was applied to the checkout."""
    attempts: int = 0
    tried: list[TrialRecord] = Field(default_factory=list)
    files: dict[str, str] = Field(default_factory=dict)
    """The paths of the `patch`, the `lock` and the `venv`, where they were written."""
    to_apply: str = Field(default="", exclude=True)
    """The shell's line that applies the patch."""

    @property
    def is_success(self) -> bool:
        return self.ported and not self.left and not self.stopped_by

    def as_json(self) -> str:
        # pydantic cannot write a patch whose bytes are not UTF-8.
        return json.dumps(self.model_dump(mode="json") | {"patch": self.patch}, indent=2)

    def as_text(self) -> str:
        results = [self.compared, *self.differences] if self.compared else self.differences
        sections = {
            "Edits": _by_reason([(x.marked_place, x.because) for x in self.edits]),
            "Results": results,
            "Left to do": _by_reason([(x.place, x.why) for x in self.left]),
            "Edits that will follow once that is done": _by_reason(
                [(x.place, x.because) for x in self.waiting]
            ),
            "The environment also has these changes": self.changes,
            "Notes": self.notes,
            "Written": [f"{path} (the {kind})" for kind, path in self.files.items()],
        }
        lines = [f"{self.summary} ({counted(self.attempts, 'attempt')})", *titled(sections, 900)]
        if self.written:
            lines += ["", "The patch has been applied."]
        elif self.to_apply:
            lines += ["", "To apply the patch, add --write, or run:", f"  {self.to_apply}"]
        return "\n".join(lines)


def _by_reason(items: Sequence[tuple[str, str]]) -> list[str]:
    """Give each reason once, after all its places."""
    places: dict[str, dict[str, None]] = {}
    for place, reason in items:
        places.setdefault(reason, {})[place] = None
    return [f"{listed(list(x), 6)}: {reason}".removeprefix(": ") for reason, x in places.items()]
