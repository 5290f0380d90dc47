"""What `reduce` answers."""

import re

from pydantic import ConfigDict, Field

from repromatrix.report_files import search_file
from repromatrix.results import Failure, Hardware
from repromatrix.search.core.answer import Answer, TrialRecord
from repromatrix.text import one_line


class Reduction(Answer):
    model_config = ConfigDict(frozen=False)

    repro: str
    """The repro's name."""
    good: str | None = None
    bad: str = ""
    reduced: bool = False
    """Whether new, ordinary attempts showed that `script` fails on the bad side as the program
    did, and passes on the good."""
    script: str = ""
    """The shortest file so far, with its header. Empty if nothing was reduced."""
    file: str | None = None
    """Where it was written."""
    failure: str | None = None
    """How it fails on the bad side."""
    failure_before: Failure | None = None
    """How the program itself failed there."""
    host: Hardware | None = None
    """The machine on which it was confirmed."""
    requires: list[str] = Field(default_factory=list)
    """The pins in its header, which are the bad side's."""
    good_requires: list[str] = Field(default_factory=list)
    """The same on the good side."""
    inlined: list[str] = Field(default_factory=list)
    """The packages whose code was copied into it, each with its version, and any checkout."""
    needs_files: list[str] = Field(default_factory=list)
    """The data that it needs. After Ctrl-C, every file that the program read."""
    lines_before: int = 0
    """The lines of your own files that the run imported."""
    lines: int = 0
    """The lines of the script, without its header."""
    attempts: int = 0
    """How many runs were made, those of candidates included."""
    probes: list[TrialRecord] = Field(default_factory=list)
    """The ordinary attempts: of the program, and of the script."""

    @property
    def file_name(self) -> str:
        """The script's name. It has the test's, or one test's script would replace another's."""
        test = self.failure_before.test if self.failure_before else None
        words = re.findall(r"\w+", (test or "").rpartition(".py::")[2])
        return script_name("-".join([self.repro, *words])[:120])

    @property
    def is_success(self) -> bool:
        return self.reduced

    def as_text(self) -> str:
        lines = [one_line(self.summary, 2000), *(f"Note: {one_line(x, 1000)}" for x in self.notes)]
        if 0 < self.lines <= 60:
            lines += ["", *(f"  {line}".rstrip() for line in self.script.splitlines())]
        return "\n".join(lines)


def script_name(repro: str) -> str:
    return search_file("reduce", repro, "py")
