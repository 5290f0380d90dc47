"""What the passes of `reduce` see: the best program so far, and the means to try others."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, Protocol

Files = Mapping[str, str]
"""A program: the text of each of its Python files, by the name of its module's path."""
MAIN = "__main__.py"
"""The file that is run. The others can be imported, as `pkg/mod.py` can as `pkg.mod`."""
SideName = Literal["good", "bad"]


@dataclass(frozen=True)
class Ran:
    """How one run of a program ended."""

    stdout: str
    error: str | None
    """The class and the message of what it raised. None if it passed."""
    frames: tuple[tuple[str, int], ...]
    """Each frame's file and line, outermost first. A library's path is absolute."""


class ReductionProblem(Protocol):
    """Owns the test, its cache and the best program. Any call may raise to end the search.

    A program is interesting if it fails on the bad side as the first one did, and passes on the
    good side, where there is one. Its files hide installed packages of the same name.
    """

    @property
    def best(self) -> Files: ...

    @property
    def has_good_side(self) -> bool: ...

    @property
    def kept_packages(self) -> frozenset[str]:
        """The top-level modules that the result may import: those to blame, and what they need."""

    def consider(self, candidates: Iterable[Files]) -> int | None:
        """Make the first interesting candidate the best, even if longer, and return its position.

        They are drawn lazily, and tried several at a time. The shortest single file so far is
        kept apart, for a search that is stopped.
        """

    def run(self, files: Files, side: SideName) -> Ran:
        """Run any program as candidates are run, to learn a value or a library's source."""

    def credit(self, module: str) -> None:
        """Note that a library's code has just been copied into the best program."""

    def say(self, stage: str) -> None:
        """Show which pass is under way."""


def sides_of(problem: ReductionProblem) -> list[SideName]:
    return ["bad", "good"] if problem.has_good_side else ["bad"]
